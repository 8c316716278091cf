"""The places in a line that can be read in several ways, and the choice among their readings."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

Priors = Mapping[str, float]
"""Each reading's log odds by the text alone. Only their differences count."""
Choose = Callable[[str, Priors], str]
"""Takes a word as written and its priors, and gives the reading."""
_PLAUSIBLE = -4.5


def likeliest(written: str, priors: Priors) -> str:
    """Choose by the text alone."""
    return max(priors, key=priors.__getitem__)


def or_else(first: str, *others: str) -> Priors:
    """Give the priors of a reading that rules chose, and of others that a speaker may use."""
    return {first: 0.0} | {other: -2.0 for other in others if other != first}


class Choice(NamedTuple):
    """A word or number that can be read in several ways.

    A reading is a pronunciation as the lexicon writes it, or for a number or abbreviation the words said.
    """

    place: str
    """The word as written, then `#` and which of its uses in the line it is: `read#1`."""
    priors: dict[str, float]
    """Each reading's log odds against the text's first choice, which comes first."""
    chosen: str

    @property
    def written(self) -> str:
        return self.place.rpartition("#")[0]

    @property
    def readings(self) -> list[str]:
        return list(self.priors)

    @property
    def is_word(self) -> bool:
        """Whether its readings are pronunciations, as a lexicon holds them, and not other words."""
        return bool(re.search("[0-9ァ-ヺ]", self.chosen))

    @property
    def plausible(self) -> list[str]:
        """The readings that the text does not all but rule out."""
        return [reading for reading, odds in self.priors.items() if odds > _PLAUSIBLE]


@dataclass
class Chooser:
    """Chooses the readings of one line, and notes each choice."""

    given: Mapping[str, str] = field(default_factory=dict)
    """The readings to take, by `Choice.place`. One that the place cannot have is passed over."""
    choices: list[Choice] = field(default_factory=list)
    uses: Counter[str] = field(default_factory=Counter)

    def choose(self, written: str, priors: Priors) -> str:
        first, *others = readings = sorted(priors, key=lambda reading: -priors[reading])
        self.uses[written] += 1
        place = f"{written}#{self.uses[written]}"
        chosen = self.given[place] if self.given.get(place) in others else first
        if others:
            self.choices.append(Choice(place, {r: priors[r] - priors[first] for r in readings}, chosen))
        return chosen
