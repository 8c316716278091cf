from dataclasses import dataclass
from pathlib import Path

import pytest

from voxprep.clip import Clip
from voxprep.engine import execute, machine
from voxprep.engine.execute import Batch, Executor
from voxprep.engine.stages import Step, Task
from voxprep.models.placement import Placement

GB = 1 << 30


@pytest.mark.parametrize(
    ("device", "memory", "loads"),
    [("cpu", 0, "abacab"), ("cpu", 2.5 * GB, "abcb"), ("cpu", 9 * GB, "abc"), ("cuda:1", 0, "abcb")],
)
def test_models_are_kept_while_they_fit_and_the_least_recent_goes_first(device, memory, loads, monkeypatch):
    loaded, held = [], []

    class Model(str):
        __slots__ = ()

        def __del__(self):
            held.pop()

    @dataclass(frozen=True)
    class Named(Step):
        letter: str

        def load(self, placement, first, out):
            loaded.append(self.letter)
            held.append(GB)
            return Model(self.letter)

        def run(self, model, tasks, out):
            return [model.upper()]

        def memory_bytes(self):
            return GB + (400 << 20)

    monkeypatch.setattr(machine, "own_memory", lambda: sum(held))
    monkeypatch.setattr(execute, "crowds_gpu", lambda placement: len(held) > 1)
    executor, tasks = Executor(), [Task(Clip(Path("a.wav")))]
    executor.memory = memory
    values = [
        executor.run(Batch(Named(letter), tasks, Path()), Placement(device))[0].value for letter in "aabacab"
    ]
    assert ("".join(values), "".join(loaded)) == ("AABACAB", loads)
    executor.close()
    assert not held
