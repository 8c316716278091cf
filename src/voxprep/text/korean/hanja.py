"""Reads hanja: words by the dictionary, and single characters by their place in KS X 1001."""

from __future__ import annotations

import unicodedata
from bisect import bisect_left
from functools import cache

from voxprep.text.korean.analyser import analyse
from voxprep.text.korean.hangul import Syllable, is_syllable

HANJA = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
"""The inside of a character class."""
_NUMERALS = dict(zip("一二三四五六七八九十百千萬", "일이삼사오륙칠팔구십백천만", strict=True))


def read(run: str) -> str:
    """Give a run of hanja in Hangul. A character whose reading is not known stays as it is."""
    said = "".join(
        morpheme.reading
        if 1 < len(morpheme.text) == len(morpheme.reading)
        else "".join(_readings().get(character, character) for character in morpheme.text)
        for morpheme in analyse(run)
    )
    return _at_start(said[0]) + said[1:] if is_syllable(said[0]) else said


def is_sino(word: str) -> bool:
    """Tell whether hanja could spell every syllable."""
    return set(word) <= _syllables()


def _in_dictionary(character: str) -> str:
    return reading if is_syllable(reading := analyse(character)[0].reading) else ""


def _at_start(character: str) -> str:
    """No word begins with ㄹ, or with ㄴ before ㅣ: 녀자 is 여자, and 로인 is 노인."""
    syllable = Syllable.of(character)
    if syllable.onset in "ㄴㄹ":
        syllable.onset = "ㅇ" if syllable.vowel in "ㅑㅕㅖㅛㅠㅣ" else "ㄴ"
    return str(syllable)


@cache
def _syllables() -> frozenset[str]:
    return frozenset([*_readings().values(), *map(_at_start, _readings().values())])


@cache
def _readings() -> dict[str, str]:
    """The standard lists its hanja in the order of their readings, and the dictionary has a third of them.

    The longest ordered run of those is trusted. A character between two with one reading has it too.
    """
    listed = bytes(b for row in range(0xCA, 0xFE) for cell in range(0xA1, 0xFF) for b in (row, cell))
    characters = listed.decode("euc_kr")
    runs: list[list[tuple[str, int]]] = []
    for place, character in enumerate(characters):
        if reading := _NUMERALS.get(character) or _in_dictionary(character):
            length = bisect_left(runs, (reading, place), key=lambda run: run[-1])
            runs[length : length + 1] = [[*(runs[length - 1] if length else ()), (reading, place)]]
    readings: dict[str, str] = {}
    for (reading, place), (following, end) in zip(runs[-1], [*runs[-1][1:], ("", 0)], strict=True):
        readings |= dict.fromkeys(characters[place : end if following == reading else place + 1], reading)
    # A character with several readings is listed again for each, and only a word can choose among them.
    for again in [character for character in readings if character >= "\uf900"]:
        first = unicodedata.normalize("NFC", again)
        if _at_start(readings.get(first, readings[again])) != _at_start(readings[again]):
            del readings[first]
    return readings
