"""The places in a line that can be read in several ways, and the choice among their readings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Priors = Mapping[str, float]
"""Each reading's log odds by the text alone. Only their differences count."""

_MARGIN = 1.0
"""What another reading must lead by, with the audio's evidence, to replace the text's first choice."""


def likeliest(written: str, priors: Priors) -> str:
    """Choose by the text alone."""
    return max(priors, key=priors.__getitem__)


def or_else(first: str, *others: str) -> Priors:
    """Give the priors of a reading that rules chose, and of others that a speaker may use."""
    return {first: 0.0} | {other: -2.0 for other in others if other != first}


class Choice(NamedTuple):
    """A word or number with its readings, the text's first choice first, and the one that was taken.

    A reading is a pronunciation as the lexicon writes it, or for a number or abbreviation the words said.
    """

    place: str
    """The word as written, then `#` and which of its uses in the line it is: `read#1`."""
    readings: list[str]
    chosen: str

    @property
    def written(self) -> str:
        return self.place.rpartition("#")[0]


@dataclass
class Chooser:
    """Chooses the readings of one line, and notes each choice. Its mappings are by `Choice.place`."""

    given: Mapping[str, str] = field(default_factory=dict)
    """Readings that are taken whatever the evidence."""
    heard: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The audio's evidence for each reading, on the scale of the priors."""
    choices: list[Choice] = field(default_factory=list)
    _uses: Counter[str] = field(default_factory=Counter)

    def choose(self, written: str, priors: Priors) -> str:
        self._uses[written] += 1
        place = f"{written}#{self._uses[written]}"
        readings = sorted(priors, key=lambda reading: -priors[reading])
        chosen = first = readings[0]
        if len(readings) == 1:
            return first
        if self.given.get(place) in priors:
            chosen = self.given[place]
        elif first in (heard := self.heard.get(place, {})):
            totals = {r: priors[r] + heard[r] + _MARGIN * (r == first) for r in readings if r in heard}
            chosen = max(totals, key=totals.__getitem__)
        self.choices.append(Choice(place, readings, chosen))
        return chosen
