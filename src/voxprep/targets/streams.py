"""Encodes a list piece by piece, so that it is never in memory as a whole."""

from __future__ import annotations

import csv
import hashlib
import json
from collections.abc import Iterable, Iterator
from types import SimpleNamespace


def stream_lines(lines: Iterable[str]) -> Iterator[bytes]:
    return (f"{line}\n".encode() for line in lines)


def stream_csv(rows: Iterable[Iterable[str]]) -> Iterator[bytes]:
    """Separate the fields by bars, and quote them where CSV needs it."""
    # `writerow` returns what `write` does.
    writer = csv.writer(SimpleNamespace(write=str.encode), delimiter="|", lineterminator="\n")
    return map(writer.writerow, rows)


def stream_array(values: Iterable[object]) -> Iterator[bytes]:
    """Give what `json.dumps` makes of a list. A value that is an iterator is a list too."""
    yield b"["
    for number, value in enumerate(values):
        yield b", " if number else b""
        yield from stream_array(value) if isinstance(value, Iterator) else [json.dumps(value).encode()]
    yield b"]"


def digest_of_array(*values: object) -> str:
    digest = hashlib.sha256()
    for piece in stream_array(values):
        digest.update(piece)
    return digest.hexdigest()[:16]
