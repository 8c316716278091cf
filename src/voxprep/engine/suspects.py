"""What earlier runs learnt of a step that crashes, so that it cannot end the driver twice."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from voxprep.engine.atomic import WORK_FOLDER, write_file
from voxprep.errors import VoxprepError


class Suspects:
    """`killers` are the clips that killed the step's workers. Losing these files costs at most one run."""

    def __init__(self, out: Path, step: str) -> None:
        self._out = out
        self._marker, self._list = f"{WORK_FOLDER}/{step}.unfinished", f"{WORK_FOLDER}/{step}.killers"
        self.ended_a_driver = (out / self._marker).exists()
        self.killers: set[str] = set()
        with suppress(OSError, ValueError, TypeError):
            self.killers = set(json.loads((out / self._list).read_bytes()))

    @contextmanager
    def at_stake(self) -> Iterator[None]:
        """Around work in the driver. Ctrl-C leaves the marker too, since a hang may be the reason for it."""
        write_file(self._out, self._marker, b"")
        try:
            yield
        except VoxprepError:
            self.acquit()
            raise
        self.acquit()

    def acquit(self) -> None:
        (self._out / self._marker).unlink(missing_ok=True)

    def remember(self, killers: set[str]) -> None:
        if not killers:
            (self._out / self._list).unlink(missing_ok=True)
        elif killers != self.killers:
            write_file(self._out, self._list, json.dumps(sorted(killers)).encode())
        self.killers = killers
