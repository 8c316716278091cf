"""How time and the driver's memory grow with the number of clips, and what a rerun costs.

    python -m benchmarks.scale [--clips 10000 100000] [--release FOLDER]

GPT-SoVITS v2 with tiny random models, so that the engine's own cost shows. 100,000 clips need 12 GB of disk.
It runs on Linux.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import soundfile

from tests import tiny_models
from tests.sets import voice, write_list

HERE = Path(__file__).parents[1]
RATE = 16000
WORDS = ["red", "green", "small", "old", "quiet", "cat", "river", "house", "sings", "falls", "waits", "today"]
HANZI = "我你他们好天气山水花鸟说话走路看书"
# The peak of the driver alone, in KiB, as Linux keeps it.
DRIVER = """
import atexit
from voxprep.cli import main
atexit.register(lambda: print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]))
main()
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    report: dict


def make_clips(folder: Path, count: int) -> list[str]:
    """Clips of one second, each with a sound of its own. One in four is Mandarin, and so needs BERT."""
    random, lines = np.random.default_rng(0), []
    for i in range(count):
        path = folder / f"{i // 1000:03}" / f"clip{i:06}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        rhythm = np.interp(np.arange(RATE), np.linspace(0, RATE, 12), random.random(12) ** 3)
        if not path.exists():
            soundfile.write(path, voice(1.0, RATE, i) * rhythm, RATE)
        if i % 4:
            language, text = "en", " ".join(random.choice(WORDS, 2)) + "."
        else:
            language, text = "zh", "".join(random.choice(list(HANZI), 4)) + "。"
        lines.append(f"{path}|speaker{i % 50}|{language}|{text}")
    return lines


def prepare(checkout: Path, target: str, listed: Path, out: Path, *options: str) -> Run:
    command = [sys.executable, "-c", DRIVER, "prepare", target, str(listed), str(out), "--json", *options]
    environment = os.environ | {"PYTHONPATH": str(checkout.absolute() / "src")}
    with out.with_suffix(".log").open("w+", encoding="utf-8") as log:
        start = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=log, env=environment, check=False)
        seconds = time.perf_counter() - start
        if done.returncode:
            log.seek(0)
            raise SystemExit(log.read()[-2000:])
    report, peak = done.stdout.splitlines()
    return Run(seconds, int(peak) / 1024, json.loads(report))


def time_runs(folder: Path, lines: list[str], checkouts: dict[str, Path], options: list[str]) -> dict:
    """The checkouts take turns. A set that is there from an earlier benchmark has no cold run."""
    listed, runs = write_list(folder / f"{len(lines)}.list", lines), defaultdict(list)

    def each(kind: str, count: int = len(lines)) -> None:
        for name, checkout in checkouts.items():
            was_there = (out := folder / f"{name}{len(lines)}").exists()
            run = prepare(checkout, "gpt-sovits", listed, out, *options)
            if run.report["kept"] != count:
                raise SystemExit(f"Clips were skipped: {run.report['skipped'][:3]}")
            if kind in ("nothing to do", "one text changed") and bool(run.report["computed"]) != (
                kind == "one text changed"
            ):
                raise SystemExit(f"With {kind}, the run computed {run.report['computed']}.")
            runs[kind, name] += [] if kind == "cold" and was_there else [run]

    each("cold")
    for _ in range(3):
        each("nothing to do")
    # The first line is Mandarin, so BERT is loaded too.
    for ending in ("吗？", "啊！", "。"):
        write_list(listed, [lines[0].replace("。", ending), *lines[1:]])
        each("one text changed")
    # Every later clip gets another line number.
    write_list(listed, [lines[0], *lines[2:]])
    each("second line removed", len(lines) - 1)
    return {key: done for key, done in runs.items() if done}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--release", type=Path, help="another checkout, to run beside this on the last size")
    parser.add_argument("--keep", type=Path, help="a folder to work in, and to leave in place")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        models = {"speech": folder / "speech", "bert": folder / "bert", "codebook": folder / "s2G.pth"}
        if not models["codebook"].exists():
            tiny_models.speech_model(models["speech"])
            tiny_models.bert_model(models["bert"])
            tiny_models.s2g_checkpoint(models["codebook"], tag="01")
        options = ["--version=v2", *(f"--model={role}={path}" for role, path in models.items())]
        lines = make_clips(folder / "clips", max(arguments.clips))
        print("| Clips | Run | Code | Time | Against the first size | Driver's peak memory |")
        print("|---|---|---|---|---|---|")
        first: dict[tuple[str, str], float] = {}
        for count in arguments.clips:
            beside = {"release": arguments.release} if arguments.release and count == len(lines) else {}
            for (kind, name), done in time_runs(
                folder, lines[:count], {"this": HERE, **beside}, options
            ).items():
                seconds, megabytes = median(run.seconds for run in done), max(run.megabytes for run in done)
                ratio = seconds / first.setdefault((kind, name), seconds)
                each = ", ".join(f"{run.seconds:.2f}" for run in done)
                figures = f"{seconds:.2f} s ({each}) | {ratio:.1f}x | {megabytes:.0f} MB"
                print(f"| {count:,} | {kind} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
