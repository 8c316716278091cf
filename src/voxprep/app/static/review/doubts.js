// The doubtful words of the chosen clip: marking them in its text, hearing them, and taking what was heard.

import { $, button, element, text, toast } from "../dom.js";
import { on, report } from "../frame.js";
import { languageTag, t } from "../words.js";
import { draftsOf } from "./drafts.js";
import { playFrom } from "./listen.js";
import { chosenRow, edit, editable } from "./store.js";

const LEAD_SECONDS = 0.25;
const SPACED = /^[^\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{P}\s]$/u;

let current = 0;

/** None while other text is being typed, since their places are those of the saved text. */
function doubts() {
  const row = chosenRow();
  return row && !draftsOf(row.id).text ? row.doubts : [];
}

function hear(index) {
  const [row, { at }] = [chosenRow(), doubts()[index]];
  current = index;
  playFrom(at === null ? null : (row.span[0] ?? 0) + Math.max(0, at - LEAD_SECONDS));
  draw();
}

let heardAny = false;

export function nextDoubt() {
  if (doubts().length) hear((current + heardAny) % doubts().length);
  heardAny = true;
}

/** The server counts characters, and not UTF-16's units. */
function withHeard(whole, { start, end, word, heard }) {
  const characters = [...whole];
  const [before, after] = [characters.slice(0, start), characters.slice(end)];
  if (!heard)
    return (SPACED.test(after[0] ?? "") ? before.join("") : before.join("").trimEnd()) + after.join("");
  const own = [...heard];
  if (/^\p{Lu}/u.test(word) && !/[\p{L}\p{N},]\s*$/u.test(before.join(""))) own[0] = own[0].toUpperCase();
  const gap = (a, b) => (start === end && SPACED.test(a ?? "") && SPACED.test(b ?? "") ? " " : "");
  return [...before, gap(before.at(-1), own[0]), ...own, gap(own.at(-1), after[0]), ...after].join("");
}

export function acceptDoubt(index = current) {
  const [row, doubt] = [chosenRow(), doubts()[index]];
  if (!doubt || !editable(row, "text")) return;
  if (doubt.heard === null) return toast(t("doubt.no-guess"));
  edit(row.id, { text: withHeard(row.text, doubt), seen: { text: row.text } }).catch(report);
}

function entry(doubt, index) {
  const { word, heard } = doubt;
  const play = Object.assign(
    button(`▶ ${word || "…"}`, () => hear(index)),
    { title: t("doubt.play") },
  );
  const guess = heard === null ? t("doubt.unsure") : heard ? t("doubt.heard", { heard }) : t("doubt.nothing");
  const accept = heard !== null && button(t("doubt.accept"), () => acceptDoubt(index));
  if (accept && index === current) accept.append(" ", element("kbd", { ariaHidden: true }, "="));
  play.lang = languageTag(chosenRow().language);
  return text("li", index === current ? "current" : "", play, element("span", {}, guess), accept);
}

let drawn;

function draw() {
  const [row, found] = [chosenRow(), doubts()];
  if (!row) return;
  current = Math.max(0, Math.min(current, found.length - 1));
  // The marks lie behind the field, in a copy of its text that also gives it its height.
  const characters = [...(draftsOf(row.id).text?.value ?? row.text ?? "")];
  const parts = [];
  let at = 0;
  for (const { start, end } of found.filter((doubt, i) => !i || doubt.start >= found[i - 1].end)) {
    parts.push(
      characters.slice(at, start).join(""),
      element("mark", {}, characters.slice(start, end).join("")),
    );
    at = end;
  }
  $("marks").replaceChildren(...parts, `${characters.slice(at).join("")} `);
  const look = JSON.stringify([row.id, found, current, t("doubt.accept")]);
  if (look === drawn) return;
  drawn = look;
  if ($("doubts").contains(document.activeElement)) $("table").focus();
  $("doubts").replaceChildren(...found.map(entry));
}

on("leaving", () => ([current, heardAny] = [0, false]));
on("rows choice drafts language", draw);
