"""Running steps on a Ray cluster, with the local runner's batches and its rules for lost workers."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voxprep.engine.backlog import Backlog
from voxprep.engine.cluster.actors import Cluster, RayWorkers
from voxprep.engine.cluster.connection import LOCAL
from voxprep.engine.cluster.nodes import NodesLostError, Resources, memory_for, resources_for
from voxprep.engine.execute import Batch
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Result
from voxprep.engine.pool import Finished, Pool
from voxprep.engine.runner import Groups, Runner, batched
from voxprep.engine.stages import Cached, SetStep, Step, Task
from voxprep.errors import UsageError, setting
from voxprep.models.placement import Placement

# An actor costs about this much of a core before it does anything, mostly in imports.
_START_SECONDS = 5.0
# Changing actors costs their start, and again that of the earlier ones and their models if those come back.
_CHANGE_SECONDS = 30.0
_DRIVER_BYTES = 1 << 30


@dataclass
class _Held:
    """Actors that are kept from call to call."""

    resources: Resources
    pool: Pool
    wasted_seconds: float = 0.0
    """How much longer the latest steps took on them than on actors of their own size."""


class ClusterRunner(Runner):
    """Runs steps on Ray actors. `inputs` are the recordings and model files that nodes must see.

    It holds one pool of actors with GPUs and one without, whose workers keep their models.
    """

    def __init__(self, hardware: Hardware, address: str, out: Path, inputs: Collection[Path]) -> None:
        if hardware.device not in ("auto", "cpu", "cuda"):
            raise UsageError(
                f"With {setting('ray')}, Ray chooses the GPUs. Give {setting('device', 'auto')}, cpu or "
                f"cuda, not {hardware.device}."
            )
        super().__init__(hardware)
        self._executor.memory = _DRIVER_BYTES
        self._address, self._out, self._inputs = address, out.absolute(), inputs
        self._stack = ExitStack()
        self._cluster: Cluster | None = None
        self._held: dict[bool, _Held] = {}
        self._work: defaultdict[str, float] = defaultdict(float)
        """Each step's core seconds so far, since it may come in calls too small to repay an actor."""

    def __exit__(self, *_: object) -> None:
        with self._stack:
            for held in self._held.values():
                held.pool.close()
        super().__exit__()

    @property
    def workers(self) -> int:
        """Count the actors that a step can have at once."""
        return max((len(held.pool) for held in self._held.values()), default=0)

    def expect_network(self) -> None:
        """Networks run on the cluster."""

    def forecast(self, step: Step[Any], count: int) -> None:
        """This machine's speed says nothing of the cluster's."""

    def run_once(self, step: SetStep, tasks: Sequence[Task], tag: str, out: Path) -> Result:
        ((_, (result,)),) = self._on_actors(Backlog(step, [Batch(step, tasks, out.absolute(), tag)]), 1)
        return result

    def _run_groups(self, step: Step[Any], groups: Groups, out: Path) -> Finished:
        cost = sum(cost for cost, _ in groups)
        self._work[step.name] += cost
        if step.accelerated or self.hardware.workers or self._work[step.name] > 2 * _START_SECONDS:
            _, placements = self._plan(step, cost, len(groups))
            batches = list(batched(step, groups, placements, out.absolute()))
            yield from self._on_actors(Backlog(step, batches), len(batches))
            return
        if self._address != LOCAL:
            # A cluster that is not fit for the later steps is best found out now.
            self._connected().nodes()
        placement = self.hardware.placement("cpu", 1, step)
        for batch in batched(step, groups, [placement], out):
            yield batch, self._executor.run(batch, placement)

    def _connected(self) -> Cluster:
        self._cluster = self._cluster or Cluster(self._address, self._out, self._inputs, self._stack)
        return self._cluster

    def _on_actors(self, backlog: Backlog, units: int) -> Finished:
        while backlog:
            pool, placements = self._plan(backlog.stage, 0, units)
            try:
                yield from pool.run(backlog, placements)
            except NodesLostError:
                pool.close()

    def _plan(self, stage: Cached, cost: float, units: int) -> tuple[Pool, list[Placement]]:
        """Give the pool for `units` of work that take `cost` core seconds, and a placement for each actor."""
        own = resources_for(stage, self._connected().nodes(), self.hardware)
        held = self._held.get(bool(own.gpus))
        if not (held and self._will_do(held, own, stage, cost, units)):
            if held:
                held.pool.close()
            held = self._held[bool(own.gpus)] = _Held(own, Pool(RayWorkers(self._connected(), own)))
        # Ray shows an actor its own GPU alone.
        placement = self.hardware.placement("cuda:0" if own.gpus else "cpu", held.resources.cpus, stage)
        return held.pool, [placement] * self._actors(held.resources, max(units, len(held.pool)))

    def _will_do(self, held: _Held, own: Resources, stage: Cached, cost: float, units: int) -> bool:
        """Keep actors that are large enough, until they have wasted the time that a change would take."""
        if held.resources == own:
            held.wasted_seconds = 0
            return True
        is_too_small = held.resources.memory < memory_for(stage, self._connected().nodes())
        if is_too_small or isinstance(stage, SetStep) or not self._actors(held.resources, 1):
            return False
        slow, fast = (
            self._actors(one, units) * (one.cpus if stage.accelerated and not one.gpus else 1)
            for one in (held.resources, own)
        )
        held.wasted_seconds += cost / slow - cost / fast
        return held.wasted_seconds < _CHANGE_SECONDS

    def _actors(self, resources: Resources, units: int) -> int:
        worth = units if resources.gpus else math.ceil(sum(self._work.values()) / _START_SECONDS)
        room = sum(map(resources.room, self._connected().nodes()))
        return min(self.hardware.workers or max(worth, 1), units, room)
