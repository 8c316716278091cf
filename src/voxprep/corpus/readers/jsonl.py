"""A manifest of one JSON object a line: NeMo's, or an audiofolder's metadata.jsonl."""

from __future__ import annotations

import re
from typing import Any

from voxprep.corpus.items import Reading
from voxprep.corpus.records import (
    Record,
    column_key,
    items_of,
    json_objects,
    not_an_object,
    parse_json,
    role_of,
)
from voxprep.corpus.source import Source
from voxprep.errors import ClipError, InputError

_OBJECT = re.compile(r"""\[?\s*\{\s*(["'“]|$)|\[$""")


def fits(source: Source) -> bool:
    """A folder's JSON files are mostly settings, so one of the keys must be a recording's."""
    keys = re.findall(r'"([^"]{1,40})"\s*:', " ".join(source.opening))
    is_json = any(_OBJECT.match(line) for line in source.opening[:3])
    return is_json and (source.is_given or any(role_of(column_key(key)) == "audio" for key in keys))


def read(source: Source) -> Reading:
    first = source.opening[0] if source.opening else ""
    objects = (
        _of_document(source)
        if first == "{" or re.match(r"\[\s*(\{|$)", first)
        else json_objects(source.lines)
    )
    records: list[Record] = [
        (line, row if isinstance(row, ClipError) else {column_key(key): value for key, value in row.items()})
        for line, row in objects
    ]
    return Reading("JSONL manifest", items_of(source, records), home="wavs")


def _of_document(source: Source) -> list[tuple[int, dict[str, Any] | ClipError]]:
    """The objects of one array, which are numbered as if each had a line."""
    try:
        document = parse_json("\n".join(source.lines))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source.path} is not valid JSON ({error}). Write one object on each line."
        ) from None
    values = document if isinstance(document, list) else [document]
    return [
        (n, value if isinstance(value, dict) else not_an_object(value)) for n, value in enumerate(values, 1)
    ]
