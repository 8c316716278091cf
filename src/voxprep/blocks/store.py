"""Holds a run's blocks in a temporary file, and keeps what was worked out from them for the next run."""

from __future__ import annotations

import marshal
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from voxprep.blocks.signature import checksum, encode, installation, is_plain, signature
from voxprep.errors import OutputError

Value = TypeVar("Value")
Place = tuple[int, int]
Entry = tuple[str, str, str]
"""A block's key, the name of what was worked out, and a digest of all else that it depends on."""

_FEWEST_HELD, _MOST_HELD = 3, 50
_SCHEMA = """
CREATE TABLE IF NOT EXISTS memos (
    block TEXT, name TEXT, inputs TEXT, checksum TEXT, value BLOB, PRIMARY KEY (block, name, inputs)
)
"""


def unwritable_temporary(cause: str | None) -> OutputError:
    return OutputError(
        f"A temporary file in {tempfile.gettempdir()} cannot be written: {cause}. Free some space, or name "
        "another folder in the variable TMPDIR, then run again; finished work is kept."
    )


class Store:
    """`path` is the file of memos. It is only read until `save`, and losing it costs nothing but time."""

    def __init__(self, path: Path | None = None) -> None:
        self.is_large = False
        """Whether some sequence has more than one block. Until then, all stays in memory."""
        self.most_blocks = 0
        """The length of the longest sequence."""
        self.recent: dict[object, list[Any]] = {}
        """The content of the blocks that were last read."""
        self.keys = {""}
        """The keys of this run's blocks."""
        self._path = path
        self._db: sqlite3.Connection | None = None
        self._is_damaged = False
        self._new: dict[Entry, tuple[str, Place]] = {}
        self._used: set[Entry] = set()

    def hold(self, block: object, items: list[Any]) -> None:
        """Keep a block's content in memory, in place of the one that was read longest ago."""
        self.recent.pop(block, None)
        self.recent[block] = items
        # A longer sequence would push each of its blocks out before that is read again.
        while len(self.recent) > (_MOST_HELD if self.most_blocks <= _MOST_HELD else _FEWEST_HELD):
            del self.recent[next(iter(self.recent))]

    @cached_property
    def _spool(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, data: bytes) -> Place:
        try:
            offset = self._spool.seek(0, 2)
            self._spool.write(data)
            self._spool.flush()
        except OSError as error:
            raise unwritable_temporary(error.strerror) from None
        return offset, len(data)

    def read(self, place: Place) -> bytes:
        self._spool.seek(place[0])
        return self._spool.read(place[1])

    def _stored(self, columns: str, entry: Entry) -> tuple[Any, ...] | None:
        if self._is_damaged or not self._path or not (self._db or self._path.is_file()):
            return None
        try:
            self._db = self._db or sqlite3.connect(self._path)
            query = f"SELECT {columns} FROM memos WHERE block = ? AND name = ? AND inputs = ?"
            return next(iter(self._db.execute(query, entry).fetchall()), None)
        except sqlite3.Error:
            self._is_damaged = True
            return None

    def checksum(self, entry: Entry) -> str | None:
        """Give the digest of a memo's value without reading that."""
        self._used.add(entry)
        found = self._new.get(entry) or self._stored("checksum", entry)
        return found[0] if found else None

    def recall(self, entry: Entry) -> bytes | None:
        self._used.add(entry)
        if entry in self._new:
            return self.read(self._new[entry][1])
        digest, data = self._stored("checksum, value", entry) or ("", None)
        return data if isinstance(data, bytes) and checksum(data) == digest else None

    def remember(self, entry: Entry, data: bytes) -> None:
        self._used.add(entry)
        self._new[entry] = checksum(data), self.write(data)

    def forget(self, entry: Entry) -> None:
        self._used.discard(entry)

    def save(self, fleeting: Collection[str]) -> bool:
        """Keep the memos of this run's blocks, and tell whether that was done. The caller holds the lock.

        A memo with a `fleeting` name is kept only if this run used it.
        """
        self.close()
        if not self._path:
            return False
        with suppress(OSError, sqlite3.Error):
            if self._is_damaged or not self.is_large:
                self._path.unlink(missing_ok=True)
            if self.is_large:
                with closing(sqlite3.connect(self._path)) as db, db:
                    self._write_to(db, fleeting)
                return True
        return False

    def _write_to(self, db: sqlite3.Connection, fleeting: Collection[str]) -> None:
        db.execute("PRAGMA page_size = 65536")  # Most memos are larger still.
        db.execute(_SCHEMA)
        asked = {entry[:2] for entry in self._used}
        old = [
            entry
            for entry in db.execute("SELECT block, name, inputs FROM memos")
            if entry not in self._used
            and (entry[0] not in self.keys or entry[:2] in asked or entry[1] in fleeting)
        ]
        db.executemany("DELETE FROM memos WHERE block = ? AND name = ? AND inputs = ?", old)
        rows = ((*entry, digest, self.read(place)) for entry, (digest, place) in self._new.items())
        db.executemany("INSERT OR REPLACE INTO memos VALUES (?, ?, ?, ?, ?)", rows)

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None


@dataclass(frozen=True)
class Memo(Generic[Value]):
    """A plain value that depends on one block, or with an empty key on none, and on what `inputs` gives.

    Nothing is remembered for a small set, for a block without a key, or for inputs without a signature.
    """

    store: Store
    name: str
    inputs: Callable[[], object]
    block: str | None = ""

    def _entry(self) -> Entry | None:
        if self.block is None or not self.store.is_large:
            return None
        inputs = signature([installation(), self.inputs()])
        return (self.block, self.name, inputs) if inputs else None

    def get(self) -> tuple[Value] | None:
        data = (entry := self._entry()) and self.store.recall(entry)
        return (marshal.loads(data),) if data else None

    def put(self, value: Value) -> Value:
        """Remember a value for the inputs as they are now."""
        if (entry := self._entry()) and is_plain(value, data := encode(value)):
            self.store.remember(entry, data)
        return value

    def forget(self) -> None:
        if entry := self._entry():
            self.store.forget(entry)

    def value(self, compute: Callable[[], Value]) -> Value:
        return found[0] if (found := self.get()) else self.put(compute())

    def digest(self, compute: Callable[[], Value]) -> str:
        known = (entry := self._entry()) and self.store.checksum(entry)
        return known or checksum(encode(self.put(compute())))
