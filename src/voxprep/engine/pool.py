"""The local worker pool.

Workers are fresh interpreters that never import the caller's main module, so a script that calls
voxprep needs no `if __name__ == "__main__"` guard, and no thread or CUDA state is forked.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import IO, cast

from voxprep.engine.execute import Batch, failure
from voxprep.engine.ledger import Result
from voxprep.engine.stages import Step
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement

_DEATHS_IN_A_ROW = 3  # for each worker
_POLL_SECONDS = 0.2  # On Windows, Ctrl-C cannot end a wait that has no limit.


class _Worker:
    """One process, started on demand and again after it dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._process is None:
            # The runner sets torch's threads for each step; the other libraries keep to one.
            environment = {
                **os.environ,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",
                "TOKENIZERS_PARALLELISM": "false",
            }
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "voxprep.engine.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                # Ctrl-C is for the driver, which then ends the workers.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )

    def run(self, batch: Batch, placement: Placement) -> list[Result] | None:
        """The results, or None if the process died."""
        process = cast("subprocess.Popen[bytes]", self._process)
        requests, replies = cast("IO[bytes]", process.stdin), cast("IO[bytes]", process.stdout)
        try:
            pickle.dump((batch, placement), requests)
            requests.flush()
            reply: list[Result] | VoxprepError = pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            return None
        if isinstance(reply, VoxprepError):
            raise reply
        return reply

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    def stop(self) -> None:
        if self._process:
            self.kill()
            with suppress(OSError), self._process:
                self._process = None


class Pool:
    """Workers that last from one step to the next. Each takes the next batch as soon as it is free."""

    def __init__(self) -> None:
        self._workers: list[_Worker] = []

    @property
    def started(self) -> bool:
        return bool(self._workers)

    def run(
        self, batches: Iterable[Batch], placements: Sequence[Placement]
    ) -> Iterator[tuple[Batch, list[Result]]]:
        self._workers += [_Worker() for _ in placements[len(self._workers) :]]
        idle = deque(zip(self._workers, placements, strict=False))
        waiting = deque(batches)
        running: dict[Future[list[Result] | None], tuple[Batch, _Worker, Placement]] = {}
        deaths = 0
        with ThreadPoolExecutor(len(placements)) as threads:
            try:
                while waiting or running:
                    while waiting and idle:
                        (worker, placement), batch = idle.popleft(), waiting.popleft()
                        worker.start()
                        running[threads.submit(worker.run, batch, placement)] = batch, worker, placement
                    for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                        batch, worker, placement = running.pop(future)
                        idle.append((worker, placement))
                        if (results := future.result()) is not None:
                            deaths = 0
                            yield batch, results
                            continue
                        worker.stop()
                        deaths += 1
                        if deaths > _DEATHS_IN_A_ROW * len(placements) or not isinstance(batch.stage, Step):
                            raise VoxprepError(
                                f"Workers keep dying in the {batch.stage.name} step, most likely for lack "
                                "of memory. Run again with fewer --workers; finished work is kept."
                            )
                        if len(batch.tasks) > 1:
                            waiting.extend(replace(batch, tasks=[task]) for task in batch.tasks)
                        else:
                            yield batch, [failure(batch.stage.name, "its worker process died")]
            finally:
                for _, worker, _ in running.values():
                    worker.kill()

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()
        for worker in self._workers:
            worker.stop()
        self._workers = []
