"""Writes a set's lists, so that at every moment they name only clips whose files agree with them."""

from __future__ import annotations

import os
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from voxprep.engine.atomic import WORK_FOLDER, Draft, digest_of_file, flush, lack_of_room, write_file
from voxprep.engine.state import Table
from voxprep.errors import VoxprepError
from voxprep.readers.files import STATE_FOLDER

UNFINISHED = f"{STATE_FOLDER}/unfinished"
"""This file exists from a run's first work until its lists are written."""
Content = bytes | Iterable[bytes]
"""A list's bytes, whole or in pieces."""
_MOST_UNFLUSHED = 50_000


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
        self._drafts = ExitStack()
        self._withdrawn: dict[str, Draft] | None = None
        self._replaced: dict[str, int | None] = {}
        """The times of the listed files that were last about to be replaced."""
        self._has_replaced = False
        self._unflushed: list[str] = []

    def before_writing(self, files: Collection[str], older: Collection[str]) -> None:
        """Get ready for a step to write these files. A list may name those that are `older` than the step."""
        if not self._is_unfinished:
            write_file(self._out, UNFINISHED, b"", durable=True)
            self._is_unfinished = True
        if len(self._unflushed) > _MOST_UNFLUSHED:
            flush(self._out, self._unflushed)
            self._unflushed = []
        self._unflushed += _visible(files)
        if (listed := _visible(older)) and self._withdraw() and not self._any_replaced():
            self._replaced = {name: self._modified(name) for name in listed}

    def _any_replaced(self) -> bool:
        self._has_replaced |= any(self._modified(name) != time for name, time in self._replaced.items())
        self._replaced = {}
        return self._has_replaced

    def _modified(self, name: str) -> int | None:
        return (self._out / name).stat().st_mtime_ns if os.path.isfile(self._out / name) else None  # noqa: PTH113

    def _withdraw(self) -> bool:
        """Empty the lists, and tell whether they named anything."""
        if self._withdrawn is None:
            paths = {name: path for name in self._of_clips if _is_filled(path := self._out / name)}
            self._withdrawn = {name: self._draft().copy(path) for name, path in paths.items()}
            for name, copy in self._withdrawn.items():
                self.notes += _keep_if_changed(self._out, name, copy.digest, self._written)
                write_file(self._out, name, b"", durable=True)
        return bool(self._withdrawn)

    def _draft(self, content: Content = b"") -> Draft:
        draft = self._drafts.enter_context(Draft(self._out))
        for piece in [content] if isinstance(content, bytes) else content:
            draft.write(piece)
        return draft

    def publish(
        self, lists: Mapping[str, Content], files: Iterable[str], in_the_way: Collection[str]
    ) -> None:
        """Put the lists in place, once `files` are on the disk and those `in_the_way` are gone."""
        drafts = {name: self._draft(lists[name]) for name in sorted(lists, key=self._of_clips.__contains__)}
        digests = {name: draft.digest for name, draft in drafts.items()}
        changed = [n for n in {*lists, *self._of_clips} if _digest(self._out / n) != digests.get(n)]
        if (len(changed) > 1 and not set(changed).isdisjoint(self._of_clips)) or in_the_way:
            # They cannot all change at once.
            self.before_writing((), ())
            self._withdraw()
        # A stopped run has flushed nothing.
        flush(self._out, files if self._was_unfinished else self._unflushed)
        self._was_unfinished, self._withdrawn = True, {}
        for name in in_the_way:
            (self._out / name).unlink(missing_ok=True)
        self.notes += replace_lists(self._out, drafts, self._written, self._merged)
        self._was_unfinished, self._replaced, self._has_replaced = False, {}, False

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Mark the set as finished at the end. A refused run that replaced no file leaves it as it was."""
        with self._drafts:
            try:
                yield
            except VoxprepError as error:
                if lack_of_room(error) or self._any_replaced():
                    raise
                for name, copy in (self._withdrawn or {}).items():
                    copy.commit(name, durable=True)
                self._finish()
                raise
        self._finish()

    def _finish(self) -> None:
        if self._is_unfinished and not self._was_unfinished:
            (self._out / UNFINISHED).unlink(missing_ok=True)


def _visible(files: Iterable[str]) -> list[str]:
    return [name for name in files if not name.startswith(f"{WORK_FOLDER}/")]


def _is_filled(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _digest(path: Path) -> str | None:
    return digest_of_file(path) if path.is_file() else None


def keep_copy(out: Path, name: str) -> Path:
    """Save a file of the set that someone has changed, and return the copy's path."""
    with Draft(out) as draft:
        copy = f"{STATE_FOLDER}/changed/{draft.copy(out / name).digest[:8]}-{Path(name).name}"
        draft.commit(copy, durable=True)
    return out / copy


def _keep_if_changed(out: Path, name: str, present: str, written: Table) -> Iterator[str]:
    if name in written and present not in written[name]:
        yield (
            f"{name} was changed after voxprep wrote it, and is replaced. The changed one is now "
            f"{keep_copy(out, name)}. For a correction to last, make it in the input or in "
            "voxprep review."
        )


def replace_lists(out: Path, lists: Mapping[str, Draft], written: Table, merged: Container[str]) -> list[str]:
    """Write the lists that differ, and return a note for each changed one of which a copy was saved."""
    notes: list[str] = []
    for name in dict.fromkeys([*lists, *written]):
        present, new = _digest(out / name), lists.get(name)
        differs = present != (new and new.digest)
        earlier = [present] if present and differs and _is_filled(out / name) else []
        for digest in earlier:
            notes += _keep_if_changed(out, name, digest, written)
        if new is None:
            written.remove([name])
            continue
        if name not in merged:
            # Both, since a kill may come before the file is replaced.
            written.update({name: [new.digest, *earlier]})
        if differs:
            new.commit(name, durable=True)
            if name not in merged:
                written.update({name: [new.digest]})
    return notes
