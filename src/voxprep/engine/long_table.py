"""A table of the kept state that has an entry for each clip or file, and so stays on the disk."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, compress
from typing import Any

from voxprep.blocks.index import KeyIndex
from voxprep.engine.atomic import Draft
from voxprep.engine.state import State, as_lines, parse_lines
from voxprep.readers.files import STATE_FOLDER

_BATCH_BYTES = 1 << 18


class LongTable:
    """It has the same form as a `Table`. When read-only, only `recalled` entries can be added."""

    def __init__(self, state: State, name: str) -> None:
        self._out, self._name, self._read_only = state.out, f"{STATE_FOLDER}/{name}.jsonl", state.read_only
        self._path = state.out / self._name
        self._recalled: dict[str, Any] = {}
        self._end = 0
        """Where the last whole line ends, once the file has been read."""

    @property
    def signature(self) -> tuple[int, ...] | None:
        with suppress(FileNotFoundError):
            status = self._path.stat()
            return None if self._recalled else (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return None

    def _lines(self) -> Iterator[tuple[list[int], list[Any]]]:
        """Give the entries a batch at a time, with the offset of each one's line."""
        offset = 0
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            while lines := file.readlines(_BATCH_BYTES):
                # A last line without its end was cut by a kill, before anything came to rely on it.
                lines = lines if lines[-1].endswith(b"\n") else lines[:-1]
                *offsets, offset = accumulate(map(len, lines), initial=offset)
                filled = list(map(bytes.strip, lines))
                yield list(compress(offsets, filled)), parse_lines(self._path, list(filter(None, filled)))
        self._end = offset

    @cached_property
    def _index(self) -> KeyIndex:
        index = KeyIndex()
        for offsets, entries in self._lines():
            index.add([key for key, _ in entries], offsets)
        return index

    def __bool__(self) -> bool:
        return bool(self._recalled) or any(entries for _, entries in self._lines())

    def mark(self) -> int:
        """Give a number that tells the entries so far from later ones."""
        return self._path.stat().st_size if self._path.exists() else 0

    def batches(self, before: int | None = None) -> Iterator[dict[str, Any]]:
        """Give all entries, or those from before a `mark`."""
        index = self._index
        for offsets, entries in self._lines():
            latest = index.find(key for key, _ in entries).tolist()
            yield {
                key: value
                for (key, value), own, last in zip(entries, offsets, latest, strict=True)
                if own == last and (before is None or own < before)
            }
        yield self._recalled

    def absent(self, keys: Collection[str]) -> list[str]:
        return [key for key in self._index.absent(keys) if key not in self._recalled] if keys else []

    def lookup(self, keys: Collection[str]) -> dict[str, Any]:
        """Give the entries that there are for these keys."""
        lines = []
        if offsets := [offset for offset in self._index.find(keys).tolist() if offset >= 0]:
            with self._path.open("rb") as file:
                for offset in offsets:
                    file.seek(offset)
                    lines.append(file.readline())
        recalled = {key: self._recalled[key] for key in self._recalled.keys() & keys}
        return dict(json.loads(b"[%s]" % b",".join(lines))) | recalled

    def recall(self, entries: Mapping[str, Any]) -> None:
        """Add entries that the table has lost."""
        if self._read_only:
            self._recalled.update(entries)
        self.update(entries)

    def update(self, entries: Mapping[str, Any]) -> None:
        """Add or change entries. They are on the disk when this returns."""
        known = {} if self._read_only else self.lookup(entries)
        changed = {key: value for key, value in entries.items() if key not in known or known[key] != value}
        if self._read_only or not changed:
            return
        lines = as_lines(changed)
        with self._path.open("ab") as file:
            if file.tell() > self._end:
                file.truncate(self._end)
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        *offsets, self._end = accumulate(map(len, lines), initial=self._end)
        self._index.add(changed, offsets)

    def remove(self, keys: Collection[str]) -> None:
        if self._read_only or len(self.absent(keys)) == len(keys):
            return
        gone = set(keys)
        with Draft(self._out) as draft:
            for batch in self.batches():
                draft.write(b"".join(as_lines({k: value for k, value in batch.items() if k not in gone})))
            draft.commit(self._name, durable=True)
        del self._index
