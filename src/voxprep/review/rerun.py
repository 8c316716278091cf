"""Apply's process: a job comes in on stdin, and progress and the outcome go out on stdout as JSON lines."""

from __future__ import annotations

import json
import os
import threading
from typing import Any, TextIO

from voxprep import api
from voxprep.engine.progress import Progress
from voxprep.engine.report import Report, TooManySkippedError
from voxprep.errors import InputError, VoxprepError


class _News(Progress):
    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe
        self._done = 0

    def tell(self, **event: Any) -> None:
        print(json.dumps(event), file=self._pipe, flush=True)

    def start(self, name: str, total: int) -> None:
        self._done = 0
        self.tell(step=name, done=0, total=total)

    def advance(self, count: int) -> None:
        self._done += count
        self.tell(done=self._done)


def main() -> None:
    # The pipes are moved, since libraries print, and some touch stdin as they load.
    server, news = os.dup(0), _News(os.fdopen(os.dup(1), "w"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with os.fdopen(server, "rb", closefd=False) as requests:
        job = json.loads(requests.readline())
    threading.Thread(target=_end_with, args=(server,), daemon=True).start()
    try:
        if job["command"] not in ("prepare", "align"):
            raise InputError("The set does not say how it was made. Run voxprep prepare again.")
        report = getattr(api, job["command"])(**job["arguments"], out=job["out"], progress=news)
        news.tell(phase="done", report=_summary(report))
    except TooManySkippedError as error:
        news.tell(phase="failed", error=str(error), report=_summary(error.report))
    except VoxprepError as error:
        news.tell(phase="failed", error=str(error))


def _end_with(server: int) -> None:
    """The pipe closes when the server goes, however it goes."""
    try:
        os.read(server, 1)
    finally:
        os._exit(1)


def _summary(report: Report) -> dict[str, Any]:
    return {
        "kept": report.kept,
        "skipped": report.causes(),
        "computed": report.computed,
        "reused": report.reused,
        "notes": report.notes,
    }


if __name__ == "__main__":
    main()
