"""Reads the timed segments that Whisper and its kin write: JSON, tables, and the lines that they print."""

from __future__ import annotations

import re
from collections.abc import Sequence
from statistics import median
from typing import Any

from voxprep.errors import ClipError, InputError
from voxprep.readers import table
from voxprep.readers.markup import TIME_RANGE
from voxprep.readers.namesakes import recordings_named_as
from voxprep.readers.source import RawClip, Reading, Source
from voxprep.readers.subtitles.cue import shared_by
from voxprep.readers.table import Record, column_key, role_of, string

# insanely-fast-whisper's `speakers` are its `chunks` with a speaker each.
_LISTS = ("segments", "speakers", "chunks", "transcription")
_PRINTED = re.compile(rf"\s*{TIME_RANGE}(.*)")
_LEAST_MILLISECONDS = 100


def segments(source: Source) -> Reading | None:
    """Return the file's segments, with no recording yet, or None if it is of another form."""
    return _of_json(source) if source.is_json else printed(source) or _of_table(source)


def _of_json(source: Source) -> Reading | None:
    document = source.json
    if isinstance(document, Exception) and '"segments"' in "".join(source.opening[:4]):
        raise InputError(f"{source.path} is not valid JSON ({document}). Transcribe the recording again.")
    head: dict[str, Any] = document if isinstance(document, dict) else {"segments": document}
    listed = next((head[key] for key in _LISTS if _are_segments(head.get(key))), None)
    if listed is None and not (head.get("segments") == [] and head is document):
        return None
    if isinstance(document, list) and _name_recordings(source, document):
        return None
    records = [(number, _row(segment)) for number, segment in enumerate(listed or (), 1)]
    items = _items(source, records)
    result = head.get("result")
    language = string((result if isinstance(result, dict) else head).get("language"))
    for item, segment in zip(items, listed or (), strict=True):
        # The recogniser's language is a guess, and some versions of WhisperX always write English.
        item.language = source.hints.language or item.language or language
        words = segment.get("words") if isinstance(segment, dict) else None
        if isinstance(words, list):
            voices = [string(word.get("speaker")) for word in words if isinstance(word, dict)]
            item.error = item.error or shared_by(voices)
    return Reading("Whisper JSON file", items)


def _are_segments(value: object) -> bool:
    rows = [row for row in map(_row, value[:20]) if isinstance(row, dict)] if isinstance(value, list) else []
    return _is_header([key for row in rows for key in row])


def _is_header(keys: Sequence[str]) -> bool:
    """Tell whether columns give times and a text, and name no recording."""
    roles = {role_of(key) for key in keys if key != "id"}
    return {"start", "text"} <= roles and "audio" not in roles


def _row(segment: object) -> dict[str, Any] | ClipError:
    if not isinstance(segment, dict):
        return ClipError("malformed-line", "The segment is not a JSON object. Correct or remove it.")
    row = {column_key(key): value for key, value in segment.items() if key != "id"}
    match row:
        case {"timestamps": {"from": start, "to": end}} | {"timestamp": [start, end]}:
            row |= {"start": start, "end": end}
    return row


def _of_table(source: Source) -> Reading | None:
    headers = [_is_header(list(map(column_key, row))) for _, row in source.rows[: table.MOST_TITLE_ROWS]]
    if not any(headers):
        return None
    records = table.records_below(source, headers.index(True))
    rows = [row for _, row in records if not isinstance(row, ClipError)]
    return None if _name_recordings(source, rows) else Reading("table of segments", _items(source, records))


def _name_recordings(source: Source, rows: Sequence[object]) -> bool:
    """Tell whether rows have ids, and these do not just number the segments of the file's own recording."""
    has_ids = any(isinstance(row, dict) and "id" in row for row in rows)
    return has_ids and source.is_given and not recordings_named_as(source)


def _items(source: Source, records: Sequence[Record]) -> list[RawClip]:
    """Make raw clips. Times are milliseconds if, as seconds, they would be far too long for segments."""
    rows = [(line, row if isinstance(row, ClipError) else {**row, "file_name": ""}) for line, row in records]
    items = list(table.items_of(source, rows))
    for item in items:
        item.cue = True
        if item.start is None or item.end is None:
            item.error = item.error or ClipError("bad-span", "The segment lacks a start or an end. Add it.")
    lengths = [item.end - item.start for item in items if item.start is not None and item.end is not None]
    times = (v for _, row in rows if isinstance(row, dict) for k, v in row.items() if role_of(k) == "end")
    # A table may write a whole number as 500.0, but in JSON that marks seconds.
    whole = re.compile(r"\d*" if source.is_json else r"\d*([.,]0+)?")
    if lengths and median(lengths) >= _LEAST_MILLISECONDS and _mostly_match(whole, [*map(string, times)]):
        for item in items:
            item.start, item.end = (time and time / 1000 for time in (item.start, item.end))
    return items


def _mostly_match(pattern: re.Pattern[str], values: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(value)) for value in values) >= len(values)


def printed(source: Source) -> Reading | None:
    """Read lines such as `[00:01.000 --> 00:04.000] text`. What lies between paragraphs is the tool's log."""
    if 2 * sum(bool(_PRINTED.match(line)) for line in source.opening) < max(len(source.opening) - 2, 1):
        return None
    records: list[tuple[int, dict[str, str]]] = []
    row = None
    for number, line in enumerate(source.lines, 1):
        if match := _PRINTED.match(line):
            records.append((number, row := {"start": match[1], "end": match[2], "text": match[3]}))
        elif row and line.strip():
            row["text"] += f" {line}"
        else:
            row = None
    return Reading("Whisper transcript", _items(source, records))
