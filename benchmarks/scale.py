"""How time and the driver's memory grow with the number of clips, and what a rerun costs.

    python -m benchmarks.scale [--clips 10000 100000]

GPT-SoVITS v2 with tiny random models, so that the engine's own cost shows. 100,000 clips need 12 GB of disk.
It runs on Linux.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import soundfile

from tests import tiny_models
from tests.sets import voice, write_list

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
        soundfile.write(path, voice(1.0, RATE, i) * rhythm, RATE)
        if i % 4:
            language, text = "en", " ".join(random.choice(WORDS, 2)) + "."
        else:
            language, text = "zh", "".join(random.choice(list(HANZI), 4)) + "。"
        lines.append(f"{path}|speaker{i % 50}|{language}|{text}")
    return lines


def prepare(listed: Path, out: Path, models: dict[str, Path]) -> Run:
    command = [
        sys.executable,
        "-c",
        DRIVER,
        "prepare",
        "gpt-sovits",
        listed,
        out,
        "--version",
        "v2",
        "--json",
    ]
    command += [f"--model={role}={path}" for role, path in models.items()]
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise SystemExit(done.stderr[-2000:])
    report, peak = done.stdout.splitlines()
    return Run(seconds, int(peak) / 1024, json.loads(report))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="an empty folder to work in, and to leave in place")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        models = {
            "speech": tiny_models.speech_model(folder / "speech"),
            "bert": tiny_models.bert_model(folder / "bert"),
            "codebook": tiny_models.s2g_checkpoint(folder / "s2G.pth", tag="01"),
        }
        lines = make_clips(folder / "clips", max(arguments.clips))
        print("| Clips | Run | Time | Against the first size | Driver's peak memory |\n|---|---|---|---|---|")
        first: dict[str, float] = {}
        for count in arguments.clips:
            listed, out = write_list(folder / f"{count}.list", lines[:count]), folder / f"out{count}"
            runs = {"cold": [prepare(listed, out, models)]}
            runs["nothing to do"] = [prepare(listed, out, models) for _ in range(5)]
            write_list(listed, [lines[0].replace("。", "吗？"), *lines[1:count]])
            runs["one text changed"] = [prepare(listed, out, models)]
            if any(run.report["computed"] for run in runs["nothing to do"]):
                raise SystemExit("A rerun computed something.")
            for name, done in runs.items():
                if done[0].report["kept"] != count:
                    raise SystemExit(f"Clips were skipped: {done[0].report['skipped'][:3]}")
                seconds, megabytes = median(run.seconds for run in done), max(run.megabytes for run in done)
                ratio = seconds / first.setdefault(name, seconds)
                print(
                    f"| {count:,} | {name} | {seconds:.2f} s | {ratio:.1f}x | {megabytes:.0f} MB |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
