"""Choose each character's reading, before any change of tone."""

from __future__ import annotations

from functools import lru_cache

from pypinyin import Style, lazy_pinyin

from voxprep.text.mandarin.clause import Clause
from voxprep.text.mandarin.syllables import is_syllable


def choose_readings(clause: Clause) -> None:
    for token in clause.tokens:
        for position, syllable in enumerate(_look_up(token.text), token.start):
            clause.read(position, syllable)


@lru_cache(maxsize=50_000)
def _look_up(word: str) -> tuple[str, ...]:
    found = lazy_pinyin(word, Style.TONE3, errors=lambda rest: ["?"] * len(rest), neutral_tone_with_five=True)
    return tuple(syllable if is_syllable(syllable) else "" for syllable in found)
