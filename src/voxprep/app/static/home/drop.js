// Dropping files or a folder on the page. A browser gives their content and not their place, so they are copied.

import { ask } from "../api.js";
import { $, button, div, element } from "../dom.js";
import { closeDialog, report, showDialog } from "../frame.js";
import { t } from "../words.js";
import { beginWith } from "./form.js";

/** The files in an entry, each with its path in the drop. Hidden ones are left behind. */
async function filesIn(entry, folder = "") {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [[folder + entry.name, await new Promise(entry.file.bind(entry))]];
  const [reader, found] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length;)
    for (const inner of batch) found.push(await filesIn(inner, `${folder}${entry.name}/`));
  return found.flat();
}

async function copy(files, name) {
  const stopper = new AbortController();
  const bar = element("progress", {
    max: files.reduce((sum, [, file]) => sum + file.size, 1),
    value: 0,
    ariaLabel: t("progress"),
  });
  const { id, path } = await ask("dropped", { name });
  const about = element("p", {}, t("drop.about", { n: files.length, path }));
  showDialog(t("drop.title"), div("stack", about, bar, div("actions", button(t("cancel"), closeDialog))));
  $("dialog").addEventListener("close", () => stopper.abort(), { once: true });
  let saved;
  for (const [own, body] of files) {
    const put = { method: "PUT", body, signal: stopper.signal };
    saved = await ask(`dropped/${id}?${new URLSearchParams({ name: own })}`, undefined, put);
    bar.value += body.size;
  }
  beginWith(files.length === 1 ? saved.path : path);
}

async function onDrop({ items }) {
  // They must be taken before anything is awaited.
  const dropped = [...items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const found = await Promise.all(
    dropped.map(([entry, file]) => (entry?.isDirectory ? filesIn(entry) : [[file.name, file]])),
  );
  let files = found.flat();
  if (!files.length) return;
  const folder = dropped.length === 1 && dropped[0][0]?.isDirectory && dropped[0][0].name;
  if (folder) files = files.map(([own, file]) => [own.slice(folder.length + 1), file]);
  await copy(files, folder || files[0][0].split("/")[0].replace(/\.[^.]*$/, "")).finally(closeDialog);
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");

addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  if (!$("dialog").open)
    onDrop(event.dataTransfer).catch((error) => error.name === "AbortError" || report(error));
});
