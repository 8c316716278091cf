// Finding and replacing in transcripts, with a preview.

import { ask } from "../api.js";
import { $, button, div, element, labelled, text, toast } from "../dom.js";
import { closeDialog, on, report, showDialog } from "../frame.js";
import { errorMessage, t } from "../words.js";
import { manyIds, selected } from "./selection.js";
import { change, inTurn, store } from "./store.js";

const TYPING_MS = 120;

function previewed({ name, parts, usable }, replacement) {
  const marked = parts.flatMap((part, index) =>
    index % 2 ? [element("del", {}, part), replacement && element("ins", {}, replacement)] : [part],
  );
  const refused = !usable && text("span", "bad", ` ${t("replace.unusable")}`);
  return element("li", {}, text("small", "muted", name, refused), element("p", {}, ...marked));
}

export function showReplace() {
  if (!store.state.editable.includes("text")) return;
  const ids = manyIds();
  const [find, replace] = [true, false].map((autofocus) =>
    element("input", { autofocus, spellcheck: false }),
  );
  const [matchCase, wholeWords] = [0, 1].map(() => element("input", { type: "checkbox" }));
  const [news, list] = [
    element("p", { role: "status" }),
    element("ul", { className: "preview", tabIndex: 0 }),
  ];
  const submit = element("button", { className: "primary", disabled: true }, t("replace.all"));
  let shown, timer;
  let turn = 0;

  async function preview() {
    const mine = turn;
    const search = { find: find.value, replace: replace.value };
    Object.assign(search, { match_case: matchCase.checked, whole_words: wholeWords.checked });
    try {
      const found = search.find ? await inTurn(() => ask("many/find", { ids, search })) : { first: [] };
      if (mine !== turn) return;
      shown = { ids, search, revision: found.revision };
      news.textContent = search.find ? t("replace.count", { n: found.count }) : "";
      list.replaceChildren(...found.first.map((one) => previewed(one, search.replace)));
      if (found.count > found.first.length)
        list.append(text("li", "muted", t("more", { n: found.count - found.first.length })));
      submit.disabled = !found.count;
    } catch (error) {
      news.textContent = errorMessage(error);
    }
  }

  function oninput() {
    turn++;
    submit.disabled = true;
    clearTimeout(timer);
    timer = setTimeout(preview, TYPING_MS);
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      toast(t("changed", { n: (await change("many/replace", shown)).count }));
      closeDialog();
    } catch (error) {
      report(error);
      preview();
    }
  }

  const tick = (input, key) => element("label", {}, input, ` ${t(key)}`);
  list.ariaLabel = t("replace.preview");
  showDialog(
    t(selected.size ? "replace.selected" : "replace.listed", { n: selected.size || store.order.length }),
    element(
      "form",
      { oninput, onsubmit },
      div("pair", labelled(t("replace.find"), find), labelled(t("replace.with"), replace)),
      div("line", tick(matchCase, "replace.case"), tick(wholeWords, "replace.words")),
      list,
      div("actions", news, button(t("cancel"), closeDialog), submit),
    ),
  );
}

$("show-replace").onclick = showReplace;
on("state", () => ($("show-replace").hidden = !store.state.editable.includes("text")));
