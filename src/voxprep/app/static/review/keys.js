// The keyboard's shortcuts, and the help that lists them.
// No key that prose is typed with changes the set or enters a field, so a sentence typed at the list does no harm.

import { $, composing, div, element, toast } from "../dom.js";
import { showDialog } from "../frame.js";
import { t } from "../words.js";
import { goBack, goToOriginal, revert, toggleExcluded, toggleKept } from "./clip.js";
import { merge, showSplit } from "./cutting.js";
import "./dialogs.js";
import { acceptDoubt, nextDoubt } from "./doubts.js";
import { focusField } from "./fields.js";
import { reverseOrder } from "./filters.js";
import { apply, dismissRun, redo, undo } from "./header.js";
import { hearCleaned, replay, seek, stepWord, toggleAutoplay, togglePlay } from "./listen.js";
import { showReplace } from "./replace.js";
import {
  changeSelected,
  clearSelection,
  selectAll,
  selectTo,
  selected,
  showRelabel,
  toggleSelected,
} from "./selection.js";
import { choose, store } from "./store.js";
import { rowsInView } from "./table.js";
import { focusHandle, nudge, playCut, trimAtPlayhead, widen } from "./trim.js";

const go = (rows) => () => choose(store.position + rows());
const shift = (seconds) => () => nudge(seconds) || seek(seconds * 5);

const relabel = (field) => () => (selected.size ? showRelabel(field) : focusField(field));
const exclude = () => (selected.size ? changeSelected({ keep: false }) : toggleExcluded());

function leave() {
  if (document.activeElement === $("table")) (selected.size ? clearSelection : dismissRun)();
  $("table").focus();
}

/** Groups of the help's lines. A line's name is its key among the page's words. */
const SHORTCUTS = {
  move: {
    row: { "↓": go(() => 1), "↑": go(() => -1), J: go(() => 1), K: go(() => -1) },
    page: { PageDown: go(rowsInView), PageUp: go(() => -rowsInView()) },
    ends: { Home: () => choose(0), End: () => choose(Infinity) },
    search: { "/": () => ($("search").focus(), $("search").select()) },
    filter: { F: () => $("filter-status").focus() },
    reverse: { V: reverseOrder },
    original: { D: goToOriginal, B: goBack },
    leave: { Escape: leave },
    help: { "?": showHelp },
  },
  listen: {
    play: { Space: togglePlay },
    replay: { "Ctrl+Enter": replay },
    cleaned: { C: () => hearCleaned() },
    seek: { "←": shift(-0.02), "→": shift(0.02) },
    word: { ",": () => stepWord(-1), ".": () => stepWord(1) },
    doubt: { N: nextDoubt },
    autoplay: { P: toggleAutoplay },
  },
  correct: {
    text: { Enter: () => focusField("text") },
    accept: { "=": () => acceptDoubt() },
    speaker: { "Alt+S": relabel("speaker") },
    language: { "Alt+L": relabel("language") },
    exclude: { Delete: exclude, "Alt+X": exclude },
    keep: { "Alt+K": toggleKept },
    revert: { "Alt+R": revert },
    undo: { "Ctrl+Z": undo },
    redo: { "Ctrl+Shift+Z": redo, "Ctrl+Y": redo },
    apply: { "Alt+A": apply },
  },
  trim: {
    handle: { "[": () => focusHandle(0), "]": () => focusHandle(1) },
    far: { "Shift+←": shift(-0.2), "Shift+→": shift(0.2) },
    here: { "Alt+I": () => trimAtPlayhead(0), "Alt+O": () => trimAtPlayhead(1) },
    cut: { H: playCut },
    widen: { W: widen },
    split: { "Alt+C": showSplit },
    merge: { "Alt+↑": () => merge(false), "Alt+↓": () => merge(true) },
  },
  many: {
    tick: { "Shift+Enter": () => toggleSelected(store.position) },
    range: { "Shift+↓": () => selectTo(store.position + 1), "Shift+↑": () => selectTo(store.position - 1) },
    all: { "Ctrl+A": selectAll },
    replace: { "Alt+G": showReplace },
  },
};
const ACTIONS = new Map(Object.values(SHORTCUTS).flatMap(Object.values).flatMap(Object.entries));
const REPEATED = /^(Shift\+)?[↓↑←→]$|^(J|K|Page.*)$/;
const NAMES = {
  ArrowDown: "↓",
  ArrowUp: "↑",
  ArrowLeft: "←",
  ArrowRight: "→",
  " ": "Space",
  NumpadEnter: "Enter",
  Slash: "/",
  Comma: ",",
  Period: ".",
  Equal: "=",
  BracketLeft: "[",
  BracketRight: "]",
};

function showHelp() {
  const line = ([name, keys]) =>
    div("line", div("", t(`key.${name}`)), ...Object.keys(keys).map((key) => element("kbd", {}, key)));
  const group = ([name, lines]) =>
    element("section", {}, element("h3", {}, t(`keys.${name}`)), ...Object.entries(lines).map(line));
  showDialog(t("help"), div("keys", ...Object.entries(SHORTCUTS).map(group)));
}

/** An input method or a non-Latin layout hides the character, and then the key's place on the keyboard decides. */
function nameOf(event) {
  const hidden = !/^[ -~]+$/.test(event.key ?? "") || ["Process", "Unidentified", "Dead"].includes(event.key);
  if (hidden && event.code === "Slash" && event.shiftKey) return "?";
  const raw = hidden ? event.code.replace(/^Key/, "") : event.key;
  const key = NAMES[raw] ?? (raw.length === 1 ? raw.toUpperCase() : raw);
  // Some layouts need Shift, AltGr or Option to type a sign at all.
  if (/^[/?,.=[\]]$/.test(key) && !event.metaKey && (!event.ctrlKey || event.altKey)) return key;
  const held = [event.altKey && "Alt", (event.ctrlKey || event.metaKey) && "Ctrl", event.shiftKey && "Shift"];
  return [...held, key].filter(Boolean).join("+");
}

function onKey(event) {
  if (event.defaultPrevented || $("dialog").open || !store.state) return;
  const name = nameOf(event);
  let action = ACTIONS.get(name);
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
    if (composing(event)) return;
    const leaves = ["Enter", "Escape"].includes(name) || (name === "↓" && event.target === $("search"));
    action = leaves ? leave : name === "Ctrl+Enter" && replay;
  } else if (event.target.matches("a, button, input, summary") && ["Enter", "Space"].includes(name)) {
    return;
  } else if (event.target.matches(".handle") && name === "Enter") {
    action = leave;
  } else if (event.target === $("parking") && name !== "Escape" && !/[↓↑]/.test(name)) {
    // The focus waits here while the user types for a field that is not there. Those keys are not commands.
    return;
  }
  if (!action) {
    if (/^(Shift\+)?[A-Z]$/.test(name) && !event.target.matches("textarea, select, input"))
      toast(t("press-enter"));
    return;
  }
  event.preventDefault();
  if (event.target === $("parking")) $("table").focus();
  if (!event.repeat || REPEATED.test(name)) action();
}

addEventListener("keydown", onKey);
$("show-help").onclick = showHelp;

// A control that the mouse used gives the keys back to the list.
let pointed = null;
addEventListener("pointerdown", (event) => (pointed = event.target.closest("select")));
addEventListener("keydown", () => (pointed = null));
addEventListener("change", (event) => event.target === pointed && $("table").focus());
addEventListener("click", (event) => {
  const typing = document.activeElement.matches("textarea, select, input:not([type=checkbox]), .handle");
  if (event.detail && !typing && !$("dialog").open && getSelection().isCollapsed) $("table").focus();
});
