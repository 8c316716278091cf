"""Time whole jobs, cold, beside the trainers' own scripts.

    python benchmarks/jobs.py --list FILE --python PYTHON [--gpt-sovits CHECKOUT] [--rvc CHECKOUT]

FILE has path|speaker|language|text lines, and names every file of one folder. PYTHON is that of the
trainers' environment. Both sides read the weights in the checkout, and write to a temporary folder under its
logs/. Linux only.

Every run is of fresh processes and an empty output folder, and the sides take turns. A first round samples
memory, and fills the file cache and the trainers' own caches. The later rounds are timed.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from process_tree import Command, Cost, run
from trainer_jobs import GptSovits, Rvc, Scripts

OURS = "voxprep"
Round = dict[str, dict[str, Cost]]
"""The cost of each script, by contender."""


def play(job: GptSovits | Rvc, *, watch_memory: bool) -> tuple[Round, set[str]]:
    """One run of each contender, and how the trainer's files compare with ours."""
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

        ours = fresh()
        prepare = [sys.executable, "-m", "voxprep", "prepare", *job.arguments(), ours]
        summary = stack.enter_context(tempfile.TemporaryFile())
        measure(OURS, {"prepare": [Command([*prepare, "--trainer", job.checkout, "--json"], output=summary)]})
        summary.seek(0)
        skipped = len(json.load(summary)["skipped"])
        for way in job.ways(ours):
            theirs = fresh()
            measure(way, job.ways(theirs)[way])
            verdicts.add(job.compare(theirs, ours, skipped))
    return costs, verdicts


def row(label: str, times: list[Cost], memory: Cost) -> str:
    wall, cpu = median(cost.wall for cost in times), median(cost.cpu for cost in times)
    return f"{label:30} {wall:6.1f} s {cpu:6.1f} s {memory.pss:6.0f} MB {memory.rss:6.0f} MB"


def report(watched: Round, timed: list[Round]) -> None:
    memory = {who: Cost.in_turn(scripts.values()) for who, scripts in watched.items()}
    times = {who: [Cost.in_turn(costs[who].values()) for costs in timed] for who in watched}
    print(f"{'':30} {'wall':>8} {'CPU':>8} {'peak PSS':>9} {'peak RSS':>9}")
    print(row(OURS, times[OURS], memory[OURS]))
    for who in (who for who in watched if who != OURS):
        print(row(f"trainer, {who}", times[who], memory[who]))
        for name, cost in watched[who].items():
            print(row(f"  {name}", [costs[who][name] for costs in timed], cost))
        ratios = [theirs.wall / ours.wall for theirs, ours in zip(times[who], times[OURS], strict=True)]
        print(
            f"  voxprep is {median(ratios):.2f}x as fast ({min(ratios):.2f} to {max(ratios):.2f}), in "
            f"{memory[OURS].pss / memory[who].pss:.2f}x the PSS and "
            f"{memory[OURS].rss / memory[who].rss:.2f}x the summed RSS"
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
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    if not (given.gpt_sovits or given.rvc) or given.rounds < 1:
        parser.error("give --gpt-sovits or --rvc, and at least one round")
    for limit in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.pop(limit, None)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    recordings = folder_of(given.list)
    jobs: list[GptSovits | Rvc] = []
    if given.gpt_sovits:
        jobs.append(
            GptSovits(given.gpt_sovits, given.python, given.list, recordings, not given.no_text_script)
        )
    if given.rvc:
        jobs.append(Rvc(given.rvc, given.python, recordings))
    for job in jobs:
        watched, verdicts = play(job, watch_memory=True)
        print(f"\n{job.title}", *sorted(verdicts), sep="\n", flush=True)
        report(watched, [play(job, watch_memory=False)[0] for _ in range(given.rounds)])


if __name__ == "__main__":
    main()
