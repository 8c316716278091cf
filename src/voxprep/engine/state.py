"""Kept state: what a rerun could not work out again. It is plain text, and outlives the ledger."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from voxprep.engine.atomic import write_file
from voxprep.errors import OutputError, setting
from voxprep.readers.files import STATE_FOLDER

FORMAT = 1


class Table(Mapping[str, Any]):
    """A mapping stored as lines of `[key, value]`, where the last line for a key counts."""

    def __init__(self, out: Path, name: str, *, read_only: bool) -> None:
        self._out, self._name, self._read_only = out, f"{STATE_FOLDER}/{name}.jsonl", read_only
        path = out / self._name
        data = path.read_bytes() if path.exists() else b""
        # A last line without its end was cut by a kill, before anything came to rely on it.
        whole, _, torn = data.rpartition(b"\n")
        self._torn = bool(torn)
        lines = [line for line in whole.split(b"\n") if line.strip()]
        self._entries = dict(parse_lines(path, lines))

    def __getitem__(self, key: str) -> Any:
        return self._entries[key]

    def __contains__(self, key: object) -> bool:
        return key in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def update(self, entries: Mapping[str, Any]) -> None:
        """Add or change entries. They are on the disk when this returns."""
        entries = {k: v for k, v in entries.items() if k not in self._entries or self._entries[k] != v}
        if not entries:
            return
        if self._torn:
            self._rewrite()
        self._entries.update(entries)
        if not self._read_only:
            with (self._out / self._name).open("ab") as file:
                file.writelines(as_lines(entries))
                file.flush()
                os.fsync(file.fileno())

    def remove(self, keys: Iterable[str]) -> None:
        if gone := self._entries.keys() & keys:
            self._entries = {key: value for key, value in self._entries.items() if key not in gone}
            self._rewrite()

    def _rewrite(self) -> None:
        self._torn = False
        if not self._read_only:
            write_file(self._out, self._name, b"".join(as_lines(self._entries)), durable=True)


def as_lines(entries: Mapping[str, Any]) -> list[bytes]:
    return [f"{json.dumps(entry)}\n".encode() for entry in entries.items()]


def parse_lines(path: Path, lines: list[bytes]) -> list[Any]:
    """Give each line's key and value."""
    try:
        entries: list[Any] = json.loads(b"[%s]" % b",".join(lines))
        dict(entries)
    except (ValueError, TypeError):
        raise OutputError(
            f"{path} is damaged. Restore it from a backup, or delete it and run again with "
            f"{setting('overwrite', True)}."
        ) from None
    return entries


class State:
    """The tables of one output folder. When read-only, changes last for this run alone."""

    def __init__(self, out: Path, target: str, *, read_only: bool) -> None:
        self.out, self.read_only = out, read_only
        self._tables: dict[str, Table] = {}
        if not read_only:
            (out / STATE_FOLDER).mkdir(exist_ok=True)
        about = self.table("set")
        if about.get("format", FORMAT) > FORMAT:
            raise OutputError(f"{out} was prepared by a later voxprep. Upgrade, or choose another folder.")
        if about.get("target", target) != target and self.table("files"):
            raise OutputError(f"{out} holds a {about['target']} set. Choose another folder for {target}.")
        about.update({"format": FORMAT, "target": target})

    def table(self, name: str) -> Table:
        if name not in self._tables:
            self._tables[name] = Table(self.out, name, read_only=self.read_only)
        return self._tables[name]

    def numbers(self, name: str, keys: Iterable[str]) -> Mapping[str, int]:
        """Lasting numbers for keys such as speakers: from 0, in order of first appearance."""
        table = self.table(name)
        new = [key for key in dict.fromkeys(keys) if key not in table]
        table.update({key: number for number, key in enumerate(new, max(table.values(), default=-1) + 1)})
        return table
