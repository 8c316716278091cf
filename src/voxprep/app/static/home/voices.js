// The voices that a run found: hearing each, and choosing, naming and merging them.

import { request } from "../api.js";
import { button, div, element, text } from "../dom.js";
import { report } from "../frame.js";
import { lengthOfTime, t } from "../words.js";

let context, playing;

async function hear(path, pressed) {
  const wasPlaying = pressed.ariaPressed === "true";
  playing?.stop();
  if (wasPlaying) return;
  context ??= new AudioContext();
  context.resume();
  const buffer = await context.decodeAudioData(await (await request(path)).arrayBuffer());
  playing?.stop();
  playing = new AudioBufferSourceNode(context, { buffer });
  playing.connect(context.destination);
  playing.onended = () => Object.assign(pressed, { ariaPressed: false, textContent: "▶" });
  Object.assign(pressed, { ariaPressed: true, textContent: "■" });
  playing.start();
}

addEventListener("hashchange", () => playing?.stop());

export function describeVoices({ id, form, result }, choose) {
  const given = Object.fromEntries((form.options.voice_name ?? []).map((entry) => entry.split(/=(.*)/s)));
  const most = Math.max(...result.voices.map(([, , seconds]) => seconds));
  const voices = result.voices.map(([number, name, seconds, checked]) => {
    const box = element("input", { type: "checkbox", checked });
    const input = element("input", {
      value: given[number] ?? "",
      placeholder: name,
      ariaLabel: t("voices.name", { n: number }),
    });
    const play = button("▶", () => hear(`sets/${id}/voices/${number}`, play).catch(report));
    Object.assign(play, { ariaLabel: t("voices.hear", { n: number }), ariaPressed: false });
    const share = element("progress", { max: most, value: seconds, ariaHidden: true });
    const label = text("label", "line", box, t("voices.voice", { n: number }));
    return {
      number,
      box,
      input,
      node: element("li", {}, play, label, share, text("span", "muted", lengthOfTime(seconds)), input),
    };
  });
  const ticked = () => voices.filter(({ box }) => box.checked);
  const choice = () => ({
    kept: ticked().map(({ number }) => number),
    names: Object.fromEntries(voices.map(({ number, input }) => [number, input.value.trim()])),
  });
  const before = JSON.stringify(choice());
  const warning = element("p", { className: "bad", role: "status" });

  function draw() {
    const people = new Set(ticked().map(({ number, input }) => input.value.trim() || number));
    merge.disabled = people.size < 2;
    use.disabled = !people.size || JSON.stringify(choice()) === before;
    warning.textContent = result.has_one_voice && people.size > 1 ? t("voices.one") : "";
  }

  const merge = button(t("voices.merge"), () => {
    const name =
      ticked()
        .map(({ input }) => input.value.trim())
        .find(Boolean) ?? ticked()[0].input.placeholder;
    for (const { input } of ticked()) input.value = name;
    draw();
    use.focus();
  });
  const use = button(t("voices.use"), () => choose(choice()), "primary");
  draw();
  return [
    element("h2", {}, t("voices.title", { n: voices.length })),
    text("p", "muted", t("voices.about")),
    element("ul", { oninput: draw }, ...voices.map(({ node }) => node)),
    div("actions", warning, merge, use),
  ];
}
