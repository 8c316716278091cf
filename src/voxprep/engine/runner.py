"""Running a step's batches in this process or in the pool."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from voxprep.engine import batching
from voxprep.engine.execute import Batch, Executor
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Result
from voxprep.engine.pool import Pool
from voxprep.engine.stages import SetStep, Step, Task


class Runner:
    """Runs steps on one machine. A job too small to repay starting workers stays in this process."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self._executor = Executor()
        self._pool = Pool()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()
        self._executor.close()

    def run(self, step: Step[Any], tasks: Sequence[Task], out: Path) -> Iterator[dict[str, Result]]:
        """The results by clip name, a batch at a time, in no set order."""
        if not tasks:
            return
        units = batching.units(step, tasks)
        cost = sum(cost for cost, _ in units)
        placements = self.hardware.placements(step, cost, len(units), pool_started=self._pool.started)
        limit = batching.BATCH_SECONDS if placements[0].device == "cpu" else batching.GPU_BATCH_SECONDS
        batches = (Batch(step, group, out) for group in batching.batches(units, limit, len(placements)))
        if len(placements) > 1 or self._pool.started:
            self._executor.close()
            finished = self._pool.run(batches, placements)
        else:
            finished = ((batch, self._executor.run(batch, placements[0])) for batch in batches)
        for batch, results in finished:
            yield {task.clip.name: result for task, result in zip(batch.tasks, results, strict=True)}

    def run_once(self, step: SetStep, tasks: Sequence[Task], tag: str, out: Path) -> Result:
        batch = Batch(step, tasks, out, tag)
        placements = self.hardware.placements(step, 0, 1, pool_started=self._pool.started)
        if not self._pool.started:
            return self._executor.run(batch, placements[0])[0]
        ((_, (result,)),) = self._pool.run([batch], placements)
        return result
