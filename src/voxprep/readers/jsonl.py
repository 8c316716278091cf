"""Reads JSON manifests: one object on each line, an array of objects, or objects keyed by id."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import PureWindowsPath
from typing import Any

from voxprep.errors import ClipError, InputError
from voxprep.readers import limits
from voxprep.readers.files import is_recording
from voxprep.readers.source import JsonObject, Reading, Source, parse_json
from voxprep.readers.table import Record, column_key, items_of, role_of

_OPENS = re.compile(r"""\[?\s*\{\s*(["'“]|$)|\[$""")
_KEY = re.compile(r"""["'“](\w[\w ./\\-]{0,200})["'”]\s*:""")
_SAMPLE = 100_000
_SHARED = ("speaker", "language")


def fits(source: Source) -> bool:
    """Recognise JSON. A file that was merely found in a folder must have a key for recordings."""
    keys = first_keys(source)
    return bool(keys) and (
        source.is_given or any(role_of(column_key(key)) == "audio" for key in keys - {"id"})
    )


def is_manifest_of(source: Source, stems: Container[str]) -> bool:
    """Tell whether a file that may be any JSON gives texts for several recordings with these stems."""
    try:
        items = items_of(replace(source, notes=[]), islice(_records(source), 1000)) if source.is_json else []
    except (InputError, OSError):
        return False
    return sum(bool(item.text) and PureWindowsPath(item.audio).stem in stems for item in items) > 1


def read(source: Source) -> Reading:
    form = "JSONL manifest" if source.json is None or isinstance(source.json, Exception) else "JSON manifest"
    return Reading(form, items_of(source, _records(source)), subfolder="wavs")


def _records(source: Source) -> Iterator[Record]:
    entries = _entries(source.json) if isinstance(source.json, JsonObject) else None
    objects = enumerate(map(_object, entries), 1) if entries else json_objects(source)
    return (
        (line, row if isinstance(row, ClipError) else {column_key(key): value for key, value in row.items()})
        for line, row in objects
    )


def _entries(document: JsonObject) -> list[object] | None:
    """Return the rows that one object holds, or None if it is a row itself."""
    roles = {role_of(column_key(key)): value for key, value in document.items()}
    if isinstance(roles.get("text"), dict | list) and "audio" in roles:  # pandas writes columns.
        columns = {k: dict(enumerate(v)) if isinstance(v, list) else v for k, v in document.items()}
        columns = {name: column for name, column in columns.items() if isinstance(column, dict)}
        indexes = dict.fromkeys(index for column in columns.values() for index in column)
        return [{name: column.get(index) for name, column in columns.items()} for index in indexes]
    if "text" in roles or isinstance(roles.get("audio"), str):
        return None
    if arrays := [value for value in document.values() if isinstance(value, list) and _has_objects(value)]:
        shared = {key: value for key, value in document.items() if role_of(column_key(key)) in _SHARED}
        return [shared | row if isinstance(row, dict) else row for array in arrays for row in array]
    return [_keyed(key, value) for key, value in document.repeats or document.items()]


def _has_objects(array: list[object]) -> bool:
    return any(isinstance(entry, dict) for entry in array)


def _keyed(key: str, value: object) -> object:
    row = {"text": value} if isinstance(value, str) else value
    if not isinstance(row, dict):
        return row
    # Where the key is a file's name, a path in the row is the one that it had inside the game.
    return {**row, "file_name": key} if is_recording(key) else {"id": key, **row}


def first_keys(source: Source) -> set[str]:
    """Return the keys, at any depth, with which the file begins, if it looks like JSON."""
    if not any(_OPENS.match(line) for line in source.opening[:3]):
        return set()
    return set(_KEY.findall(" ".join(source.opening), 0, _SAMPLE))


def json_objects(source: Source) -> Iterator[tuple[int, dict[str, Any] | ClipError]]:
    """Yield each object with its line number, or its place in the array."""
    first = "".join(source.opening[:1])
    is_spread = isinstance(source.json, dict) and len(source.opening) > 1
    if is_spread or first == "{" or re.match(r"\[\s*(\{|$)", first):
        document = parse_json("\n".join(source.lines)) if source.json is None else source.json
        if isinstance(document, Exception):
            raise InputError(f"{source.path} is not valid JSON ({document}). Correct it there.")
        yield from enumerate(map(_object, document if isinstance(document, list) else [document]), 1)
        return
    for number, line in enumerate(source.lines, 1):
        limits.check_line(source.path, number, len(line))
        if line := line.strip():
            yield number, _object(parse_json(line.removesuffix(",")))


def _object(value: object) -> dict[str, Any] | ClipError:
    if isinstance(value, dict):
        return value
    cause = f" ({value.msg}, column {value.colno})" if isinstance(value, json.JSONDecodeError) else ""
    return ClipError("malformed-line", f"The line is not one JSON object{cause}. Correct or remove it.")
