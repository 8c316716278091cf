"""Reads tables whose columns have names: a CSV file or sheet with a header, and Common Voice's.

JSON and Parquet rows get their columns' roles here too.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from voxprep.blocks.index import repeated
from voxprep.blocks.sequence import Blocks, facts
from voxprep.errors import ClipError, InputError, setting
from voxprep.readers import limits
from voxprep.readers.fields import Row, shape_error, unpadded
from voxprep.readers.source import RawClip, Reading, Source, seconds
from voxprep.readers.wraps import wrap_error

MOST_TITLE_ROWS = 10
Record = tuple[int, Mapping[str, Any] | ClipError]
"""A line number, and that line's values by `column_key`, or why it has none. A cell may be an error too."""

# The names that a column may have, the preferred one first.
_ROLES = {
    "audio": (
        "file_name audio_filepath audio_file audio_path wav_filename wav_path vocal_path audio_file_name "
        "filename file_path filepath path file audio wav 音频 文件名 路径 id"
    ),
    "speaker": (
        "speaker speaker_name speaker_id spk spk_id client_id npc_name character_name character talk_role "
        "说话人 角色"
    ),
    "language": "language lang locale language_name language_code 语言",
    "start": "offset start start_time begin begin_time 开始 开始时间",
    "end": "end end_time stop 结束 结束时间",
    "duration": "duration",
    "text": "text sentence transcription transcript normalized_text normalised_text text_normalized 文本",
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names.split()}
_UNIT = re.compile(r"_?[(\[](s|secs?|seconds|[hms:.]+:ss[.0]*)[)\]]$|_(s|secs?|seconds)$")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _header_index(source: Source) -> int | None:
    for index, (_, fields) in enumerate(source.rows[:MOST_TITLE_ROWS]):
        keys = [column_key(field) for field in fields]
        roles = set(map(role_of, keys))
        is_first = index == 0 and len(unpadded(keys)) > 1
        if "file_name" in keys or ("audio" in roles and (is_first or len(roles - {None}) > 1)):
            return index
    return None


def fits(source: Source) -> bool:
    return _header_index(source) is not None


def read(source: Source) -> Reading:
    return Reading("table with a header", _items(source), subfolder="wavs")


def _items(source: Source) -> Sequence[RawClip]:
    return items_of(source, records_below(source, _header_index(source) or 0)) if source.rows else []


def records_below(source: Source, top: int) -> Blocks[Record]:
    """Return the rows below a header, by the names of their columns."""
    header = source.rows[top]
    keys = [column_key(field) for field in unpadded(header[1])]
    if twice := next((key for key in keys if role_of(key) and keys.count(key) > 1), None):
        raise InputError(f"{source.path} has two columns named {twice!r}. Rename or remove one.")
    if top:
        source.notes.append(
            f"What is above the header of {source.path.name}, line {header[0]}, was not read."
        )
    # Editors drop the separators before empty last cells, which matters only up to the last one we use.
    roles = [role_of(key) for key in keys]
    needed = max(i + 1 for i, role in enumerate(roles) if role) if "text" in roles else len(keys)
    shape = "|".join(keys)[:200]

    def record(rows: Sequence[Row], index: int) -> Record | None:
        line, fields = rows[index]
        if line <= header[0] or fields == header[1]:  # The header recurs where tables were joined.
            return None
        error = None if needed <= len(fields) < len(keys) else shape_error(fields, len(keys), shape)
        cells: list[str | ClipError] = [*fields[: len(keys)]]
        # A column of unknown name may be the text too.
        if not error and roles[len(cells) - 1] in ("text", None):
            cells[-1] = wrap_error(rows, index, len(keys) - len(cells)) or cells[-1]
        return line, error or dict(zip(keys, cells, strict=False))

    return source.each_row(record)


def fits_common_voice(source: Source) -> bool:
    top = _header_index(source)
    return top is not None and {"client_id", "path", "sentence"} <= set(map(column_key, source.rows[top][1]))


def read_common_voice(source: Source) -> Reading:
    return Reading("Common Voice table", _items(source), subfolder="clips")


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """Spell a column's name in one way: `npcName` is npc_name, and `Start (s)` is start."""
    key = re.sub(r"[\s-]+", "_", name.strip().lower())
    split = re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()
    return next((plain for plain in (_UNIT.sub("", key), _UNIT.sub("", split)) if role_of(plain)), key)


def role_of(key: str) -> str | None:
    return _ROLE_OF.get(key)


def string(value: object) -> str:
    """Return a plain value as text, and an empty string for a missing or nested one."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else _SURROGATE.sub("\ufffd", value.strip())
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if is_missing or isinstance(value, list | dict | bytes | ClipError) else str(value)


def items_of(source: Source, records: Iterable[Record]) -> Blocks[RawClip]:
    """Make a raw clip of each record, by the names of its columns."""
    records = Blocks.of(source.store, records)
    keys = list(dict.fromkeys(chain.from_iterable(facts(records, _keys))))
    columns = {role: [key for key in names.split() if key in keys] for role, names in _ROLES.items()}
    rows = list(islice(_rows(records), 1000))
    if rows and not columns["audio"]:
        raise InputError(
            f"{source} has no column of paths, only {_listed(keys)}. Name that column file_name."
        )
    columns["text"] = _text_column(source, keys, columns["text"], rows)
    path, paths = source.path, partial(_paths, columns["audio"])
    recurring = repeated(facts(records, paths)) if columns["start"] else set()

    def items(shared: set[str], records: list[Record]) -> list[RawClip]:
        return [_item(path, line, row, columns, shared) for line, row in records]

    blocks = (
        block.map(
            partial(items, {p for p in (block.fact(paths) if recurring else ()) if hash(p) in recurring})
        )
        for block in records.blocks
    )
    return Blocks(source.store, blocks)


def _rows(records: Iterable[Record]) -> Iterator[Mapping[str, Any]]:
    return (row for _, row in records if not isinstance(row, ClipError))


def _keys(records: list[Record]) -> list[str]:
    return list(dict.fromkeys(key for row in _rows(records) for key in row))


def _paths(keys: list[str], records: list[Record]) -> list[str]:
    return [_cell(row, keys) for row in _rows(records)]


def _cell(row: Mapping[str, Any], keys: list[str]) -> str:
    # A role's first column that the row has counts even if it is empty, so no id stands in for a path.
    value = next((row[key] for key in keys if key in row), None)
    # Hugging Face's audio is an object with a path.
    return string(value.get("path") if isinstance(value, dict) else value)


def _item(
    path: Path,
    line: int,
    row: Mapping[str, Any] | ClipError,
    columns: dict[str, list[str]],
    shared: set[str],
) -> RawClip:
    if isinstance(row, ClipError):
        return RawClip("", path, line, error=row)
    value = {role: _cell(row, keys) for role, keys in columns.items()}
    limits.check_line(path, line, sum(map(len, value.values())))
    text = value["text"] if columns["text"] else None
    # A `Path` is a recording that was unpacked from the table.
    audio = file if isinstance(file := row.get("file_name"), Path) else value["audio"]
    item = RawClip(audio, path, line, text, value["speaker"], value["language"])
    item.text_error = next((row[k] for k in columns["text"] if isinstance(row.get(k), ClipError)), None)
    try:
        # Without an offset, a duration only describes the recording, unless other rows share that.
        is_shared = value["audio"] in shared
        if value["start"] or value["end"] or (value["duration"] and is_shared):
            item.start = seconds(value["start"] or "0", "start")
            if value["end"]:
                item.end = seconds(value["end"], "end")
            elif value["duration"]:
                item.end = round(item.start + seconds(value["duration"], "duration"), 6)
    except ClipError as error:
        item.error = error
    return item


def _text_column(
    source: Source, keys: list[str], known: list[str], rows: list[Mapping[str, Any]]
) -> list[str]:
    """Choose the one column of text, or none if the input has no text."""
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
            f"It is unclear which column of {source} is the text: it has {_listed(keys)}. "
            f"Name that column text, or give {setting('transcribe', True)} if there is none."
        )
    return []


def _has_words(column: list[str]) -> bool:
    return any(re.search(r"[^\W\d_]{2}", value) for value in column)


def _is_prose(column: list[str]) -> bool:
    spoken = {value for value in column if re.search(r"[^\W\d] \w|[\u3040-\ud7af]{3}|\w[.!?。]$", value)}
    return len(spoken) > len(column) / 2


def _listed(keys: list[str]) -> str:
    return ", ".join(repr(key[:40]) for key in keys[:30])
