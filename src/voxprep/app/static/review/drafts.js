// What has been typed and not yet saved. A draft carries its row's id, so it can go to no other row.
// It is dropped only when the server has it or the user discards it, and it outlasts a reload.

import { ask } from "../api.js";
import { recall, remember } from "../dom.js";
import { emit } from "../frame.js";
import { edit, rowOf, unanswered } from "./store.js";

// The app's sets share one origin. The address names the set after the token, which differs at each start.
const STORE = `drafts${location.pathname.match(/\/sets\/\w+/)?.[0] ?? ""}`;

/** By `id.field`: the id, the row's name, the field, the value, the one that it replaces, and saving's error. */
export const drafts = new Map(Object.entries(recall(STORE) ?? {}));
const saving = new WeakSet();

const keyOf = ({ id, field }) => `${id}.${field}`;

/** Only this draft is written, since another tab may have drafts of its own. */
function put(key, draft) {
  if (draft) drafts.set(key, draft);
  else drafts.delete(key);
  remember(STORE, { ...recall(STORE), [key]: draft });
  emit("drafts");
}

export function draftsOf(id) {
  return Object.fromEntries([...drafts.values()].filter((d) => d.id === id).map((d) => [d.field, d]));
}

export function write({ id, name }, field, value) {
  const key = keyOf({ id, field });
  const unchanged = value === (rowOf(id)?.[field] ?? "") && !unanswered;
  const before = drafts.get(key);
  // While an edit is on its way, the row does not yet show what the server will have.
  const seen = unanswered ? undefined : before ? before.seen : (rowOf(id)?.[field] ?? "");
  put(key, unchanged ? undefined : { id, name, field, value, seen });
}

export const discard = (draft) => put(keyOf(draft), undefined);

/** Resolves to whether it was saved. */
export async function save(draft) {
  const key = keyOf(draft);
  let error;
  saving.add(draft);
  try {
    await edit(draft.id, { [draft.field]: draft.value, seen: { [draft.field]: draft.seen } });
  } catch ({ code, message, words }) {
    error = { code, message: String(message), words: code === "conflict" ? null : words };
  }
  // The user is shown what another tab saved, and may then save over it.
  const seen = error?.code === "conflict" ? error.message : draft.seen;
  if (drafts.get(key) === draft) put(key, error && { ...draft, error, seen });
  return !error;
}

/** Those that were refused wait for the user. */
export function saveAll() {
  for (const draft of drafts.values()) if (!draft.error && !saving.has(draft)) save(draft);
}

/** Drafts left by a page that closed: those that arrived are dropped, and the rest are offered again. */
export async function settle() {
  const left = [...drafts.values()].slice(0, 200);
  if (!left.length) return;
  const { rows } = await ask(
    "rows",
    left.map((draft) => draft.id),
  );
  for (const draft of left) {
    if (rows[draft.id]?.[draft.field] === draft.value.trim()) discard(draft);
    else draft.error ??= { code: "left", message: "" };
  }
  emit("drafts");
}

addEventListener("beforeunload", (event) => {
  saveAll();
  if (drafts.size || unanswered) event.preventDefault();
});
addEventListener("pagehide", saveAll);
