// The first screen: choosing recordings, and the recent sets.

import { ask } from "../api.js";
import { $, button, div, element, text } from "../dom.js";
import { emit, report } from "../frame.js";
import { lengthOfTime, named, t } from "../words.js";
import { browse } from "./browse.js";
import { beginWith, unfinishedInput } from "./form.js";
import { fill, goTo } from "./parts.js";

function entry({ id, name, out, target, status, kept, seconds }) {
  const size = status === "done" && kept !== null && `${t("n-clips", { n: kept })}, ${lengthOfTime(seconds)}`;
  const about = text("small", "muted", [named("target", target), size].filter(Boolean).join(" · "));
  const link = element("a", { href: `#set=${id}`, title: out }, div("", element("strong", {}, name), about));
  link.append(text("span", `chip ${status}`, t(`phase.${status}`)));
  const forget = button("✕", () => ask(`sets/${id}/forget`, {}).then(() => emit("changed"), report), "quiet");
  forget.title = forget.ariaLabel = t("recent.forget", { name });
  forget.disabled = status === "running";
  return text("li", "line", link, forget);
}

export async function showStart() {
  const sets = await ask("sets");
  document.title = "voxprep";
  fill($("recent"), sets, () => (sets.length ? sets.map(entry) : [text("li", "muted", t("recent.none"))]));
  const input = unfinishedInput();
  Object.assign($("go-on"), { hidden: !input, textContent: t("start.go-on", { input }) });
  return sets.some((set) => set.status === "running");
}

$("choose").onclick = () => browse({ title: t("browse.input"), files: true }, beginWith);
$("open-set").onclick = () =>
  browse({ title: t("recent.open") }, (path) =>
    ask("open", { path }).then(({ id }) => goTo(`set=${id}`), report),
  );
