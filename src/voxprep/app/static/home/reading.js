// How the chosen input was read.

import { div, element, text } from "../dom.js";
import { joined, languageTag, named, said, skipMessages, t } from "../words.js";
import { notice } from "./parts.js";

function clip({ name, speaker, language, text: words }) {
  const labels = [name, speaker, language && named("language", language)].filter(Boolean).join(" · ");
  const line = words && element("p", { dir: "auto", lang: languageTag(language) }, words.slice(0, 200));
  return element("li", {}, line, text(words ? "small" : "p", words ? "muted" : "", labels));
}

function skip({ reason, count, name, line, message }) {
  const [remedy, detail] = skipMessages(reason, message);
  const place = [line && t("line-number", { line: String(line) }), name].filter(Boolean).join(", ");
  const title = element("strong", {}, t("reading.skipped", { n: count, reason: named("reason", reason) }));
  return notice("warn", title, " ", remedy, text("small", "", t("reading.first", { place }), " ", detail));
}

export function describeReading({ form, clips, with_text, speakers, languages, first, skips, notes }) {
  const facts = [
    with_text && t("reading.with-text", { n: with_text }),
    clips > with_text && t("reading.without-text", { n: clips - with_text }),
    speakers > 1 && t("reading.speakers", { n: speakers }),
    languages.length && joined(languages.map((code) => named("language", code))),
  ];
  const more = clips > first.length && text("li", "muted", t("more", { n: clips - first.length }));
  return [
    element("p", {}, t("reading.form", { form: said(form) })),
    div("line facts", ...facts.filter(Boolean).map((fact) => text("span", "chip running", fact))),
    ...skips.map(skip),
    first.length && text("ul", "clips", ...first.map(clip), more),
    ...notes.map((note) => text("p", "muted", said(note))),
  ];
}
