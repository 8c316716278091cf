"""Finds the words of a text, its sentence ends and its clause marks, in any script."""

from __future__ import annotations

import unicodedata
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import regex

from voxprep.languages import base_of, describe

SYLLABIC = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff々ぁ-ゖァ-ヺー가-힣"
# Thai, Lao, Khmer and Burmese. Only a dictionary could find their words, and a space ends a phrase.
_RUN_ON = r"\p{Line_Break=SA}"
_LETTERS = rf"(?:[\p{{L}}\p{{No}}\p{{Nl}}--[{SYLLABIC}{_RUN_ON}]][\p{{M}}\u200c\u200d]*)+"
# Armenian's marks of question and stress, Hebrew's of abbreviation and Catalan's dot stand inside words.
_JOINER = "(?:['’՛՜՞׳״]|(?<=[lL])·(?=[lL]))"
WORD = regex.compile(
    rf"[{SYLLABIC}]|\d+(?:[.,:٫٬]\d+)*|[เ-ไເ-ໄ]?[\p{{L}}&&{_RUN_ON}](?:[\u1039\u17d2]\p{{L}}|[\p{{M}}ะาำະາຳ])*"
    rf"|{_LETTERS}(?:{_JOINER}{_LETTERS})*",
    regex.V1,
)
"""A word or a number; one character of Chinese, Japanese or Korean; a consonant of Thai with its signs."""

STOPS = ".!?。！？؟۔।॥։።፧។။"
"""The commonest marks that end a sentence, for the inside of a character class."""
_IS_RUN_ON = regex.compile(_RUN_ON).match
_IS_IDEOGRAPHIC = regex.compile(f"(?![가-힣])[{SYLLABIC}]").match
_STOPS = regex.compile(r"[\p{Sentence_Terminal}…\n\u037e།༎๚๛--[.၊]]|፡፡", regex.V1)
_STRONG = regex.compile("[;:；：—؛፤፥፦៖\u0387]|--")
_COMMAS = regex.compile(r"[\p{Terminal_Punctuation})）՝--፡]", regex.V1)
# Marks that part two words without a space. The others may be a part of one, as in "3:1" or "a.m.".
_PARTING = regex.compile(r"--|[—…፡་]|[\p{Terminal_Punctuation}--\p{ASCII}]", regex.V1)
_OWN_STOPS = {"grek": ";", "armn": ":"}
_OWN_STRONG = {"grek": "·", "armn": "."}
_NEVER_FIRST = "々ーぁぃぅぇぉっゃゅょんァィゥェォッャュョン"
_TITLES = {
    "": "mr mrs ms dr prof st mt vs fig vol gen capt rev",
    "de": "hr fr nr bzw ca vgl sog ggf evtl inkl mio mrd",
    "es": "sr sra srta dra ud uds núm pág ee",
    "fr": "mm mme mlle av cf env",
    "it": "sig dott avv ing",
    "nl": "dhr mevr drs ir nr",
    "pl": "ul np im tzw św",
    "pt": "sr sra dra av",
    "ru": "ул им св проф",
    "uk": "вул ім св проф",
    "hi": "डॉ प्रो",
}
# These write an ordinal with a full stop, as in "am 3. Mai".
_DOTTED_ORDINALS = frozenset("bs cs da de et eu fi fo hr hu is lb lv nb nn no pl sk sl sr tr".split())  # noqa: SIM905
_FULL_STOPS = {
    **dict.fromkeys(("han", "kana"), "。"),
    **dict.fromkeys(("deva", "beng", "guru", "orya"), "।"),
    **dict.fromkeys(("thai", "laoo"), ""),
    **{"armn": "։", "ethi": "።", "khmr": "។", "mymr": "။", "tibt": "།"},
}
_OWN_FULL_STOPS = {"ur": "۔", "mr": "."}


class Mark(IntEnum):
    """How strongly a text breaks between two words."""

    JOINED = 0
    """It cannot be parted here."""
    NONE = 1
    CLAUSE = 2
    STRONG_CLAUSE = 3
    """A colon, a semicolon or a dash."""
    SENTENCE = 4


class Break(NamedTuple):
    offset: int
    """Where the text after it begins. Closing quotes lie before it, and opening ones after."""
    mark: Mark


def breaks(text: str, language: str) -> list[Break]:
    """Find a text's sentence ends and clause marks, the one at its end too."""
    words = list(WORD.finditer(text))
    found = []
    for one, other in pairwise(words):
        marks = text[one.end() : other.start()]
        found.append(Break(one.end() + parting(marks), mark_between(one[0], marks, other[0], language)))
    if words:
        marks = f"{text[words[-1].end() :].rstrip()} "
        found.append(Break(len(text), mark_between(words[-1][0], marks, "", language)))
    return [one for one in found if one.mark >= Mark.CLAUSE]


def mark_between(before: str, marks: str, after: str, language: str) -> Mark:
    """Judge what stands between two matches of `WORD`. `after` is empty at the end of a text."""
    spaced, script = any(map(str.isspace, marks)), describe(language).script
    if not (spaced or _IS_IDEOGRAPHIC(before) or _IS_IDEOGRAPHIC(after) or _PARTING.search(marks)):
        return Mark.JOINED
    if _STOPS.search(marks) or (script in _OWN_STOPS and _OWN_STOPS[script] in marks):
        return Mark.SENTENCE
    if script in _OWN_STRONG and _OWN_STRONG[script] in marks:
        return Mark.STRONG_CLAUSE
    if marks.strip() == "." and after and _is_abbreviation(before, after, base_of(language)):
        return Mark.NONE
    if "." in marks and not _is_lower(after):
        return Mark.SENTENCE
    if _STRONG.search(marks):
        return Mark.STRONG_CLAUSE
    # Where words have no spaces, a space is a mark.
    is_unspaced = all(_IS_IDEOGRAPHIC(word) or _IS_RUN_ON(word) for word in (before, after))
    if _COMMAS.search(marks) or (spaced and is_unspaced):
        return Mark.CLAUSE
    is_bound = (after and after in _NEVER_FIRST) or (before.isdecimal() and not spaced)
    return Mark.JOINED if is_bound else Mark.NONE


def _is_lower(word: str) -> bool:
    """Georgian's letters count as lower case, but it begins no sentence with a capital."""
    return word[:1].islower() and not "\u10d0" <= word[0] <= "\u10ff"


def _is_abbreviation(word: str, after: str, language: str) -> bool:
    if word.isdecimal():
        return language in _DOTTED_ORDINALS and len(word) <= 2
    if len(word) == 1 and word.isupper():
        return word != "I" or language != "en"
    if language == "de" and len(word) == 1:
        return True
    titles = f"{_TITLES['']} {_TITLES.get(language, '')}".split()
    return word.lower() in titles or (word.lower() == "no" and after.isdecimal())


def parting(marks: str) -> int:
    """Count how many of the marks between two words go with the first."""
    # French leaves a space inside its quotes.
    if spaces := [i for i, mark in enumerate(marks) if mark.isspace() and not marks[:i].endswith(" «")]:
        return spaces[-1]
    opening = (i for i, mark in enumerate(marks) if unicodedata.category(mark) in ("Ps", "Pi", "Sc"))
    return next(opening, len(marks))


@cache
def characters_of(*scripts: str) -> regex.Pattern[str]:
    """Give a pattern for a letter or a sign of these scripts. An unknown script may have any letter."""
    try:
        return regex.compile("[" + "".join(rf"\p{{scx={script}}}" for script in scripts) + "]")
    except regex.error:
        return regex.compile(r"[\p{L}\p{M}\p{P}]")


def full_stop(language: str) -> str:
    """Give the mark that ends a statement. Thai and Lao have none."""
    return _OWN_FULL_STOPS.get(language, _FULL_STOPS.get(describe(language).script, "."))
