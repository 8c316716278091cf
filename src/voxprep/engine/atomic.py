"""Writes files so that they are never seen half-written, and lets one run at a time into a folder."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from voxprep.errors import OutputError

WORK_FOLDER = ".voxprep"
SCRATCH = f"{WORK_FOLDER}/tmp"
_NOTE = ".elsewhere"
_FLUSHERS = 16
_NO_ROOM = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EFBIG})


class Stamp(NamedTuple):
    """How to recognise a file that we wrote."""

    size: int
    mtime_ns: int
    digest: str


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def digest_of_file(path: Path | str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (Path is slow)
        # Not `file_digest`, whose buffer costs more than a short clip does.
        while data := file.read(1 << 16):
            digest.update(data)
    return digest.hexdigest()[:32]


def write_file(out: Path, name: str, data: bytes, *, durable: bool = False) -> Stamp:
    """Write `out/name` under a temporary name, then rename it.

    The temporary file lies in a scratch folder, since some trainers load every file in theirs.
    A `durable` file outlasts a power cut once this returns.
    """
    # Not the process id, which another machine that shares the folder may have too.
    temporary, path = Path(f"{out}/{SCRATCH}/{os.urandom(8).hex()}.tmp"), out / name
    try:
        _making_folder(temporary, lambda: temporary.write_bytes(data))
        _place(temporary, path, name, durable)
        status = path.stat()
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise unwritable(path, error) from None
    return Stamp(status.st_size, status.st_mtime_ns, digest_of(data))


def _making_folder(path: Path, create: Callable[[], object]) -> None:
    try:
        create()
    except FileNotFoundError:
        path.parent.mkdir(parents=True, exist_ok=True)
        create()


def _place(temporary: Path, path: Path, name: str, durable: bool) -> None:
    """Rename a file of the scratch folder to `path`, which is `name` in the output folder."""
    try:
        _rename(temporary, path, durable)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # The folder is a link to another disk. The note leads `clear_scratch` there after a kill.
        note = temporary.with_suffix(_NOTE)
        note.write_bytes(os.fsencode(name))
        beside = _beside(path, note)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(temporary, beside)
            _rename(beside, path, durable)
        finally:
            beside.unlink(missing_ok=True)
        note.unlink()
        temporary.unlink()


def _rename(temporary: Path, path: Path, durable: bool) -> None:
    if durable:
        _flush(temporary)
    _making_folder(path, lambda: _replace(temporary, path))
    if durable:
        _flush(path.parent)


class Draft:
    """A file that is too large to hold in memory, written under a temporary name until it is committed."""

    def __init__(self, out: Path) -> None:
        self._out, self._hash = out, hashlib.sha256()
        self._path = out / SCRATCH / f"{os.urandom(8).hex()}.tmp"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._file.close()
        self._path.unlink(missing_ok=True)

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._hash.update(data)

    def copy(self, path: Path) -> Self:
        with path.open("rb") as file:
            shutil.copyfileobj(file, self)
        return self

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:32]

    def commit(self, name: str, *, durable: bool = False) -> Stamp:
        path = self._out / name
        try:
            self._file.close()
            _place(self._path, path, name, durable)
            return Stamp(path.stat().st_size, path.stat().st_mtime_ns, self.digest)
        except OSError as error:
            raise unwritable(path, error) from None


def clear_scratch(out: Path, older_than_seconds: float | None = None) -> None:
    """Remove what killed processes left half-written. Without the folder's lock, give an age."""
    with suppress(OSError):
        for path in list((out / SCRATCH).iterdir()):
            with suppress(OSError, ValueError):
                if older_than_seconds and time.time() - path.stat().st_mtime < older_than_seconds:
                    continue
                if path.suffix == _NOTE and (name := os.fsdecode(path.read_bytes())):
                    _beside(out / name, path).unlink(missing_ok=True)
                path.unlink()


def _beside(path: Path, note: Path) -> Path:
    return path.with_name(f".voxprep-{note.stem}.tmp")


def flush(out: Path, names: Iterable[str]) -> None:
    """Wait until these files are on the disk. Side by side, many share one write of its journal."""
    rest, folders = (f"{out}/{name}" for name in names), set[str]()
    with ThreadPoolExecutor(_FLUSHERS) as threads:
        while paths := list(islice(rest, 4096)):
            folders.update(path.rpartition("/")[0] for path in paths)
            list(threads.map(_flush_each, (paths[first::_FLUSHERS] for first in range(_FLUSHERS))))
        list(threads.map(_flush, folders))


def _flush_each(paths: Iterable[str]) -> None:
    for path in paths:
        _flush(path)


def _flush(path: Path | str) -> None:
    """Flush a file or a folder, if it exists. Windows opens no folder, and some file systems flush none."""
    with suppress(FileNotFoundError, PermissionError):
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise
        finally:
            os.close(descriptor)


def _replace(temporary: Path, path: Path) -> None:
    # On Windows a virus scanner or an indexer holds a new file for a moment.
    for pause in (0.05, 0.2, 1.0) if os.name == "nt" else ():
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(pause)
    temporary.replace(path)


def lack_of_room(error: BaseException | None) -> OSError | None:
    """The full disk or quota behind an error, even if a library has wrapped it in one of its own."""
    for _ in range(8):
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            return error
        error = error and (error.__cause__ or error.__context__)
    return None


def unwritable(path: Path | str, error: OSError) -> OutputError:
    if error.errno in _NO_ROOM:
        return OutputError(
            f"{path} cannot be written: {error.strerror}. The disk is full, or a limit on its use is "
            "reached. Free some space, then run again; finished work is kept."
        )
    return OutputError(
        f"{path} cannot be written: {error.strerror}. Check the folder's permissions or "
        "close the program that holds the file, then run again; finished work is kept."
    )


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
