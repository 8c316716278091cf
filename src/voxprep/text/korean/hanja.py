"""Reads hanja: words by the dictionary, and other characters as its words and KS X 1001 read them."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import pairwise, product

from voxprep.text.korean.analyser import analyse
from voxprep.text.korean.dictionary import LONGEST_HANJA_WORD, hanja_words
from voxprep.text.korean.hangul import Syllable

HANJA = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
"""The inside of a character class."""
_LEAST_SHARE = 0.02
"""A reading that is rarer than this, beside the commonest, is known only in its own words."""
_ALONE = {"樂": "낙", "茶": "차"}
"""As words of their own, these do not have their commonest reading."""
_RARER_READINGS = {"自轉車": "자전거", "綠茶": "녹차", "遊說": "유세", "賞狀": "상장", "標識": "표지"}
"""The dictionary lacks these spellings, and has a noun for each of their possible readings."""


def read(run: str, *, starts_word: bool) -> str:
    """Give a run of hanja in Hangul. A character whose reading is not known stays as it is."""
    run = "".join(c if _usual_reading(c) else _korean_forms().get(c, c) for c in run)
    if run in _ALONE:
        return _ALONE[run]
    # As a surname, 金 is 김.
    said = "김" if run[0] == "金" and (run[1:] in ("", "氏") or (len(run) == 3 and not _word(run))) else ""
    while rest := run[len(said) : len(said) + LONGEST_HANJA_WORD]:
        if word := next(filter(None, (_word(rest[:size]) for size in range(len(rest), 1, -1))), ""):
            said += word
        else:
            said += _character(rest[0], rest[1:2], starts_word and not said)
    return said


def is_sino(word: str) -> bool:
    """Tell whether hanja could spell every syllable."""
    return set(word) <= _syllables()


def spellings(word: str) -> list[str]:
    """Give a Sino-Korean word's spellings in hanja: 시점 is 時點, 視點 or 始點."""
    return _spellings().get(word, [])


def _word(characters: str) -> str:
    """Give the word that the dictionary spells so, or else a noun that their readings can make."""
    if word := _RARER_READINGS.get(characters) or hanja_words().get(characters):
        return _as_spelled(word)
    if characters[0] == "不":
        return ""
    made = (_as_spelled(syllables) for syllables in product(*map(_possible_readings, characters)))
    # A noun that the dictionary spells with other hanja may only sound alike.
    return min(filter(_is_noun, made), key=lambda noun: len(spellings(noun)), default="")


def _is_noun(word: str) -> bool:
    first, *rest = analyse(word)
    # Almost any two syllables are someone's name, but few of those have a spelling. 부활 is listed as one.
    is_name = first.tags == ("NNP",) and (len(word) > 2 or bool(spellings(word)))
    return not rest and (first.tags == ("NNG",) or is_name)


def _character(character: str, following: str, starts_word: bool) -> str:
    if character == "不":
        return "부" if Syllable.of(_usual_reading(following) or "가").onset in "ㄷㅈ" else "불"
    if not (reading := _usual_reading(character)):
        return character
    return _as_spelled(reading) if starts_word else reading


def _as_spelled(word: Iterable[str]) -> str:
    """Drop the ㄹ and ㄴ that spelling drops: 로인 is 노인, 녀자 is 여자, and 비률 is 비율."""
    first, *_ = syllables = [Syllable.of(character) for character in word]
    if first.onset in "ㄴㄹ":
        first.onset = "ㅇ" if first.vowel in "ㅑㅕㅖㅛㅠㅣ" else "ㄴ"
    for left, right in pairwise(syllables):
        if left.coda in ("", "ㄴ") and str(right) in "렬률":
            right.onset = "ㅇ"
    return "".join(map(str, syllables))


def _usual_reading(character: str) -> str:
    if character in _in_words():
        return _in_words()[character][0]
    if len(placed := _by_place().get(character, [])) == 1:
        return placed[0]
    return _in_words().get(unicodedata.normalize("NFC", character), [""])[0]


def _possible_readings(character: str) -> list[str]:
    forms = [character, *_duplicates().get(character, ())]
    placed = [reading for form in forms for reading in _by_place().get(form, ())]
    return list(dict.fromkeys([*_in_words().get(character, ()), *placed]))


@cache
def _korean_forms() -> dict[str, str]:
    """Give the hanja that each shortened or variant form stands for: 学 is 學.

    Forms that only Chinese has are left out, so that a Chinese line is not read as Korean.
    """
    import opencc

    known = [c for c in (*_by_place(), *_in_words()) if c <= "\u9fff"]
    shortened = opencc.OpenCC("t2jp").convert(" ".join(known)).split()
    forms = {form: character for form, character in zip(shortened, known, strict=True) if form != character}
    return forms | dict(zip("青清教既飲", "靑淸敎旣飮", strict=True))


@cache
def _spellings() -> dict[str, list[str]]:
    found, at_start = defaultdict(list), cache(_as_spelled)
    for spelling, word in hanja_words().items():
        found[at_start(word[0]) + word[1:]].append(spelling)
    return dict(found)


@cache
def _in_words() -> dict[str, list[str]]:
    """Give each character's readings in the dictionary's words, the commonest first."""
    uses = Counter(zip("".join(hanja_words()), "".join(hanja_words().values()), strict=True))
    readings: dict[str, list[str]] = defaultdict(list)
    for (character, syllable), count in uses.most_common():
        own = readings[character]
        if not own or count >= _LEAST_SHARE * uses[character, own[0]]:
            own.append(syllable)
    return readings | {"金": ["금"]}  # The dictionary has it only in names.


@cache
def _by_place() -> dict[str, list[str]]:
    """Give the readings of the known neighbours of each other hanja in KS X 1001, which sorts by reading."""
    codes = bytes(b for row in range(0xCA, 0xFE) for cell in range(0xA1, 0xFF) for b in (row, cell))
    listed = codes.decode("euc_kr")
    known = [(place, _in_words()[c][0]) for place, c in enumerate(listed) if c in _in_words()]
    return {
        character: sorted({before, after})
        for (start, before), (end, after) in pairwise([*known, (len(listed), known[-1][1])])
        for character in listed[start + 1 : end]
    }


@cache
def _duplicates() -> dict[str, list[str]]:
    """Give the codes under which KS X 1001 lists a character again, for readings other than a dropped ㄹ."""
    forms = defaultdict(list)
    for character in _by_place():
        usual = unicodedata.normalize("NFC", character)
        if usual != character and Syllable.of(_usual_reading(usual) or "나").onset not in "ㄴㄹ":
            forms[usual].append(character)
    return dict(forms)


@cache
def _syllables() -> frozenset[str]:
    readings = {reading for options in _in_words().values() for reading in options}
    return frozenset([*readings, *map(_as_spelled, readings)])
