"""From a path as a list has it to the recording that it means."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from voxprep.corpus.files import walk
from voxprep.errors import ClipError

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def clean_path(written: str) -> str:
    """Remove what pasting adds to a path, and use forward slashes."""
    return written.strip(" \t\"'“”\u00a0\u3000\u200b\u200e\u202a\u202c").replace("\\", "/").rstrip("/")


def fold(name: str) -> str:
    """Equal for names that some file system takes to be the same."""
    return unicodedata.normalize("NFC", name).casefold()


def _parts(path: str) -> list[str]:
    return [part for part in fold(path).split("/") if part not in ("", ".")]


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
        """The files under the root whose paths end most like the listed one."""
        parts = _parts(written)
        if not parts:
            return []
        folder_is_here = len(parts) > 1 and _exists(str(Path(path).parent), folder=True)
        if folder_is_here and not (self._audio_dir and _ABSOLUTE.match(written)):
            return []
        by_likeness = defaultdict(list)
        for file in self._files.get(parts[-1], []):
            theirs = _parts(file.as_posix())
            shared = next(
                (i for i, (a, b) in enumerate(zip(parts[::-1], theirs[::-1], strict=False)) if a != b),
                min(len(parts), len(theirs)),
            )
            # If another row's path ends the same way, the file may be that row's.
            if all(rival[-shared:] != parts[-shared:] or rival == parts for rival in self._rivals[parts[-1]]):
                by_likeness[shared].append(file)
        return by_likeness[max(by_likeness)] if by_likeness else []

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        return _by_name(walk(self.root))

    @cached_property
    def _rivals(self) -> dict[str, list[list[str]]]:
        rivals = defaultdict(list)
        for parts in filter(None, map(_parts, self._listed)):
            rivals[parts[-1]].append(parts)
        return rivals


def _by_name(files: Iterable[Path]) -> dict[str, list[Path]]:
    index = defaultdict(list)
    for file in files:
        index[fold(file.name)].append(file)
    return index
