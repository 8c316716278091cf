// The lists of unsaved text and of edits that fit no clip.

import { ask } from "../api.js";
import { $, button, div, element, text } from "../dom.js";
import { closeDialog, report, showDialog } from "../frame.js";
import { errorMessage, measureValue, t } from "../words.js";
import { discard, drafts, save } from "./drafts.js";
import { change, reveal } from "./store.js";

function goTo(id) {
  closeDialog();
  reveal(id);
}

function draftEntry(draft) {
  const drop = () => {
    discard(draft);
    showDrafts();
  };
  return div(
    "entry",
    element("strong", {}, `${draft.name} · ${t(`field.${draft.field}`)}`),
    element("p", {}, draft.value),
    element("p", { className: "muted" }, errorMessage(draft.error)),
    div(
      "line",
      button(t("retry"), () => save(draft).then(showDrafts)),
      draft.error.code !== "row-gone" && button(t("go-to"), () => goTo(draft.id)),
      button(t("discard"), drop),
    ),
  );
}

function showDrafts() {
  const refused = [...drafts.values()].filter((draft) => draft.error);
  if (refused.length) showDialog(t("drafts", { n: refused.length }), ...refused.map(draftEntry));
  else closeDialog();
}

function described([field, value]) {
  if (field === "keep") return t(value ? "kept-anyway" : "status.excluded");
  if (field === "cut" || field === "readings") return t(`field.${field}`);
  return `${t(`field.${field}`)}: ${field === "trim" ? span(...value) : value}`;
}

const span = (start, end) => `${measureValue("duration", start)} – ${measureValue("duration", end)}`;

function staleEntry({ anchor, changes, cause, id, movable }) {
  const [source, , start, end] = anchor;
  const settle = (onto) => () => change("stale", { anchor, onto }).then(showStale, report);
  return div(
    "entry",
    element("strong", {}, start === null ? source : `${source} · ${span(start, end)}`),
    ...Object.entries(changes).map((entry) => element("p", {}, described(entry))),
    text("p", "muted", t(`stale.${cause}`)),
    div(
      "line",
      id && button(t("go-to"), () => goTo(id)),
      movable && button(t("stale.move"), settle(id)),
      button(t("stale.dismiss"), settle(null)),
    ),
  );
}

async function showStale() {
  const stale = await ask("stale");
  if (!stale.length) return closeDialog();
  showDialog(t("stale.title"), text("p", "muted", t("stale.about")), ...stale.map(staleEntry));
}

$("show-drafts").onclick = showDrafts;
$("show-stale").onclick = () => showStale().catch(report);
$("dialog").onclose = () => document.activeElement.matches("input, textarea, select") || $("table").focus();
