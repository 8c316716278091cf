"""Writing a file so that it is never seen half-written."""

from __future__ import annotations

import errno
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from voxprep.errors import OutputError

WORK_FOLDER = ".voxprep"
SCRATCH = f"{WORK_FOLDER}/tmp"


class Stamp(NamedTuple):
    """How to recognise a file that we wrote."""

    size: int
    mtime_ns: int
    digest: str


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def digest_of_file(path: Path | str) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def write_file(out: Path, name: str, data: bytes) -> Stamp:
    """Write `out/name` under a temporary name, then rename it.

    The temporary file lies in a scratch folder, since some trainers load every file in theirs.
    """
    path = out / name
    try:
        try:
            _write_through(out / SCRATCH / f"{os.getpid()}.tmp", path, data)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # The folder is a link to another disk.
            _write_through(path.with_name(f".{path.name}.tmp"), path, data)
        status = path.stat()
    except OSError as error:
        raise unwritable(path, error) from None
    return Stamp(status.st_size, status.st_mtime_ns, digest_of(data))


def _write_through(temporary: Path, path: Path, data: bytes) -> None:
    for folder in (temporary.parent, path.parent):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        temporary.write_bytes(data)
        _replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def _replace(temporary: Path, path: Path) -> None:
    # On Windows a virus scanner or an indexer holds a new file for a moment.
    for pause in (0.05, 0.2, 1.0) if os.name == "nt" else ():
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(pause)
    temporary.replace(path)


def unwritable(path: Path, error: OSError) -> OutputError:
    return OutputError(
        f"{path} cannot be written: {error.strerror}. Free some space, check the folder's permissions or "
        "close the program that holds the file, then run again; finished work is kept."
    )
