// What both pages have: events, the theme, the language's menu, the dialog, and reports of errors.

import { $, recall, remember, setOptions, toast } from "./dom.js";
import { LANGUAGES, errorMessage, language, setLanguage, translatePage } from "./words.js";

const events = new EventTarget();
export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export function on(names, listener) {
  for (const name of names.split(" ")) events.addEventListener(name, (event) => listener(event.detail));
}

export const report = (error) => toast(errorMessage(error), "error");

export function showDialog(title, ...content) {
  $("dialog-title").textContent = title;
  $("dialog-body").replaceChildren(...content.filter(Boolean));
  if (!$("dialog").open) $("dialog").showModal();
  $("dialog-body").querySelector("[autofocus]")?.focus();
}

export const closeDialog = () => $("dialog").close();

const darkSystem = matchMedia("(prefers-color-scheme: dark)");

function setTheme(theme = recall("theme") ?? (darkSystem.matches ? "dark" : "light")) {
  document.documentElement.dataset.theme = theme;
  emit("theme");
}

darkSystem.onchange = () => setTheme();
$("switch-theme").onclick = () => {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  remember("theme", theme);
  setTheme(theme);
};
setOptions($("switch-language"), Object.entries(LANGUAGES), language);
$("switch-language").onchange = (event) => {
  setLanguage(event.target.value);
  translatePage();
  emit("language");
};
$("dialog-close").onclick = closeDialog;
$("dialog").addEventListener("close", () => document.body.append($("toast")));
setTheme();
translatePage();
