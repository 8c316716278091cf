"""A worker process, which runs batches for the local pool or for a Ray actor, and its supervisor."""

from __future__ import annotations

import os
import pickle
import socket
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import NamedTuple

from voxprep.engine.child import ChildProcess, Environment, connect_to_parent, dumps
from voxprep.engine.execute import Batch, Executor
from voxprep.engine.ledger import Result
from voxprep.engine.stages import Step
from voxprep.engine.watchdog import Timeouts, Watchdog, state_of
from voxprep.errors import VoxprepError

SHARE_IT = "Every node needs the input, the models and the output folder at the same paths."
_HEARTBEAT_SECONDS = 0.1
_WATCH_SECONDS = 0.25


class BatchRequest(NamedTuple):
    """A batch for a worker. Its parts stay pickled, so that no process on the way imports a user's code."""

    stage: bytes
    arguments: bytes
    loading: Timeouts
    running: Timeouts
    marker: Path | None = None
    """On a cluster, a file that exists for as long as this run has the output folder."""
    memory: int = 0
    """The bytes within which the worker may keep the models of earlier steps."""


class Import(NamedTuple):
    """Has a worker import a module before its first batch. It does not answer."""

    module: str


class WorkerEvent(Enum):
    READY = auto()
    LOADED = auto()
    """The next batch is under way, so from here on its clips may be to blame for a crash."""
    HEARTBEAT = auto()


class BatchDone(NamedTuple):
    """The oldest batch's pickled results, and how long it took to compute."""

    results: bytes
    seconds: float


class WorkerLost(NamedTuple):
    ending: str


Message = WorkerEvent | BatchDone | WorkerLost | VoxprepError


class WorkerProcess:
    """Starts a worker, passes its messages to `report`, and kills it if it hangs."""

    def __init__(self, report: Callable[[Message], None], changes: Environment) -> None:
        # oneDNN keeps code for up to 1,024 shapes, and nearly every clip and batch has a new one.
        caches = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
        environment = {
            **{name: os.environ.get(name, "128") for name in caches},
            # The executor sets torch's threads for each step; the other libraries keep to one.
            "OPENBLAS_NUM_THREADS": "1",
            "TOKENIZERS_PARALLELISM": "false",
            **changes,
        }
        self._report = report
        self._messages: SimpleQueue[Message | None] = SimpleQueue()
        self._requests: deque[BatchRequest] = deque()
        self.child = ChildProcess(__name__, self._messages.put, environment)
        report(WorkerEvent.READY)
        Thread(target=self._supervise, daemon=True).start()

    def send(self, request: BatchRequest | Import) -> None:
        if isinstance(request, BatchRequest):
            self._requests.append(request)
        self.child.send(request)

    def _supervise(self) -> None:
        begun, watchdog, hang = 0, Watchdog(), None
        while not hang:
            since = time.monotonic()
            try:
                message = self._messages.get(timeout=_WATCH_SECONDS)
            except Empty:
                if self._requests:
                    limits = self._requests[begun - 1].running if begun else self._requests[0].loading
                    # Finding descendants means reading every process, so it waits until this one idles.
                    state = state_of(self.child.pid, descendants=watchdog.has_idled)
                    hang = watchdog.check(state, time.monotonic() - since, limits)
                continue
            if message is None:
                break
            watchdog = Watchdog()
            begun += message is WorkerEvent.LOADED
            if isinstance(message, BatchDone):
                self._requests.popleft()
                begun -= 1
            if message is not WorkerEvent.HEARTBEAT:
                self._report(message)
        self.child.kill()
        ending = self.child.wait()
        self._report(WorkerLost(hang or ending))


def main() -> None:
    receive, send = connect_to_parent()
    executor = Executor()
    try:
        while True:
            try:
                _serve(receive(), executor, send)
            except VoxprepError as error:
                send(error)
            except Exception as error:  # noqa: BLE001 (unpickling can raise anything)
                send(VoxprepError(f"A worker cannot take up its work: {error!r}"))
    finally:
        os._exit(1)


# The same object for every batch, so that the model stays loaded even if the step's fields do not compare.
_unpickle_stage = lru_cache(32)(pickle.loads)


def _serve(request: BatchRequest | Import, executor: Executor, send: Callable[[Message], None]) -> None:
    if isinstance(request, Import):
        # The step that needs the module says what is wrong with it.
        with suppress(Exception):
            import_module(request.module)
        return
    stage = _unpickle_stage(request.stage)
    tasks, out, tag, placement = pickle.loads(request.arguments)
    batch = Batch(stage, tasks, out, tag)
    if request.marker and isinstance(stage, Step) and stage.reads_audio:
        # The driver has read them all, so one that is missing here must not be stored as a bad clip.
        for source in {task.clip.audio.path for task in batch.tasks}:
            if not os.access(source, os.R_OK):
                raise VoxprepError(f"Node {socket.gethostname()} cannot read {source}. {SHARE_IT}")
    executor.memory = request.memory
    executor.load(batch, placement)
    send(WorkerEvent.LOADED)
    began = last_heartbeat = time.monotonic()

    def before_writing() -> None:
        nonlocal last_heartbeat
        # Ray ends a dead driver's actors only once it notices, and by then another run may have the folder.
        if request.marker and is_missing(request.marker):
            os._exit(1)
        if time.monotonic() - last_heartbeat > _HEARTBEAT_SECONDS:
            send(WorkerEvent.HEARTBEAT)
            last_heartbeat = time.monotonic()

    def written(results: Future[list[Result]]) -> None:
        try:
            send(BatchDone(dumps(results.result()), seconds))
        except VoxprepError as error:
            send(error)
        except Exception as error:  # noqa: BLE001 (a callback's errors would only be logged)
            send(VoxprepError(f"A worker cannot hand in its results: {error!r}"))

    writing = executor.compute(batch, placement, before_writing)
    seconds = time.monotonic() - began
    writing.add_done_callback(written)


def is_missing(path: Path) -> bool:
    """Open the file to find out, because NFS answers `stat` from a cache."""
    try:
        path.read_bytes()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
