"""Writes and reads the manifests that hold one JSON object a line."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from voxprep.targets.check.files import BOM, malformed, read_list
from voxprep.targets.check.findings import Audit
from voxprep.targets.check.report import Effect
from voxprep.targets.streams import stream_lines


def encode_manifest(rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Write it in ASCII, since some trainers read it in the system's encoding."""
    return stream_lines(map(json.dumps, rows))


def read_manifest(audit: Audit, path: Path, *keys: str, takes_blank: bool = True) -> Iterator[dict[str, Any]]:
    """Give the rows that have a text under each of `keys`, and report the others."""
    for number, line in enumerate(read_list(audit, path), 1):
        if number == 1 and line.startswith(BOM):
            message = "The file starts with a byte order mark, which the trainer's JSON reader refuses."
            audit.add(audit.shown(path), "bom", message, Effect.STOPS)
            line = line[1:]
        if not line.strip():
            if not takes_blank:
                malformed(audit, path, number, "is blank")
            continue
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            malformed(audit, path, number, "is not a JSON object")
        elif missing := [key for key in keys if not isinstance(row.get(key), str)]:
            malformed(audit, path, number, f"has no text under {' or '.join(missing)}")
        else:
            yield row
