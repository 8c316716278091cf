"""What runs in a Ray Data actor: a pickled batch comes in as a row, and its results go out as one."""

from __future__ import annotations

import os
import pickle
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from voxprep.engine.cluster.marker import Marker
from voxprep.engine.cluster.nodes import SHARE_IT
from voxprep.engine.execute import Batch, Executor
from voxprep.engine.result import Result
from voxprep.engine.stages import Step
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement

_WATCH_SECONDS = 0.25


class Actor:
    """Signs the marker while it works on a batch, so that the driver can tell which one it died of."""

    def __init__(self, placement: Placement, marker: Marker, directory: Path) -> None:
        self._placement, self._marker = placement, marker
        self._executor = Executor()
        with suppress(OSError):
            os.chdir(directory)
        threading.Thread(target=self._watch, daemon=True).start()

    def __call__(self, row: Any) -> Any:
        import pyarrow

        number = row["number"][0].as_py()
        batch: Batch = pickle.loads(row["batch"][0].as_py())
        reply: list[Result] | VoxprepError
        try:
            # A death while the model loads is no fault of the clips.
            with self._signed(f"load-{number}"):
                _check_recordings(batch)
                self._executor.load(batch, self._placement)
            with self._signed(str(number)):
                reply = self._executor.compute(batch, self._placement, self._end_if_disowned).result()
        except VoxprepError as error:
            reply = error
        return pyarrow.table({"number": [number], "reply": [pickle.dumps(reply)]})

    @contextmanager
    def _signed(self, name: str) -> Iterator[None]:
        self._marker.sign(name)
        yield
        self._marker.unsign(name)

    def _end_if_disowned(self) -> None:
        """Ray ends a dead driver's actors only once it notices, and by then another run may have OUT."""
        with suppress(OSError):
            if not self._marker.stands():
                os._exit(1)

    def _watch(self) -> None:
        while True:
            self._end_if_disowned()
            time.sleep(_WATCH_SECONDS)


def _check_recordings(batch: Batch) -> None:
    """The driver has read them all, so one that is missing here must not be stored as a bad clip."""
    if isinstance(batch.stage, Step) and batch.stage.reads_audio:
        for source in {task.clip.source for task in batch.tasks}:
            if not os.access(source, os.R_OK):
                raise VoxprepError(f"Node {socket.gethostname()} cannot read {source}. {SHARE_IT}")
