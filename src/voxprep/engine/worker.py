"""A worker process: pickled batches come in on stdin, and their results go out on stdout."""

from __future__ import annotations

import os
import pickle
import queue
import threading
from typing import BinaryIO

from voxprep.engine.execute import Batch, Executor
from voxprep.engine.ledger import Result
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement


def main() -> None:
    # Move the pipes out of reach of libraries that print, or that touch stdin as they load.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    work: queue.SimpleQueue[tuple[Batch, Placement]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, work), daemon=True).start()
    executor = Executor()
    while True:
        reply: list[Result] | VoxprepError
        try:
            reply = executor.run(*work.get())
        except VoxprepError as error:
            reply = error
        pickle.dump(reply, replies)
        replies.flush()


def _listen(requests: BinaryIO, work: queue.SimpleQueue[tuple[Batch, Placement]]) -> None:
    """End the process as soon as the driver is gone, so that no orphan writes under the next run."""
    try:
        while True:
            work.put(pickle.load(requests))
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
