"""How the work that looks at a whole set grows with it, on made-up voice vectors and measures.

    python -m benchmarks.set_wide [--parts voices ...] [--sizes 10000 100000]

Each part runs in a process of its own, which reports its CPU seconds and the growth of its peak memory.
Making the clips is part of the time.
"""

from __future__ import annotations

import argparse
import multiprocessing
import random
import resource
import string
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from voxprep.clip import Clip
from voxprep.engine.stages import Task
from voxprep.engine.state import State
from voxprep.stages.align import FitAligner, LengthStep
from voxprep.stages.best import Best
from voxprep.stages.measure.steps import MeasureStep
from voxprep.stages.voices.choice import ALL, Voices
from voxprep.stages.voices.listen import TurnStep, encode_vector
from voxprep.targets.rvc.features import FeatureStep
from voxprep.targets.rvc.index import IndexStep


def heard(count: int, people: int) -> Iterator[Task]:
    """Recordings of one voice each, whose vectors stray from their speaker's as real ones do."""
    chance = np.random.default_rng(0)
    for n in range(count):
        vector = np.random.default_rng(n % people + 1).standard_normal(192) + chance.standard_normal(192) / 3
        voice = encode_vector(vector / np.linalg.norm(vector)), 9.0, (1.0, 7.0)
        yield Task(
            Clip(Path(f"/in/{n}.wav"), name=f"{n}.wav"), {TurnStep.name: [0, 10, [(0, 10, 0)], [voice]]}
        )


def voices(count: int) -> str:
    """A new person in every third recording, as guests come. A second run finds their numbers again."""
    with tempfile.TemporaryDirectory() as out:
        for _ in range(2):
            found = Voices(SimpleNamespace(voice=True), ALL, ALL, (), lambda _: False)
            found.begin(SimpleNamespace(report=None), State(Path(out), "list", read_only=False))
            found.group(heard(count, count // 3))
            del found
        return f"{len(State(Path(out), 'list', read_only=True).table('voices'))} voices of {count // 3}"


class Measured(Sequence[Task]):
    """Clips of 7 s, a thousand to a speaker, which are made when they are read."""

    def __init__(self, count: int) -> None:
        self._numbers = range(count)

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, n: int) -> Task:
        chance = random.Random(self._numbers[n])
        text = "".join(chance.choices(string.ascii_lowercase, range(26, 0, -1), k=90))
        clip = Clip(Path(f"/in/{n}.wav"), name=f"{n}.wav", speaker=str(n // 1000), language="fi", text=text)
        measures = {"duration": 7.0, "speech": chance.uniform(5, 7), "snr": chance.uniform(21, 50)}
        return Task(
            clip, {MeasureStep.name: measures, LengthStep.name: {"seconds": 7.0}, FeatureStep.name: 350}
        )


def best(count: int) -> str:
    chosen = Best(count * 7 / 60 / 10, lambda _: False).choose(Measured(count))([])
    return f"{len(chosen)} chosen, whose places add up to {sum(chosen)}"


def aligner(count: int) -> str:
    return f"{len(FitAligner('fi').choose(Measured(count)))} chosen"


def index(count: int) -> str:
    return f"{len(IndexStep(None, 'v2', ()).choose(Measured(count)))} chosen"


PARTS = {part.__name__: part for part in (voices, best, aligner, index)}


def measure(part: str, count: int) -> None:
    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    megabytes, seconds = peak(), time.process_time()
    outcome = PARTS[part](count)
    print(f"{part}, {count:,}: {time.process_time() - seconds:.1f} s, {peak() - megabytes:.0f} MB; {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    options = parser.parse_args()
    for part in options.parts:
        for count in options.sizes:
            process = multiprocessing.get_context("spawn").Process(target=measure, args=(part, count))
            process.start()
            process.join()


if __name__ == "__main__":
    main()
