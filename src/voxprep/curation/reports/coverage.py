"""Which of a language's sounds a set holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

RARE = 5


@dataclass(frozen=True, slots=True)
class Coverage:
    """`counts` has the commonest sound first. `known` says whether the language's full list is known."""

    counts: dict[str, int]
    known: bool

    @property
    def heard(self) -> int:
        return sum(map(bool, self.counts.values()))


def coverage(phones: Counter[str], sounds: Mapping[str, str]) -> Coverage:
    """`sounds` maps the trainer's phones to the sounds that they are, and leaves out its marks."""
    counts = Counter(dict.fromkeys(sounds.values(), 0))
    for phone, count in phones.items():
        if sound := sounds.get(phone) if sounds else phone:
            counts[sound] += count
    return Coverage(dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))), bool(sounds))
