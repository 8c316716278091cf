"""Running a step's batches on a cluster, in rounds, until each clip has a result or a reason."""

from __future__ import annotations

import pickle
from collections import Counter, deque
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from voxprep.engine import batching
from voxprep.engine.backlog import TRIES
from voxprep.engine.cluster.address import LOCAL
from voxprep.engine.cluster.layout import START_SECONDS, Layout, check_device, lay_out
from voxprep.engine.cluster.marker import marked
from voxprep.engine.cluster.nodes import Nodes
from voxprep.engine.cluster.round import Round, keeps_dying
from voxprep.engine.cluster.session import connected
from voxprep.engine.execute import KILLS_WORKERS, Batch, Executor
from voxprep.engine.hardware import Hardware
from voxprep.engine.result import Result
from voxprep.engine.stages import SetStep, Step, Task
from voxprep.engine.watchdog import chosen_limit
from voxprep.errors import ClipError, VoxprepError

_DEATHS_IN_A_ROW = 16  # and two for each actor
_ROUND_BYTES = 128 << 20
# A round is given up after this long without a result, and this many times its costliest batch's estimate.
_PATIENCE_SECONDS = 600.0
_PATIENCE_FACTOR = 30.0
_Finished = Generator[tuple[Batch, list[Result]], None, None]


class ClusterRunner:
    """Runs steps on Ray Data actors. `inputs` are the recordings and model files that nodes must see."""

    def __init__(self, hardware: Hardware, address: str, out: Path, inputs: Collection[Path]) -> None:
        check_device(hardware.device)
        self.hardware = hardware
        self._address, self._out, self._inputs = address, out.absolute(), inputs
        self._nodes: Nodes | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._nodes = None
        self._stack.close()

    def run(self, step: Step[Any], tasks: Sequence[Task], out: Path) -> Iterator[dict[str, Result]]:
        """The results by clip name, a batch at a time, in no set order."""
        if not tasks:
            return
        units = batching.units(step, tasks)
        cost = sum(cost for cost, _ in units)
        if step.accelerated or self.hardware.workers or cost > 2 * START_SECONDS:
            layout = self._lay_out(step, cost, len(units))
            limit = batching.GPU_BATCH_SECONDS if layout.gpus else batching.BATCH_SECONDS
            groups = batching.batches(units, limit, layout.actors)
            finished = self._on_actors(step, [Batch(step, group, out.absolute()) for group in groups])
        else:
            groups = batching.batches(units, batching.BATCH_SECONDS, 1)
            finished = self._here(Batch(step, group, out) for group in groups)
        # If the caller stops listening, the actors must still end before the connection does.
        self._stack.enter_context(closing(finished))
        for batch, results in finished:
            yield {task.clip.name: result for task, result in zip(batch.tasks, results, strict=True)}

    def run_once(self, step: SetStep, tasks: Sequence[Task], tag: str, out: Path) -> Result:
        ((_, (result,)),) = self._on_actors(step, [Batch(step, tasks, out.absolute(), tag)])
        return result

    def _join(self) -> Nodes:
        if self._nodes is None:
            self._stack.enter_context(connected(self._address))
            self._nodes = Nodes(self._out, self._inputs)
        return self._nodes

    def _lay_out(self, stage: Step[Any] | SetStep, cost: float, units: int) -> Layout:
        return lay_out(stage, cost, units, self._join().usable(), self.hardware)

    def _here(self, batches: Iterable[Batch]) -> _Finished:
        if self._address != LOCAL:
            # A cluster that is not fit for the later steps is best found out now.
            self._join().usable()
        with closing(Executor()) as executor:
            for batch in batches:
                yield batch, executor.run(batch, self.hardware.placement("cpu", 1, batch.stage))

    def _on_actors(self, stage: Step[Any] | SetStep, batches: list[Batch]) -> _Finished:
        waiting = deque(batches)
        strikes: Counter[str] = Counter()
        idle_rounds, worked = 0, False
        while waiting:
            taken = _take(waiting)
            costs = [_cost(batch) for batch, _ in taken]
            layout = self._lay_out(stage, sum(costs), len(taken))
            # Deaths in a row are to be expected among suspects, once the step is known to work.
            expected = worked and any(strikes[task.clip.name] for task in taken[0][0].tasks)
            patience = max(_PATIENCE_SECONDS + _PATIENCE_FACTOR * max(costs), chosen_limit() or 0)
            with marked(self._out) as marker:
                round_ = Round(taken, layout, marker, patience)
                yield from round_.run(None if expected else _DEATHS_IN_A_ROW + 2 * layout.actors)
                undone = round_.undone()
            worked |= len(undone) < len(taken)
            idle = len(undone) == len(taken) and not any(begun for _, begun in undone)
            idle_rounds = idle_rounds + 1 if idle else 0
            if idle_rounds == TRIES:
                raise VoxprepError(f"The {stage.name} step cannot run on the cluster: {round_.cause}")
            for batch, begun in undone:
                if begun:
                    yield from _isolate(batch, strikes, waiting)
                else:
                    waiting.append(batch)


def _take(waiting: deque[Batch]) -> list[tuple[Batch, bytes]]:
    """As many batches as one round may hold in memory, with their pickles."""
    taken: list[tuple[Batch, bytes]] = []
    size = 0
    while waiting and size < _ROUND_BYTES:
        batch = waiting.popleft()
        taken.append((batch, pickle.dumps(batch)))
        size += len(taken[-1][1])
    return taken


def _cost(batch: Batch) -> float:
    """A step over the whole set has no estimate, so it is allowed a second for each clip."""
    return sum(map(batch.stage.cost, batch.tasks)) if isinstance(batch.stage, Step) else len(batch.tasks)


def _isolate(batch: Batch, strikes: Counter[str], waiting: deque[Batch]) -> _Finished:
    """Queue the clips of a batch that an actor died of, one by one, or give up on its only clip."""
    name = batch.stage.name
    if isinstance(batch.stage, SetStep):
        strikes[""] += 1
        if strikes[""] == TRIES:
            raise keeps_dying(name)
        waiting.append(batch)
        return
    for task in batch.tasks:
        strikes[task.clip.name] += 1
        alone = replace(batch, tasks=[task])
        if strikes[task.clip.name] < TRIES:
            waiting.append(alone)
        else:
            message = (
                f"The {name} step's worker died or hung on this clip {TRIES} times. Check the recording, "
                "or remove it. The next run tries again."
            )
            yield alone, [Result(skip=ClipError(KILLS_WORKERS, message))]
