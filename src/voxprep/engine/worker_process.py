"""The driver's end of one worker process.

Workers are fresh interpreters that never import the caller's main module, so a script that calls
voxprep needs no `if __name__ == "__main__"` guard, and no thread or CUDA state is forked.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import IO

from voxprep.engine.execute import Batch
from voxprep.engine.messages import Done, Sign
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement

Message = Sign | Done | VoxprepError
_EXIT_SECONDS = 3  # A process that waits for a lost disk cannot even be killed.


class WorkerProcess:
    """Threads serve its pipes, so that a worker that has stopped reading cannot hold up the driver."""

    def __init__(self, inbox: SimpleQueue[tuple[WorkerProcess, Message]]) -> None:
        # The runner sets torch's threads for each step; the other libraries keep to one.
        environment = {
            # oneDNN keeps code for up to 1,024 shapes, and nearly every clip and batch has a new one.
            "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
            "LRU_CACHE_CAPACITY": "128",
            **os.environ,
            "PYTHONPATH": os.pathsep.join(folder or os.curdir for folder in sys.path),
            "OPENBLAS_NUM_THREADS": "1",
            "TOKENIZERS_PARALLELISM": "false",
        }
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "voxprep.engine.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                # Ctrl-C is for the driver, which then ends the workers.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            raise VoxprepError(
                f"A worker cannot be started: {error.strerror}. Run again with fewer --workers."
            ) from None
        self.pid = self._process.pid
        self._inbox = inbox
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        Thread(target=self._feed, args=(self._process.stdin,), daemon=True).start()
        Thread(target=self._listen, args=(self._process.stdout,), daemon=True).start()

    def send(self, batch: Batch, placement: Placement) -> None:
        self._outbox.put(pickle.dumps((batch, placement)))

    def kill(self) -> None:
        """With the programs that it has started."""
        if self._process.returncode is None:
            if sys.platform != "win32":
                with suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
            self._process.kill()
        self._outbox.put(b"")

    def end(self) -> str:
        """Kill it if it still lives, and say how it ended."""
        self.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        return _ending(self._process.returncode or 0)

    def _feed(self, requests: IO[bytes]) -> None:
        with suppress(OSError), requests:
            while request := self._outbox.get():
                requests.write(request)
                requests.flush()

    def _listen(self, replies: IO[bytes]) -> None:
        # A message that a kill has cut short can raise anything.
        with suppress(Exception), replies:
            while True:
                self._inbox.put((self, pickle.load(replies)))
        self._inbox.put((self, Sign.GONE))


def _ending(status: int) -> str:
    if status >= 0:
        # Windows gives the code of a crash, such as 0xc0000005.
        return f"ended with exit status {hex(status) if status > 255 else status}"
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    return f"was killed by {name}" + (", most likely for lack of memory" if name == "SIGKILL" else "")
