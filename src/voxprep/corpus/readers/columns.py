"""A table with a header: Coqui's and F5-TTS's csv, an audiofolder's metadata.csv, a spreadsheet."""

from __future__ import annotations

from voxprep.corpus.fields import shape_fault, unpadded
from voxprep.corpus.items import Item, Reading
from voxprep.corpus.records import Record, column_key, items_of, role_of
from voxprep.corpus.source import Source
from voxprep.errors import InputError

_MOST_TITLE_ROWS = 10


def header_index(source: Source) -> int | None:
    for index, (_, fields) in enumerate(source.rows[:_MOST_TITLE_ROWS]):
        keys = [column_key(field) for field in fields]
        roles = set(map(role_of, keys))
        is_first = index == 0 and len(unpadded(keys)) > 1
        if "file_name" in keys or ("audio" in roles and (is_first or len(roles - {None}) > 1)):
            return index
    return None


def fits(source: Source) -> bool:
    return header_index(source) is not None


def read(source: Source) -> Reading:
    return Reading("table with a header", table_items(source), home="wavs")


def table_items(source: Source) -> list[Item]:
    if not (rows := source.rows):
        return []
    top = header_index(source) or 0
    keys = [column_key(field) for field in unpadded(rows[top][1])]
    if repeated := next((key for key in keys if role_of(key) and keys.count(key) > 1), None):
        raise InputError(f"{source.path} has two columns named {repeated!r}. Rename or remove one.")
    if top:
        source.notes.append(
            f"What is above the header of {source.path.name}, line {rows[top][0]}, was not read."
        )
    # Editors drop the separators before empty last cells, which matters only up to the last one we use.
    roles = [role_of(key) for key in keys]
    needed = max(i + 1 for i, role in enumerate(roles) if role) if "text" in roles else len(keys)
    shape = "|".join(keys)[:200]
    records: list[Record] = []
    for index in range(top + 1, len(rows)):
        line, fields = rows[index]
        if fields == rows[top][1]:
            continue  # Tables were joined.
        fault = None if needed <= len(fields) < len(keys) else shape_fault(rows, index, len(keys), shape)
        records.append((line, fault or dict(zip(keys, fields, strict=False))))
    return items_of(source, records)
