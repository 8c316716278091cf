"""The points on which two correct normalisations of a Chinese line may differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from voxprep.text.choices import Choose, likeliest

MARKS = "!?…,.'-"
"""The punctuation that a normalised line may hold."""


@dataclass(frozen=True, slots=True)
class ChineseConventions:
    """How to write out a line. The defaults are everyday Mandarin."""

    marks: Mapping[str, str] = field(default_factory=dict)
    """Punctuation -> one of `MARKS`, or "" to delete it, on top of the usual commas and stops."""
    first_mark_only: bool = False
    """Cut a run of marks to its first."""
    liang_hundreds: bool = True
    """200 is 两百, not 二百; likewise 2,000 and 20,000."""
    labels_by_digit: bool = False
    """The number of a room, a route or a model is read digit by digit, and a hyphen in a code is a pause."""
    one_in_codes: str = "幺"
    half_past: bool = False
    """8:30 is 八点半, not 八点三十分."""
    until: str = "到"
    """Joins two times, or two amounts that both have a unit."""
    rate_first: bool = False
    """5元/斤 is 每斤五元, not 五元每斤."""
    below_zero: str = "零下"
    units: Mapping[str, str] = field(default_factory=dict)
    """Unit or currency sign -> its name, where that differs from the usual one."""
    choose: Choose = field(default=likeliest, compare=False)
    """Chooses among the ways to say a number."""

    def in_cantonese(self) -> ChineseConventions:
        return replace(self, one_in_codes="一", units={**self.units, "$": "蚊"})
