"""Running a step's batches in this process or in the pool."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from voxprep.engine import batching, machine
from voxprep.engine.atomic import clear_scratch
from voxprep.engine.backlog import Backlog, WorkersKeepDyingError
from voxprep.engine.execute import Batch, Executor
from voxprep.engine.hardware import Hardware
from voxprep.engine.pool import Finished, Pool
from voxprep.engine.result import Result
from voxprep.engine.stages import Computation, SetStep, Step, Task
from voxprep.engine.suspects import Suspects
from voxprep.models.placement import Placement

# A job of that many full batches repays a lone worker, which a crash or a hang can cost instead of the run.
_BATCHES_FOR_A_WORKER = 2
_ABANDONED_SECONDS = 3600
_LARGE_DRIVER_BYTES = 400 << 20


class Runner:
    """Runs steps on one machine. A job too small to repay starting a worker stays in this process."""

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
        # For the drop-ins, which share a folder and so take no lock.
        clear_scratch(out, _ABANDONED_SECONDS)
        units = batching.units(step, tasks)
        cost = sum(cost for cost, _ in units)
        placements = self.hardware.placements(step, cost, len(units), pool_started=self._pool.started)
        limit = batching.BATCH_SECONDS if placements[0].device == "cpu" else batching.GPU_BATCH_SECONDS
        batches = (Batch(step, group, out) for group in batching.batches(units, limit, len(placements)))
        suspects = Suspects(out, step.name)
        apart = cost >= _BATCHES_FOR_A_WORKER * limit or any(t.clip.name in suspects.killers for t in tasks)
        for batch, results in self._finish(batches, placements, suspects, apart=apart or _is_too_much(step)):
            yield {task.clip.name: result for task, result in zip(batch.tasks, results, strict=True)}

    def run_once(self, step: SetStep, tasks: Sequence[Task], tag: str, out: Path) -> Result:
        placements = self.hardware.placements(step, 0, 1, pool_started=self._pool.started)
        batch, suspects = Batch(step, tasks, out, tag), Suspects(out, step.name)
        ((_, (result,)),) = self._finish([batch], placements, suspects, apart=_is_too_much(step))
        return result

    def _finish(
        self, batches: Iterable[Batch], placements: Sequence[Placement], suspects: Suspects, *, apart: bool
    ) -> Finished:
        pooled = self._pool.started or len(placements) > 1 or (self.hardware.workers or 1) > 1
        if not (apart or pooled or suspects.ended_a_driver):
            with suspects.at_stake():
                yield from ((batch, self._executor.run(batch, placements[0])) for batch in batches)
            return
        self._executor.close()
        backlog = Backlog(batches, suspects.killers)
        tried: set[str] = set()
        try:
            for batch, results in self._pool.run(backlog, placements):
                tried.update(suspects.killers.intersection(task.clip.name for task in batch.tasks))
                yield batch, results
        except WorkersKeepDyingError:
            suspects.remember(suspects.killers | backlog.killers)
            raise
        suspects.remember(suspects.killers - tried | backlog.killers)
        suspects.acquit()


def _is_too_much(stage: Computation) -> bool:
    """Whether it would add torch to a driver that already holds a large set."""
    return stage.accelerated and "torch" not in sys.modules and machine.own_memory() > _LARGE_DRIVER_BYTES
