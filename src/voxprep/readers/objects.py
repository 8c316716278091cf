"""Reads clips that are given in Python: `Clip`s, paths of recordings, and dicts like a JSONL row."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxprep.blocks.store import Store
from voxprep.clip import Clip
from voxprep.errors import ClipError, UsageError
from voxprep.readers.files import absolute, is_recording
from voxprep.readers.folder import read_recordings
from voxprep.readers.source import RawClip, Reading, Source
from voxprep.readers.table import column_key, items_of, role_of, string


def read(source: Source, objects: Mapping[int, object]) -> Reading:
    """Read objects by their positions. An item's `line` is its position, unless a sidecar gave its text."""
    items: dict[int, list[RawClip]] = {}
    rows: dict[int, dict[str, Any]] = {}
    recordings: dict[int, Path] = {}
    for position, given in objects.items():
        if isinstance(given, Clip):
            items[position] = [_of_clip(source, position, given)]
        elif isinstance(given, Mapping):
            rows[position] = _row(given)
        elif isinstance(given, Path):
            recordings[position] = given
        else:
            raise UsageError(
                f"Item {position} of the input is {given!r:.60}. Give a voxprep.Clip, a path or a dict."
            )
    for position, item in zip(rows, items_of(source, list(rows.items())), strict=True):
        items[position] = [_located(source, replace(item, listed_in=None))]
    found = defaultdict(list)
    for item in read_recordings(source, filter(os.path.isfile, recordings.values())).items:
        found[item.audio].append(item)
    for position, path in recordings.items():
        of_path = found[path] or [RawClip(path, error=_missing(path))]
        items[position] = [replace(item, line=item.line or position) for item in of_path]
    return Reading("sequence of clips", [item for position in objects for item in items[position]])


def _row(given: Mapping[Any, object]) -> dict[str, Any]:
    """Return a dict's values by column. `source` may stand for the path, as it does in a `Clip`."""
    row = {column_key(str(key)): _plain(value) for key, value in given.items()}
    if "source" in row and not any(role_of(key) == "audio" for key in row.keys() - {"id"}):
        row["file_name"] = row.pop("source")
    return row


def _plain(value: object) -> object:
    """Keep only what a column is read for. A row may also hold a waveform, or an open file."""
    return {"path": string(value.get("path"))} if isinstance(value, dict) else string(value)


def _of_clip(source: Source, position: int, clip: Clip) -> RawClip:
    if not isinstance(clip.source, str | os.PathLike):
        raise UsageError(f"Item {position} of the input has the source {clip.source!r:.60}. Give a path.")
    row = {key: getattr(clip, key) for key in ("speaker", "language", "text", "start", "end")}
    (item,) = items_of(replace(source, store=Store()), [(position, {"file_name": "", **row})])
    item.audio, item.listed_in = os.fspath(clip.source), None
    item.text = None if clip.text is None else item.text
    item.given, item.script, item.phonemes = clip.given, clip.script, clip.phonemes
    item.cue, item.new_turn = clip.cue, clip.new_turn
    # A name such as "take.1" must not lose its end to a trainer that removes the extension.
    name = str(clip.name or "")
    item.name = name + Path(item.audio).suffix if name and not is_recording(name) else name
    return _located(source, item)


def _located(source: Source, item: RawClip) -> RawClip:
    """Resolve the path. Only `--audio-dir` is searched by name: the working directory may hold anything."""
    if not item.audio:
        item.error = item.error or ClipError("malformed-line", "The item has no path. Add the recording's.")
    elif not source.hints.audio_dir:
        item.audio = absolute(Path(item.audio))
        if not os.path.isfile(item.audio):  # noqa: PTH113 (Path raises for a name that is too long)
            item.error = item.error or _missing(item.audio)
    return item


def _missing(path: Path) -> ClipError:
    return ClipError("missing-audio", f"There is no file {path}. Correct the path.")
