"""The catalog's index: the columns that the review page lists by, so that it need not parse every row."""

from __future__ import annotations

import hashlib
import json
import math
import zlib
from array import array
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from voxprep.engine.atomic import WORK_FOLDER, write_file
from voxprep.reports.catalog import Row, anchor_of
from voxprep.stages.measure.scales import MEASURES

INDEX = f"{WORK_FOLDER}/catalog.index"
COLUMNS = (
    *("name", "key", "audio", "twin", "start", "end", "channel", "whole"),
    *("text", "language", "speaker", "edit", "unedited", "reason", "is_made"),
)
"""The fields that are copied from a row. `track` and the flags' `causes` are columns too."""
_ARRAYS = ("ids", "ends", "severity", "measures")


def id_of(row: Row) -> int:
    """Hash a row's recording's path, content and span, so that no later run gives its id to another clip."""
    if row["audio"]:
        source, audio, start, end, *sound = anchor_of(row, "")
        parts = (source, audio, *sound, *(None if time is None else float(time) for time in (start, end)))
    else:
        parts = (row["key"], row["listed_in"], row["line"], row["text"], row["message"])
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest())


@dataclass
class Index:
    """`ends` has the offset at which each row's line ends, after a first 0. `checksum` is of those lines."""

    columns: dict[str, list[Any]] = field(
        default_factory=lambda: {n: [] for n in (*COLUMNS, "track", "causes")}
    )
    ids: array[int] = field(default_factory=lambda: array("Q"))
    ends: array[int] = field(default_factory=lambda: array("Q", [0]))
    severity: array[float] = field(default_factory=lambda: array("f"))
    measures: array[float] = field(default_factory=lambda: array("f"))
    checksum: int = 0

    def add(self, row: Row, line: bytes) -> None:
        for name in COLUMNS:
            value = row.get(name)
            self.columns[name].append(None if value == {} else value)
        self.columns["track"].append(anchor_of(row, "").track)
        self.columns["causes"].append(" ".join(flag["cause"] for flag in row["flags"]))
        self.ids.append(id_of(row))
        self.ends.append(self.ends[-1] + len(line))
        self.severity.append(sum(flag["severity"] / 10**n for n, flag in enumerate(row["flags"])))
        self.measures.extend([math.nan if v is None else v for v in map(row["measures"].get, MEASURES)])
        self.checksum = zlib.crc32(line, self.checksum)

    def packed(self) -> bytes:
        """Give a line of the index's file. The last line has the checksum."""
        arrays = {name: b64encode(getattr(self, name)).decode() for name in _ARRAYS}
        return json.dumps([self.columns, arrays], separators=(",", ":")).encode() + b"\n"

    def save(self, out: Path) -> None:
        write_file(out, INDEX, (line := self.packed()) + last_line(self.checksum, zlib.crc32(line)))

    @classmethod
    def load(cls, out: Path, checksum: int) -> Index | None:
        """Give the saved index, if it is whole and is that of the rows with this checksum."""
        with suppress(OSError, ValueError, KeyError, TypeError), (out / INDEX).open("rb") as file:
            index, own = cls(checksum=checksum), 0
            for line in file:
                if line == last_line(checksum, own):
                    return index
                index._extend(line)
                own = zlib.crc32(line, own)
        return None

    def _extend(self, line: bytes) -> None:
        columns, arrays = json.loads(line)
        for name, values in self.columns.items():
            values += columns[name]
        ends = np.frombuffer(b64decode(arrays.pop("ends")), np.uint64)
        self.ends.frombytes((ends[1:] + np.uint64(self.ends[-1])).tobytes())
        for name, values in arrays.items():
            getattr(self, name).frombytes(b64decode(values))


def last_line(checksum: int, own: int) -> bytes:
    """`checksum` is that of the catalog's rows, and `own` that of the index's lines."""
    return f"{checksum} {own} {' '.join(MEASURES)}\n".encode()
