"""Holding clips out for validation. A clip stays on its side for as long as it can."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Sequence

from voxprep.engine.state import Table
from voxprep.targets.coqui.layout import Entry

_SHARE = 0.01
_MOST = 256


def split(entries: Sequence[Entry], held_out: Table) -> tuple[list[Entry], list[Entry]]:
    """The training and validation entries. `held_out` remembers each clip's side.

    Coqui fails on an empty list, so if no speaker can spare a clip, the first is in both.
    """
    wanted = min(max(round(len(entries) * _SHARE), 1), _MOST)
    left = Counter(entry.speaker for entry in entries)
    held: set[str] = set()
    order = {True: 0, None: 1, False: 2}
    for entry in sorted(entries, key=lambda e: (order[held_out.get(e.name)], zlib.crc32(e.name.encode()))):
        before = held_out.get(entry.name)
        is_due = before or (len(held) < wanted if before is None else not held)
        if is_due and left[entry.speaker] > 1:
            left[entry.speaker] -= 1
            held.add(entry.name)
    held_out.update({entry.name: entry.name in held for entry in entries})
    validation = [entry for entry in entries if entry.name in held]
    return [entry for entry in entries if entry.name not in held], validation or [entries[0]]
