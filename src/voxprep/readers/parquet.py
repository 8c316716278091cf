"""Reads Parquet tables: an audiofolder's metadata, or a Hugging Face data set with its recordings inside."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from voxprep.blocks.index import repeated
from voxprep.blocks.sequence import Blocks, facts
from voxprep.errors import InputError, MissingExtraError
from voxprep.readers import embedded, limits
from voxprep.readers.source import Reading, Source
from voxprep.readers.table import Record, column_key, items_of, role_of, string

_BATCH = 256
_BATCH_WITH_AUDIO = 16
_TIMES = ("start", "end", "duration")
_Record = tuple[int, dict[str, Any]]


def fits(source: Source) -> bool:
    return source.magic == b"PAR1"


def read(source: Source) -> Reading:
    try:
        import pyarrow
    except ImportError:
        raise MissingExtraError.needed_for(f"Reading {source.path}", "parquet") from None
    from pyarrow.parquet import ParquetFile

    with source.path.open("rb") as file:
        try:
            table = ParquetFile(file)
            audio = _audio_column(source, table.schema_arrow)
            rows = (_unpacked(source, row, audio) for row in _rows(source.path, table, audio))
            records = Blocks.of(source.store, enumerate(rows, 1))
        except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
            raise InputError(f"{source.path} is not a whole Parquet file ({error}). Make it again.") from None
    if not any(facts(records, _files)):
        return Reading("Parquet table", items_of(source, records))
    shared = repeated(facts(records, _files))
    blocks = (
        block.map(partial(_without_times, {file for file in block.fact(_files) if hash(file) not in shared}))
        for block in records.blocks
    )
    items = items_of(source, Blocks(source.store, blocks))
    root = embedded.cache_folder()
    source.notes.append("Recordings inside Parquet are unpacked to voxprep's cache, which may be deleted.")
    return Reading("Parquet table with its recordings", items, root=root)


def _files(records: list[_Record]) -> list[str]:
    return [str(row["file_name"]) for _, row in records if isinstance(row.get("file_name"), Path)]


def _without_times(alone: set[str], records: list[_Record]) -> list[Record]:
    """Drop the times of a clip with its own audio, which say where in a longer recording that came from."""
    return [
        (line, {k: v for k, v in row.items() if role_of(k) not in _TIMES})
        if str(row["file_name"]) in alone
        else (line, row)
        for line, row in records
    ]


def _audio_column(source: Source, schema: Any) -> str | None:
    """Return the column that holds recordings. One of another name counts only if no column has paths."""
    from pyarrow import types

    def holds_files(kind: Any) -> bool:
        if types.is_struct(kind):
            return bool({"bytes", "array", "path"} & {field.name for field in kind})
        return bool(types.is_binary(kind) or types.is_large_binary(kind))

    found: list[str] = [field.name for field in schema if holds_files(field.type)]
    named = [name for name in schema.names if role_of(column_key(name)) == "audio" and name != "id"]
    if len(chosen := [name for name in found if name in named or not named]) > 1:
        raise InputError(f"{source.path} has recordings in {' and '.join(chosen)}. Keep one, named audio.")
    return next(iter(chosen), None)


def _rows(path: Path, table: Any, audio: str | None) -> Iterator[dict[str, Any]]:
    from pyarrow import types

    limits.check_rows(path, table.metadata.num_rows)
    groups, most = map(table.metadata.row_group, range(table.num_row_groups)), limits.most_unpacked(path)
    limits.check_unpacked(path, sum(group.total_byte_size for group in groups), most)
    unread = (types.is_nested, types.is_binary, types.is_large_binary, types.is_timestamp, types.is_date)
    names = [
        f.name for f in table.schema_arrow if f.name == audio or not any(is_a(f.type) for is_a in unread)
    ]
    labels, size, number = _class_labels(table.schema_arrow), 0, 0
    for batch in table.iter_batches(_BATCH_WITH_AUDIO if audio else _BATCH, columns=names, use_threads=False):
        # A value that recurs is stored once, so the sizes above may understate by any amount.
        limits.check_unpacked(path, size := size + batch.nbytes, most)
        for row in batch.to_pylist():
            number += 1
            limits.check_line(path, number, sum(len(v) for v in row.values() if isinstance(v, str)))
            yield {column_key(k): labels[k].get(v) if k in labels else v for k, v in row.items()}


def _class_labels(schema: Any) -> dict[str, dict[int, str]]:
    """Return the names of the speakers and languages that Hugging Face stores as numbers."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            name: dict(enumerate(feature["names"]))
            for name, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    return {}


def _unpacked(source: Source, row: dict[str, Any], column: str | None) -> dict[str, Any]:
    """Replace a row's recording with a file name: a `Path` if it was unpacked, else the listed one."""
    if not column:
        return row
    value = row.pop(column_key(column))
    audio = value if isinstance(value, dict) else {"bytes": value}
    names = [audio.get("path"), *(value for key, value in row.items() if role_of(key) == "audio")]
    name = next(filter(None, map(string, names)), "")
    if (content := embedded.content_of(audio)) is None:
        return {**row, "file_name": name}
    path = embedded.path_for(content, name)
    if source.unpack:
        embedded.unpack(content, path)
    return {**row, "file_name": path}
