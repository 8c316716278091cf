"""A dict that moves to a temporary file as it grows, for inputs whose files are joined by key."""

from __future__ import annotations

import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from typing import Generic, TypeVar, cast

from voxprep.blocks.store import unwritable_temporary

Value = TypeVar("Value")


class DiskDict(Generic[Value]):
    """Keeps its keys in the order in which they came. A key's first value stays."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute("CREATE TABLE entries (key PRIMARY KEY, value)")

    def _execute(self, statement: str, key: str, *values: bytes) -> sqlite3.Cursor:
        try:
            return self._db.execute(statement, (key.encode(errors="surrogatepass"), *values))
        except sqlite3.OperationalError as error:
            raise unwritable_temporary(str(error)) from None

    def setdefault(self, key: str, value: Value) -> Value:
        added = self._execute("INSERT OR IGNORE INTO entries VALUES (?, ?)", key, pickle.dumps((key, value)))
        return value if added.rowcount else cast("Value", self.get(key))

    def get(self, key: str) -> Value | None:
        row = self._execute("SELECT value FROM entries WHERE key = ?", key).fetchone()
        return cast("Value | None", row and pickle.loads(row[0])[1])

    def __contains__(self, key: str) -> bool:
        return bool(self._execute("SELECT 1 FROM entries WHERE key = ?", key).fetchone())

    def items(self) -> Iterator[tuple[str, Value]]:
        rows = self._db.execute("SELECT value FROM entries ORDER BY rowid")
        return (pickle.loads(data) for (data,) in rows)
