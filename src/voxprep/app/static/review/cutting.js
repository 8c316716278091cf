// Splitting the chosen clip, and merging it with a neighbour.

import { $, button, clamp, div, element, labelled, once, text, toast } from "../dom.js";
import { closeDialog, on, report, showDialog } from "../frame.js";
import { errorMessage, languageTag, t } from "../words.js";
import { saveAll } from "./drafts.js";
import { play, player, playhead, stop } from "./player.js";
import { change, chosenRow, editable } from "./store.js";
import { keptSpan, saveTrim } from "./trim.js";

const EDGE_SECONDS = 0.1;
const FRAME_SECONDS = 0.1;

/** The middle of the quietest moment, of those in the middle three fifths of a span. */
function pauseIn({ samples, rate, start }, [from, to]) {
  const size = Math.round(rate * FRAME_SECONDS);
  const [first, last] = [0.2, 0.8].map((share) => Math.round((from + share * (to - from) - start) * rate));
  let best = { energy: Infinity, at: (first + last - size) / 2 };
  for (let at = first; at + size <= last; at += size >> 1) {
    const energy = samples.subarray(at, at + size).reduce((sum, sample) => sum + sample * sample, 0);
    if (energy < best.energy) best = { energy, at };
  }
  return start + (best.at + size / 2) / rate;
}

/** Guess where the text parts: by its words' times if it has them, and else at a gap about as far into it. */
function textsAt(row, time, [from, to]) {
  const whole = row.text ?? "";
  const sizes = (row.words ?? []).map(([word, start, end]) => [word.length, (start + end) / 2 < time]);
  const total = (parts) => parts.reduce((sum, [size]) => sum + size, 0);
  const share = sizes.length
    ? total(sizes.filter(([, before]) => before)) / total(sizes)
    : (time - from) / (to - from);
  const parts = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(whole)];
  const gaps = parts.filter((part) => part.isWordLike && part.index).map((part) => part.index);
  const afterMark = (at) => /\p{P}\s*$/u.test(whole.slice(Math.max(0, at - 3), at));
  const cost = (at) => Math.abs(at / whole.length - share) - (afterMark(at) ? 0.08 : 0);
  const at = gaps.reduce((best, gap) => (cost(gap) < cost(best) ? gap : best), gaps[0] ?? whole.length);
  return [whole.slice(0, at).trim(), whole.slice(at).trim()];
}

export function showSplit() {
  const [row, { sound }] = [chosenRow(), player];
  if (!sound || !editable(row, "cut")) return toast(t("not-editable"));
  saveTrim();
  const span = keptSpan(sound);
  const [min, max] = [span[0] + EDGE_SECONDS, span[1] - EDGE_SECONDS];
  const here = playhead();
  const at = element("input", { type: "number", step: "any", required: true });
  at.value = (here > min && here < max ? here : pauseIn(sound, span)).toFixed(2);
  const time = () => clamp(at.valueAsNumber, min, max);
  const lang = languageTag(row.language);
  const halves = textsAt({ ...row, text: $("text").value }, time(), span).map((value, index) =>
    element("textarea", { value, lang, rows: 3, spellcheck: false, autofocus: !index }),
  );
  const half = (index) =>
    div(
      "stack",
      labelled(t(`split.text${index + 1}`), halves[index]),
      button(`▶ ${t(`split.hear${index + 1}`)}`, () =>
        play(() => [index ? [time(), span[1]] : [span[0], time()]]),
      ),
    );
  const problem = element("p", { className: "bad", role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    const body = { at: time(), texts: halves.map((field) => field.value) };
    change(`rows/${row.id}/split`, body).then(
      closeDialog,
      (error) => (problem.textContent = errorMessage(error)),
    );
  };
  stop(time());
  showDialog(
    t("split.title"),
    element(
      "form",
      { onsubmit },
      text("p", "muted", t("split.about")),
      div("pair", labelled(t("split.at"), at)),
      div("pair", half(0), half(1)),
      div(
        "actions",
        problem,
        button(t("cancel"), closeDialog),
        element("button", { className: "primary" }, t("split")),
      ),
    ),
  );
}

export function merge(withNext) {
  const row = chosenRow();
  if (!editable(row, "cut")) return toast(t("not-editable"));
  saveAll();
  saveTrim();
  change(`rows/${row.id}/merge`, { with_next: withNext }).then(() => toast(t("merged")), report);
}

$("split").onclick = showSplit;
$("merge-previous").onclick = once(() => merge(false));
$("merge-next").onclick = once(() => merge(true));
on("rows choice", () => {
  const row = chosenRow();
  $("split").hidden = !editable(row, "cut");
  $("merge-previous").hidden = $("merge-next").hidden = $("split").hidden || row.start === null;
});
