// The form's controls, each made from the declaration of a setting.

import { button, div, element, setOptions, text } from "../dom.js";
import { known, said, t } from "../words.js";
import { browse } from "./browse.js";

const spelledOut = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export function field(id, label, help, control, ...beside) {
  control.id = id;
  control.setAttribute("aria-describedby", `${id}-help`);
  const name = element("label", { htmlFor: id }, ...label);
  const about = element("small", { id: `${id}-help`, className: "muted" }, help);
  if (control.type === "checkbox") return div("field tickbox", div("line", control, name), about);
  return div("field", name, div("line", control, ...beside), about);
}

export function textInput(value, change, placeholder = "") {
  const input = element("input", { value: value ?? "", placeholder, autocomplete: "off", spellcheck: false });
  input.oninput = () => change(input.value);
  return input;
}

export function browseButton(input, title, isFolder) {
  const take = (path) => {
    input.value = path;
    input.dispatchEvent(new Event("input"));
  };
  const open = () => browse({ title, from: input.value, files: !isFolder, folders: isFolder }, take);
  return Object.assign(button("…", open), { title: t("browse"), ariaLabel: `${t("browse")} ${title}` });
}

/** `change` is given the new value, or an empty one for the default. */
function control({ name, kind, choices, default: usual }, value, change) {
  if (kind === "bool") {
    const box = element("input", { type: "checkbox", checked: value ?? Boolean(usual) });
    box.onchange = () => change(box.checked === Boolean(usual) ? "" : box.checked);
    return box;
  }
  if (choices.length) {
    const select = element("select", { onchange: () => change(select.value) });
    const first = ["", usual ? t("default-is", { value: usual }) : t("default")];
    setOptions(select, [first, ...choices.map((choice) => [choice, choice])], value ?? "");
    return select;
  }
  if (kind === "tuple") {
    const area = element("textarea", {
      value: (value ?? []).join("\n"),
      rows: 2,
      placeholder: t("one-a-line"),
    });
    area.oninput = () =>
      change(
        area.value
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean),
      );
    return area;
  }
  const input = textInput(
    value,
    (typed) => change(typed.trim()),
    usual ?? known(`placeholder.${name}`) ?? "",
  );
  if (name === "language") input.setAttribute("list", "languages");
  return input;
}

/** The fields of one setting: one, or one for each model's role. They write into `options`. */
export function settingFields(declared, target, options, changed) {
  const { name, kind, option, help, is_folder, first } = declared;
  if (kind === "dict") {
    return Object.entries(target.roles).map(([role, about]) => {
      const change = (where) => changed((options[name] = { ...options[name], [role]: where.trim() }));
      const label = [text("code", "", `${option} ${role}`)];
      return field(
        `${name}-${role}`,
        label,
        said(about),
        textInput(options[name]?.[role], change, t("model.where")),
      );
    });
  }
  const title = known(`setting.${name}`) ?? spelledOut(name);
  const input = control(declared, options[name], (value) => changed((options[name] = value)));
  const label = [title, ...(first ? [] : [" ", text("code", "", option)])];
  const about = (first && known(`help.${name}`)) || said(help);
  return [
    field(`setting-${name}`, label, about, input, kind === "path" && browseButton(input, title, is_folder)),
  ];
}
