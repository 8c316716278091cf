"""Tracks which files of the output folder are ours, and keeps what someone has changed in them."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, compress, islice
from pathlib import Path, PurePosixPath, PureWindowsPath

from voxprep.blocks.index import KeyIndex
from voxprep.blocks.store import Memo, Store
from voxprep.engine.atomic import WORK_FOLDER, Stamp, digest_of_file
from voxprep.engine.lists import Lists, keep_copy
from voxprep.engine.long_table import LongTable
from voxprep.errors import OutputError, setting
from voxprep.readers.finder import fold


@dataclass(frozen=True)
class Inputs:
    """The files that a run reads. `folders` hold them, and `links` are those that are symbolic links."""

    folders: Collection[str]
    links: Collection[str]
    paths: Callable[[], Iterable[str]]


class Ownership:
    """Claims files before they are written, so that a kill never leaves one of ours unaccounted for."""

    def __init__(
        self,
        out: Path,
        owned: LongTable,
        inputs: Inputs,
        derived: Callable[[str], Sequence[str]],
        lists: Lists,
        store: Store,
        *,
        overwrite: bool,
    ) -> None:
        self._out, self.owned, self._derived, self._overwrite = out, owned, derived, overwrite
        self._lists, self._given = lists, inputs
        self.copies: dict[str, Path] = {}
        """Where `keep_changed` has saved each file."""
        self._real_folder = cache(os.path.realpath)
        self._linked = {os.path.normcase(os.path.realpath(link)) for link in inputs.links}
        self._input_folders = {os.path.normcase(self._real_folder(folder)) for folder in inputs.folders}
        self._input_folders |= {os.path.split(path)[0] for path in self._linked}
        self._holds_inputs = cache(
            lambda folder: os.path.normcase(os.path.realpath(out / folder)) in self._input_folders
        )
        self._folders: Memo[list[str]] = Memo(store, "owned folders", lambda: owned)
        if any(map(self._holds_inputs, self._folders.value(self._owned_folders))):
            self._refuse_inputs(self._names())
        self._mark = owned.mark()
        self._taken_over: dict[str, int] = {}

    def _names(self, before: int | None = None) -> Iterator[str]:
        return chain.from_iterable(self.owned.batches(before))

    def _owned_folders(self) -> list[str]:
        return sorted({name.rpartition("/")[0] for name in self._names()})

    def _real(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.normcase(f"{self._real_folder(folder)}{os.sep}{name}")

    @cached_property
    def _inputs(self) -> KeyIndex:
        links = set(self._given.links)
        paths = (self._real(path) for path in self._given.paths() if path not in links)
        return KeyIndex(chain(iter(lambda: list(islice(paths, 4096)), []), [self._linked]))

    def _refuse_inputs(self, names: Iterable[str]) -> None:
        for name in names:
            if self._holds_inputs(name.rpartition("/")[0]) and self._inputs.present(
                [self._real(str(self._out / name))]
            ):
                raise OutputError(
                    f"{self._out / name} is both an input and one of this set's outputs. "
                    "Choose another output folder."
                )

    def check(self, names: Collection[str]) -> None:
        """Stop the run if writing these files would harm one that is not ours."""
        self.refuse(self.in_the_way(names))

    def in_the_way(self, names: Collection[str]) -> list[str]:
        """Give those of the files that exist and may not be replaced. Raises if one is an input."""
        new = self.owned.absent(names)
        self._refuse_inputs(new)
        if self._overwrite:
            return []
        return self._not_ours([name for name in new if os.path.lexists(f"{self._out}/{name}")])

    def refuse(self, foreign: Sequence[str]) -> None:
        if foreign:
            more = f" and {len(foreign) - 1} more are" if len(foreign) > 1 else " is"
            raise OutputError(
                f"{self._out / foreign[0]}{more} in the way, and not written by voxprep. "
                f"Choose another output folder, or allow replacing with {setting('overwrite', True)}."
            )

    def _not_ours(self, names: list[str]) -> list[str]:
        """Leave out those that are our own files in another letter case, as on Windows and macOS."""
        ours = _respellings(names, self._names())
        return [
            n
            for n in names
            if fold(n) not in ours or not _same_file(self._out / n, self._out / ours[fold(n)])
        ]

    def claim(self, names: Collection[str]) -> None:
        """Take files that are about to be written, and remove what the trainer derived from them."""
        self.check(names)
        self._take(names)

    def _take(self, names: Collection[str]) -> None:
        new = self.owned.absent(names)
        for name in new if self._overwrite else ():
            if (self._out / name).is_file():
                self._taken_over[name] = (self._out / name).stat().st_mtime_ns
        self.owned.update(dict.fromkeys(new, True))
        for name in names:
            for cache_name in self._derived(name):
                (self._out / cache_name).unlink(missing_ok=True)

    def replace(self, names: Collection[str], earlier: Iterable[Mapping[str, Stamp]]) -> None:
        """Claim the files of a step. `earlier` has the stamps of the results that it replaces."""
        self.check(names)
        self.keep_changed(earlier)
        self._lists.before_writing(names, set(names).difference(self.owned.absent(names)))
        self._take(names)

    def keep_changed(self, stamps: Iterable[Mapping[str, Stamp]]) -> None:
        """Save a copy of each of these files that is no longer as we wrote it."""
        for name, stamp in (entry for files in stamps for entry in files.items()):
            if name.startswith(f"{WORK_FOLDER}/") or not _is_inside(name):
                continue
            path = self._out / name
            if not are_intact(self._out, {name: stamp})[0] and path.is_file() and path.stat().st_size:
                self.copies[name] = keep_copy(self._out, name)

    def stale(self, wanted: Iterable[Collection[str]]) -> list[str]:
        """Give our files that are in none of the `wanted` batches."""
        index = KeyIndex(wanted)
        return [name for batch in self.owned.batches() for name in index.absent(batch)]

    def sweep(self, stale: Sequence[str]) -> int:
        """Remove files of ours, and say how many were from earlier runs."""
        gone = set(stale)
        respelled = _respellings(stale, (name for name in self._names() if name not in gone))
        older = gone.intersection(self._names(self._mark)) if gone else gone
        removed = 0
        for name in filter(_is_inside, stale):
            path, twin = self._out / name, respelled.get(fold(name))
            if twin and _same_file(path, self._out / twin):
                path.rename(self._out / twin)
                continue
            for cache_name in self._derived(name):
                (self._out / cache_name).unlink(missing_ok=True)
            # Someone else's file, which was to be replaced and never was, stays.
            if path.is_file() and path.stat().st_mtime_ns != self._taken_over.get(name):
                path.unlink()
                removed += name in older
        for folder in {parent for name in filter(_is_inside, stale) for parent in Path(name).parents[:-1]}:
            with suppress(OSError):
                (self._out / folder).rmdir()
        self.owned.remove(stale)
        self._folders.digest(self._owned_folders)
        return removed


def existing(out: Path, batches: Iterable[Sequence[str]]) -> list[str]:
    """Find the few of these files that exist. Listing their folders is quicker than asking for each."""
    listed, folders, found = KeyIndex(), set[str](), []
    for names in batches:
        for folder in {name[: name.rfind("/") + 1] for name in names} - folders:
            folders.add(folder)
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(out / folder) as entries:
                while some := [fold(folder + entry.name) for entry in islice(entries, 4096)]:
                    listed.add(some)
        alike = compress(names, listed.find(map(fold, names)) >= 0)
        found += [name for name in alike if os.path.lexists(out / name)]
    return found


def _respellings(names: Collection[str], others: Iterable[str]) -> dict[str, str]:
    """Find the others that some file system takes for one of the names, by their common key."""
    keys = set(map(fold, names))
    return {key: other for other in others if (key := fold(other)) in keys} if keys else {}


def _is_inside(name: str) -> bool:
    """The table is plain text that may have come with a downloaded set, so it is not trusted."""
    return not any(path.anchor or ".." in path.parts for path in (PurePosixPath(name), PureWindowsPath(name)))


def _same_file(a: Path, b: Path) -> bool:
    return a.exists() and b.exists() and a.samefile(b)


def are_intact(out: Path | str, stamps: dict[str, Stamp]) -> tuple[bool, bool]:
    """Whether the files still hold what was written, and whether `stamps` had to be brought up to date.

    A copied folder has new times, so then the content decides.
    """
    updated = False
    for name, stamp in stamps.items():
        path = os.path.join(out, name)  # noqa: PTH118 (Path is slow)
        try:
            status = os.stat(path)  # noqa: PTH116
            if status.st_size != stamp.size:
                return False, False
            if status.st_mtime_ns != stamp.mtime_ns:
                if digest_of_file(path) != stamp.digest:
                    return False, False
                stamps[name], updated = stamp._replace(mtime_ns=status.st_mtime_ns), True
        except OSError:
            return False, False
    return True, updated
