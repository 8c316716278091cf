"""What the driver pays for work on Ray, and so how many workers it can feed.

    python -m benchmarks.cluster [--parts batches pool job] [--clips 2000 8000]

`batches` sends a step that does nothing through a private Ray. `pool` leaves Ray out, to try thousands of
workers. `job` is the whole of `prepare list`. All times are CPU times. It runs on Linux.
"""

from __future__ import annotations

import argparse
import resource
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import soundfile

import voxprep
from tests.engine.cluster.test_pools import MadeUp, node
from tests.sets import record, voice, write_list
from voxprep.clip import Clip
from voxprep.engine import machine
from voxprep.engine.cluster import ClusterRunner, actors
from voxprep.engine.hardware import Hardware
from voxprep.engine.runner import BATCH_SECONDS
from voxprep.engine.stages import Step, Task

TEXT = "The boat left the harbour long before noon, and nobody on the quay saw it go."


@dataclass(frozen=True)
class Idle(Step[float]):
    """Claims to take `seconds` a clip, which sets the size of its batches."""

    reads_audio = True
    seconds: float

    def cost(self, task: Task) -> float:
        return self.seconds

    def process(self, task: Task) -> float:
        return self.seconds


def tasks_in(folder: Path, count: int) -> list[Task]:
    source = record(folder / "a.wav")
    return [
        Task(Clip(source, name=f"{n}.wav", start=n, end=n + 7.0, text=f"{n} {TEXT}")) for n in range(count)
    ]


def cpu_seconds() -> np.ndarray:
    """Those of this process, of its child that talks to Ray, and of Ray's head."""
    own = psutil.Process()
    head = [process for process in own.children(recursive=True) if process.name() == "gcs_server"]
    others = (sum(sum(process.cpu_times()[:2]) for process in group) for group in (own.children(), head))
    return np.array([time.process_time(), *others])


def milliseconds(
    runner: ClusterRunner, step: Idle, blocks: list[list[Task]], out: Path
) -> tuple[np.ndarray, int]:
    """What the calls cost, and how many batches they had."""
    before = cpu_seconds()
    count = sum(1 for tasks in blocks for _ in runner.run(step, tasks, out))
    return 1000 * (cpu_seconds() - before), count


def batches(out: Path, _: list[int]) -> None:
    tasks, alone, full = tasks_in(out, 50_000), Idle(BATCH_SECONDS), Idle(BATCH_SECONDS / 200)
    with ClusterRunner(Hardware(workers=machine.cores()), "local", out, []) as runner:
        milliseconds(runner, alone, [tasks[:200]], out)
        small, small_count = milliseconds(runner, alone, [tasks[:2000]], out)
        large, large_count = milliseconds(runner, full, [tasks], out)
        calls, call_count = milliseconds(runner, alone, [tasks[:1]] * 500, out)
    batch, clip = np.linalg.solve([[small_count, 2000], [large_count, len(tasks)]], [small, large])
    for name, cost in {"a batch": batch, "a clip": clip, "a call with one clip": calls / call_count}.items():
        print("{}: {:.3f} ms in the driver, {:.3f} in its gateway, {:.3f} in Ray's head".format(name, *cost))


def pool(out: Path, _: list[int]) -> None:
    tasks, step = tasks_in(out, 20_000), Idle(BATCH_SECONDS)
    for workers in (20, 2000):
        cluster = MadeUp()
        cluster.nodes.append(node("large", workers, workers << 30))
        with (
            patch.object(actors, "connect", cluster.connect),
            ClusterRunner(Hardware(), "auto", out, []) as runner,
        ):
            milliseconds(runner, step, [tasks[:workers] * 2], out)
            cost, count = milliseconds(runner, step, [tasks], out)
            print(f"{runner.workers} made-up workers: {cost[0] / count:.3f} ms a batch")


def job(folder: Path, sizes: list[int]) -> None:
    sound, chance, lines = voice(1, 16000), np.random.default_rng(0), []
    for n in range(max(sizes)):
        soundfile.write(folder / f"{n}.wav", sound * np.repeat(chance.random(10) ** 3, 1600), 16000)
        lines.append(f"{n}.wav|s{n % 50}|en|{n} boats.")
    # This run pays for the imports.
    voxprep.prepare("list", write_list(folder / "clips.list", lines[:10]), folder / "first", workers=1)
    costs = []
    for count in sizes:
        listed, out = write_list(folder / "clips.list", lines[:count]), folder / f"out{count}"
        before = np.array([time.process_time(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])
        report = voxprep.prepare("list", listed, out, ray="local", workers=machine.cores())
        after = np.array([time.process_time(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])])
        own = [path for path in out.rglob("*") if path.is_file() and path.suffix != ".wav"]
        costs.append([*1000 * (after - before), sum(path.stat().st_size for path in own) / 1024])
        print(f"{count} clips: {costs[-1][0] / 1000:.1f} s in the driver; computed {report.computed}")
    each = np.subtract(costs[-1], costs[0]) / (sizes[-1] - sizes[0])
    print(
        "A further clip: {:.3f} ms in the driver, {:.3f} in its gateway, {:.1f} KB beside audio".format(*each)
    )


PARTS = {part.__name__: part for part in (batches, pool, job)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--clips", nargs=2, type=int, default=[2000, 8000])
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder), options.clips)


if __name__ == "__main__":
    main()
