// Making elements. A string child is always a text node, so no transcript or name is ever markup.

const DOUBLE_CLICK_MS = 400;

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const div = (className, ...children) => element("div", { className }, ...children);

export const text = (tag, className, ...children) => element(tag, { className }, ...children);

export function button(label, onclick, className = "") {
  return element("button", { type: "button", className, onclick: once(onclick) }, label);
}

/** The second click of a double click is no command: it would undo the first, or hit what took its place. */
export function once(act) {
  let last = -Infinity;
  return (event) => {
    // A double tap may count as two first clicks. A key counts as none.
    const isSecond = event.detail > 1 || (event.detail && event.timeStamp - last < DOUBLE_CLICK_MS);
    last = event.timeStamp;
    if (!isSecond) act(event);
  };
}

export const labelled = (label, control, ...more) =>
  element("label", { className: "field" }, element("span", {}, label), control, ...more);

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Whether a key belongs to an input method. Safari ends the composition before it sends the key. */
export const composing = (event) => event.isComposing || event.keyCode === 229;

/** Left alone if nothing differs, since replacing them closes an open menu. */
export function setOptions(select, options, value) {
  const now = [...select.children].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(now) !== JSON.stringify(options)) {
    const made = document.createDocumentFragment();
    for (const [code, label] of options) made.append(element("option", { value: code }, label));
    select.replaceChildren(made);
  }
  select.value = value;
}

let toastTimer;

export function toast(message, className = "") {
  // A dialog lies above all else, and makes the rest of the page inert.
  ($("dialog").open ? $("dialog") : document.body).append($("toast"));
  Object.assign($("toast"), { textContent: message, className, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), className ? 8000 : 2500);
}

// The browser may refuse storage, and the page works without it.
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(`voxprep.${key}`));
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(`voxprep.${key}`, JSON.stringify(value));
  } catch {}
}
