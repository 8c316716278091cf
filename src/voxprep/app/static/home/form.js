// The screen for a new set: the input and how it is read, the trainer, the settings, and the command that they give.

import { ask, terms } from "../api.js";
import { $, div, element, once, recall, remember, setOptions, text } from "../dom.js";
import { report } from "../frame.js";
import { errorMessage, known, language, named, t } from "../words.js";
import { browse } from "./browse.js";
import { browseButton, field, settingFields, textInput } from "./fields.js";
import { command, fill, goTo, notice } from "./parts.js";
import { describeReading } from "./reading.js";

const TYPING_MS = 250;
/** These belong to the machine or the trainer, and so are offered again for the next set. */
const LASTING = ["trainer", "model", "device", "workers"];
/** These mean something else to each trainer, so they do not follow the user to another. */
const SHARED_GROUPS = ["Input", "Quality", "Running", "Models"];

export const targets = ask("targets");

const blank = () => ({ target: "gpt-sovits", input: "", out: "", options: { audit: true } });
/** It is kept in the browser, so that closing the tab loses nothing. */
let form = recall("form") ?? blank();

export const unfinishedInput = () => form.input;
export const lastingOptions = (target) => recall("lasting")?.[target] ?? {};

function open(filled) {
  remember("form", (form = filled));
  drawn = null;
  if (location.hash === "#new") showForm(undefined, true);
  else goTo("new");
}

export function beginWith(input) {
  const isBegun = location.hash === "#new" || (form.out && !form.input);
  open(
    isBegun
      ? { ...form, input }
      : { ...blank(), target: form.target, input, options: { audit: true, ...lastingOptions(form.target) } },
  );
}

export const editSettings = open;

let timer;
let turn = 0;
let answers = {};

function changed() {
  remember("form", form);
  clearTimeout(timer);
  timer = setTimeout(check, TYPING_MS);
}

/** Ask how the input is read, which may take a while and so is asked only if that can have changed. */
async function check() {
  const mine = ++turn;
  const target = (await targets).find(({ name }) => name === form.target);
  const ofInput = target.fields.filter(({ group, name }) => group === "Input" && name in form.options);
  const options = Object.fromEntries(ofInput.map(({ name }) => [name, form.options[name]]));
  const asked = JSON.stringify([form.input, target.needs_text, options]);
  const outcome = (promise) =>
    promise.then(
      (found) => ({ found }),
      (error) => ({ error }),
    );
  if (!form.input.trim()) return drawAnswers((answers = {}));
  const isKnown = answers.asked === asked && answers.reading;
  if (!isKnown) drawAnswers((answers = { ...answers, reading: null }));
  const plan = await outcome(ask("plan", form));
  if (mine === turn) drawAnswers((answers = { ...answers, plan }));
  const reading = isKnown || (await outcome(ask("read", { ...form, options })));
  if (mine === turn) drawAnswers((answers = { asked, plan, reading }));
}

function drawAnswers() {
  const { plan, reading } = answers;
  fill($("reading"), [reading?.found, reading?.error?.message, Boolean(form.input)], () => {
    if (!reading) return [form.input && text("p", "muted", t("reading.wait"))];
    return reading.error ? [notice("bad", errorMessage(reading.error))] : describeReading(reading.found);
  });
  fill($("plan"), [plan?.found, plan?.error?.message], () => {
    if (!plan || plan.error) return [plan ? notice("bad", errorMessage(plan.error)) : div("")];
    const label = text("small", "muted", t(plan.found.is_set ? "new.command-again" : "new.command"));
    return [label, command(plan.found.command)];
  });
  if ($("out")) $("out").placeholder = plan?.found?.out ?? "";
  $("make").disabled = !plan?.found || Boolean(reading?.error);
}

function chooseTarget(all, name) {
  const own = all.find((target) => target.name === name).fields;
  const shared = own.filter((one) => SHARED_GROUPS.includes(one.group) && one.name in form.options);
  const options = Object.fromEntries(shared.map((one) => [one.name, form.options[one.name]]));
  // A model of the same role may be another network for another trainer. Those that listen are the same for all.
  options.model = Object.fromEntries(
    Object.entries(options.model ?? {}).filter(([role]) => isListening(all, role)),
  );
  const lasting = lastingOptions(name);
  form = {
    ...form,
    target: name,
    options: { ...lasting, ...options, model: { ...lasting.model, ...options.model } },
  };
  drawFields(all);
  changed();
}

export const isListening = (all, role) => role in all.find(({ name }) => name === "list").roles;

function drawFields(all) {
  const target = all.find(({ name }) => name === form.target);
  const fieldsOf = (declared) => settingFields(declared, target, form.options, changed);
  const out = textInput(form.out, (typed) => changed((form.out = typed.trim())), answers.plan?.found?.out);
  $("target-about").textContent = known(`about.${target.name}`) ?? "";
  $("first-fields").replaceChildren(
    ...target.fields.filter((one) => one.first).flatMap(fieldsOf),
    field("out", [t("new.out")], t("help.out"), out, browseButton(out, t("new.out"), true)),
  );
  const groups = Map.groupBy(
    target.fields.filter((one) => !one.first),
    (one) => one.group,
  );
  const group = ([name, own]) =>
    element(
      "fieldset",
      {},
      element("legend", {}, name ? named("group", name) : named("target", target.name)),
      div("fields", ...own.flatMap(fieldsOf)),
    );
  $("more-fields").replaceChildren(...[...groups].map(group));
}

let drawn = null;

/** `out` is the folder that the command was given, if it holds no set yet. */
export async function showForm(out, arrived) {
  const all = await targets;
  if (out) {
    history.replaceState(null, "", "#new");
    form = { ...blank(), out: decodeURIComponent(out) };
  }
  if (drawn === language && !arrived) return;
  drawn = language;
  document.title = `${t("start.title")} · voxprep`;
  if (!all.some(({ name }) => name === form.target)) form.target = all[0].name;
  const choice = ({ name }) => {
    const radio = element("input", { type: "radio", name: "target", checked: name === form.target });
    radio.onchange = () => chooseTarget(all, name);
    return element("label", {}, radio, named("target", name));
  };
  $("targets").replaceChildren(...all.map(choice));
  $("input").value = form.input;
  $("input").placeholder = t("new.input-hint");
  setOptions(
    $("languages"),
    terms.languages.map((code) => [code, named("language", code)]),
  );
  drawFields(all);
  if (arrived) answers = {};
  drawAnswers();
  check();
}

async function make() {
  const { id } = await ask("sets", form);
  const lasting = Object.fromEntries(
    LASTING.filter((name) => name in form.options).map((name) => [name, form.options[name]]),
  );
  remember("lasting", { ...recall("lasting"), [form.target]: lasting });
  remember("form", (form = { ...blank(), target: form.target }));
  goTo(`set=${id}`);
}

// A path is read once it is entered. Each folder on the way to it would else be searched too.
$("input").oninput = () => {
  form.input = $("input").value;
  remember("form", form);
};
$("input").onchange = changed;
$("browse-input").onclick = () =>
  browse({ title: t("browse.input"), from: form.input, files: true }, beginWith);
// Enter in a field must not start hours of work.
$("new").onsubmit = (event) => event.preventDefault();
$("make").onclick = once(() => make().catch(report));
