// The set's totals, undoing and redoing, and Apply with its progress and outcome.

import { ask } from "../api.js";
import { $, element, text, toast } from "../dom.js";
import { on, report, showDialog } from "../frame.js";
import { errorMessage, joined, lengthOfTime, named, said, stepName, t } from "../words.js";
import { changeName } from "./clip.js";
import { drafts, saveAll } from "./drafts.js";
import { change, inTurn, refresh, reveal, store } from "./store.js";
import { saveTrim } from "./trim.js";

function saveTyped() {
  saveAll();
  saveTrim();
}

async function step(direction) {
  saveTyped();
  try {
    const { id, source, changes, count } = await change(direction);
    const names = Object.entries(changes).map(([field, value]) => changeName(field, value));
    const isCut = "cut" in changes;
    const what = count > 1 && !isCut ? t("n-clips", { n: count }) : source;
    toast(t(`${direction}ne`, { source: what, fields: isCut ? t("field.cut") : joined(names) }));
    if (id && count === 1) reveal(id);
  } catch (error) {
    report(error);
  }
}

export const undo = () => step("undo");
export const redo = () => step("redo");

export function apply() {
  saveTyped();
  return inTurn(() => ask("apply", {})).catch(report);
}

function tally(key, name, counts) {
  const parts = Object.entries(counts).map(([code, n]) => t("counted", { label: name(code), n }));
  return text("p", "entry", t(key, { list: joined(parts) || t("nothing") }));
}

function headline({ phase, steps, error, report: outcome }) {
  if (phase !== "running") return t(`run.${phase}`, { n: outcome?.kept }) + (error ? ` ${said(error)}` : "");
  if (!steps.length) return t("run.starting");
  const { name, done, total, left } = steps.at(-1);
  const time = left ? ` · ${t("time-left", { time: lengthOfTime(left) })}` : "";
  return t("run.step", { step: stepName(name), done, total }) + time;
}

function showOutcome() {
  const run = store.state.apply;
  const { computed, reused, skipped } = run.report ?? {};
  showDialog(
    t("run.details"),
    element("p", {}, headline(run)),
    computed && tally("run.computed", stepName, computed),
    reused && tally("run.reused", stepName, reused),
    skipped && tally("run.skipped", (code) => named("reason", code), skipped),
    ...run.notes.map((note) => text("p", "entry muted", said(note))),
  );
}

let dismissed = null;

function drawRun() {
  const run = store.state.apply;
  const running = run.phase === "running";
  dismissed ??= running ? run.number - 1 : run.number;
  $("run").hidden = run.number <= dismissed || run.phase === "idle";
  if ($("run").hidden) return;
  $("run").dataset.phase = run.error && run.phase === "done" ? "warned" : run.phase;
  $("run-progress").hidden = $("run-stop").hidden = !running;
  $("run-close").hidden = running;
  $("run-details").hidden = running || run.phase === "stopped";
  const { done, total } = run.steps.at(-1) ?? {};
  if (total) $("run-progress").value = done / total;
  else $("run-progress").removeAttribute("value");
  $("run-news").textContent = headline(run);
}

export function dismissRun() {
  if (store.state.apply.phase === "running") return;
  dismissed = store.state.apply.number;
  drawRun();
}

function draw() {
  const { state } = store;
  if (!state) return;
  const { flagged = 0, fine = 0, skipped = 0, excluded = 0 } = state.counts.status;
  const pending = state.counts.edit.pending ?? 0;
  document.title = `${state.name} · voxprep review`;
  $("set-name").textContent = state.name;
  $("totals").textContent = t("totals", {
    target: named("target", state.target),
    kept: flagged + fine,
    flagged,
    skipped,
    excluded,
  });
  const problem = state.failure
    ? errorMessage(state.failure)
    : said(state.problem) || (state.unfinished ? t("unfinished") : state.unwritten ? t("unwritten") : "");
  Object.assign($("problem"), { hidden: !problem, textContent: problem });
  const checks = joined((state.unchecked ?? []).map((name) => named("check", name)));
  Object.assign($("unchecked"), { hidden: !checks, textContent: t("unchecked", { checks }) });
  $("undo").disabled = !state.undo;
  $("redo").disabled = !state.redo;
  $("apply").disabled = state.apply.phase === "running";
  const due = state.unfinished ? "apply-finish" : (state.outdated || state.unwritten) && "apply-changes";
  $("apply").className = pending || due ? "primary" : "";
  $("apply").textContent = pending ? t("apply-some", { n: pending }) : t(due || "apply");
  const unsaved = [...drafts.values()].filter((draft) => draft.error).length;
  Object.assign($("show-drafts"), { hidden: !unsaved, textContent: t("drafts", { n: unsaved }) });
  const stale = state.stale;
  Object.assign($("show-stale"), { hidden: !stale, textContent: t("stale", { n: stale }) });
}

$("undo").onclick = undo;
$("redo").onclick = redo;
$("apply").onclick = apply;
$("run-stop").onclick = () => ask("apply/stop", {}).then(refresh, report);
$("run-details").onclick = showOutcome;
$("run-close").onclick = dismissRun;
on("state drafts language", draw);
on("state language", drawRun);
