// Trimming the chosen clip or extending it into its recording, by dragging a handle or with keys.

import { $, clamp, toast } from "../dom.js";
import { emit, on, report } from "../frame.js";
import { t } from "../words.js";
import { play, player, playhead, reload } from "./player.js";
import { chosenRow, edit, editable, rowOf, unanswered } from "./store.js";

const SHORTEST_SECONDS = 0.06;
const HEARD_SECONDS = 0.8;
// A run of key presses makes one edit.
const SETTLE_MS = 400;
const MARGIN_SECONDS = 2;
const WIDEST_MARGIN = 30;
const ENDS = ["start", "end"];

/** A trim that the server does not have yet, with the sound that it is for. */
let moving = null;
let timer;

/** The part of a sound that is kept. */
export function keptSpan(sound) {
  const span = moving?.sound === sound ? moving.span : rowOf(sound.id)?.edit.trim;
  return (span ?? sound.own).map((time) => clamp(time ?? sound.end, sound.start, sound.end));
}

export const shareOf = (sound, time) => (time - sound.start) / (sound.end - sound.start);

export function timeAt(sound, event) {
  const box = $("pictures").getBoundingClientRect();
  return sound.start + clamp((event.clientX - box.left) / box.width, 0, 1) * (sound.end - sound.start);
}

const allowed = () => player.sound && editable(chosenRow(), "trim");

function move(end, time) {
  const { sound } = player;
  const span = keptSpan(sound);
  const [low, high] = end
    ? [span[0] + SHORTEST_SECONDS, sound.end]
    : [sound.start, span[1] - SHORTEST_SECONDS];
  if (low > high) return;
  span[end] = clamp(Math.round(time * 1000) / 1000, low, high);
  const seen = unanswered
    ? undefined
    : moving?.sound === sound
      ? moving.seen
      : (chosenRow().edit.trim ?? null);
  moving = { sound, span, seen };
  emit("trim");
}

export async function saveTrim() {
  clearTimeout(timer);
  const mine = moving;
  if (!mine || mine.sent) return;
  mine.sent = true;
  const { sound, span, seen } = mine;
  const [fromStart, toEnd] = span.map((time, end) => Math.abs(time - sound.own[end]) < 0.001);
  // Where only the first part of a clip is shown, an end that was not moved stays the clip's own.
  const trim = [span[0], toEnd && (sound.goesOn || rowOf(sound.id)?.end === null) ? null : span[1]];
  await edit(sound.id, { trim: fromStart && toEnd ? null : trim, seen: { trim: seen } }).catch((error) =>
    error.code === "conflict" ? toast(t("trim-conflict"), "error") : report(error),
  );
  if (moving === mine) moving = null;
  emit("trim");
}

/** The first or last moment of what is kept, to judge the cut by. */
function hear(end) {
  play((sound) => {
    const [from, to] = keptSpan(sound);
    return [end ? [Math.max(from, to - HEARD_SECONDS), to] : [from, Math.min(to, from + HEARD_SECONDS)]];
  });
}

export const focusHandle = (end) => allowed() && $(`trim-${ENDS[end]}`).focus();

/** Returns whether a handle had the focus. */
export function nudge(seconds) {
  const end = ENDS.findIndex((name) => $(`trim-${name}`) === document.activeElement);
  if (end < 0 || !allowed()) return false;
  move(end, keptSpan(player.sound)[end] + seconds);
  clearTimeout(timer);
  timer = setTimeout(() => {
    saveTrim();
    hear(end);
  }, SETTLE_MS);
  return true;
}

export function trimAtPlayhead(end) {
  if (!allowed() || playhead() === null) return;
  move(end, playhead());
  saveTrim();
}

export function untrim() {
  if (!allowed()) return;
  moving = { sound: player.sound, span: player.sound.own };
  saveTrim();
}

/** Show more of the recording on each side, for the handles to move into. */
export function widen() {
  if (allowed() && chosenRow().start !== null)
    reload({ margin: Math.min(player.margin + MARGIN_SECONDS, WIDEST_MARGIN) });
}

export function playCut() {
  play((sound) => [
    [sound.start, keptSpan(sound)[0]],
    [keptSpan(sound)[1], sound.end],
  ]);
}

function draw() {
  const { sound } = player;
  const span = sound && keptSpan(sound);
  const shares = sound ? span.map((time) => shareOf(sound, time)) : [0, 1];
  ENDS.forEach((name, end) => {
    const handle = $(`trim-${name}`);
    if (!allowed() && handle === document.activeElement) $("table").focus();
    handle.hidden = !allowed();
    handle.style.left = `${100 * shares[end]}%`;
    $(`cut-${name}`).style.width = `${100 * Math.abs(end - shares[end])}%`;
    if (!sound) return;
    Object.assign(handle, { ariaValueMin: sound.start, ariaValueMax: sound.end, ariaValueNow: span[end] });
  });
  $("play-cut").hidden = !sound || (shares[0] < 0.001 && shares[1] > 0.999);
  $("untrim").hidden = !sound || !chosenRow()?.edit.trim;
  $("widen").hidden = !editable(chosenRow(), "trim") || chosenRow().start === null;
}

ENDS.forEach((name, end) => {
  const handle = $(`trim-${name}`);
  let dragged = null;
  handle.onpointerdown = (event) => {
    dragged = player.sound;
    handle.setPointerCapture(event.pointerId);
  };
  handle.onpointermove = (event) => dragged && dragged === player.sound && move(end, timeAt(dragged, event));
  handle.onlostpointercapture = () => {
    if (moving && dragged === player.sound) hear(end);
    dragged = null;
    saveTrim();
  };
  handle.onblur = saveTrim;
});

$("play-cut").onclick = playCut;
$("untrim").onclick = untrim;
$("widen").onclick = widen;
addEventListener("beforeunload", saveTrim);
on("leaving", saveTrim);
on("sound rows trim", draw);
