"""Common Voice: tables of `client_id`, `path` and `sentence`, with the recordings in `clips/`."""

from __future__ import annotations

from voxprep.corpus.items import Reading
from voxprep.corpus.readers.columns import header_index, table_items
from voxprep.corpus.records import column_key
from voxprep.corpus.source import Source


def fits(source: Source) -> bool:
    top = header_index(source)
    return top is not None and {"client_id", "path", "sentence"} <= set(map(column_key, source.rows[top][1]))


def read(source: Source) -> Reading:
    return Reading("Common Voice table", table_items(source), home="clips")
