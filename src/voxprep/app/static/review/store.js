// What the page knows: the set's state, the order of the listed rows, the rows near the screen, and the chosen one.
// The order is fetched when the user asks for another or a run ends, never after an edit, so no row jumps away.

import { ask, request } from "../api.js";
import { clamp, toast } from "../dom.js";
import { emit, report } from "../frame.js";
import { t } from "../words.js";

const MOST_CACHED = 4000;
const PAGE = 200;

export const store = { state: null, order: new BigUint64Array(), position: -1, chosen: null, shape: 0 };
export const query = {
  search: "",
  status: "",
  cause: "",
  reason: "",
  speaker: "",
  language: "",
  edit: "",
  sort: "worst",
  reverse: false,
};

export const numberOf = (id) => BigInt(`0x${id}`);
export const idOf = (number) => number?.toString(16).padStart(16, "0") ?? null;
export const idAt = (position) => idOf(store.order[position]);
const positionOf = (id) => (id ? store.order.indexOf(numberOf(id)) : -1);

const cache = new Map();
const awaited = new Set();

/** Undefined until it is fetched, and null if it is gone. */
export const rowOf = (id) => cache.get(id)?.row;
export const chosenRow = () => rowOf(store.chosen);

function accept({ revision, rows }) {
  for (const [id, row] of Object.entries(rows)) {
    if (cache.get(id)?.revision > revision) continue;
    cache.delete(id);
    cache.set(id, { revision, row: row && { ...row, id } });
  }
  for (const id of cache.keys()) {
    if (cache.size <= MOST_CACHED) break;
    if (id !== store.chosen) cache.delete(id);
  }
  emit("rows");
}

export const lacks = (id) => id && !awaited.has(id) && !(cache.get(id)?.revision >= store.state.revision);

/** Fetch those of the rows that are unknown or out of date. */
export async function fetchRows(ids) {
  const wanted = ids.filter(lacks).slice(0, PAGE);
  if (!wanted.length) return;
  for (const id of wanted) awaited.add(id);
  // A failure is left to `refresh`, which says that the server is gone.
  const found = await ask("rows", wanted).catch(() => null);
  for (const id of wanted) awaited.delete(id);
  if (found) accept(found);
}

export function choose(position) {
  if (!store.order.length) return;
  store.position = clamp(position, 0, store.order.length - 1);
  setChosen(idAt(store.position));
}

function setChosen(id) {
  if (id !== store.chosen) emit("leaving");
  store.chosen = id;
  emit("choice");
  fetchRows([id]);
}

function inserted(order, position, id) {
  const longer = new BigUint64Array(order.length + 1);
  longer.set(order.subarray(0, position));
  longer[position] = numberOf(id);
  longer.set(order.subarray(position), position + 1);
  return longer;
}

/** Choose a row. If the filters hide it, it is listed below the chosen one all the same. */
export function reveal(id) {
  if (positionOf(id) < 0) {
    store.order = inserted(store.order, store.position + 1, id);
    emit("order", { from: store.position });
  }
  choose(positionOf(id));
}

let listings = 0;

/** With `keepPlace`, the chosen row stays chosen, just above the next row that was still to be looked at. */
export async function list({ keepPlace = false } = {}) {
  const listing = ++listings;
  let order = new BigUint64Array(await (await request("order", query)).arrayBuffer());
  const from = store.position;
  let position = 0;
  if (keepPlace && store.chosen) {
    if (listing !== listings) return;
    const id = store.chosen;
    const found = await ask("rows", [id]);
    if (id !== store.chosen) return listing === listings ? list({ keepPlace }) : undefined;
    order = order.filter((number) => number !== numberOf(id));
    const listed = new Set(order);
    const unedited = (at) => !Object.keys(rowOf(idAt(at))?.edit ?? {}).length;
    const next = store.order.find((number, at) => at > from && listed.has(number) && unedited(at));
    position = next === undefined ? Math.min(from, order.length) : order.indexOf(next);
    if (found.rows[id]) order = inserted(order, position, id);
  }
  if (listing !== listings) return;
  store.order = order;
  store.position = Math.min(position, order.length - 1);
  emit("order", keepPlace ? { from } : {});
  setChosen(idAt(store.position));
}

let asked = 0;
let answered = 0;

export async function refresh() {
  const turn = ++asked;
  let state;
  try {
    state = await ask("state");
  } catch (error) {
    state = store.state && { ...store.state, failure: { code: error.code, message: error.message } };
  }
  if (!state || turn < answered) return;
  answered = turn;
  const before = store.state;
  if (JSON.stringify(state) === JSON.stringify(before)) return;
  store.state = state;
  emit("state");
  const reshaped = state.shape > store.shape && !unanswered;
  if (reshaped) store.shape = state.shape;
  if (state.run === before?.run) {
    // Another tab has split or merged clips.
    return reshaped ? list({ keepPlace: true }).catch(report) : fetchRows([store.chosen]);
  }
  const outside = before && before.apply.phase !== "running" && before.apply.number === state.apply.number;
  if (outside) toast(t("reloaded"));
  emit("run");
  await list({ keepPlace: Boolean(before) }).catch(report);
}

let queue = Promise.resolve();
export let unanswered = 0;

/** Changes reach the server one by one, in the order in which they were made. */
export function inTurn(change) {
  unanswered++;
  const done = queue.then(change).finally(() => {
    unanswered--;
    refresh();
  });
  queue = done.catch(() => {});
  return done;
}

/** Put the rows that a split or a merge has made in the place of those that it took away. */
function splice({ added, removed, shape }) {
  if (!added.length && !removed.length) return;
  store.shape = shape;
  const gone = new Set([...added, ...removed].map(numberOf));
  const found = store.order.findIndex((number) => gone.has(number));
  const at = found < 0 ? store.position + 1 : found;
  const rest = store.order.filter((number) => !gone.has(number));
  store.order = added.reduce((order, id, index) => inserted(order, at + index, id), rest);
  emit("order", { from: store.position });
  choose(at);
}

/** Make one step of undo. `body` may be a function, which is called when its turn comes. */
export function change(path, body = {}) {
  return inTurn(async () => {
    const sent = typeof body === "function" ? body() : body;
    const answer = await ask(path, sent, { keepalive: JSON.stringify(sent).length < 16000 });
    if (answer.rows) accept(answer);
    if (answer.added) splice(answer);
    return answer;
  });
}

export const edit = (id, changes) => change(`rows/${id}/edit`, changes);

export const editable = (row, field) => Boolean(row?.audio) && store.state.editable.includes(field);

/** Whether every check has heard the clip as it now is. */
export const isChecked = (row) =>
  store.state.unchecked?.length === 0 &&
  "peak" in row.measures &&
  !row.pending.some((field) => ["text", "language", "trim", "cut"].includes(field));
