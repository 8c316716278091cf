"""Cutting a step's work into batches, and running them in this process or in the pool."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from voxprep.engine.execute import Batch, Executor
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Result
from voxprep.engine.pool import Pool
from voxprep.engine.stages import SetStep, Step, Task

# Core seconds: enough to fill a packed encoder, and little enough to keep a bar moving.
_BATCH_SECONDS = 6.0
_GPU_BATCH_SECONDS = 200.0
_MIN_BATCH_SECONDS = 0.5
_MAX_BATCH_CLIPS = 256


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
        units = _units(step, tasks)
        cost = sum(cost for cost, _ in units)
        placements = self.hardware.placements(step, cost, len(units), pool_started=self._pool.started)
        limit = _BATCH_SECONDS if placements[0].device == "cpu" else _GPU_BATCH_SECONDS
        batches = (Batch(step, group, out) for group in _batches(units, limit, len(placements)))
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


def _units(step: Step[Any], tasks: Sequence[Task]) -> list[tuple[float, list[Task]]]:
    """The groups of tasks that must stay together, with their costs, the costliest first."""
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(step.group(task.clip) or task.clip.name, []).append(task)
    return sorted(((sum(map(step.cost, group)), group) for group in groups.values()), key=lambda u: -u[0])


def _batches(units: list[tuple[float, list[Task]]], limit: float, workers: int) -> Iterator[list[Task]]:
    """Batches shrink towards the end, so that the workers finish together."""
    left = sum(cost for cost, _ in units)
    batch: list[Task] = []
    filled = 0.0
    for cost, group in units:
        batch += group
        filled += cost
        share = left / (2 * workers) if workers > 1 else limit
        if filled >= min(limit, max(share, _MIN_BATCH_SECONDS)) or len(batch) >= _MAX_BATCH_CLIPS:
            yield batch
            left -= filled
            batch, filled = [], 0.0
    if batch:
        yield batch
