"""Rows whose fields have names, whether a header, JSON or Parquet gave them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from voxprep.corpus.items import Item, seconds
from voxprep.corpus.source import Source
from voxprep.errors import ClipError, InputError

Record = tuple[int, Mapping[str, Any] | ClipError]
"""A line number, and that line's values by `column_key`, or why it has none."""

# The names that a column may have, the preferred one first.
_ROLES = {
    "audio": (
        "file_name audio_filepath audio_file audio_path wav_filename wav_path vocal_path audio_file_name "
        "filename file_path filepath path file audio wav 音频 文件名 路径 id"
    ),
    "speaker": "speaker speaker_name speaker_id spk spk_id client_id 说话人",
    "language": "language lang locale language_name language_code 语言",
    "start": "offset start start_time",
    "end": "end end_time",
    "duration": "duration",
    "text": "text sentence transcription transcript normalized_text normalised_text 文本",
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_SURROGATE = re.compile("[\ud800-\udfff]")


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def role_of(key: str) -> str | None:
    return _ROLE_OF.get(key)


def string(value: object) -> str:
    """A plain value as text. Anything nested has none."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else _SURROGATE.sub("\ufffd", value.strip())
    return "" if value is None or isinstance(value, list | dict | bytes) else str(value)


def items_of(source: Source, records: list[Record]) -> list[Item]:
    rows = [row for _, row in records if not isinstance(row, ClipError)]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    columns = {role: [key for key in names.split() if key in keys] for role, names in _ROLES.items()}
    if rows and not columns["audio"]:
        raise InputError(
            f"{source.path} has no column of paths, only {_listed(keys)}. Name that column file_name."
        )
    columns["text"] = _text_column(source, keys, columns["text"], rows)
    return [_item(source, line, row, columns) for line, row in records]


def _item(
    source: Source, line: int, row: Mapping[str, Any] | ClipError, columns: dict[str, list[str]]
) -> Item:
    if isinstance(row, ClipError):
        return Item("", source.path, line, fault=row)
    # A role's first column that the row has counts even if it is empty, so no id stands in for a path.
    value = {
        role: next((string(row[key]) for key in keys if key in row), "") for role, keys in columns.items()
    }
    text = value["text"] if columns["text"] else None
    item = Item(value["audio"], source.path, line, text, value["speaker"], value["language"])
    try:
        # Without an offset, a duration only describes the recording.
        if value["start"]:
            item.start = seconds(value["start"], "start")
            if value["end"]:
                item.end = seconds(value["end"], "end")
            elif value["duration"]:
                item.end = round(item.start + seconds(value["duration"], "duration"), 6)
    except ClipError as error:
        item.fault = error
    return item


def _text_column(
    source: Source, keys: list[str], known: list[str], rows: list[Mapping[str, Any]]
) -> list[str]:
    """The one column of text, or none if the input has no text."""
    if "text" in known:
        return ["text"]
    values = {key: [string(row.get(key)) for row in rows[:1000]] for key in known or keys}
    if not known:
        values = {k: column for k, column in values.items() if not role_of(k) and _has_words(column)}
        prose = [key for key, column in values.items() if _is_prose(column)]
        values = {key: values[key] for key in prose} or values
        known = prose
    if len({tuple(values[key]) for key in known}) == 1:
        if not role_of(known[0]) or len(known) > 1:
            source.notes.append(f"The text was taken from the column {_listed(known[:1])}.")
        return known[:1]
    if values and source.hints.needs_text and (known or not source.hints.transcribe):
        raise InputError(
            f"It is unclear which column of {source.path} is the text: it has {_listed(keys)}. "
            "Name that column text, or give --transcribe if there is none."
        )
    return []


def _has_words(column: list[str]) -> bool:
    return any(re.search(r"[^\W\d_]{2}", value) for value in column)


def _is_prose(column: list[str]) -> bool:
    spoken = {value for value in column if re.search(r"[^\W\d] \w|[\u3040-\ud7af]{3}|\w[.!?。]$", value)}
    return len(spoken) > len(column) / 2


def _listed(keys: list[str]) -> str:
    return ", ".join(repr(key[:40]) for key in keys[:30])
