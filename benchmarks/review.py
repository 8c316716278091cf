"""Measure the review page on a large set: opening it, memory, and how long each action takes.

    python benchmarks/review.py [--clips 100000] [--edits 1000] [--tries 15]

The catalog is made up: each row has a sentence, its phones and word timings, and twelve measures; a tenth
are flagged. All rows play one of the demo's recordings. It needs Playwright, and `chromium` on the PATH.
A latency runs from the action to the first frame that shows its result. The set is opened from a running
app, which has not read it before.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Page, sync_playwright

from voxprep.cli.demo import SAMPLE
from voxprep.engine.atomic import digest_of_file, write_file
from voxprep.readers.files import EDITS
from voxprep.reports import catalog
from voxprep.reports.index import Index
from voxprep.stages.edit.log import FIELDS
from voxprep.stages.measure.scales import MEASURES

RECORDING = SAMPLE.with_name("synthetic-1.flac")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Each does something, and returns the test of whether its result is shown.
ACTIONS = {
    "scroll to a far place": """
        const before = $(".row").id;
        $("#table").scrollTop = $("#table").scrollHeight * ((turn * 0.37 + 0.2) % 1);
        return () => $(".row").id !== before && !$(".row:empty");""",
    "next clip, with its pictures": """
        const before = $("#clip-name").textContent;
        press("j");
        return () => $("#clip-name").textContent !== before && !$("#trim-end").hidden;""",
    "correct a text": """
        const before = $("#apply").textContent;
        press("j"), press("Enter"), type("#text", `It is corrected for time ${turn}.`), press("Enter");
        return () => $("#apply").textContent !== before;""",
    "undo": """
        const before = $("#apply").textContent;
        press("z", { ctrlKey: true });
        return () => $("#apply").textContent !== before;""",
    "select all": """
        press("Escape"), press("a", { ctrlKey: true });
        return () => $(".row.ticked");""",
    "exclude 100 selected clips": """
        const before = $("#apply").textContent;
        press("Escape"), press("j");
        for (let n = 1; n < 100; n++) press("ArrowDown", { shiftKey: true });
        start = performance.now();
        press("Delete");
        return () => $("#apply").textContent !== before;""",
    "sort by another column": """
        const before = $(".row").id;
        $("#sort").value = ["name", "text", "snr"][turn % 3];
        $("#sort").dispatchEvent(new Event("change"));
        return () => $(".row").id !== before && !$(".row:empty");""",
    "search (0.12 s is a wait for more keys)": """
        type("#search", `the clip${turn + 11}`);
        return () => $(".row")?.textContent.includes(`clip${turn + 11}`) && !$(".row:empty");""",
}
# These take time by the clip, and are tried once.
ON_ALL = {
    "preview a replacement in all clips (0.12 s is a wait)": """
        $("#show-replace").click();
        $("dialog input").value = "the";
        $("dialog form").dispatchEvent(new Event("input"));
        return () => $(".preview li") && !$("dialog").close();""",
    "exclude the flagged tenth": """
        $("#filter-status").value = "flagged";
        $("#filter-status").dispatchEvent(new Event("change"));
        const [before, all] = [$("#apply").textContent, $("#matches").textContent];
        let sent = false;
        return () => {
            if (!sent && $("#matches").textContent !== all) {
                $("#select-all").click();
                [start, sent] = [performance.now(), true];
                $("#many-exclude").click();
            }
            return $("#apply").textContent !== before;
        };""",
}
TIMED = """async (turn) => {
    const $ = (selector) => document.querySelector(selector);
    const send = (node, event) => node.dispatchEvent(event);
    const bubbling = { bubbles: true, cancelable: true };
    const press = (key, held) =>
        send(document.activeElement, new KeyboardEvent("keydown", { key, ...held, ...bubbling }));
    const type = (field, value) => (($(field).value = value), send($(field), new Event("input")));
    let start = performance.now();
    const shown = (() => { ACTION })();
    do await new Promise(requestAnimationFrame); while (!shown());
    return performance.now() - start;
}"""


def make_set(out: Path, clips: int, edits: int) -> None:
    chance, digest, index = random.Random(0), digest_of_file(RECORDING), Index()
    vocabulary = [word for line in SAMPLE.read_text().splitlines() for word in line.split("|")[3].split()]
    noisy = {"cause": "noise", "message": "It is noisy.", "measure": "snr", "value": 9, "limit": 20}

    def row(number: int) -> bytes:
        words, name = chance.choices(vocabulary, k=14), f"clip{number}.wav"
        fields = dict.fromkeys(catalog.Row.__annotations__) | {"edit": {}, "unedited": {}, "twin": False}
        fields |= {"name": name, "key": name, "source": str(RECORDING), "audio": digest}
        fields |= {"text": " ".join(words), "language": "en", "speaker": f"speaker{number % 200}"}
        fields["measures"] = {m: round(chance.uniform(1, 40), 2) for m in list(MEASURES)[:12]}
        fields["flags"] = [noisy | {"severity": chance.uniform(1, 3)}] * (number % 10 == 0)
        fields["phones"] = " ".join(["AH0 B K S"] * len(words))
        fields["words"] = [(word, i / 4, (i + 1) / 4, 0.9) for i, word in enumerate(words)]
        index.add(fields, line := catalog.encode_row(fields))
        return line

    header = {"format": catalog.FORMAT, "target": "gpt-sovits", "editable": FIELDS, "stale_edits": []}
    write_file(out, catalog.CATALOG, catalog.encode_row(header) + b"".join(map(row, range(clips))))
    index.save(out)
    lines = ({"source": f"clip{n}.wav", "audio": digest, "keep": False} for n in range(edits))
    (out / EDITS).write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def time_actions(page: Page, actions: dict[str, str], tries: int) -> None:
    for name, action in actions.items():
        times = []
        for turn in range(tries):
            page.wait_for_timeout(200)
            times.append(page.evaluate(TIMED.replace("ACTION", action), turn))
        print(f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def measure(out: Path, tries: int) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "voxprep", "app", str(out), "--no-browser"]
    environment = os.environ | {"XDG_DATA_HOME": str(out)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address, process = server.stdout.readline().strip(), psutil.Process(server.pid)
            print(
                f"start-up: {time.perf_counter() - start:.1f} s ({sum(process.cpu_times()[:2]):.1f} s of CPU)"
            )
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                origin, token, set_id = re.split(r"\?token=|#set=", address)
                page.goto(address.partition("#")[0])
                page.wait_for_selector("#recent a")
                start, used = time.perf_counter(), sum(process.cpu_times()[:2])
                page.goto(f"{origin}{token}/sets/{set_id}/")
                page.wait_for_selector("#trim-end")
                used = sum(process.cpu_times()[:2]) - used
                print(
                    f"opening the set: {time.perf_counter() - start:.1f} s ({used:.1f} s of the server's CPU)"
                )
                time_actions(page, ON_ALL, 1)
                page.keyboard.press("Control+z")
                page.select_option("#filter-status", "")
                page.wait_for_timeout(3000)
                page.focus("#table")
                time_actions(page, ACTIONS, tries)
                heap = page.context.new_cdp_session(page).send("Runtime.getHeapUsage")["usedSize"]
                held = process.memory_info().rss
                print(f"memory: server {held / 2**20:.0f} MB, page's script {heap / 2**20:.0f} MB")
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("--clips", 100_000), ("--edits", 1000), ("--tries", 15)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        make_set(Path(folder), options.clips, options.edits)
        size = Path(folder, catalog.CATALOG).stat().st_size
        print(f"{options.clips:,} clips: a catalog of {size / 2**20:.0f} MB")
        measure(Path(folder), options.tries)


if __name__ == "__main__":
    main()
