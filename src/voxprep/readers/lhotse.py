"""Reads Lhotse's manifests: recordings with the supervisions beside them, or cuts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from voxprep.blocks.disk_dict import DiskDict
from voxprep.blocks.sequence import Blocks
from voxprep.errors import ClipError, InputError
from voxprep.readers.jsonl import first_keys, json_objects
from voxprep.readers.source import RawClip, Reading, Source, no_transcript, seconds
from voxprep.readers.table import string

NAMES = tuple(rf".*{kind}.*\.jsonl?(\.gz)?" for kind in ("supervisions", "recordings", "cuts"))
_Object = dict[str, Any]


def fits(source: Source) -> bool:
    return _kind(source) is not None


def _kind(source: Source) -> str | None:
    keys = first_keys(source)
    if {"supervisions", "duration"} <= keys:
        return "cuts"
    if {"sources", "source", "channels"} <= keys:
        return "recordings"
    is_supervision = {"recording_id", "start"} <= keys and not keys & {"audio_filepath", "file_name"}
    return "supervisions" if is_supervision else None


def read(source: Source) -> Reading:
    kind = _kind(source)
    if kind == "cuts":
        return Reading("Lhotse manifest of cuts", Blocks.of(source.store, _of_cuts(source)))
    recordings = _beside(source, kind, "recordings") if kind == "supervisions" else source
    supervisions = source if kind == "supervisions" else _beside(source, "recordings", "supervisions")
    if recordings is None:
        raise InputError(
            f"{source.path} holds Lhotse supervisions. Put their recordings' manifest beside it, under the "
            "same name with 'recordings' for 'supervisions'."
        )
    return Reading("Lhotse manifest", Blocks.of(source.store, _joined(recordings, supervisions)))


def _beside(source: Source, own: str, other: str) -> Source | None:
    name = source.path.name.replace(own, other).removesuffix(".gz")
    paths = [source.path.with_name(name + end) for end in (".gz", "")] if own in source.path.name else []
    return next((source.at(path) for path in paths if path.is_file()), None)


def _joined(recordings: Source, supervisions: Source | None) -> Iterator[RawClip]:
    by_id = DiskDict[tuple[int, _Object]]()
    for line, row in json_objects(recordings):
        if isinstance(row, dict):
            used_part = {key: row.get(key) for key in ("sources", "transforms", "duration")}
            if (first := by_id.setdefault(string(row.get("id")), (line, used_part))[0]) != line:
                message = f"Lines {first} and {line} have one id, and line {first} is used. Remove one."
                row = ClipError("duplicate", message)
        if isinstance(row, ClipError):
            yield RawClip("", recordings.path, line, error=row)
    used: set[int] = set()
    if supervisions:
        for line, row in json_objects(supervisions):
            if isinstance(row, ClipError):
                yield RawClip("", supervisions.path, line, error=row)
            elif found := by_id.get(key := string(row.get("recording_id"))):
                used.add(found[0])
                yield _item(supervisions, line, found[1], row)
            else:
                error = ClipError("missing-audio", f"{recordings.path} has no recording {key!r}. Add it.")
                yield RawClip("", supervisions.path, line, error=error)
    for line, recording in (entry for _, entry in by_id.items() if entry[0] not in used):
        item = _item(recordings, line, recording, None)
        item.text_error = no_transcript("The recording has no supervision") if supervisions else None
        yield item


def _of_cuts(source: Source) -> Iterator[RawClip]:
    for line, cut in json_objects(source):
        if isinstance(cut, dict) and not isinstance(cut.get("recording"), dict):
            cut = ClipError(
                "malformed-line", "The cut is mixed, or has features alone. Save its audio first."
            )
        if isinstance(cut, ClipError):
            yield RawClip("", source.path, line, error=cut)
            continue
        for supervision in _objects(cut.get("supervisions")) or [
            {"start": "0", "duration": cut.get("duration")}
        ]:
            yield _item(source, line, cut["recording"], supervision, string(cut.get("start")) or "0")


def _objects(value: object) -> list[_Object]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _item(
    source: Source, line: int, recording: _Object, supervision: _Object | None, shift: str = "0"
) -> RawClip:
    said = supervision or {}
    text = None if said.get("text") is None else string(said["text"])
    item = RawClip("", source.path, line, text, string(said.get("speaker")), string(said.get("language")))
    try:
        item.audio = _file_of(source, recording, said.get("channel"))
        if supervision:
            start = seconds(shift, "cut's start") + seconds(string(said.get("start")), "start")
            end = start + seconds(string(said.get("duration")), "duration")
            if start or abs(end - seconds(string(recording.get("duration")) or "-1", "duration")) > 1e-3:
                item.start, item.end = round(start, 6), round(end, 6)
    except ClipError as error:
        item.error = error
    return item


def _file_of(source: Source, recording: _Object, channel: object) -> str:
    files = _objects(recording.get("sources"))
    if len(files) > 1:
        wanted = channel[0] if isinstance(channel, list) and channel else channel or "0"
        files = [
            file for file in files if isinstance(file.get("channels"), list) and wanted in file["channels"]
        ]
    if not files:
        raise ClipError("malformed-line", "The recording has no source for this channel. Add one.")
    if (kind := string(files[0].get("type"))) != "file":
        raise ClipError(
            "command",
            f"The source is of type {kind[:20]!r}, which is never run or fetched. Save it as a file.",
        )
    if any(step.get("name") != "Resample" for step in _objects(recording.get("transforms"))):
        raise ClipError("transformed", "The recording is an altered copy of its file. Save it as a file.")
    channels = files[0].get("channels")
    if isinstance(channel, str) and isinstance(channels, list) and len(channels) > 1:
        source.notes.append("A supervision's channel is chosen by its sound, as for any recording.")
    return string(files[0].get("source"))
