"""Makes the call that its argument holds, and prints progress and the outcome as JSON lines."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from typing import Any, TextIO

from voxprep import api
from voxprep.engine.report import Progress, Report, TooManySkippedError
from voxprep.errors import VoxprepError, as_option, word, worded_by


class _News(Progress):
    def __init__(self, pipe: TextIO) -> None:
        self._pipe = pipe

    def tell(self, **event: Any) -> None:
        print(json.dumps(event), file=self._pipe, flush=True)

    def start(self, name: str, total: int) -> None:
        self._name, self._total, self._done = name, total, 0
        self._first: tuple[float, int] | None = None
        self.tell(name=name, done=0, total=total, left=None)

    def note(self, message: str) -> None:
        self.tell(remark=word(message))

    def advance(self, count: int) -> None:
        """Also tell the seconds left, by the pace since the first result, which waited for a model."""
        self._done += count
        then, done_then = self._first = self._first or (time.monotonic(), self._done)
        spent, made = time.monotonic() - then, self._done - done_then
        left = round((self._total - self._done) * spent / made) if made and spent > 1 else None
        self.tell(name=self._name, done=self._done, total=self._total, left=left)


def main() -> None:
    # The pipes are moved, since libraries print, and some touch stdin as they load.
    server, news = os.dup(0), _News(os.fdopen(os.dup(1), "w"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_end_with, args=(server,), daemon=True).start()
    call = json.loads(sys.argv[1])
    build = {"prepare": api.prepare, "align": api.align, "update": api.update}[call.pop("command")]
    with worded_by(as_option):
        try:
            news.tell(phase="done", report=_summary(build(**call, progress=news)))  # type: ignore[operator]
        except TooManySkippedError as error:
            # If it kept any clip, it wrote the lists before it complained of the rest.
            phase = "done" if error.report.kept else "failed"
            news.tell(phase=phase, error=str(error), report=_summary(error.report))
        except VoxprepError as error:
            news.tell(phase="failed", error=str(error))


def _end_with(server: int) -> None:
    """Exit when the server does, which closes the pipe however it ends."""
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
