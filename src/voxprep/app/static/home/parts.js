// Pieces that several screens use.

import { button, div, element, text, toast } from "../dom.js";
import { language, t } from "../words.js";

const looks = new WeakMap();

/** Fill a node anew only if what it shows has changed, so that it keeps its focus. With nothing, it is hidden. */
export function fill(node, facts, make) {
  const look = JSON.stringify([facts, language]);
  if (looks.get(node) === look) return;
  looks.set(node, look);
  node.replaceChildren(...(facts ? make() : []).filter(Boolean));
  node.hidden = !node.children.length;
}

export function command(line) {
  const copy = () => navigator.clipboard.writeText(line).then(() => toast(t("copied")));
  // An option must not be broken at its dashes.
  const words = line.split(/( )/).map((word) => (word.startsWith("-") ? element("span", {}, word) : word));
  return div("command", element("code", { tabIndex: 0, lang: "en" }, ...words), button(t("copy"), copy));
}

export const notice = (kind, ...content) => text("p", `notice ${kind}`, ...content);

export function goTo(screen) {
  location.hash = screen;
}
