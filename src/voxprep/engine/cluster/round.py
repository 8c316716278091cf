"""One pass of batches through a pool of Ray Data actors. It retries nothing."""

from __future__ import annotations

import pickle
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from voxprep.engine.cluster.actor import Actor
from voxprep.engine.cluster.layout import Layout
from voxprep.engine.cluster.marker import Marker
from voxprep.engine.cluster.nodes import NODE_LABEL, last_line, living
from voxprep.engine.execute import Batch
from voxprep.engine.result import Result
from voxprep.errors import VoxprepError

_POLL_SECONDS = 0.5
_QUEUED_REPLIES = 64
_FAILED_STARTS_IN_A_ROW = 3  # for each actor
_Reply = tuple[int, bytes] | Exception | None


class Round:
    """Ends when every batch is done or lost, when its nodes are gone, or after `patience` silent seconds."""

    def __init__(
        self, batches: Sequence[tuple[Batch, bytes]], layout: Layout, marker: Marker, patience: float
    ) -> None:
        """`batches` come with their pickles."""
        self._batches, self._layout, self._marker, self._patience = batches, layout, marker, patience
        self._undone = {number: batch for number, (batch, _) in enumerate(batches)}
        self._replies: queue.Queue[_Reply] = queue.Queue(_QUEUED_REPLIES)
        self._over = threading.Event()
        self.cause = "its actors died as they started or loaded the model, most likely for lack of memory."
        """Why batches were left undone."""

    def run(self, most_deaths: int | None) -> Iterator[tuple[Batch, list[Result]]]:
        """Stops the run if more than `most_deaths` actors die at work with no result in between."""
        dataset = self._dataset()
        # The public iterators offer no way to stop the actors while no result comes.
        executor = dataset._create_executor()
        try:
            bundles = dataset._execute_dag(executor)
            threading.Thread(target=self._read, args=(bundles,), daemon=True).start()
            yield from self._collect(most_deaths)
        finally:
            self._over.set()
            executor.shutdown(force=True)

    def undone(self) -> list[tuple[Batch, bool]]:
        """Each batch without a result, and whether an actor died or hung in the middle of it."""
        begun = self._marker.signs() if self._undone else set()
        return [(batch, str(number) in begun) for number, batch in self._undone.items()]

    def _dataset(self) -> Any:
        import pyarrow
        import ray.data

        layout = self._layout
        rows = [pyarrow.table({"number": [n], "batch": [data]}) for n, (_, data) in enumerate(self._batches)]
        dataset = ray.data.from_blocks(rows)
        # The dataset has a context of its own, so the caller's other datasets are not affected.
        context = dataset.context
        context.enable_progress_bars = context.print_on_execution_start = False
        context.execution_options.preserve_order = False
        context.max_errored_blocks = context.execution_no_progress_timeout_s = -1
        context.max_consecutive_actor_init_deaths = _FAILED_STARTS_IN_A_ROW * layout.actors
        return dataset.map_batches(
            Actor,
            fn_constructor_args=(layout.placement, self._marker, Path.cwd()),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=layout.actors, max_tasks_in_flight_per_actor=1),
            num_cpus=layout.placement.threads,
            num_gpus=layout.gpus,
            memory=layout.memory,
            label_selector={NODE_LABEL: f"in({','.join(sorted(layout.nodes))})"},
            # A dead actor is replaced by a new one. A restart would hold its batch until there is room.
            max_restarts=0,
            max_task_retries=0,
        )

    def _read(self, bundles: Any) -> None:
        import ray

        try:
            for bundle in bundles:
                for block in bundle.block_refs:
                    # A result that went down with its node is computed again.
                    with suppress(ray.exceptions.ObjectLostError):
                        for row in ray.get(block).to_pylist():
                            self._put((row["number"], row["reply"]))
        except Exception as error:  # noqa: BLE001
            self._put(error)
        else:
            self._put(None)

    def _put(self, reply: _Reply) -> None:
        while not self._over.is_set():
            with suppress(queue.Full):
                self._replies.put(reply, timeout=_POLL_SECONDS)
                return

    def _collect(self, most_deaths: int | None) -> Iterator[tuple[Batch, list[Result]]]:
        heard = time.monotonic()
        signs_then: int | None = None
        while self._undone:
            try:
                reply = self._replies.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                signs = len(self._marker.signs())
                signs_then = signs if signs_then is None else signs_then
                if most_deaths is not None and signs - signs_then > most_deaths + self._layout.actors:
                    raise keeps_dying(self._batches[0][0].stage.name) from None
                if self._is_hopeless(time.monotonic() - heard):
                    return
                continue
            if not isinstance(reply, tuple):
                self.cause = last_line(reply) if reply else self.cause
                return
            results: list[Result] | VoxprepError = pickle.loads(reply[1])
            if isinstance(results, VoxprepError):
                raise results
            yield self._undone.pop(reply[0]), results
            heard, signs_then = time.monotonic(), None

    def _is_hopeless(self, silence: float) -> bool:
        if silence > self._patience:
            self.cause = f"no actor began a batch in {self._patience:.0f} s. Is the cluster busy?"
        elif self._layout.nodes.isdisjoint(node.id for node in living()):
            self.cause = "its nodes were lost."
        else:
            return False
        return True


def keeps_dying(step: str) -> VoxprepError:
    return VoxprepError(
        f"Actors keep dying or hanging in the {step} step, most likely for lack of memory. Ray's logs on "
        "the nodes have the cause. Run again with fewer --workers; finished work is kept."
    )
