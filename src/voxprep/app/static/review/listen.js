// Playing the chosen clip or one of its words, and showing where the sound has got to.

import { terms } from "../api.js";
import { $, clamp, element, recall, remember } from "../dom.js";
import { drawPictures } from "./pictures.js";
import { on } from "../frame.js";
import { isPlaying, play, player, playhead, reload, stop } from "./player.js";
import { chosenRow } from "./store.js";
import { keptSpan, shareOf, timeAt } from "./trim.js";
import { errorMessage, languageTag, measureValue, t } from "../words.js";

let lastWord = -1;

const wordsOf = (row) => row?.words ?? [];

export function playFrom(time) {
  play((sound) => {
    const [from, to] = keptSpan(sound);
    return [[time ?? from, time >= to ? sound.end : to]];
  });
}

export const togglePlay = () => (isPlaying() ? stop(playhead()) : playFrom(player.cursor));
export const replay = () => playFrom(null);

/** Switch between the recording and the cleaned sound, and go on playing from the same place. */
export async function hearCleaned(cleaned = !player.cleaned) {
  const row = chosenRow();
  if (!row?.cleaned) return;
  await reload({ cleaned });
  if (chosenRow()?.id === row.id) playFrom(playhead());
}

export function seek(seconds) {
  const { sound } = player;
  if (!sound) return;
  const time = clamp((playhead() ?? keptSpan(sound)[0]) + seconds, sound.start, sound.end);
  if (isPlaying()) playFrom(time);
  else stop(time);
}

function playWord(index) {
  const [, start, end] = chosenRow().words[index];
  lastWord = index;
  play(() => [[start, end]]);
}

export function stepWord(step) {
  const count = wordsOf(chosenRow()).length;
  if (count) playWord(clamp(lastWord + step, 0, count - 1));
}

export function toggleAutoplay() {
  $("autoplay").click();
}

let drawnWords;

function drawWords() {
  const row = chosenRow();
  const words = wordsOf(row);
  const look = JSON.stringify([row?.id, words, t("word-fit", { fit: "" })]);
  if (look === drawnWords) return;
  [drawnWords, lastWord] = [look, -1];
  const doubted = !row?.doubts.length && row?.flags.some((flag) => flag.cause === "transcript");
  const worst = doubted && Math.min(...words.map((word) => word[3]));
  $("words").lang = languageTag(row?.language);
  $("words").replaceChildren(
    ...words.map(([word, start, end, fit], index) => {
      const title = `${start.toFixed(2)} – ${measureValue("duration", end)} · ${t("word-fit", { fit: fit.toFixed(2) })}`;
      const className = fit === worst ? "worst" : "";
      return element("button", { title, className, tabIndex: -1, onclick: () => playFrom(start) }, word);
    }),
  );
}

let frame;

function drawPlayhead() {
  cancelAnimationFrame(frame);
  const { sound } = player;
  const time = sound ? playhead() : null;
  $("playhead").hidden = time === null;
  $("play").textContent = t(isPlaying() ? "pause" : "play");
  $("compare").hidden = !chosenRow()?.cleaned;
  $("hear-cleaned").ariaPressed = player.cleaned;
  $("hear-original").ariaPressed = !player.cleaned;
  const words = wordsOf(chosenRow());
  [...$("words").children].forEach((button, index) => {
    button.classList.toggle("spoken", time !== null && words[index]?.[1] <= time && time < words[index][2]);
  });
  if (!sound) return void ($("time").textContent = "");
  const [from, to] = keptSpan(sound);
  $("playhead").style.left = `${100 * shareOf(sound, time ?? from)}%`;
  $("time").textContent = `${(time ?? from).toFixed(2)} / ${measureValue("duration", to)}`;
  if (isPlaying()) frame = requestAnimationFrame(drawPlayhead);
}

function drawSound() {
  const { sound, error } = player;
  const note = error ? errorMessage(error) : sound?.goesOn && t("goes-on", { seconds: terms.longest });
  Object.assign($("no-sound"), { hidden: !note, textContent: note || "" });
  $("sound").hidden = Boolean(error) || !chosenRow()?.audio;
  drawPictures(sound);
}

$("play").onclick = togglePlay;
$("hear-cleaned").onclick = () => hearCleaned(true);
$("hear-original").onclick = () => hearCleaned(false);
$("pictures").addEventListener("mousedown", (event) => {
  if (player.sound && !event.target.closest(".handle")) playFrom(timeAt(player.sound, event));
});
$("autoplay").checked = recall("autoplay");
$("autoplay").onchange = () => remember("autoplay", $("autoplay").checked);
new ResizeObserver(() => drawPictures(player.sound)).observe($("pictures"));

on("rows choice language", drawWords);
on("sound language theme", drawSound);
on("sound playing trim rows language", drawPlayhead);
on("sound", () => {
  // A browser lets a page make no sound before the first click or key.
  const isNew = player.sound && !player.margin && player.cursor === null && !isPlaying();
  if (isNew && $("autoplay").checked && navigator.userActivation?.hasBeenActive) replay();
});
