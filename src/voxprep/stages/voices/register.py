"""Gives each voice of a set a number that lasts, by keeping its vector in the set's state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from voxprep.engine.state import State
from voxprep.stages.voices.grouping import SAME_VOICE, Floats, likeness_by_blocks, unit
from voxprep.stages.voices.listen import decode_vector, encode_vector


class Entry(NamedTuple):
    speaker: str
    """The name that the input gives to its clips, or nothing."""
    vector: str
    seconds: float
    was_alone: bool
    """Whether it was that speaker's only voice at first. Its name then never gains its number."""


def _pairs(new: Floats, new_seconds: Floats, old: Floats, old_seconds: Floats) -> Iterator[tuple[int, int]]:
    """Pair the rows of `new` and `old` that are one voice, the most alike first, and each at most once."""
    found: list[tuple[float, int, int]] = []
    for first, alike in likeness_by_blocks(new, new_seconds, old, old_seconds):
        rows, columns = np.nonzero(alike >= SAME_VOICE)
        found += zip((-alike[rows, columns]).tolist(), (rows + first).tolist(), columns.tolist(), strict=True)
    taken_rows, taken_columns = set(), set()
    for _, row, column in sorted(found):
        if row not in taken_rows and column not in taken_columns:
            taken_rows.add(row)
            taken_columns.add(column)
            yield row, column


class Register:
    def __init__(self, state: State) -> None:
        self._table = state.table("voices")
        self._known: defaultdict[str, dict[int, Entry]] = defaultdict(dict)
        self._next = max(map(int, self._table), default=0) + 1
        for number, stored in self._table.items():
            self._known[stored[0]][int(number)] = Entry(*stored)

    @property
    def has_told_voices_apart(self) -> bool:
        return any(len(known) > 1 for known in self._known.values())

    def enter(self, speaker: str, vectors: Floats, seconds: Floats) -> list[tuple[int, Entry]]:
        """Find or give the numbers of all the voices that one speaker's clips hold."""
        known, numbers = self._known[speaker], {}
        is_alone = not known and len(vectors) == 1
        # Another voice model's vectors say nothing of these.
        old = {n: v for n, e in known.items() if len(v := decode_vector(e.vector)) == vectors.shape[1]}
        if free := list(old):
            weights = np.array([known[number].seconds for number in free])
            pairs = _pairs(vectors, seconds, np.stack(list(old.values())), weights)
            numbers = {row: free[column] for row, column in pairs}
        for row, vector in enumerate(vectors):
            if row not in numbers:
                numbers[row], self._next = self._next, self._next + 1
            before = known.get(numbers[row])
            if not before or seconds[row] > 2 * before.seconds:
                was_alone = before.was_alone if before else is_alone
                known[numbers[row]] = Entry(
                    speaker, encode_vector(unit(vector)), float(seconds[row]), was_alone
                )
        return [(numbers[row], known[numbers[row]]) for row in range(len(vectors))]

    def save(self) -> None:
        self._table.update({str(n): list(e) for known in self._known.values() for n, e in known.items()})
