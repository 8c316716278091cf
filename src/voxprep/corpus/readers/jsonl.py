"""A manifest of one JSON object a line: NeMo's, or an audiofolder's metadata.jsonl."""

from __future__ import annotations

from voxprep.corpus.items import Reading
from voxprep.corpus.json_objects import first_keys, json_objects
from voxprep.corpus.records import Record, column_key, items_of, role_of
from voxprep.corpus.source import Source
from voxprep.errors import ClipError


def fits(source: Source) -> bool:
    """One that was merely found in a folder must have a key for recordings."""
    keys = first_keys(source)
    return bool(keys) and (
        source.is_given or any(role_of(column_key(key)) == "audio" for key in keys - {"id"})
    )


def read(source: Source) -> Reading:
    records: list[Record] = [
        (line, row if isinstance(row, ClipError) else {column_key(key): value for key, value in row.items()})
        for line, row in json_objects(source)
    ]
    return Reading("JSONL manifest", items_of(source, records), home="wavs")
