"""A worker process: pickled batches come in on stdin, and their results go out on stdout."""

from __future__ import annotations

import os
import pickle
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from voxprep.engine.execute import Batch, Executor
from voxprep.engine.messages import Done, Sign
from voxprep.engine.orphans import die_with_parent
from voxprep.engine.result import Result
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement

_SIGN_SECONDS = 0.1


class _Replies:
    """Shared by the main thread and the writer's."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe, self._lock, self._sent = pipe, threading.Lock(), 0.0

    def send(self, message: Sign | Done | VoxprepError) -> None:
        with self._lock:
            self._pipe.write(pickle.dumps(message))
            self._pipe.flush()
            self._sent = time.monotonic()

    def alive(self) -> None:
        if time.monotonic() - self._sent > _SIGN_SECONDS:
            self.send(Sign.ALIVE)

    def written(self, seconds: float, results: Future[list[Result]]) -> None:
        try:
            self.send(Done(results.result(), seconds))
        except VoxprepError as error:
            self.send(error)
        except Exception as error:  # noqa: BLE001 (a callback's errors would only be logged)
            self.send(VoxprepError(f"A worker cannot hand in its results: {error!r}"))


def main() -> None:
    die_with_parent()
    # Move the pipes out of reach of libraries that print, or that touch stdin as they load.
    requests, replies = os.fdopen(os.dup(0), "rb"), _Replies(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    work: queue.SimpleQueue[tuple[Batch, Placement]] = queue.SimpleQueue()
    listen = partial(_repeat, lambda: work.put(pickle.load(requests)), replies)
    threading.Thread(target=listen, daemon=True).start()
    executor = Executor()
    _repeat(lambda: _serve(*work.get(), executor, replies), replies)


def _serve(batch: Batch, placement: Placement, executor: Executor, replies: _Replies) -> None:
    try:
        executor.load(batch, placement)
        replies.send(Sign.BEGAN)
        began = time.monotonic()
        results = executor.compute(batch, placement, replies.alive)
        results.add_done_callback(partial(replies.written, time.monotonic() - began))
    except VoxprepError as error:
        replies.send(error)


def _repeat(action: Callable[[], None], replies: _Replies) -> None:
    """Ends the process as soon as the driver is gone, so that no orphan writes under the next run."""
    try:
        with suppress(EOFError):
            while True:
                action()
    except Exception as error:  # noqa: BLE001 (unpickling can raise anything)
        replies.send(VoxprepError(f"A worker cannot take up its work: {error!r}"))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
