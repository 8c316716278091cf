// The pages' words, in English, Chinese and Japanese. Each entry has all three, and null where the server's will do.

import { terms } from "./api.js";
import { recall, remember } from "./dom.js";

export const LANGUAGES = { en: "English", zh: "中文", ja: "日本語" };
const CODES = Object.keys(LANGUAGES);

const words = await (await fetch(new URL("words.json", import.meta.url))).json();
const preferred = navigator.languages.map((tag) => tag.toLowerCase().split("-")[0]);
export let language = [recall("language"), ...preferred, "en"].find((code) => CODES.includes(code));

export const known = (key) => words[key]?.[CODES.indexOf(language)];

/** `key.one` is the singular, where a language has one. */
export function t(key, values = {}) {
  const text = (values.n === 1 && known(`${key}.one`)) || known(key) || key;
  return text.replace(/\{(\w+)\}/g, (_, name) => (values[name] ?? "").toLocaleString(language));
}

/** One of the server's messages, which come in every language. */
export const said = (message) => message?.[language] ?? "";

export const joined = (parts) => parts.join(t("comma"));

export function setLanguage(code) {
  language = code;
  remember("language", code);
}

export function translatePage() {
  document.documentElement.lang = languageTag(language);
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = t(node.dataset.text);
  for (const node of document.querySelectorAll("[data-name]")) node.ariaLabel = t(node.dataset.name);
  for (const node of document.querySelectorAll("[data-label]"))
    node.title = node.ariaLabel = t(node.dataset.label);
}

/** The name of a cause, reason, target or step. One that has no entry goes by its code. */
export function named(kind, code) {
  return known(`${kind}.${code}`) ?? (kind === "language" ? languageName(code) : code);
}

function languageName(code) {
  try {
    return new Intl.DisplayNames(language, { type: "language" }).of(code);
  } catch {
    return code;
  }
}

export function stepName(name) {
  const [, download] = name.match(/^downloading (.*?)( \(\d+ MB\))?$/) ?? [];
  if (download) return t("step.download", { name: download });
  const [, kind, code] = name.match(/^(align|aligner|bert|readings|sounds)-(.+)$/) ?? [];
  return kind
    ? t("counted", { label: named("step", kind), n: named("language", code) })
    : named("step", name);
}

export function lengthOfTime(seconds) {
  const [unit, value] =
    seconds < 60 ? ["s", seconds] : seconds < 3600 ? ["min", seconds / 60] : ["h", seconds / 3600];
  return t(`time.${unit}`, { n: Number(value.toFixed(value < 10 ? 1 : 0)) });
}

export const measureName = (name) => known(`measure.${name}`) ?? terms.measures[name].label;

export function measureValue(name, value) {
  if (value == null || !(name in terms.measures)) return "";
  const { unit, digits } = terms.measures[name];
  const share = name === "clipping";
  const places = share ? digits - 2 : digits;
  const form = {
    style: share ? "percent" : "decimal",
    minimumFractionDigits: places,
    maximumFractionDigits: places,
  };
  return `${value.toLocaleString(language, form)} ${named("unit", unit)}`.trim();
}

export function flagMessage({ cause, measure, value, limit, other, message, words }) {
  if (said(words) && said(words) !== message) return said(words);
  const keys = [`${measure}.${value > limit ? "high" : "low"}`, measure, cause].map((key) => `flag.${key}`);
  const key = keys.find(known);
  const values = { value: measureValue(measure, value), limit: measureValue(measure, limit), other };
  return key ? t(key, values) : message;
}

/** What to do about a skip, and the server's English, which has the particulars, if that is not it. */
export function skipMessages(reason, message) {
  const remedy = known(`remedy.${reason}`) ?? known("remedy.unknown");
  return remedy ? [remedy, message] : [message];
}

export function errorMessage({ code, message, words }) {
  if (known(`error.${code}`)) return t(`error.${code}`, { message: said(words) || message });
  return known(`remedy.${code}`) ?? (said(words) || message);
}

/** For the right forms of Han characters. */
export const languageTag = (code) => ({ zh: "zh-Hans", yue: "zh-HK" })[code] ?? code ?? "";
