// The list of clips. Only the rows on the screen exist as elements.

import { $, div, element } from "../dom.js";
import { draftsOf } from "./drafts.js";
import { shownMeasure } from "./filters.js";
import { on } from "../frame.js";
import { selectTo, selected, toggleSelected } from "./selection.js";
import { choose, fetchRows, idAt, isChecked, lacks, rowOf, store } from "./store.js";
import { languageTag, measureValue, named, skipMessages, t } from "../words.js";

const ROW = 48;
// Browsers cap an element's height, Firefox at 17 million pixels. Beyond this, a pixel of scrolling passes more.
const TALLEST = 8_000_000;
const SPARE_ROWS = 6;
const FETCHED_AHEAD = 50;

const table = $("table");
let drawn = new Map();
let scheduled = false;

function stretch() {
  const full = store.order.length * ROW;
  return full > TALLEST ? (full - table.clientHeight) / (TALLEST - table.clientHeight) : 1;
}

const offset = () => table.scrollTop * stretch();
const scrollTo = (top) => (table.scrollTop = top / stretch());
export const rowsInView = () => Math.max(1, Math.floor(table.clientHeight / ROW));

const causes = ({ flags }) =>
  flags.length ? named("cause", flags[0].cause) + (flags.length > 1 ? ` +${flags.length - 1}` : "") : "";

/** The chip's kind and its words. */
function finding(row) {
  if (row.status === "skipped") return ["skipped", named("reason", row.reason)];
  if (row.status === "flagged") return ["flagged", causes(row)];
  const kind =
    row.status !== "fine" ? row.status : row.mended ? "mended" : isChecked(row) ? "fine" : "unchecked";
  return [kind, t(`status.${kind}`)];
}

function mark(row) {
  if (Object.keys(draftsOf(row.id)).length) return t("mark.unsaved");
  if (row.pending.length) return t("mark.pending");
  return Object.keys(row.edit).length ? t("mark.applied") : "";
}

function cells(row) {
  const measure = shownMeasure();
  const over = row.flags.some((flag) => flag.measure === measure);
  const title = row.text || row.name || row.key;
  const text = element(
    "div",
    { className: "text", dir: "auto", lang: languageTag(row.language) },
    title.slice(0, 300),
  );
  const [kind, label] = finding(row);
  const chip = element("span", { className: `chip ${kind}`, title: label }, label);
  const why = row.status === "excluded" && causes(row);
  return [
    div("tick"),
    div("", div("", chip), div("mark", why && element("span", { className: "over" }, `${why} `), mark(row))),
    div("", text, div("muted", row.text ? row.name : row.reason && skipMessages(row.reason, row.message)[0])),
    div("", div("", row.speaker), div("muted", row.language && named("language", row.language))),
    div("", measureValue("duration", row.measures.duration)),
    div(over ? "over" : "", measureValue(measure, row.measures[measure])),
  ];
}

/** A row keeps its element, so that a click is not lost to a redrawing between its press and its release. */
function rowElement(position) {
  const id = idAt(position);
  const row = rowOf(id);
  const entry = drawn.get(id) ?? { node: element("div", { id: `row-${id}`, role: "option" }) };
  const { node } = entry;
  const look = `${document.documentElement.lang} ${shownMeasure()} ${row && mark(row)}`;
  if (entry.row !== row || entry.look !== look) {
    node.replaceChildren(...(row ? cells(row) : []));
  }
  const ticked = selected.has(store.order[position]);
  Object.assign(node, {
    className: `row columns ${row?.status ?? ""} ${id === store.chosen ? "chosen" : ""} ${ticked ? "ticked" : ""}`,
    ariaSelected: selected.size ? ticked : id === store.chosen,
    ariaPosInSet: position + 1,
    ariaSetSize: store.order.length,
  });
  return [id, { node, row, look }];
}

function positionsAround(spare) {
  const top = Math.floor(offset() / ROW);
  const first = Math.max(0, top - spare);
  const last = Math.min(store.order.length, top + rowsInView() + 2 + spare);
  return Array.from({ length: Math.max(0, last - first) }, (_, index) => first + index);
}

function draw() {
  scheduled = false;
  const shift = table.scrollTop - offset();
  const positions = positionsAround(SPARE_ROWS);
  const entries = positions.map(rowElement);
  const next = new Map(entries);
  for (const [id, { node }] of drawn) if (!next.has(id)) node.remove();
  entries.forEach(([, { node }], index) => {
    node.style.top = `${positions[index] * ROW + shift}px`;
    const there = $("rows").children[index] ?? null;
    if (there !== node) $("rows").insertBefore(node, there);
  });
  drawn = next;
  if (drawn.has(store.chosen)) table.setAttribute("aria-activedescendant", `row-${store.chosen}`);
  else table.removeAttribute("aria-activedescendant");
  if (
    positionsAround(FETCHED_AHEAD / 2)
      .map(idAt)
      .some(lacks)
  )
    fetchRows(positionsAround(FETCHED_AHEAD).map(idAt));
}

function schedule() {
  if (!scheduled) requestAnimationFrame(draw);
  scheduled = true;
}

let keptInView = null;

on("order", ({ from }) => {
  const top = from === undefined ? 0 : offset() + (store.position - from) * ROW;
  $("rows").style.height = `${Math.min(store.order.length * ROW, TALLEST)}px`;
  $("no-rows").hidden = store.order.length > 0;
  scrollTo(top);
  keptInView = from === undefined ? null : store.chosen;
});

on("choice", () => {
  const top = store.position * ROW;
  // After a run, the list stays where the user had scrolled it.
  if (keptInView === store.chosen) keptInView = null;
  else if (top < offset()) scrollTo(top);
  else if (top + ROW > offset() + table.clientHeight) scrollTo(top + ROW - table.clientHeight);
});

on("order rows choice state drafts selection language", schedule);
table.addEventListener("scroll", schedule, { passive: true });
new ResizeObserver(() => {
  $("headings").style.setProperty("--scrollbar", `${table.offsetWidth - table.clientWidth}px`);
  if (store.state) schedule();
}).observe(table);
table.addEventListener("mousedown", (event) => {
  const row = event.target.closest(".row");
  // First, so that a field is left, and its input method's text committed, while it still shows its own row.
  table.focus();
  if (!row) return;
  const position = row.ariaPosInSet - 1;
  if (event.shiftKey) return selectTo(position);
  if (event.ctrlKey || event.metaKey || event.target.matches(".tick")) toggleSelected(position);
  choose(position);
});
