// The text, speaker and language of the chosen clip.

import { terms } from "../api.js";
import { $, composing, element, setOptions, toast } from "../dom.js";
import { discard, draftsOf, save, saveAll, write } from "./drafts.js";
import { on } from "../frame.js";
import { chosenRow, editable, store } from "./store.js";
import { errorMessage, languageTag, named, t } from "../words.js";

const FIELDS = ["text", "speaker", "language"];
const MOST_SUGGESTED = 500;

/** The row that the fields show, which is the one that typing goes to. */
let shown = null;
let inComposition = null;
/** The field that was asked for before its row had arrived. */
let awaited = null;

function drawField(field, draft) {
  const input = $(field);
  const value = draft?.value ?? shown[field] ?? "";
  const allowed = editable(shown, field);
  $(`${field}-field`).hidden = !allowed && !value;
  input.ariaInvalid = Boolean(draft?.error);
  input.readOnly = !allowed;
  if (input.value !== value && input !== inComposition) input.value = value;
}

function draw() {
  const row = chosenRow();
  // A run may take the row away in mid-sentence. The rest of the sentence must not go to its successor.
  if (row?.id !== shown?.id && $("fields").contains(document.activeElement)) {
    $("parking").focus();
    toast(t("interrupted"), "error");
  }
  shown = row;
  if (!row) return;
  const own = draftsOf(row.id);
  for (const field of FIELDS) drawField(field, own[field]);
  $("text").lang = $("marks").lang = languageTag(row.language);
  $("language-name").textContent = row.language && `· ${named("language", row.language)}`;
  const failed = Object.values(own).filter((draft) => draft.error);
  $("field-errors").replaceChildren(
    ...failed.map(({ error }) => element("p", {}, t("not-saved", { message: errorMessage(error) }))),
  );
  $("given").replaceChildren(
    ...FIELDS.filter((field) => field in row.edit && row.given[field] !== "").map((field) =>
      element("p", {}, t("given", { field: t(`field.${field}`), value: row.given[field] || "—" })),
    ),
  );
  if (awaited && document.activeElement === $("parking")) focusField(awaited);
  awaited = null;
}

export function focusField(field) {
  if (shown === undefined && store.chosen) {
    awaited = field;
    return $("parking").focus();
  }
  if (!editable(shown, field)) {
    if (shown) toast(t("not-editable"));
    return $("table").focus();
  }
  const input = $(field);
  input.focus();
  if (field === "text") input.setSelectionRange(input.value.length, input.value.length);
  else input.select();
}

async function onKey(event, field) {
  if (composing(event) || event.ctrlKey || event.metaKey || !["Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  const id = shown.id;
  const draft = draftsOf(id)[field];
  if (draft && event.key === "Escape") discard(draft);
  const saved = draft && event.key === "Enter" ? save(draft) : true;
  // Focus leaves at once, so that the next key is a shortcut however slow the disk is.
  $("table").focus();
  // A text that was refused for its script may suit the new language.
  if ((await saved) && field === "language" && draftsOf(id).text?.error) save(draftsOf(id).text);
  if (!(await saved) && shown?.id === id && document.activeElement === $("table")) $(field).focus();
}

for (const field of FIELDS) {
  const input = $(field);
  input.addEventListener("input", () => shown && write(shown, field, input.value));
  input.addEventListener("compositionstart", () => (inComposition = input));
  input.addEventListener("compositionend", () => (inComposition = null));
  input.addEventListener("keydown", (event) => onKey(event, field));
  input.addEventListener("blur", () => {
    inComposition = null;
    // Going to another window leaves the field active, and the text perhaps half typed.
    if (document.activeElement !== input) saveAll();
  });
}

on("leaving", saveAll);
on("rows choice drafts state language", draw);
on("state language", () => {
  const { speaker, language } = store.state.counts;
  const speakers = Object.keys(speaker).slice(0, MOST_SUGGESTED);
  const codes = [...new Set([...Object.keys(language), ...terms.languages])];
  setOptions(
    $("speakers"),
    speakers.map((name) => [name, ""]),
  );
  setOptions(
    $("languages"),
    codes.map((code) => [code, named("language", code)]),
  );
});
