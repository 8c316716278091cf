"""Time whole jobs, cold, beside the trainers' own scripts.

    python benchmarks/jobs.py --list FILE --python PYTHON [--gpt-sovits CHECKOUT] [--rvc CHECKOUT]

FILE has path|speaker|language|text lines, and names every file of one folder. PYTHON is that of the
trainers' environment. Both sides read the weights in the checkout, and write to a temporary folder under its
logs/. Linux only.

Every run is of fresh processes and an empty output folder, and the sides take turns. A first round samples
memory, and fills the file cache and the trainers' own caches. The later rounds are timed.

The share of the matrix peak counts only HuBERT's products, against the time of the whole job.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from arithmetic import hubert_operations, matrix_peak
from process_tree import Command, Cost, run
from trainer_jobs import GptSovits, Rvc, Scripts

OURS = "voxprep"
Round = dict[str, dict[str, Cost]]
"""The cost of each script, by contender."""
Voxpreps = dict[str, tuple[Path, Sequence[str]]]
"""The Python and the further arguments of each contender that is a voxprep."""


def play(job: GptSovits | Rvc, voxpreps: Voxpreps, *, watch_memory: bool) -> tuple[Round, set[str], int]:
    """Run each contender once. Also say how the trainer's files compare, and count HuBERT's operations."""
    logs = job.checkout / "logs"
    logs.mkdir(exist_ok=True)
    costs: Round = defaultdict(dict)
    verdicts = set()
    with ExitStack() as stack:

        def fresh() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="job", dir=logs)))

        def measure(contender: str, scripts: Scripts) -> None:
            for name, commands in scripts.items():
                costs[contender][name] = run(commands, watch_memory=watch_memory)

        def prepare(contender: str, python: Path, more: Sequence[str]) -> tuple[Path, int]:
            out, summary = fresh(), stack.enter_context(tempfile.TemporaryFile())
            words = [python, "-m", "voxprep", "prepare", *job.arguments(), out, *more]
            # Another Python must find its own voxprep.
            changes = {} if python == Path(sys.executable) else {"PYTHONPATH": ""}
            command = Command([*words, "--trainer", job.checkout, "--json"], None, changes, summary)
            measure(contender, {"prepare": [command]})
            summary.seek(0)
            return out, len(json.load(summary)["skipped"])

        ours, skipped = {name: prepare(name, *how) for name, how in voxpreps.items()}[OURS]
        for way in job.ways(ours):
            theirs = fresh()
            measure(f"trainer, {way}", job.ways(theirs)[way])
            verdicts.add(job.compare(theirs, ours, skipped))
        return costs, verdicts, hubert_operations(job.frames(ours))


def report(watched: Round | None, timed: list[Round], operations: int, peak: float) -> None:
    def line(label: str, who: str, scripts: Sequence[str]) -> None:
        times = [Cost.in_turn(costs[who][name] for name in scripts) for costs in timed]
        text = f"{label:32} {median(c.wall for c in times):6.1f} s {median(c.cpu for c in times):6.1f} s"
        memory = watched and Cost.in_turn(watched[who][name] for name in scripts)
        print(f"{text} {memory.pss:6.0f} MB {memory.rss:6.0f} MB" if memory else text)

    walls = {who: [Cost.in_turn(costs[who].values()).wall for costs in timed] for who in timed[0]}
    print(f"{'':32} {'wall':>8} {'CPU':>8}", *(["peak PSS", " peak RSS"] if watched else []))
    for who, scripts in timed[0].items():
        line(who, who, list(scripts))
        for name in scripts if len(scripts) > 1 else ():
            line(f"  {name}", who, [name])
        if who != OURS:
            ratios = [theirs / ours for theirs, ours in zip(walls[who], walls[OURS], strict=True)]
            print(f"  {OURS} is {median(ratios):.2f}x as fast ({min(ratios):.2f} to {max(ratios):.2f})")
    print(
        f"HuBERT's {operations / 1e12:.2f} TFLOP in the time of voxprep's whole job are "
        f"{operations / median(walls[OURS]) / peak:.0%} of the matrix peak of {peak / 1e9:.0f} GFLOP/s.",
        flush=True,
    )


def folder_of(listing: Path) -> Path:
    rows = listing.read_text(encoding="utf-8").splitlines()
    folders = {(listing.parent / row.partition("|")[0]).parent for row in rows if row}
    if len(folders) != 1:
        raise SystemExit(f"{listing} must name the recordings of one folder.")
    return folders.pop()


def absolute(path: str) -> Path:
    """Links stay, since an environment's Python is one."""
    return Path(path).absolute()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--list", type=absolute, required=True)
    parser.add_argument("--python", type=absolute, required=True)
    parser.add_argument("--gpt-sovits", type=absolute, metavar="CHECKOUT")
    parser.add_argument("--rvc", type=absolute, metavar="CHECKOUT")
    parser.add_argument("--no-text-script", action="store_true", help="leave out GPT-SoVITS's 1-get-text.py")
    parser.add_argument("--processes", type=int, nargs="+", default=[2, 1], help="for GPT-SoVITS's scripts")
    parser.add_argument("--release", type=absolute, metavar="PYTHON", help="one that has voxprep 0.1.0")
    parser.add_argument(
        "--listening",
        metavar="OPTIONS",
        help="also time RVC with its default checks; give ='' or --model options",
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-first-round", action="store_true", help="the caches are full; skip memory")
    given = parser.parse_args()
    if not (given.gpt_sovits or given.rvc) or given.rounds < 1:
        parser.error("give --gpt-sovits or --rvc, and at least one round")
    for limit in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.pop(limit, None)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    recordings = folder_of(given.list)
    jobs: list[GptSovits | Rvc] = []
    if given.gpt_sovits:
        text = not given.no_text_script
        jobs.append(GptSovits(given.gpt_sovits, given.python, given.list, recordings, text, given.processes))
    if given.rvc:
        jobs.append(Rvc(given.rvc, given.python, recordings))
    peak = matrix_peak()
    for job in jobs:
        voxpreps: Voxpreps = {OURS: (Path(sys.executable), job.unlistening)}
        if given.release:
            voxpreps["voxprep 0.1.0"] = given.release, ()
        if job.unlistening and given.listening is not None:
            voxpreps["voxprep, listening"] = Path(sys.executable), shlex.split(given.listening)
        watched = None if given.no_first_round else play(job, voxpreps, watch_memory=True)[0]
        timed, verdicts, operations = zip(
            *(play(job, voxpreps, watch_memory=False) for _ in range(given.rounds)), strict=True
        )
        print(f"\n{job.title}", *sorted(verdicts[0]), sep="\n")
        report(watched, list(timed), operations[0], peak)


if __name__ == "__main__":
    main()
