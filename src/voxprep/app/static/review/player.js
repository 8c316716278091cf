// The chosen clip's sound. Times are the recording's seconds, as in trims and word timings.

import { request } from "../api.js";
import { clamp } from "../dom.js";
import { emit, on } from "../frame.js";
import { chosenRow } from "./store.js";

const WAV_HEADER_BYTES = 44;
// Rows that are only passed on the way to another are not decoded.
const SETTLE_MS = 40;
const GAP_SECONDS = 0.3;

/** `sound` is null until it is loaded, and `error` says why it cannot be. It has `margin` seconds on each side. */
export const player = { sound: null, error: null, cursor: null, margin: 0, cleaned: false };

let context;
let loading = null;
let playing = null;

async function fetchSound(row, signal) {
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  const path = `rows/${row.id}/audio?margin=${player.margin}&cleaned=${player.cleaned}`;
  const response = await request(path, undefined, { signal });
  const wav = await response.arrayBuffer();
  const rate = new DataView(wav).getUint32(24, true);
  const samples = new Int16Array(wav, WAV_HEADER_BYTES);
  const start = Number(response.headers.get("X-Start"));
  const end = start + samples.length / rate;
  const goesOn = response.headers.get("X-Goes-On") === "1";
  // The clip's span before any trim.
  const own = [row.start ?? 0, Math.min(row.end ?? end, end)];
  return { id: row.id, wav, rate, samples, start, end, own, goesOn };
}

/** Fetch the chosen clip's sound again with another `margin` or `cleaned`. The old one stays until it comes. */
export function reload(changes) {
  const row = chosenRow();
  Object.assign(player, changes);
  loading?.controller.abort();
  const mine = (loading = row
    ? { id: row.id, trim: String(row.edit.trim), controller: new AbortController() }
    : null);
  if (!row?.audio) return;
  return (mine.done = fetchSound(row, mine.controller.signal)
    .then(
      (sound) => ({ sound, error: null }),
      (error) => ({ sound: null, error }),
    )
    .then((outcome) => {
      if (loading !== mine) return;
      Object.assign(player, outcome);
      emit("sound");
    }));
}

function load() {
  const [row, { sound }] = [chosenRow(), player];
  if (row?.id === loading?.id) {
    // An undo may bring back a trim that reaches beyond what is loaded.
    const [from, to] = row?.edit.trim ?? [];
    const beyond = sound && (from < sound.start - 0.01 || to > sound.end + 0.01);
    return beyond && loading.trim !== String(row.edit.trim) && reload();
  }
  stop();
  reload({ sound: null, error: null, cursor: null, margin: 0, cleaned: false });
  emit("sound");
}

/** Play spans one after another. They are asked for once the sound is there. */
export async function play(spansOf) {
  stop();
  const mine = (playing = { parts: [] });
  context ??= new AudioContext();
  context.resume();
  await loading?.done;
  const { sound } = player;
  // The browser resamples it well only when it decodes it, and takes the bytes for its own.
  if (sound) sound.buffer ??= context.decodeAudioData(sound.wav.slice(0));
  const buffer = await sound?.buffer;
  if (playing !== mine) return;
  let at = context.currentTime;
  for (const span of sound ? spansOf(sound) : []) {
    const [from, to] = span.map((time) => clamp(time, sound.start, sound.end));
    if (to <= from) continue;
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start(at, from - sound.start, to - from);
    mine.parts.push({ source, at, from, to });
    at += to - from + GAP_SECONDS;
  }
  if (!mine.parts.length) return stop();
  mine.parts.at(-1).source.onended = () => playing === mine && stop();
  emit("playing");
}

export const isPlaying = () => playing !== null;

/** Where the sound has got to, or where it was paused. */
export function playhead() {
  const part = playing?.parts.findLast(({ at }) => at <= context.currentTime);
  return part ? Math.min(part.from + context.currentTime - part.at, part.to) : player.cursor;
}

export function stop(cursor = null) {
  for (const { source } of playing?.parts ?? []) source.stop();
  playing = null;
  player.cursor = cursor;
  emit("playing");
}

on("rows choice", load);
on("run", () => {
  if (player.error) loading = null;
});
