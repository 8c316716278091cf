import hashlib
import random
from itertools import accumulate
from pathlib import Path

import pytest

from voxprep.clip import Clip
from voxprep.engine.stages import Task
from voxprep.stages import sampling, spool
from voxprep.targets.rvc import index


def tasks(count):
    return [Task(Clip(Path("a.wav"), name=str(n), end=n % 7 + 0.5)) for n in range(count)]


def seconds(task):
    return task.clip.end


@pytest.mark.parametrize("most", [0, 3, 100, 1e6])
def test_a_sample_is_the_start_of_the_whole_shuffled_set_in_any_order(most, monkeypatch):
    monkeypatch.setattr(sampling, "_SPARE", 5)
    given = tasks(300)
    whole = sorted(given, key=lambda task: hashlib.sha256(task.clip.name.encode()).hexdigest())
    expected = [t for t, total in zip(whole, accumulate(map(seconds, whole)), strict=True) if total <= most]
    for seed in range(5):
        random.Random(seed).shuffle(given)
        assert sampling.sample(iter(given), seconds, most) == expected


def test_the_index_takes_a_small_set_whole_and_a_spread_of_a_large_one(monkeypatch):
    monkeypatch.setattr(index, "_MOST_PIECES", 50)
    step = index.IndexStep(None, "v2", ())
    assert step.choose(iter(tasks(50))) == tasks(50)
    chosen = [int(task.clip.name) for task in step.choose(iter(tasks(1000)))]
    assert len(chosen) == 50
    assert {n // 200 for n in chosen} == set(range(5))


def test_a_spool_gives_its_values_back_from_memory_and_from_its_file(monkeypatch):
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 500)
    spooled, values = spool.Spool(), ["字" * n for n in range(60)]
    for count, value in enumerate(values):
        spooled.append(value)
        assert spooled[count // 2] == values[count // 2]
    assert list(spooled) == values
