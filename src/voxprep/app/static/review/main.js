// Starts the page, and keeps asking for the set's state: a run may end or begin at any time.

import "./keys.js";
import { $ } from "../dom.js";
import { on, report } from "../frame.js";
import { settle } from "./drafts.js";
import { refresh, store } from "./store.js";

const IDLE_MS = 2000;
const APPLYING_MS = 250;

let timer;

function pollLater() {
  clearTimeout(timer);
  timer = setTimeout(
    () => refresh().finally(pollLater),
    store.state?.apply.phase === "running" ? APPLYING_MS : IDLE_MS,
  );
}

Object.assign($("home"), { href: document.body.dataset.home, hidden: !document.body.dataset.home });
$("table").focus();
on("state", pollLater);
await refresh();
pollLater();
settle().catch(report);
