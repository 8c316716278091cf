"""From a path as a list has it to the recording that it means."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from voxprep.corpus.files import walk, written_by_us
from voxprep.errors import ClipError

_Parts = tuple[str, ...]
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def clean_path(written: str) -> str:
    """Remove what pasting adds to a path, and use forward slashes."""
    return written.strip(" \t\"'“”\u00a0\u3000\u200b\u200e\u202a\u202c").replace("\\", "/").rstrip("/")


def fold(name: str) -> str:
    """Equal for names that some file system takes to be the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _parts(path: str) -> _Parts:
    return tuple(part for part in fold(path).split("/") if part not in ("", "."))


def _endings(parts: _Parts) -> list[_Parts]:
    """The longest first."""
    return [parts[i:] for i in range(len(parts))]


def _exists(path: str, *, folder: bool = False) -> bool:
    # Unlike Path's methods, these answer False for a name that is too long or not allowed.
    return os.path.isdir(path) if folder else os.path.isfile(path)  # noqa: PTH112, PTH113


class Finder:
    """Finds the recordings of one list. `relocated` counts those found somewhere else than listed."""

    def __init__(self, list_folder: Path, audio_dir: Path | None, listed: Iterable[str]) -> None:
        self._list_folder = list_folder
        self._audio_dir = audio_dir
        self._listed = list(listed)
        self._folders: dict[str, dict[str, list[Path]]] = {}
        self.root = audio_dir or list_folder
        self.relocated = 0

    def as_listed(self, written: str) -> str:
        return os.path.normpath(self.root / written)

    def find(self, written: str) -> Path:
        """Raises `ClipError` unless exactly one file fits."""
        path = self.as_listed(written)
        # Like the trainers, prefer the given audio folder to the one in an absolute path.
        if _exists(path) and (self._audio_dir is None or Path(path).is_relative_to(self._audio_dir)):
            return Path(path)
        fits = self._respelled(path) or self._under_root(written, path)
        if len(fits) == 1:
            self.relocated += 1
            return fits[0]
        if _exists(beside_list := os.path.normpath(self._list_folder / written)):
            return Path(beside_list)
        if fits:
            raise ClipError(
                "ambiguous-audio",
                f"{written} could be {fits[0]} or {fits[1]}. Write the path in full.",
            )
        raise ClipError(
            "missing-audio",
            f"There is no file {path}. Correct the path, or give the recordings' folder with --audio-dir.",
        )

    def _respelled(self, path: str) -> list[Path]:
        """Files beside `path` whose names differ in letter case or composition alone."""
        folder, name = os.path.split(path)
        if _exists(path) or not _exists(folder, folder=True):
            return []
        if folder not in self._folders:
            self._folders[folder] = _by_name(file for file in Path(folder).iterdir() if file.is_file())
        return self._folders[folder].get(fold(name), [])

    def _under_root(self, written: str, path: str) -> list[Path]:
        """The files under the root that the path could mean. A mere namesake of a deleted file is none."""
        parts = _parts(written)
        is_absolute = bool(_ABSOLUTE.match(written))
        folder_is_here = len(parts) > 1 and _exists(str(Path(path).parent), folder=True)
        if not parts or (folder_is_here and not (self._audio_dir and is_absolute)):
            return []
        # If another row's path ends the same way, the file may be that row's.
        endings = [ending for ending in _endings(parts) if self._listed_endings[ending] <= 1]
        if whole := next(filter(None, map(self._files.get, endings)), None):
            return whole
        if is_absolute:
            elsewhere = not folder_is_here and not Path(path).is_relative_to(self.root)
            return next(filter(None, map(self._file_endings.get, endings)), []) if elsewhere else []
        if len(parts) == 1 and self._names_lie_in_root:
            return []
        return self._file_endings.get(parts, [])

    @cached_property
    def _names_lie_in_root(self) -> bool:
        return any("/" not in written and _exists(self.as_listed(written)) for written in self._listed)

    @cached_property
    def _files(self) -> dict[_Parts, list[Path]]:
        """The user's files by their path from the root, which may also be a folder that we write to."""
        files, ours = defaultdict(list), written_by_us(self.root)
        for file in walk(self.root):
            if (relative := file.relative_to(self.root).as_posix()) not in ours:
                files[_parts(relative)].append(file)
        return files

    @cached_property
    def _file_endings(self) -> dict[_Parts, list[Path]]:
        index = defaultdict(list)
        for parts, files in self._files.items():
            for ending in _endings(parts):
                index[ending] += files
        return index

    @cached_property
    def _listed_endings(self) -> Counter[_Parts]:
        return Counter(ending for parts in set(map(_parts, self._listed)) for ending in _endings(parts))


def _by_name(files: Iterable[Path]) -> dict[str, list[Path]]:
    index = defaultdict(list)
    for file in files:
        index[fold(file.name)].append(file)
    return index
