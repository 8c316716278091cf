// What is known of the chosen clip, and keeping or excluding it.

import { ask, terms } from "../api.js";
import { $, div, element, once, toast } from "../dom.js";
import { on, report } from "../frame.js";
import { discard, draftsOf } from "./drafts.js";
import { change, chosenRow, edit, editable, reveal, rowOf, store } from "./store.js";
import { flagMessage, joined, measureName, measureValue, named, skipMessages, t } from "../words.js";

/** `keep: true` overrules these skips and `--require`, but not a trainer's own limits. */
const DOUBTED_TEXT = /^((looping|invented|partial|unsure)-transcript|script-mismatch)$/;
/** A lexicon holds phones, syllables and kana, but not the words that a number is said in. */
const PRONUNCIATION = /[0-9ァ-ヺ]/;
const LISTED_AGAIN = ["duplicate", "conflict"];

function canKeep(row) {
  if (!editable(row, "keep") || "keep" in row.edit) return false;
  if (["requirement", "overlaps-edit", "music", "transcript", "not-best"].includes(row.reason)) return true;
  return Boolean(row.text) && DOUBTED_TEXT.test(row.reason);
}

export function toggleExcluded() {
  const row = chosenRow();
  if (editable(row, "keep"))
    edit(row.id, () => ({ keep: rowOf(row.id).edit.keep === false ? null : false })).catch(report);
  else if (row) toast(t("not-editable"));
}

export function toggleKept() {
  const row = chosenRow();
  if (row?.edit.keep) edit(row.id, { keep: null }).catch(report);
  else if (canKeep(row)) edit(row.id, { keep: true }).catch(report);
}

export function revert() {
  const row = chosenRow();
  if (!row || !Object.keys(row.edit).length) return;
  Object.values(draftsOf(row.id)).forEach(discard);
  change(`rows/${row.id}/revert`).then(() => toast(t("reverted")), report);
}

/** What a change of one field is called. `before` is the value that it replaces, if that is known. */
export function changeName(field, value, before) {
  if (field !== "keep") return t(`field.${field}`);
  return t(`change.${value === false ? "exclude" : value ? "keep" : before ? "unkeep" : "restore"}`);
}

let cameFrom = null;

export async function goToOriginal() {
  const id = store.chosen;
  if (!id) return;
  try {
    const original = await ask(`rows/${id}/original`);
    cameFrom = id;
    reveal(original.id);
  } catch (error) {
    report(error);
  }
}

export const goBack = () => cameFrom && reveal(cameFrom);

function finding(className, title, [message, detail], repeats) {
  const more = detail && element("small", { lang: "en" }, detail);
  const link = repeats && element("button", { onclick: goToOriginal }, t("original"));
  return element("li", { className }, div("", element("strong", {}, title), message, more), link);
}

function findings(row) {
  const found = row.flags.map((flag) =>
    finding("flagged", named("cause", flag.cause), [flagMessage(flag)], flag.other),
  );
  if (row.status === "excluded") found.unshift(finding("", t("status.excluded"), [t("excluded")]));
  const reason = row.reason && row.reason !== "excluded" && named("reason", row.reason);
  if (row.mended) found.unshift(finding("", t("status.mended"), [t("mended", { reason })]));
  else if (reason) {
    const repeats = row.audio && LISTED_AGAIN.includes(row.reason);
    found.unshift(
      finding("skipped", t("skipped", { reason }), skipMessages(row.reason, row.message), repeats),
    );
  }
  if (!row.audio) found.push(finding("", t("error.no-audio"), []));
  return found;
}

function place(row) {
  const seconds = (value) => measureValue("duration", value);
  const list = row.listed_in?.split(/[\\/]/).at(-1);
  const pending = row.pending.map((field) => changeName(field, row.edit[field], row.applied[field]));
  return [
    row.key !== row.name && row.key !== row.listed_in && row.key,
    row.start !== null && `${seconds(row.start)} – ${seconds(row.end) || t("the-end")}`,
    list && row.line && t("line", { list, line: String(row.line) }),
    row.edit.keep && t("kept-anyway"),
    pending.length && t("pending", { fields: joined(pending) }),
  ]
    .filter(Boolean)
    .join(" · ");
}

function measures(row) {
  return Object.keys(terms.measures)
    .filter((name) => row.measures[name] != null)
    .map((name) => {
      const over = row.flags.some((flag) => flag.measure === name);
      const label = element("dt", { title: measureName(name) }, measureName(name));
      return div(over ? "over" : "", label, element("dd", {}, measureValue(name, row.measures[name])));
    });
}

/** A button for each reading of a word or number. They are of the text as it was last prepared. */
function readings(row) {
  if (!editable(row, "readings") || row.pending.includes("text")) return [];
  return (row.choices ?? []).map(([place, offered, taken]) => {
    const chosen = row.edit.readings?.[place] ?? taken;
    const buttons = offered.map((reading) => {
      const set = () => ({ readings: { ...rowOf(row.id).edit.readings, [place]: reading } });
      const ariaPressed = reading === chosen;
      return element("button", { ariaPressed, onclick: () => edit(row.id, set).catch(report) }, reading);
    });
    const add = () =>
      change(`rows/${row.id}/lexicon`, { place, reading: chosen }).then(
        (added) => toast(t("added-entry", added)),
        report,
      );
    const entry =
      PRONUNCIATION.test(chosen) &&
      element(
        "button",
        { className: "add-entry", title: t("add-entry.help"), onclick: once(add) },
        t("add-entry"),
      );
    return element("li", {}, element("strong", {}, place.replace(/#1$/, "")), ...buttons, entry);
  });
}

let drawn;

function draw() {
  const row = chosenRow();
  const look = JSON.stringify([row, document.documentElement.lang]);
  if (look === drawn) return;
  drawn = look;
  $("clip").hidden = !row;
  if (!row) return;
  $("clip-name").textContent = row.name || row.key;
  Object.assign($("clip-place"), { textContent: place(row), title: row.source });
  $("keep").hidden = !canKeep(row) && !row.edit.keep;
  $("keep").textContent = t(row.edit.keep ? "unkeep" : "keep");
  $("exclude").hidden = !editable(row, "keep");
  $("exclude").textContent = t(row.status === "excluded" ? "restore" : "exclude");
  $("revert").hidden = !Object.keys(row.edit).length;
  $("findings").replaceChildren(...findings(row));
  $("readings").replaceChildren(...readings(row));
  $("readings-part").hidden = !$("readings").children.length;
  $("phones").textContent = row.phones;
  $("phones-part").hidden = !row.phones;
  $("measures").replaceChildren(...measures(row));
  $("measures-part").hidden = !$("measures").children.length;
}

$("exclude").onclick = once(toggleExcluded);
$("keep").onclick = once(toggleKept);
$("revert").onclick = once(revert);
on("rows choice language", draw);
