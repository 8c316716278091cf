// Shows the screen that the address names, and keeps it up to date: a run may end at any time.

import { $ } from "../dom.js";
import { on } from "../frame.js";
import { errorMessage } from "../words.js";
import "./drop.js";
import { showForm } from "./form.js";
import { showSet } from "./set.js";
import { showStart } from "./start.js";

const IDLE_MS = 2000;
const RUNNING_MS = 400;
/** Each draws its screen, and resolves to whether a run is working there. */
const SCREENS = { start: showStart, new: showForm, set: showSet };

let timer;
let turn = 0;

async function draw({ arrived = false } = {}) {
  const mine = ++turn;
  const [asked, value] = location.hash.slice(1).split("=");
  const name = Object.hasOwn(SCREENS, asked) ? asked : "start";
  let running = false;
  clearTimeout(timer);
  try {
    running = await SCREENS[name](value, arrived);
    $("problem").hidden = true;
  } catch (error) {
    Object.assign($("problem"), { hidden: false, textContent: errorMessage(error) });
  }
  if (mine !== turn) return;
  const isNew = $(name).hidden;
  if ($("problem").hidden) for (const other of Object.keys(SCREENS)) $(other).hidden = other !== name;
  $("all-sets").hidden = name === "start";
  if (isNew) $(name).querySelector("h1").focus();
  timer = setTimeout(draw, running ? RUNNING_MS : IDLE_MS);
}

addEventListener("hashchange", () => draw({ arrived: true }));
on("language changed", () => draw());
draw({ arrived: true });
