"""The sets that the app has made or opened. The list and each set's last run outlast a restart."""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import platformdirs
from filelock import FileLock

from voxprep.app.guard import Refusal
from voxprep.app.job import Job
from voxprep.app.review import Review
from voxprep.engine.atomic import unwritable
from voxprep.errors import InputError
from voxprep.readers.files import STATE_FOLDER
from voxprep.reports.catalog import CATALOG, Header, open_catalog

_MOST_RECENT = 50


def is_set(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in (STATE_FOLDER, CATALOG))  # noqa: PTH110 (Path's raises)


def _id_of(out: Path | str) -> str:
    return hashlib.sha256(os.fsencode(out)).hexdigest()[:12]


class Sets:
    """`file` holds each set's latest run by its folder, the most recent first. New sets go in `home`."""

    def __init__(self, file: Path, home: Path) -> None:
        self._file, self.home = file, home
        self._lock, self._loading = threading.RLock(), threading.Lock()
        self._jobs: dict[str, Job] = {}
        self._reviews: dict[str, Review] = {}

    @classmethod
    def of_user(cls) -> Self:
        return cls(platformdirs.user_data_path("voxprep") / "recent.json", Path.home() / "voxprep-sets")

    def _saved(self) -> dict[str, dict[str, Any]]:
        with suppress(OSError, ValueError, AttributeError, KeyError, TypeError):
            return {out: run for out, run in json.loads(self._file.read_bytes()).items() if run["phase"]}
        return {}

    def _save(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._file.with_suffix(".lock")):
                kept = list(change(self._saved()).items())[:_MOST_RECENT]
                (temporary := self._file.with_suffix(".tmp")).write_text(json.dumps(dict(kept)), "ascii")
                temporary.replace(self._file)
        except OSError as error:
            raise unwritable(self._file, error) from None

    def _job_in(self, out: Path) -> Job:
        with self._lock:
            if (id := _id_of(out)) not in self._jobs:
                self._jobs[id] = job = Job(out, lambda: self._remember(job))
                job.record = self._saved().get(str(out), job.record)
                if job.record["phase"] == "running":
                    job.record |= {"phase": "stopped"}
            return self._jobs[id]

    def _remember(self, job: Job) -> None:
        own = {str(job.out): job.record}
        self._save(lambda saved: own | saved | own)

    def open(self, out: Path) -> str:
        """Put a folder first among the recent sets, and return its id."""
        self._remember(self._job_in(out))
        return _id_of(out)

    def forget(self, id: str) -> None:
        """Take a set off the list. Its files stay."""
        if (job := self.job(id)).record["phase"] == "running":
            raise Refusal(409, "applying", "A run is working in this set already.")
        self._save(lambda saved: {out: run for out, run in saved.items() if out != str(job.out)})
        self._reviews.pop(id, None)
        del self._jobs[id]

    def recent(self) -> list[str]:
        return list(map(_id_of, self._saved()))

    def job(self, id: str) -> Job:
        if id in self._jobs:
            return self._jobs[id]
        if out := next((out for out in self._saved() if _id_of(out) == id), None):
            return self._job_in(Path(out))
        raise Refusal(404, "set-gone", "This set is not among the recent ones. Open its folder again.")

    def header(self, id: str) -> Header | None:
        with suppress(InputError), open_catalog(self.job(id).out) as (header, _):
            return header
        return None

    def review(self, id: str) -> Review:
        job = self.job(id)
        with self._loading:
            if id not in self._reviews:
                self._reviews[id] = Review(job.out, job)
            return self._reviews[id]

    def is_taken(self, out: Path) -> bool:
        """Tell whether a folder exists, or is about to."""
        job = self._jobs.get(_id_of(out))
        return os.path.lexists(out) or bool(job and job.record["phase"] == "running")

    def stop(self) -> None:
        for job in list(self._jobs.values()):
            job.stop()
