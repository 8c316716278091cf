"""What several front ends need for writing out digits and signs."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal

Replacement = str | Callable[[re.Match[str]], str]

BUSINESS_MODEL = r"(?i)(?<![a-z0-9])[bcopgmd](?:2[bcopgm])+(?![a-z0-9])"
"""B2B and its like, in which the 2 is "to"."""

_SHORT_MONEY = re.compile(r"(?<=[$€£¥₩])([0-9]{1,6}(?:\.[0-9]{1,3})?)([KkMB])(?![A-Za-z0-9])")
_ZEROS = {"K": 3, "M": 6, "B": 9}
_ONLY_SEEN = "~～∼|｜<>＜＞−ㆍᆞ"


class Rewriter:
    """Patterns with their replacements. Each is applied to what the ones before it left."""

    def __init__(self, *rules: tuple[str, Replacement]) -> None:
        self._rules = [(re.compile(pattern), replacement) for pattern, replacement in rules]

    def __call__(self, text: str) -> str:
        for pattern, replacement in self._rules:
            text = pattern.sub(replacement, text)
        return text


def names(pairs: str) -> dict[str, str]:
    """A table written as `sign:name`. `a,b:name` gives both signs the name."""
    entries = (pair.split(":") for pair in pairs.split())
    return {sign: name for signs, name in entries for sign in signs.split(",")}


def is_round_time(minutes: str) -> bool:
    """Tell whether the number after a colon is far likelier a time's than a score's: 9:05, 8:30, 19:45."""
    return minutes[0] == "0" or (int(minutes) >= 30 and int(minutes) % 5 == 0)


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of the words that fits."""
    return "(?:" + "|".join(map(re.escape, sorted(words, key=len, reverse=True))) + ")"


def whole_money(text: str) -> str:
    """$1.5M as $1500000, for languages that count in ten thousands."""
    return _SHORT_MONEY.sub(lambda m: str(int(Decimal(m[1]).scaleb(_ZEROS[m[2].upper()]))), text)


def may_be_spoken(character: str) -> bool:
    """Whether it is a letter, a number, or a sign of money or mathematics, and so no mere mark."""
    if character in _ONLY_SEEN or "ARROW" in unicodedata.name(character, ""):
        return False
    category = unicodedata.category(character)
    return category[0] in "LN" or category in ("Sc", "Sm", "Mc") or character == "\ufffd"
