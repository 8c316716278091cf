"""Writes a set's lists, so that at every moment they name only clips whose files agree with them."""

from __future__ import annotations

import os
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from voxprep.engine.atomic import WORK_FOLDER, digest_of, flush, lack_of_room, write_file
from voxprep.engine.state import Table
from voxprep.errors import VoxprepError
from voxprep.readers.files import STATE_FOLDER

UNFINISHED = f"{STATE_FOLDER}/unfinished"
"""This file exists from a run's first work until its lists are written."""


class Lists:
    """The lists of one run. They are emptied before any file that they may name is replaced.

    `written` has the digests that each list may have from us. Those in `merged` keep the user's changes.
    """

    def __init__(self, out: Path, names: Iterable[str], written: Table, merged: Container[str]) -> None:
        self._out, self._written, self._merged = out, written, merged
        self.notes: list[str] = []
        # A config holds settings, and names no clip.
        every = dict.fromkeys([*names, *written])
        self._of_clips = [name for name in every if not name.endswith(".json") and name not in merged]
        self._was_unfinished = self._is_unfinished = (out / UNFINISHED).exists()
        self._withdrawn: dict[str, bytes] | None = None
        self._replaced: dict[str, int | None] = {}
        self._unflushed: list[str] = []

    def before_writing(self, files: Collection[str], older: Container[str]) -> None:
        """Get ready for a step to write these files. A list may name those that are `older` than the step."""
        if not self._is_unfinished:
            write_file(self._out, UNFINISHED, b"", durable=True)
            self._is_unfinished = True
        files = [name for name in files if not name.startswith(f"{WORK_FOLDER}/")]
        self._unflushed += files
        if (listed := [name for name in files if name in older]) and self._withdraw():
            self._replaced |= {name: self._modified(name) for name in listed}

    def _modified(self, name: str) -> int | None:
        return (self._out / name).stat().st_mtime_ns if os.path.isfile(self._out / name) else None  # noqa: PTH113

    def _withdraw(self) -> bool:
        """Empty the lists, and tell whether they named anything."""
        if self._withdrawn is None:
            self._withdrawn = {name: data for name in self._of_clips if (data := _content(self._out / name))}
            for name, data in self._withdrawn.items():
                self.notes += _keep_if_changed(self._out, name, data, self._written)
                write_file(self._out, name, b"", durable=True)
        return bool(self._withdrawn)

    def publish(self, lists: Mapping[str, bytes], files: Iterable[str], in_the_way: Collection[str]) -> None:
        """Put the lists in place, once `files` are on the disk and those `in_the_way` are gone."""
        changed = [n for n in {*lists, *self._of_clips} if _content(self._out / n) != lists.get(n)]
        if (len(changed) > 1 and not set(changed).isdisjoint(self._of_clips)) or in_the_way:
            # They cannot all change at once.
            self.before_writing((), ())
            self._withdraw()
        # A stopped run has flushed nothing.
        flush(self._out, files if self._was_unfinished else self._unflushed)
        self._was_unfinished, self._withdrawn = True, {}
        for name in in_the_way:
            (self._out / name).unlink(missing_ok=True)
        in_order = {name: lists[name] for name in sorted(lists, key=self._of_clips.__contains__)}
        self.notes += replace_lists(self._out, in_order, self._written, self._merged)
        self._was_unfinished, self._replaced = False, {}

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Mark the set as finished at the end. A refused run that replaced no file leaves it as it was."""
        try:
            yield
        except VoxprepError as error:
            if lack_of_room(error) or any(self._modified(n) != time for n, time in self._replaced.items()):
                raise
            for name, data in (self._withdrawn or {}).items():
                write_file(self._out, name, data, durable=True)
            self._finish()
            raise
        self._finish()

    def _finish(self) -> None:
        if self._is_unfinished and not self._was_unfinished:
            (self._out / UNFINISHED).unlink(missing_ok=True)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def keep_copy(out: Path, name: str, data: bytes) -> Path:
    """Save a file of the set that someone has changed, and return the copy's path."""
    copy = f"{STATE_FOLDER}/changed/{digest_of(data)[:8]}-{Path(name).name}"
    write_file(out, copy, data, durable=True)
    return out / copy


def _keep_if_changed(out: Path, name: str, present: bytes, written: Table) -> Iterator[str]:
    if name in written and digest_of(present) not in written[name]:
        yield (
            f"{name} was changed after voxprep wrote it, and is replaced. The changed one is now "
            f"{keep_copy(out, name, present)}. For a correction to last, make it in the input or in "
            "voxprep review."
        )


def replace_lists(out: Path, lists: Mapping[str, bytes], written: Table, merged: Container[str]) -> list[str]:
    """Write the lists that differ, and return a note for each changed one of which a copy was saved."""
    notes: list[str] = []
    for name in dict.fromkeys([*lists, *written]):
        present, new = _content(out / name), lists.get(name)
        if present and present != new:
            notes += _keep_if_changed(out, name, present, written)
        if new is None:
            written.remove([name])
        elif name not in merged:
            # Both, since a kill may come before the file is replaced.
            both = [digest_of(new)] + ([digest_of(present)] if present and present != new else [])
            written.update({name: both})
        if new is not None and present != new:
            write_file(out, name, new, durable=True)
            if name not in merged:
                written.update({name: [digest_of(new)]})
    return notes
