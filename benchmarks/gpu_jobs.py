"""Time whole jobs on a CUDA GPU, and say how much of each step the GPU was busy.

    python benchmarks/gpu_jobs.py gpt-sovits|rvc|raw --list FILE --hours H [--trainer CHECKOUT]
        [--python PYTHON] [-- OPTIONS OF PREPARE]

FILE has path|speaker|language|text lines. Its clips are repeated, each time at another speed and level, until
they last H hours. For rvc and raw they are joined into recordings of five minutes, and raw makes a plain list
of those. With --python, the trainer's own scripts then do the same job with the same weights, called as its
web UI calls them on one GPU. GPT-SoVITS's text script is left out, and voxprep's text step is not.

Busy is nvidia-smi's utilisation: the share of the time in which any kernel ran. A step lasts from the end of
the one before it, so it includes starting workers and loading the model. Its rounds are added up. Linux only.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, cycle, pairwise, takewhile
from pathlib import Path
from threading import Thread

import numpy as np
import soundfile
import soxr
from process_tree import run
from trainer_jobs import GptSovits, Rvc, Scripts

Ends = list[tuple[str, float]]
"""Each step's name, and the time at which it ended."""
_RECORDING_SECONDS, _PAUSE_SECONDS = 300, 0.5
_read = cache(partial(soundfile.read, dtype="float32"))


def write_varied(path: Path, sources: Sequence[Path], pause: float) -> None:
    random, parts = np.random.default_rng(int(path.stem)), []
    for samples, rate in map(_read, sources):
        varied = soxr.resample(samples, rate * random.uniform(0.97, 1.03), rate, "LQ")
        parts += [varied * random.uniform(0.5, 1), random.normal(0, 2e-4, round(pause * rate))]
    soundfile.write(path, np.concatenate(parts), rate)


def make_input(listing: Path, hours: float, folder: Path, *, joined: bool) -> float:
    """Write the recordings under `folder`, and a list of the clips beside it. Return their hours."""
    rows = [row.split("|", 1) for row in listing.read_text(encoding="utf-8").splitlines() if row]
    pause = _PAUSE_SECONDS * joined
    clips = [(listing.parent / path, rest) for path, rest in rows]
    ends = accumulate(cycle(soundfile.info(path).duration + pause for path, _ in clips))
    files: dict[Path, list[Path]] = {}
    lines = []
    for end, (source, rest) in zip(takewhile(lambda end: end < 3600 * hours, ends), cycle(clips)):
        path = folder / f"{int(end // _RECORDING_SECONDS) if joined else len(files):07}.wav"
        files.setdefault(path, []).append(source)
        lines.append(f"{path}|{rest}\n")
    folder.mkdir()
    folder.with_suffix(".list").write_text("".join(lines), encoding="utf-8")
    with ProcessPoolExecutor() as pool:
        list(
            pool.map(partial(write_varied, pause=pause), files, files.values(), chunksize=1 if joined else 64)
        )
    return sum(soundfile.info(path).duration for path in files) / 3600


@contextmanager
def watching_gpu() -> Iterator[list[tuple[float, int, int]]]:
    """Collect the time, the utilisation and the megabytes in use, ten times a second."""
    query = "nvidia-smi -i 0 --query-gpu=utilization.gpu,memory.used --format=csv,noheader,nounits -lms 100"
    samples: list[tuple[float, int, int]] = []
    with subprocess.Popen(query.split(), stdout=subprocess.PIPE, text=True) as watcher:
        rows = ((time.perf_counter(), *map(int, line.split(","))) for line in watcher.stdout)
        reader = Thread(target=samples.extend, args=(rows,))
        reader.start()
        try:
            yield samples
        finally:
            watcher.terminate()
            reader.join()


def prepare(arguments: Sequence[object]) -> Ends:
    command = [sys.executable, "-m", "voxprep", "prepare", *map(str, arguments)]
    ends = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as job:
        for line in job.stdout:
            if not (progress := re.match(r"(.+): (\d+)/(\d+), ", line)):
                print(f"  | {line.rstrip()}")
            elif progress[2] == progress[3]:
                ends.append((progress[1], time.perf_counter()))
    if job.returncode:
        raise SystemExit("voxprep failed.")
    return [*ends, ("lists and reports", time.perf_counter())]


def on_gpu(job: GptSovits | Rvc, out: Path) -> Scripts:
    """Turn the calls for a CPU into those for one GPU, in half precision."""
    if isinstance(job, GptSovits):
        return {
            name: [replace(part, environment={**part.environment, "is_half": True}) for part in parts]
            for name, parts in job.ways(out)["2 processes"].items()
        }
    (scripts,) = job.ways(out).values()
    for name, calls in {
        "extract_f0.py": [["cuda", 2, part, 0, out, True] for part in range(2)],
        "extract_hubert_feature.py": [["cuda:0", 1, 0, 0, out, "v2", True]],
    }.items():
        (command,) = scripts[name]
        scripts[name] = [replace(command, arguments=[*command.arguments[:3], *call]) for call in calls]
    return scripts


def run_scripts(job: GptSovits | Rvc, out: Path) -> Ends:
    ends = []
    for name, commands in on_gpu(job, out).items():
        run(commands, watch_memory=False)
        ends.append((name, time.perf_counter()))
    return ends


def report(title: str, hours: float, work: partial[Ends]) -> float:
    """Do the work, print a row for each step, and return the seconds that it took."""
    with watching_gpu() as samples:
        start = time.perf_counter()
        ends = work()
    times, busy, memory = np.array(samples).T
    spans: dict[str, list[tuple[float, float]]] = {}
    for (_, since), (name, end) in pairwise([("", start), *ends]):
        spans.setdefault(name, []).append((since, end))
    spans["whole job"] = [(start, ends[-1][1])]
    print(f"{title:30} {'seconds':>8} {'hours/min':>10} {'busy':>5} {'best 3 s':>9} {'GPU memory':>11}")
    for name, own in spans.items():
        seconds = sum(end - since for since, end in own)
        if (within := np.any([(times > since) & (times <= end) for since, end in own], 0)).any():
            best = np.convolve(busy[within], np.ones(30) / 30).max()
            print(
                f"  {name:28} {seconds:8.1f} {60 * hours / seconds:10.1f} {busy[within].mean():4.0f}% "
                f"{best:8.0f}% {memory[within].max():8.0f} MB",
                flush=True,
            )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["gpt-sovits", "rvc", "raw"])
    parser.add_argument("--list", type=Path, required=True)
    parser.add_argument("--hours", type=float, required=True)
    parser.add_argument("--trainer", type=Path, metavar="CHECKOUT")
    parser.add_argument("--python", type=Path, help="that of the trainer's environment")
    own = [*takewhile(lambda argument: argument != "--", sys.argv[1:])]
    given, options = parser.parse_args(own), sys.argv[len(own) + 2 :]
    if given.job == "raw" and (given.python or given.trainer):
        parser.error("raw has no trainer")
    if given.job != "raw" and not given.trainer:
        parser.error(f"{given.job} needs --trainer, which has the weights")
    # RVC's index script looks for its folder under logs/.
    logs = given.trainer.absolute() / "logs" if given.trainer else None
    if logs:
        logs.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=logs) as scratch, tempfile.TemporaryDirectory(dir=logs) as theirs:
        recordings, ours = Path(scratch, "recordings"), Path(scratch, "out")
        hours = make_input(given.list, given.hours, recordings, joined=given.job != "gpt-sovits")
        arguments: Sequence[object] = ["list", recordings, ours]
        if logs and given.job == "gpt-sovits":
            job = GptSovits(
                logs.parent, given.python, recordings.with_suffix(".list"), recordings, False, [2]
            )
            arguments = [*job.arguments(), ours, "--trainer", logs.parent]
        elif logs:
            job = Rvc(logs.parent, given.python, recordings)
            arguments = [
                *job.arguments(),
                *job.unlistening,
                ours,
                "--trainer",
                logs.parent,
                "--pitch",
                "rmvpe",
            ]
        print(f"{given.job}, {hours:.2f} hours", *options, flush=True)
        seconds = report("voxprep", hours, partial(prepare, [*arguments, *options]))
        if given.python:
            ratio = report("the trainer", hours, partial(run_scripts, job, Path(theirs))) / seconds
            print(f"voxprep is {ratio:.2f}x as fast.")
            if isinstance(job, GptSovits):
                print(job.compare(Path(theirs), ours, 0))
            else:
                counts = len(job.frames(ours)), len(job.frames(Path(theirs)))
                print("voxprep made features for {} pieces, and the trainer for {}.".format(*counts))


if __name__ == "__main__":
    main()
