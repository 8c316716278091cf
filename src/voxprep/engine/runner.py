"""Cutting a step's work into batches, and running them in this process or in the pool."""

from __future__ import annotations

import json
import sys
import timeit
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

from voxprep.engine import machine
from voxprep.engine.atomic import WORK_FOLDER, clear_scratch, write_file
from voxprep.engine.backlog import Backlog, WorkersKeepDyingError
from voxprep.engine.execute import Batch, Executor
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Result
from voxprep.engine.pool import Finished, LocalWorkers, Pool
from voxprep.engine.stages import Cached, SetStep, Step, Task
from voxprep.engine.worker import Import
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement

# Core seconds: enough to fill a packed encoder, and little enough to keep a bar moving.
BATCH_SECONDS = 6.0
_GPU_BATCH_SECONDS = 200.0
_MIN_BATCH_SECONDS = 0.5
_MAX_BATCH_CLIPS = 256
# A job of that many full batches repays a lone worker, which a crash or a hang can cost instead of the run.
_BATCHES_FOR_A_WORKER = 2
_ABANDONED_SECONDS = 3600
_LARGE_DRIVER_BYTES = 400 << 20

Groups = list[tuple[float, list[Task]]]


class Runner:
    """Runs steps on one machine. A job too small to repay starting a worker stays in this process."""

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self._executor = Executor()
        self._workers = LocalWorkers()
        self._pool = Pool(self._workers)
        self._is_pooled = False
        """Whether a step has needed workers. From then on they do every step."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()
        self._executor.close()

    def run(self, step: Step[Any], tasks: Sequence[Task], out: Path) -> Iterator[dict[str, Result]]:
        """Yield the results by clip name, a batch at a time, in no set order."""
        if tasks:
            for batch, results in self._run_groups(step, _grouped(step, tasks), out):
                yield {task.clip.name: result for task, result in zip(batch.tasks, results, strict=True)}

    def expect_network(self) -> None:
        """Have a worker import torch on an idle core, so that the next network need not wait for that."""
        if (
            not (self._pool.started or "torch" in sys.modules or self.hardware.workers)
            and machine.cores() > 1
        ):
            self._workers.send(self._pool.add_worker(), Import("torch"))

    def forecast(self, step: Step[Any], count: int) -> str | None:
        """Ask a step how long it will take. Nothing is known of an accelerator's speed."""
        if type(step).forecast is Step.forecast or self.hardware.has_accelerator():
            return None
        cores = machine.thread_limit() or machine.cores()
        return step.forecast(count, min(cores, machine.cores()) * _operations_per_second())

    def run_once(self, step: SetStep, tasks: Sequence[Task], tag: str, out: Path) -> Result:
        placements = self.hardware.placements(step, 0, 1, pool_started=self._is_pooled)
        ((_, (result,)),) = self._run_batches(step, [Batch(step, tasks, out, tag)], placements, out)
        return result

    def _run_groups(self, step: Step[Any], groups: Groups, out: Path) -> Finished:
        # For the drop-ins, which share a folder and so take no lock.
        clear_scratch(out, _ABANDONED_SECONDS)
        cost = sum(cost for cost, _ in groups)
        placements = self.hardware.placements(step, cost, len(groups), pool_started=self._is_pooled)
        large = cost >= _BATCHES_FOR_A_WORKER * _batch_seconds(placements[0])
        return self._run_batches(step, [*batched(step, groups, placements, out)], placements, out, large)

    def _run_batches(
        self,
        stage: Cached,
        batches: Sequence[Batch],
        placements: Sequence[Placement],
        out: Path,
        large: bool = False,
    ) -> Finished:
        """Two files record crashes for the next run, so that no clip can end the driver twice."""
        unfinished, listed = (f"{WORK_FOLDER}/{stage.name}.{kind}" for kind in ("unfinished", "killers"))
        known: set[str] = set()
        with suppress(OSError, ValueError, TypeError):
            known = set(json.loads((out / listed).read_bytes()))
        again = known.intersection(task.clip.name for batch in batches for task in batch.tasks)
        several = len(placements) > 1 or (self.hardware.workers or 1) > 1
        if large or again or several or _would_bloat_driver(stage) or (out / unfinished).exists():
            self._is_pooled = True
            self._executor.close()
        if self._is_pooled or (stage.accelerated and self._pool.started):
            backlog = Backlog(stage, batches, known)
            try:
                yield from self._pool.run(backlog, placements)
            except WorkersKeepDyingError:
                _save_names(out, listed, known | backlog.killers)
                raise
            _save_names(out, listed, known - again | backlog.killers)
        else:
            # Ctrl-C leaves this file as a crash does, since a hang may be the reason for it.
            write_file(out, unfinished, b"")
            try:
                yield from ((batch, self._executor.run(batch, placements[0])) for batch in batches)
            except VoxprepError:
                (out / unfinished).unlink(missing_ok=True)
                raise
            # Workers may want the device next.
            if placements[0].device != "cpu":
                self._executor.unload()
        (out / unfinished).unlink(missing_ok=True)


@cache
def _operations_per_second() -> float:
    """Time one core at a product of float32 matrices."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    matrix = np.ones((512, 512), np.float32)
    with threadpool_limits(1):
        return 2 * len(matrix) ** 3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=8))


def _save_names(out: Path, file: str, names: Iterable[str]) -> None:
    if names := sorted(names):
        write_file(out, file, json.dumps(names).encode())
    else:
        (out / file).unlink(missing_ok=True)


def _would_bloat_driver(stage: Cached) -> bool:
    """Say whether it would add torch to a driver that already holds a large set."""
    return stage.accelerated and "torch" not in sys.modules and machine.own_memory() > _LARGE_DRIVER_BYTES


def _grouped(step: Step[Any], tasks: Sequence[Task]) -> Groups:
    """Return the groups of tasks that must share a batch, with their costs, the costliest first."""
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(step.group(task.clip) or task.clip.name, []).append(task)
    return sorted(((sum(map(step.cost, group)), group) for group in groups.values()), key=lambda g: -g[0])


def _batch_seconds(placement: Placement) -> float:
    return BATCH_SECONDS if placement.device == "cpu" else _GPU_BATCH_SECONDS


def batched(step: Step[Any], groups: Groups, placements: Sequence[Placement], out: Path) -> Iterator[Batch]:
    """Join groups into batches, which shrink towards the end so that the workers finish together."""
    limit, left = _batch_seconds(placements[0]), sum(cost for cost, _ in groups)
    least = min(step.least_batch(placements[0].threads), -(-len(groups) // len(placements)))
    tasks: list[Task] = []
    filled = 0.0
    for cost, group in groups:
        tasks += group
        filled += cost
        share = left / (2 * len(placements)) if len(placements) > 1 else limit
        is_full = filled >= min(limit, max(share, _MIN_BATCH_SECONDS)) and len(tasks) >= least
        if is_full or len(tasks) >= _MAX_BATCH_CLIPS:
            yield Batch(step, tasks, out)
            left -= filled
            tasks, filled = [], 0.0
    if tasks:
        yield Batch(step, tasks, out)
