"""Choosing an input: browsing folders, taking dropped files, and showing how the input is read."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path
from typing import Any

import psutil
from starlette.requests import ClientDisconnect

from voxprep.app.guard import Refusal
from voxprep.app.listing import natural
from voxprep.app.sets import is_set
from voxprep.engine.atomic import unwritable
from voxprep.errors import InputError, word
from voxprep.readers.files import RECORDING_SUFFIXES, is_users
from voxprep.readers.names import path_key, portable
from voxprep.readers.read import read_corpus
from voxprep.reports.wording import translated
from voxprep.settings import Settings
from voxprep.targets import target_class

_INPUT_SUFFIXES = RECORDING_SUFFIXES | {
    *(
        ".list",
        ".lst",
        ".txt",
        ".cleaned",
        ".csv",
        ".tsv",
        ".xlsx",
        ".json",
        ".jsonl",
        ".gz",
        ".parquet",
        ".scp",
    ),
    *(".srt", ".vtt", ".ass", ".ssa", ".sbv", ".lrc", ".ttml", ".dfxp", ".xml", ".textgrid", ".lab", ".data"),
}
_MOST_LISTED = 2000
_CLIPS_SHOWN = 5


def list_folder(folder: Path) -> dict[str, Any]:
    """Name a folder's folders and the files that may be inputs, and give nothing of their content."""
    # A path that was typed may name a file, or a folder that is yet to be made.
    folder = next(one for one in (folder, *folder.parents) if os.path.isdir(one) or one == one.parent)  # noqa: PTH112
    try:
        with os.scandir(folder) as entries:
            found = [(not os.path.isdir(entry), entry.name) for entry in entries if is_users(entry.name)]  # noqa: PTH112
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None
    found = [(is_file, name) for is_file, name in found if not is_file or _may_be_input(name)]
    found.sort(key=lambda entry: (entry[0], natural(entry[1])))
    return {
        "path": str(folder),
        "parent": None if folder == folder.parent else str(folder.parent),
        "is_set": is_set(folder),
        "entries": [
            {"name": name, "path": str(folder / name), "is_file": is_file}
            for is_file, name in found[:_MOST_LISTED]
        ],
        "more": len(found[_MOST_LISTED:]),
    }


def places() -> list[str]:
    """Give the folders to start browsing from."""
    drives = [disk.mountpoint for disk in psutil.disk_partitions()] if os.name == "nt" else ["/"]
    return list(dict.fromkeys([str(Path.home()), str(Path.cwd()), *drives]))


def _may_be_input(name: str) -> bool:
    return is_users(name) and Path(name).suffix.lower() in _INPUT_SUFFIXES


def require_input(path: Path) -> Path:
    """Refuse a file of another kind than those that browsing shows, so that the page cannot read it."""
    # The readers would try a part of a path that does not exist, as one that was pasted with quotes.
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises)
        raise InputError(f"There is no file or folder {path}.")
    if os.path.isfile(path) and not _may_be_input(path.name):  # noqa: PTH113 (Path's raises)
        raise Refusal(422, "not-an-input", f"{path.name} is not named as a recording, a list or subtitles.")
    return path


def preview(path: Path, settings: Settings) -> dict[str, Any]:
    """Say how an input is read. It loads no model and opens no recording."""
    needs_text = target_class(settings.target).needs_text
    corpus = read_corpus(require_input(path), settings.hints(needs_text=needs_text), unpack=False)
    first = {skip.reason: skip for skip in reversed(corpus.skipped)}
    return {
        "form": translated(corpus.form),
        "clips": len(corpus.clips),
        "with_text": sum(clip.text is not None for clip in corpus.clips),
        "speakers": len({clip.speaker for clip in corpus.clips} - {None}),
        "languages": sorted({clip.language for clip in corpus.clips if clip.language}),
        "first": [
            clip.to_dict() | {"name": path_key(clip.source, corpus.root)}
            for clip in corpus.clips[:_CLIPS_SHOWN]
        ],
        "skips": [
            {"reason": reason, "count": number, "name": Path(first[reason].source).name}
            | {"line": first[reason].line, "message": word(first[reason].message)}
            for reason, number in Counter(skip.reason for skip in corpus.skipped).most_common()
        ],
        "notes": [translated(word(note)) for note in corpus.notes],
    }


def folder_for_drop(home: Path, name: str) -> Path:
    """Make a new folder for dropped files. A browser gives their content, and not where they are."""
    first = home / "recordings" / portable(name)
    folder = next(
        one for n in count(1) if not os.path.lexists(one := Path(f"{first}-{n}") if n > 1 else first)
    )
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        raise unwritable(folder, error) from None
    return folder


async def save_dropped(folder: Path, name: str, blocks: AsyncIterator[bytes]) -> Path:
    """Write one dropped file. It gets its name only once it is whole, and replaces nothing."""
    path = folder.joinpath(*map(portable, name.split("/")))
    partial = path.with_name(f".{os.urandom(4).hex()}.part")
    if os.path.lexists(path):
        raise Refusal(409, "dropped-twice", f"Two of the dropped files would be named {path.name}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                async for block in blocks:
                    file.write(block)
            return partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except ClientDisconnect:
        raise Refusal(400, "bad-request", "The copying was cancelled.") from None
    except OSError as error:
        raise unwritable(path, error) from None
