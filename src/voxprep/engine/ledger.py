"""Stores every result with its fingerprint. Losing the ledger costs time and nothing else."""

from __future__ import annotations

import json
import os
import sqlite3
import sys
import time
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from enum import Enum
from itertools import islice
from pathlib import Path
from typing import Any

from voxprep.blocks.index import KeyIndex
from voxprep.engine.atomic import WORK_FOLDER, Stamp
from voxprep.errors import ClipError, OutputError


class _Unknown(Enum):
    UNKNOWN = 0


UNKNOWN = _Unknown.UNKNOWN
"""The value, in a dry run, of a result that would be computed."""

_parse = json.JSONDecoder().raw_decode
_encode = json.JSONEncoder(separators=(",", ":")).encode


class Result:
    """A value and files, or the reason for leaving the clip out.

    Once stored, it holds its value and files as JSON and parses them at each use. That takes a third of
    the memory, and most values are never looked at in a rerun.
    """

    __slots__ = ("_files", "_is_packed", "_value", "fingerprint", "is_restamped", "made_on", "note", "skip")

    def __init__(
        self,
        fingerprint: str = "",
        value: Any = None,
        files: dict[str, Stamp] | None = None,
        skip: ClipError | None = None,
        made_on: str = "",
    ) -> None:
        self.fingerprint, self.skip, self.made_on = fingerprint, skip, made_on
        self._value = value
        self._files: Any = files
        self._is_packed = False
        self.note = ""
        """What the summary should say of how it was made. It is not stored."""
        self.is_restamped = False
        """Whether its files' times were brought up to date, and should be stored again."""

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_packed:
            return _packed, (self.fingerprint, self._value, self._files, self.skip, self.made_on)
        return Result, (self.fingerprint, self._value, self._files, self.skip, self.made_on)

    def pack(self) -> tuple[str, str]:
        """The value and the files as JSON, or empty if there are none."""
        if not self._is_packed:
            self._value = "" if self._value is None else _encode(self._value)
            self._files = _encode(self._files) if self._files else ""
            self._is_packed = True
        return self._value, self._files

    def unpack(self) -> None:
        """For a result that many clips share."""
        self._value, self._files, self._is_packed = self.value, self.files, False

    @property
    def is_known(self) -> bool:
        return self._value is not UNKNOWN

    @property
    def value(self) -> Any:
        if not self._is_packed:
            return self._value
        return _parse(self._value)[0] if self._value else None

    def stamps(self) -> dict[str, Any]:
        """Give `files` with plain lists for stamps, which costs less."""
        if not self._files:
            return {}
        stamps: dict[str, Any] = _parse(self._files)[0] if self._is_packed else self._files
        return stamps

    @property
    def files(self) -> dict[str, Stamp]:
        return {name: Stamp._make(stamp) for name, stamp in self.stamps().items()} if self._files else {}

    @files.setter
    def files(self, stamps: dict[str, Stamp]) -> None:
        self._files, self.is_restamped = _encode(stamps) if self._is_packed else stamps, True


def _packed(fingerprint: str, value: str, files: str, skip: ClipError | None, made_on: str) -> Result:
    result = Result(fingerprint, value, None, skip, made_on)
    result._files, result._is_packed = files, True
    return result


FORMAT = 1
DAMAGED = f"{WORK_FOLDER}/ledger.damaged"
# What the disk or another process is to blame for, and not the file's content.
_NO_DAMAGE = ("BUSY", "LOCKED", "IOERR", "FULL", "CANTOPEN", "READONLY", "PERM", "NOMEM")
# The parts of a drop-in share one ledger.
_BUSY_SECONDS = 120
_ROWS_AT_ONCE = 500
_LARGE_BATCH, _WAITING_SECONDS = 100, 2
_COLUMNS = "fingerprint, value, files, skip, made_on, checksum"
_DIGESTS = "digests (path BLOB PRIMARY KEY, seen TEXT, digest TEXT)"
_SCHEMA = f"""
BEGIN;
CREATE TABLE results (
    step TEXT, clip TEXT, fingerprint TEXT, value TEXT, files TEXT, skip TEXT, made_on TEXT, checksum INTEGER,
    PRIMARY KEY (step, clip)
);
CREATE TABLE {_DIGESTS};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Ledger:
    """Is asked about many clips at once. When read-only, changes last for this run alone.

    A run that finishes a large set seals the ledger. As long as the seal fits the file, the next run need not
    check it for damage, and has the same `epoch`: what it remembers of the results is still true.
    """

    def __init__(self, out: Path, *, read_only: bool, name: str = "ledger") -> None:
        self.was_damaged = False
        self._read_only, self._is_changed = read_only, False
        self._used: defaultdict[str, KeyIndex] = defaultdict(KeyIndex)
        self._path = path = out / WORK_FOLDER / f"{name}.sqlite"
        self._seal = path.with_suffix(".seal")
        self.epoch = self._sealed_epoch()
        self._is_sound = usable = bool(self.epoch)
        self.epoch = self.epoch or os.urandom(8).hex()
        try:
            usable = usable or (path.exists() and self._check())
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            if not is_damage(error):
                raise
            self.was_damaged = True
        if not usable and not read_only:
            if self.was_damaged:
                path.replace(out / DAMAGED)
            for suffix in ("", "-journal"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
        self._db = sqlite3.connect(":memory:" if read_only and not usable else path, _BUSY_SECONDS)
        if not usable:
            self._db.executescript(_SCHEMA)
        self._digests = ["main.digests", "temp.digests"] if read_only else ["main.digests"]
        if read_only:
            self._db.execute(f"CREATE TEMP TABLE {_DIGESTS}")

    def _state(self) -> str:
        status = self._path.stat()
        return f"{FORMAT} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def _sealed_epoch(self) -> str:
        with suppress(OSError, ValueError):
            epoch, _, state = self._seal.read_text("ascii").partition(" ")
            return epoch if state == self._state() else ""
        return ""

    def _check(self) -> bool:
        with closing(sqlite3.connect(self._path, _BUSY_SECONDS)) as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise OutputError(
                    f"{self._path} was written by a later voxprep. Upgrade, or choose another folder."
                )
            if version == 0:
                return False
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
            for *content, checksum in db.execute("SELECT value, files, skip, checksum FROM results"):
                if checksum != _checksum(*content):
                    raise sqlite3.DatabaseError
            # Text that cannot be decoded raises.
            deque(db.execute("SELECT step, clip, fingerprint, made_on FROM results"), 0)
            deque(db.execute("SELECT * FROM digests"), 0)
        return True

    def close(self) -> None:
        self._db.close()
        if self._is_sound and not self._is_changed and not self._read_only:
            with suppress(OSError):
                self._seal.write_text(f"{self.epoch} {self._state()}", "ascii")

    def seal(self) -> None:
        """Say that the run is finished, and that its memos are saved."""
        self._is_sound, self._is_changed = True, False

    def unseal(self) -> None:
        """Have the next run check the ledger, and look at every clip."""
        if not self._is_changed and not self._read_only:
            self._is_changed = True
            self._seal.unlink(missing_ok=True)

    def _select(self, query: str, keys: Iterable[Any], *before: str) -> Iterator[Any]:
        """Run a query that ends in `IN`, for any number of keys."""
        rest = iter(keys)
        while some := list(islice(rest, _ROWS_AT_ONCE)):
            yield from self._db.execute(f"{query} ({','.join('?' * len(some))})", [*before, *some]).fetchall()

    def _result(self, mark: str, value: str, files: str, skip: str, made_on: str, checksum: int) -> Result:
        if checksum != _checksum(value, files, skip):
            raise sqlite3.DatabaseError("a result is damaged")
        return _packed(mark, value, files, _error(skip) if skip else None, sys.intern(made_on))

    def fetch(self, step: str, clips: Iterable[str]) -> dict[str, Result]:
        rows = self._select(f"SELECT clip, {_COLUMNS} FROM results WHERE step = ? AND clip IN", clips, step)
        return {clip: self._result(*row) for clip, *row in rows}

    def get(self, step: str, clip: str) -> Result | None:
        return self.fetch(step, [clip]).get(clip)

    def with_files(self) -> Iterator[list[Result]]:
        """Give every result that has files, a batch at a time."""
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM results WHERE files != ''")
        while some := rows.fetchmany(_ROWS_AT_ONCE * 10):
            yield [self._result(*row) for row in some]

    def counts(self) -> dict[str, int]:
        """Count each step's results."""
        return dict(self._db.execute("SELECT step, count(*) FROM results GROUP BY step"))

    def _write(self, statement: str, rows: Sequence[Any]) -> None:
        if rows and not self._read_only:
            self.unseal()
            with self._db:
                self._db.executemany(statement, rows)

    def store(self, step: str, results: Mapping[str, Result]) -> None:
        rows = []
        for clip, result in results.items():
            result.made_on, error = sys.intern(result.made_on), result.skip
            content = (
                *result.pack(),
                json.dumps([error.reason, error.message, error.characters]) if error else "",
            )
            rows.append((step, clip, result.fingerprint, *content, result.made_on, _checksum(*content)))
        self._write("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    @contextmanager
    def storing(self, step: str) -> Iterator[Callable[[Mapping[str, Result]], None]]:
        """Give a function that stores results. Batches that follow each other closely share a transaction."""
        waiting: dict[str, Result] = {}
        last = time.monotonic()

        def store(results: Mapping[str, Result]) -> None:
            nonlocal last
            waiting.update(results)
            if len(results) < _LARGE_BATCH or time.monotonic() - last > _WAITING_SECONDS:
                self.store(step, waiting)
                waiting.clear()
                last = time.monotonic()

        try:
            yield store
        finally:
            self.store(step, waiting)

    def forget(self, step: str, clips: Iterable[str]) -> None:
        self._write("DELETE FROM results WHERE step = ? AND clip = ?", [(step, clip) for clip in clips])

    def use(self, step: str, clips: Collection[str]) -> None:
        """Note that this run came to these results. The others are forgotten at its end."""
        self._used[step].add(clips)

    def forget_unused(self, except_of: Collection[str]) -> None:
        """End a run. The results of the named steps stay, whether it used them or not."""
        for step, count in self.counts().items():
            if step not in except_of and count != len(used := self._used[step]):
                rows, unused = self._db.execute("SELECT clip FROM results WHERE step = ?", [step]), []
                while some := rows.fetchmany(_ROWS_AT_ONCE * 10):
                    unused += used.absent([clip for (clip,) in some])
                self.forget(step, unused)

    def digests(self, paths: Collection[bytes]) -> dict[bytes, tuple[str, str]]:
        """Give the size and times at which each file was last read, and its digest then."""
        queries = (f"SELECT * FROM {table} WHERE path IN" for table in self._digests)
        return {row[0]: row[1:] for query in queries for row in self._select(query, paths)}

    def store_digests(self, digests: Mapping[bytes, tuple[str, str]]) -> None:
        with self._db:
            rows = [(path, *entry) for path, entry in digests.items()]
            self._db.executemany(f"INSERT OR REPLACE INTO {self._digests[-1]} VALUES (?, ?, ?)", rows)


def is_damage(error: Exception) -> bool:
    return not getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").startswith(_NO_DAMAGE)


def unusable_ledger(out: Path, error: sqlite3.Error) -> OutputError:
    remedy = "If the disk is full, free some space and run again; finished work is kept."
    if is_damage(error):
        (out / WORK_FOLDER / "ledger.seal").unlink(missing_ok=True)
        remedy = "Run again, to have it checked."
    return OutputError(f"The ledger in {out / WORK_FOLDER} cannot be used: {error}. {remedy}")


def _checksum(value: str, files: str, skip: str) -> int:
    """SQLite notices damage to its structure, and none inside a text."""
    return zlib.crc32(f"{value}{files}{skip}".encode())


def _error(skip: str) -> ClipError:
    reason, message, characters = json.loads(skip)
    return ClipError(reason, message, tuple(characters))
