"""A list that moves to a temporary file as it grows, for set-wide work that needs something of every clip."""

from __future__ import annotations

import pickle
import weakref
from array import array
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar, cast

Value = TypeVar("Value")
_BYTES_IN_MEMORY = 16 << 20


class Spool(Generic[Value]):
    """Holds eight bytes in memory for each value."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (it is closed with the spool)
        self._edges = array("q", [0])
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._edges) - 1

    def __iter__(self) -> Iterator[Value]:
        return map(self.__getitem__, range(len(self)))

    def append(self, value: Value) -> None:
        self._file.seek(end := self._edges[-1])
        self._edges.append(end + self._file.write(pickle.dumps(value)))

    def __getitem__(self, row: int) -> Value:
        self._file.seek(start := self._edges[row])
        return cast("Value", pickle.loads(self._file.read(self._edges[row + 1] - start)))
