"""Reads hanja: words by the dictionary, and single characters by their place in KS X 1001."""

from __future__ import annotations

import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from voxprep.text.korean.analyser import analyse
from voxprep.text.korean.hangul import Syllable, is_syllable

HANJA = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
"""The inside of a character class."""
_NUMERALS = dict(zip("一二三四五六七八九十百千萬", "일이삼사오륙칠팔구십백천만", strict=True))


def read(run: str) -> str:
    """Give a run of hanja in Hangul. A character whose reading is not known stays as it is."""
    listed = "".join(m.reading if 1 < len(m.text) == len(m.reading) else m.text for m in analyse(run))
    plain = "".join(options[0] if len(options := _readings().get(c, [])) == 1 else c for c in listed)
    said = "".join(
        _in_word(_readings().get(c, []), plain[at - 1 : at], plain[at + 1 : at + 2]) or c
        for at, c in enumerate(plain)
    )
    return _at_start(said[0]) + said[1:] if is_syllable(said[0]) else said


def _in_word(options: Sequence[str], before: str, after: str) -> str:
    """Choose the one reading that makes a word of the dictionary with the next syllable or the last."""
    if set(options) == {"불", "부"} and is_syllable(after):
        return "부" if Syllable.of(after).onset in "ㄷㅈ" else "불"
    found = {o for o in options for pair in (before + o, o + after) if _is_noun(pair)}
    return found.pop() if len(found) == 1 else ""


def _is_noun(pair: str) -> bool:
    if len(pair) < 2 or not all(map(is_syllable, pair)):
        return False
    return [morpheme.tags for morpheme in analyse(_at_start(pair[0]) + pair[1])] == [("NNG",)]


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
    readings = {reading for options in _readings().values() for reading in options}
    return frozenset([*readings, *map(_at_start, readings)])


@cache
def _readings() -> dict[str, list[str]]:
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
    options = {character: [reading] for character, reading in readings.items()}
    # A character with several readings is listed again for each, and only a word can choose among them.
    for again in [character for character in readings if character >= "\uf900"]:
        known = options.get(unicodedata.normalize("NFC", again), [])
        if _at_start(readings[again]) not in map(_at_start, known):
            known.append(readings[again])
    return options
