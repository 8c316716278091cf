// Search, filters and sorting.

import { terms } from "../api.js";
import { $, div, element, setOptions } from "../dom.js";
import { on, report } from "../frame.js";
import { list, query, store } from "./store.js";
import { measureName, named, t } from "../words.js";

const FILTERS = ["status", "cause", "reason", "speaker", "language", "edit"];
const SORTS = ["worst", "input", "name", "text", "speaker", "language"];
const TYPING_MS = 120;

/** The last column shows the measure that the list is sorted by. */
export const shownMeasure = () =>
  query.sort in terms.measures && query.sort !== "duration" ? query.sort : "snr";

function ask(changes) {
  Object.assign(query, changes);
  draw();
  list().catch(report);
}

function countsOf(filter) {
  const counts = store.state.counts[filter];
  const { flagged = 0, fine = 0, skipped = 0, excluded = 0, pending = 0, applied = 0 } = counts;
  if (filter === "status") return { kept: flagged + fine, flagged, fine, skipped, excluded };
  if (filter === "edit") return { any: pending + applied, pending };
  return query[filter] ? { [query[filter]]: 0, ...counts } : counts;
}

function heading(sort, label) {
  const set = query.sort === sort;
  const onclick = () => ask({ sort, reverse: set && !query.reverse });
  const arrow = set ? (query.reverse ? "↓ " : "↑ ") : "";
  return element(
    "button",
    { className: set ? "quiet set" : "quiet", tabIndex: -1, title: label, onclick },
    arrow + label,
  );
}

export const reverseOrder = () => ask({ reverse: !query.reverse });

function draw() {
  for (const filter of FILTERS) {
    const label = (code) => (filter === "speaker" ? code : named(filter, code));
    const options = Object.entries(countsOf(filter)).map(([code, n]) => [
      code,
      t("counted", { label: label(code), n }),
    ]);
    const select = $(`filter-${filter}`);
    setOptions(select, [["", t(`filter.${filter}`)], ...options], query[filter]);
    select.classList.toggle("set", Boolean(query[filter]));
    select.disabled = !options.length;
  }
  const measures = Object.keys(terms.measures).map((name) => [name, measureName(name)]);
  setOptions($("sort"), [...SORTS.map((sort) => [sort, t(`sort.${sort}`)]), ...measures], query.sort);
  $("search").placeholder = t("search");
  const measure = shownMeasure();
  $("headings").replaceChildren(
    div(""),
    div("", heading("worst", t("finding"))),
    div("", heading("text", t("field.text")), heading("name", t("name"))),
    div("", heading("speaker", t("field.speaker"))),
    div("", heading("duration", t("length"))),
    div("", heading(measure, measure === "snr" ? t("snr") : measureName(measure))),
  );
}

let timer;

function search(event) {
  clearTimeout(timer);
  if (event.isComposing) return;
  timer = setTimeout(searchNow, TYPING_MS);
}

function searchNow() {
  clearTimeout(timer);
  if ($("search").value !== query.search) ask({ search: $("search").value });
}

for (const filter of FILTERS)
  $(`filter-${filter}`).onchange = (event) => ask({ [filter]: event.target.value });
$("sort").onchange = (event) => ask({ sort: event.target.value, reverse: false });
$("search").addEventListener("input", search);
$("search").addEventListener("compositionend", search);
$("search").addEventListener("blur", searchNow);

let drawnRevision;
on("state", () => {
  if (drawnRevision !== store.state.revision) draw();
  drawnRevision = store.state.revision;
});
on("language", draw);
on("choice language", () => {
  const n = store.order.length;
  $("matches").textContent = n ? t("position", { at: store.position + 1, n }) : "";
});
