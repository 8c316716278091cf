"""One run at a time in an output folder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from voxprep.engine.atomic import WORK_FOLDER, clear_scratch, unwritable
from voxprep.errors import OutputError


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Also clears what killed processes left half-written, and puts the file system's errors into words."""
    from filelock import FileLock, Timeout

    try:
        (out / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
        with FileLock(out / WORK_FOLDER / "lock", timeout=0):
            clear_scratch(out)
            try:
                yield
            finally:
                clear_scratch(out)
    except Timeout:
        raise OutputError(f"Another voxprep is working in {out}. Wait for it, or stop it.") from None
    except OSError as error:
        if error.strerror is None:
            raise
        raise unwritable(Path(error.filename or out), error) from None
