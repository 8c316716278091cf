// The screen of one set: its run, and then what was kept and how to start training.

import { address, ask } from "../api.js";
import { $, button, div, element, once, setOptions, text } from "../dom.js";
import { emit, report } from "../frame.js";
import { joined, language, lengthOfTime, named, said, skipMessages, stepName, t } from "../words.js";
import { editSettings, isListening, lastingOptions, targets } from "./form.js";
import { command, fill, goTo, notice } from "./parts.js";
import { describeVoices } from "./voices.js";

const STEPS_SHOWN = 30;

let set;

const act = (path, body = {}) => ask(`sets/${set.id}/${path}`, body).then(() => emit("changed"), report);
const title = (key) => element("h2", {}, t(key));
const reviewLink = (label, className) =>
  element("a", { className, href: address(`../sets/${set.id}/`) }, label);

function step({ name, done, total, left }, isCurrent) {
  const amount = name.endsWith(" MB)")
    ? t("step.megabytes", { done, total })
    : total > 1 && t("position", { at: done, n: total });
  const time = isCurrent && left && t("time-left", { time: lengthOfTime(left) });
  const bar =
    isCurrent &&
    element("progress", { ariaLabel: stepName(name), ...(done ? { max: total, value: done } : {}) });
  const about = text("span", "muted", [amount, time].filter(Boolean).join(" · "));
  return text(
    "li",
    isCurrent ? "current" : done >= total ? "done" : "",
    element("span", {}, stepName(name)),
    about,
    bar,
  );
}

function drawRun({ status, run, result }) {
  const running = status === "running";
  $("run").hidden = status === "done";
  $("run").dataset.phase = status;
  $("run-title").textContent = t(`set.${status}`);
  $("stop").hidden = !running;
  $("resume").hidden = running || status === "gone";
  $("resume").textContent = t(status === "failed" ? "set.retry" : "set.resume");
  const steps = running ? run.steps.slice(-STEPS_SHOWN) : [];
  const latest = steps.at(-1);
  const working = latest?.done < latest?.total;
  const [news, list, line] = $("run-body").children;
  fill(news, [status, run.error, run.remark], () => [
    status === "failed" && notice("bad", said(run.error)),
    text("p", "muted", t(`set.${status}.about`)),
    running && run.remark && notice("", said(run.remark)),
  ]);
  fill(list, running && steps, () => [
    step(working ? latest : { name: steps.length ? "next" : "start" }, true),
    ...steps.filter((one) => !working || one !== latest).map((one) => step(one, false)),
  ]);
  fill(line, !result && set.command, () => [command(set.command)]);
}

const figure = (className, value, label) =>
  div(`figure ${className}`, element("b", {}, value.toLocaleString(language)), label);

function describeResult({ counts, seconds, unchecked, outdated }, error) {
  const { flagged = 0, fine = 0, skipped = 0, excluded = 0 } = counts.status;
  const pending = counts.edit.pending ?? 0;
  const reasons = Object.entries(counts.reason).sort((a, b) => b[1] - a[1]);
  const chip =
    (kind, className) =>
    ([code, n]) =>
      element(
        "span",
        { className: `chip ${className}`, title: (kind === "reason" && skipMessages(code, "")[0]) || "" },
        t("counted", { label: named(kind, code), n }),
      );
  const checks = joined((unchecked ?? []).map((name) => named("check", name)));
  return [
    title("result.title"),
    error && notice("warn", said(error)),
    div(
      "figures",
      figure("good", flagged + fine, t("result.kept") + (seconds ? ` · ${lengthOfTime(seconds)}` : "")),
      figure(flagged ? "warn" : "", flagged, t("result.flagged")),
      figure("", skipped, t("result.skipped")),
      excluded && figure("", excluded, t("result.excluded")),
    ),
    div(
      "line facts",
      ...Object.entries(counts.cause).map(chip("cause", "flagged")),
      ...reasons.map(chip("reason", "plain")),
    ),
    checks && text("p", "muted", t("unchecked", { checks })),
    (pending || outdated) &&
      notice(
        "warn line",
        element("span", {}, t("result.pending")),
        button(t("apply"), () => act("resume")),
      ),
    div("line", reviewLink(t(flagged ? "result.listen" : "result.review"), "button primary")),
  ];
}

function describeTraining({ next = [], warnings, advised_minutes, enough, missing_sounds = {} }) {
  const advised = advised_minutes && { time: lengthOfTime(60 * advised_minutes) };
  const missing = Object.entries(missing_sounds).filter(([, sounds]) => sounds.length);
  return [
    title(next.length ? "training.title" : "training.files"),
    ...warnings.map((warning) => notice("bad", element("strong", {}, t("warning")), " ", said(warning))),
    advised && notice(enough ? "good" : "warn", t(enough ? "enough" : "too-little", advised)),
    text("p", "muted", t(next.length ? "training.about" : "training.none")),
    ...(next.length ? next : [set.out]).map(command),
    ...missing.map(([code, sounds]) =>
      text(
        "p",
        "muted",
        t("missing-sounds", { language: named("language", code), sounds: sounds.join(" ") }),
      ),
    ),
  ];
}

function describeSecond(all) {
  const hasText = all.find(({ name }) => name === set.target)?.needs_text;
  const others = all.filter(({ name }) => name !== set.target && name !== "alignment");
  const select = element("select", { ariaLabel: t("new.trainer") });
  setOptions(
    select,
    others.map(({ name }) => [name, named("target", name)]),
    others[0].name,
  );
  async function make() {
    const lasting = lastingOptions(select.value);
    const models = Object.entries(set.form.options.model ?? {}).filter(([role]) => isListening(all, role));
    const options = { audit: true, ...lasting, model: { ...Object.fromEntries(models), ...lasting.model } };
    goTo(`set=${(await ask("sets", { target: select.value, input: set.out, options })).id}`);
  }
  return [
    title("second.title"),
    text("p", "muted", t(hasText === false ? "second.no-text" : "second.about")),
    div(
      "line",
      select,
      button(t("second.make"), () => make().catch(report)),
    ),
  ];
}

export async function showSet(id) {
  const [found, all] = await Promise.all([ask(`sets/${encodeURIComponent(id)}`), targets]);
  const { status, run, result } = (set = found);
  const done = status === "done" && result;
  document.title = `${set.name} · voxprep`;
  $("set-name").textContent = set.name;
  $("set-place").textContent = [named("target", set.target), set.out].filter(Boolean).join(" · ");
  Object.assign($("report"), { hidden: !result, href: address(`sets/${set.id}/report#${language}`) });
  $("change").hidden = status === "running" || !set.form.input;
  const focused = $("set").contains(document.activeElement) && document.activeElement;
  drawRun(set);
  const error = done && run.error;
  fill($("result"), result && [id, result.counts, result.outdated, result.seconds, error], () =>
    describeResult(result, error),
  );
  fill($("voices"), result?.voices?.length > 1 && [id, result.voices], () =>
    describeVoices(set, (body) => act("voices", body)),
  );
  const { next, warnings, enough, missing_sounds } = result ?? {};
  fill($("training"), done && [id, next, warnings, enough, missing_sounds], () => describeTraining(result));
  fill($("second"), done && !result.is_aligned && id, () => describeSecond(all));
  fill($("notes"), result?.notes.length && result.notes, () => [
    title("notes"),
    ...result.notes.map((note) => text("p", "muted", said(note))),
  ]);
  // The button that was pressed may have gone, and the keyboard must not be left nowhere.
  if (focused && !focused.checkVisibility())
    ([$("stop"), $("resume")].find((one) => one.checkVisibility()) ?? $("set-name")).focus();
  return status === "running";
}

$("run-body").append(div("stack"), text("ol", "steps"), div(""));
$("stop").onclick = once(() => act("stop"));
$("resume").onclick = once(() => act("resume"));
$("change").onclick = () => editSettings(set.form);
