"""Runs `prepare`, `align` or `update` for the page, in a process of its own."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from voxprep.app.guard import Refusal
from voxprep.engine.atomic import WORK_FOLDER
from voxprep.engine.lists import UNFINISHED
from voxprep.reports.catalog import CATALOG

UPDATE = {"command": "update"}


def version_of(path: Path) -> list[int] | None:
    """Give what changes whenever the file does."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ino]


class Job:
    """Starts, follows and stops the runs in one set's folder.

    `record` has the latest run's `number`, its `call`, its `phase` (idle, running, done, failed or stopped)
    and its `steps` or outcome. `changed` is called when a run begins and when it ends.
    """

    def __init__(self, out: Path, changed: Callable[[], None] = lambda: None) -> None:
        self.record: dict[str, Any] = {"number": 0, "phase": "idle"}
        self.out, self._changed = out, changed
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], threading.Thread] | None = None
        self._stopping = False

    @property
    def state(self) -> dict[str, Any]:
        """The record, unless another process has run in the folder since, which outdates its outcome."""
        record = self.record
        # A run that ended with the app left no traces, only the catalog that it found.
        is_cut_short = record["phase"] == "stopped" and "traces" not in record
        is_outdated = is_cut_short and record.get("catalog") != version_of(self.out / CATALOG)
        if is_outdated or ("traces" in record and record["traces"] != self._traces()):
            return {"number": record["number"], "phase": "idle"}
        return {key: value for key, value in record.items() if key not in ("traces", "catalog")}

    def _traces(self) -> list[list[int] | None]:
        return [version_of(self.out / name) for name in (CATALOG, UNFINISHED, f"{WORK_FOLDER}/lock")]

    def start(self, call: Mapping[str, Any] = UPDATE) -> None:
        """`call` names a function of the Python interface as `command`, and holds its other arguments."""
        with self._lock:
            if self.record["phase"] == "running":
                raise Refusal(409, "applying", "A run is working in this set already.")
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "voxprep.app.run", json.dumps({**call, "out": str(self.out)})],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                # Ctrl-C is for the server, which then stops the run.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
            self.record = {"number": self.record["number"] + 1, "call": call, "phase": "running", "steps": []}
            self.record["catalog"] = version_of(self.out / CATALOG)
            self._stopping = False
            follower = threading.Thread(target=self._follow, args=(process,), daemon=True)
            self._running = process, follower
            follower.start()
        self._changed()

    def stop(self) -> None:
        """Kill the run. What it finished is kept, and its workers end with it."""
        with self._lock:
            if self._running:
                process, follower = self._running
                self._stopping = True
                process.kill()
                follower.join()

    def _follow(self, process: subprocess.Popen[bytes]) -> None:
        outcome = None
        steps: dict[str, Any] = {}
        with suppress(OSError), process:
            for line in cast("IO[bytes]", process.stdout):
                with suppress(ValueError):  # A kill may cut a line short.
                    if "phase" in (event := json.loads(line)):
                        outcome = event
                    elif "remark" in event:
                        self.record = self.record | event
                    else:
                        steps.pop(event["name"], None)
                        steps[event["name"]] = event
                        self.record = self.record | {"steps": list(steps.values())}
        if outcome is None and self._stopping:
            outcome = {"phase": "stopped"}
        elif outcome is None:
            error = f"The run ended with status {process.wait()}. The terminal may say why."
            outcome = {"phase": "failed", "error": error}
        self.record = self.record | outcome | {"traces": self._traces()}
        self._changed()
