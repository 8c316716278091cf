// Choosing a file or a folder on the machine that voxprep runs on. A browser's own picker would not give its path.

import { ask, terms } from "../api.js";
import { button, div, element, recall, remember, text } from "../dom.js";
import { closeDialog, showDialog } from "../frame.js";
import { errorMessage, t } from "../words.js";

/** A folder can be taken unless `folders` is false, and a file if `files` is true. */
export function browse({ title, from, files = false, folders = true }, take) {
  const path = element("input", { ariaLabel: t("browse.path"), spellcheck: false, autofocus: true });
  const list = element("ul", { id: "entries", ariaLabel: title });
  const news = element("p", { className: "muted", role: "status" });
  const up = button(`↑ ${t("browse.up")}`, () => open(shown.parent, true));
  let shown;

  function done(chosen) {
    remember("folder", shown.path);
    closeDialog();
    take(chosen);
  }

  function entry({ name, path: own, is_file }) {
    const pick = button(name, () => (is_file ? done(own) : open(own, true)), is_file ? "file" : "folder");
    return element("li", {}, Object.assign(pick, { disabled: is_file && !files }));
  }

  async function open(folder, focus = false) {
    const typed = path.value;
    try {
      shown = await ask("browse", { path: folder });
    } catch (error) {
      return void (news.textContent = errorMessage(error));
    }
    if (path.value === typed) path.value = shown.path;
    up.disabled = !shown.parent;
    list.replaceChildren(...shown.entries.map(entry));
    list.scrollTop = 0;
    const count = shown.entries.filter((one) => one.is_file).length;
    news.textContent = shown.is_set ? t("browse.is-set") : t("browse.files", { n: count + shown.more });
    if (shown.more) list.append(text("li", "muted", t("more", { n: shown.more })));
    if (focus) (list.querySelector("button:enabled") ?? choose).focus();
  }

  const typedIn = async () => void (path.value === shown?.path || (await open(path.value)));
  const choose = button(t("browse.take"), () => typedIn().then(() => shown && done(shown.path)), "primary");
  choose.hidden = !folders;
  path.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    open(path.value, true);
  };
  list.onkeydown = (event) => {
    const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
    if (!step) return;
    event.preventDefault();
    event.target.parentElement[step]?.querySelector("button")?.focus();
  };
  const places = terms.places.map((place) => button(place, () => open(place, true), "quiet"));
  showDialog(
    title,
    div(
      "stack",
      div("line", up, path),
      div("line places", ...places),
      list,
      div("actions", news, button(t("cancel"), closeDialog), choose),
    ),
  );
  open(from || recall("folder") || terms.places[0]);
}
