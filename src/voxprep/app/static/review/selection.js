// Selecting many clips, and excluding, restoring or relabelling them in one step.

import { $, button, div, element, labelled, once, toast } from "../dom.js";
import { closeDialog, emit, on, report, showDialog } from "../frame.js";
import { t } from "../words.js";
import { change, choose, idOf, store } from "./store.js";

/** The ids, as numbers. A new search or filter clears it, so that it never holds rows that are not listed. */
export const selected = new Set();
/** Where a range begins, and where the last one from there ended. */
let range = null;

export function clearSelection() {
  selected.clear();
  range = null;
  emit("selection");
}

export function selectAll() {
  for (const number of store.order) selected.add(number);
  emit("selection");
}

export function toggleSelected(position) {
  const number = store.order[position];
  if (number !== undefined && !selected.delete(number)) selected.add(number);
  range = null;
  emit("selection");
}

export function selectTo(position) {
  const between = (a, b) => store.order.subarray(Math.min(a, b), Math.max(a, b) + 1);
  const from = range?.to === store.position ? range.from : store.position;
  if (range?.to === store.position) for (const number of between(from, range.to)) selected.delete(number);
  choose(position);
  range = { from, to: store.position };
  for (const number of between(from, range.to)) selected.add(number);
  emit("selection");
}

/** The selected clips or else the listed ones, as the server takes them. */
export const manyIds = () => Array.from(selected.size ? selected : store.order, idOf).join("");

export async function changeSelected(changes) {
  try {
    const { count } = await change("many/edit", { ids: manyIds(), changes });
    closeDialog();
    toast(t("changed", { n: count }));
  } catch (error) {
    report(error);
  }
}

export function showRelabel(field) {
  if (!store.state.editable.includes(field)) return toast(t("not-editable"));
  const input = element("input", { autofocus: true, required: true, autocomplete: "off" });
  input.setAttribute("list", `${field}s`);
  const onsubmit = (event) => {
    event.preventDefault();
    changeSelected({ [field]: input.value });
  };
  const actions = div(
    "actions",
    button(t("cancel"), closeDialog),
    element("button", { className: "primary" }, t("change")),
  );
  const form = element("form", { onsubmit }, labelled(t(`field.${field}`), input), actions);
  showDialog(t(`relabel.${field}`, { n: selected.size }), form);
}

function draw() {
  $("selection").hidden = !selected.size;
  $("selected").textContent = t("selected", { n: selected.size });
  $("select-all").checked = selected.size > 0 && selected.size >= store.order.length;
  $("select-all").indeterminate = selected.size > 0 && !$("select-all").checked;
  $("many-language").hidden = !store.state?.editable.includes("language");
}

$("select-all").onchange = (event) => (event.target.checked ? selectAll() : clearSelection());
$("many-exclude").onclick = once(() => changeSelected({ keep: false }));
$("many-restore").onclick = once(() => changeSelected({ keep: null }));
$("many-speaker").onclick = () => showRelabel("speaker");
$("many-language").onclick = () => showRelabel("language");
$("many-clear").onclick = clearSelection;
on("selection language", draw);
on("order", ({ from }) => {
  if (from === undefined) return clearSelection();
  const listed = new Set(selected.size ? store.order : []);
  for (const number of selected) if (!listed.has(number)) selected.delete(number);
  draw();
});
