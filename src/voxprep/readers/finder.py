"""Finds the recording that a listed path or id means."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

from voxprep.blocks.index import KeyIndex
from voxprep.errors import ClipError, setting
from voxprep.readers.files import is_recording, walk, written_by_us

_Key = TypeVar("_Key")
_Parts = tuple[str, ...]
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMBER = re.compile(r"[0-9]{1,30}([.,][0-9]{1,30})?(e[+-]?[0-9]{1,2})?")
_DATE = re.compile(r"(?:[0-9]{1,4}|[a-z]{3})(?:[-/.年月]?(?:[0-9]{1,4}|[a-z]{3})){1,2}日?")


def clean_path(written: str) -> str:
    """Remove what pasting adds to a path, and use forward slashes."""
    if "\x1b" in written:
        written = re.sub(r"\x1b\[[0-9;]*m", "", written)
    return written.strip(" \t\"'“”\u00a0\u3000\u200b\u200e\u202a\u202c").replace("\\", "/").rstrip("/")


def fold(name: str) -> str:
    """Return a key that is equal for names that some file system takes to be the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _parts(path: str) -> _Parts:
    return tuple(part for part in fold(path).split("/") if part not in ("", "."))


def _endings(parts: _Parts) -> list[_Parts]:
    """Return every tail of a path, the longest first."""
    return [parts[i:] for i in range(len(parts))]


def _stem(name: str) -> str:
    return name.rpartition(".")[0] if is_recording(name) else name


def _exists(path: str, *, folder: bool = False) -> bool:
    # Unlike Path's methods, these answer False for a name that is too long or not allowed.
    return os.path.isdir(path) if folder else os.path.isfile(path)  # noqa: PTH112, PTH113


class Finder:
    """Finds the recordings of one list. `relocated` counts those found somewhere else than listed.

    `subfolder` is where this form of list keeps the recordings that it gives by name alone.
    """

    def __init__(
        self, list_folder: Path, audio_dir: Path | None, listed: Iterable[str], subfolder: str
    ) -> None:
        self._list_folder = list_folder
        self._audio_dir = audio_dir
        self._unread = listed
        self._folders: dict[str, dict[str, list[Path]]] = {}
        self._names_in: dict[str, KeyIndex] = {}
        self.root = audio_dir or list_folder
        self._subfolder = subfolder if _exists(str(self.root / subfolder), folder=True) else ""
        self.relocated = 0
        self.searches = 0
        """How many paths were not simply there."""
        self.signature = [list_folder, audio_dir, self._subfolder]
        """All that decides where a path is looked for first."""

    def as_listed(self, written: str) -> str:
        # Joined as strings, which takes a fraction of the time.
        subfolder = "" if "/" in written else self._subfolder
        return os.path.normpath(os.path.join(self.root, subfolder, written))  # noqa: PTH118

    def find(self, written: str) -> Path:
        """Return the one file that fits, or raise `ClipError`."""
        path = self.as_listed(written)
        # Like the trainers, prefer the given audio folder to the one in an absolute path.
        if self._audio_dir is None or Path(path).is_relative_to(self._audio_dir):
            if _exists(path):
                return Path(path)
            if _exists(f"{path}.wav"):
                return Path(f"{path}.wav")
        self.searches += 1
        if is_recording(written):
            fits = self._respelled(path) or self._under_root(written, path)
        elif not self._is_under_root(written):
            fits = []
        else:
            suffixes = {file.suffix.lower() for file in self._stems.get(fold(written.rpartition("/")[2]), [])}
            fits = [fit for suffix in sorted(suffixes) for fit in self._with_suffix(written, path, suffix)]
        if len(fits) == 1:
            self.relocated += str(fits[0].with_suffix("")) != path
            return fits[0]
        for folder in (self.root, self._list_folder):
            for name in (written, f"{written}.wav"):
                if _exists(unmoved := os.path.normpath(folder / name)):
                    return Path(unmoved)
        if fits:
            raise ClipError(
                "ambiguous-audio",
                f"{written} could be {fits[0]} or {fits[1]}. Write the path in full.",
            )
        return self._from_above(written, path)

    def _with_suffix(self, written: str, path: str, suffix: str) -> list[Path]:
        if self._audio_dir is None and _exists(path + suffix):
            return [Path(path + suffix)]
        return self._respelled(path + suffix) or self._under_root(written + suffix, path + suffix)

    def _from_above(self, written: str, path: str) -> Path:
        """Look in the two folders above the list, where recipes' paths start, or raise `ClipError`."""
        for folder in self._list_folder.parents[:2] if "/" in written else ():
            if _exists(above := os.path.normpath(folder / written)):
                return Path(above)
        is_number = next(_keys(written.lower()), None) is not None
        if is_number and not is_recording(written) and (likely := self._spreadsheet_ids.likely(written)):
            raise ClipError(
                "changed-id",
                f"There is no recording {written}, but a spreadsheet would make that of {likely}. "
                "Restore the id, and import its column as text.",
            )
        tried = path if is_recording(written) else f"{path}.wav"
        raise ClipError(
            "missing-audio",
            f"There is no file {tried}. Correct the path, or give the recordings' folder with "
            f"{setting('audio_dir')}.",
        )

    def _respelled(self, path: str) -> list[Path]:
        """Find files beside `path` whose names differ in letter case or composition alone."""
        folder, name = os.path.split(path)
        if _exists(path) or not _exists(folder, folder=True):
            return []
        if folder not in self._names_in:
            self._names_in[folder] = KeyIndex([list(map(fold, os.listdir(folder)))])  # noqa: PTH208
        if not self._names_in[folder].present([fold(name)]):
            return []
        if folder not in self._folders:
            self._folders[folder] = _index((fold(f.name), f) for f in Path(folder).iterdir() if f.is_file())
        return self._folders[folder].get(fold(name), [])

    def _is_under_root(self, written: str) -> bool:
        """Tell whether some file has this name or id, so that a missing one builds no index of paths."""
        return bool(self._names.present([fold(written.rpartition("/")[2])]))

    @cached_property
    def _names(self) -> KeyIndex:
        names = (fold(file.name) for file in walk(self.root))
        keys = (key for name in names for key in (name, _stem(name)))
        return KeyIndex(iter(lambda: list(islice(keys, 10_000)), []))

    def release(self) -> None:
        """Drop the indexes, once every listed path has been looked for."""
        self._folders.clear()
        for name, value in vars(Finder).items():
            if isinstance(value, cached_property):
                vars(self).pop(name, None)

    def _under_root(self, written: str, path: str) -> list[Path]:
        """Find files under the root that the path could mean, but no mere namesake of a deleted file."""
        parts = _parts(written)
        is_absolute = bool(_ABSOLUTE.match(written))
        folder_is_here = len(parts) > 1 and _exists(str(Path(path).parent), folder=True)
        if not parts or (folder_is_here and not (self._audio_dir and is_absolute)):
            return []
        if not self._is_under_root(parts[-1]):
            return []
        # If another row's path ends the same way, the file may be that row's.
        endings = [ending for ending in _endings(parts) if self._rows_ending(ending) <= 1]
        if whole := next(filter(None, map(self._files.get, endings)), None):
            return whole
        if is_absolute:
            elsewhere = not folder_is_here and not Path(written).is_relative_to(self.root)
            return next(filter(None, map(self._file_endings.get, endings)), []) if elsewhere else []
        if len(parts) == 1 and self._names_lie_in_root:
            return []
        return self._file_endings.get(parts, [])

    def _rows_ending(self, ending: _Parts) -> int:
        """Count the listed paths that end so, with the extension or as ids without it."""
        as_id = (*ending[:-1], _stem(ending[-1]))
        return sum(self._listed_endings[key] for key in {ending, as_id})

    @cached_property
    def _listed(self) -> list[str]:
        return list(self._unread)

    @cached_property
    def _stems(self) -> dict[str, list[Path]]:
        named = ((parts[-1], file) for parts, files in self._files.items() for file in files)
        return _index((_stem(name), file) for name, file in named if is_recording(name))

    @cached_property
    def _spreadsheet_ids(self) -> _SpreadsheetIds:
        return _SpreadsheetIds({stem: files[0] for stem, files in self._stems.items()})

    @cached_property
    def _names_lie_in_root(self) -> bool:
        paths = (self.as_listed(written) for written in self._listed if "/" not in written)
        return any(_exists(path) or _exists(f"{path}.wav") for path in paths)

    @cached_property
    def _files(self) -> dict[_Parts, list[Path]]:
        """Index the user's files by their path from the root, leaving out voxprep's own outputs."""
        ours = written_by_us(self.root)
        files = {file.relative_to(self.root).as_posix(): file for file in walk(self.root)}
        return _index((_parts(path), file) for path, file in files.items() if path not in ours)

    @cached_property
    def _file_endings(self) -> dict[_Parts, list[Path]]:
        return _index(
            (end, f) for parts, files in self._files.items() for end in _endings(parts) for f in files
        )

    @cached_property
    def _listed_endings(self) -> Counter[_Parts]:
        return Counter(ending for parts in set(map(_parts, self._listed)) for ending in _endings(parts))


def _index(pairs: Iterable[tuple[_Key, Path]]) -> dict[_Key, list[Path]]:
    index = defaultdict(list)
    for key, file in pairs:
        index[key].append(file)
    return index


class _SpreadsheetIds:
    """Indexes recordings by what a spreadsheet would keep of their ids."""

    def __init__(self, by_stem: Mapping[str, Path]) -> None:
        self._files: dict[object, Path] = {}
        for stem, file in by_stem.items():
            if _NUMBER.fullmatch(stem):
                value = float(stem.replace(",", "."))
                for key in (value, *(f"{value:.{digits}e}" for digits in range(6))):
                    self._files.setdefault(key, file)
            elif parts := _date_parts(stem):
                self._files.setdefault(tuple(sorted(parts)), file)

    def likely(self, written: str) -> Path | None:
        return next((self._files[key] for key in _keys(written.lower()) if key in self._files), None)


def _keys(written: str) -> Iterator[object]:
    if number := _NUMBER.fullmatch(written):
        value = float(written.replace(",", "."))
        yield value
        if number[2]:
            yield f"{value:.{len(number[1] or '.') - 1}e}"
    elif parts := _date_parts(written):
        yield tuple(sorted(parts))
        # A day and a month are given the current year, and a month and a year a day.
        yield from (tuple(sorted(parts[:i] + parts[i + 1 :])) for i in range(len(parts)))


def _date_parts(text: str) -> list[int]:
    tokens = re.findall("[0-9]+|[a-z]+", text) if _DATE.fullmatch(text) else []
    if len(tokens) < 2 or not all(token.isdigit() or token in _MONTHS for token in tokens):
        return []
    return [int(token) % 2000 if token.isdigit() else _MONTHS.index(token) + 1 for token in tokens]
