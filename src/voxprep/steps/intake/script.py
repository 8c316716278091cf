"""A script's words, and how well its text breaks before each."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

from voxprep.steps.intake.words import SYLLABIC, WORD, word_of

SENTENCE, CLAUSE = -4.0, 2.0
_STRONG_CLAUSE, _NO_MARK = 0.0, 7.0
_TITLES = {"mr", "mrs", "ms", "dr", "prof", "st", "mt", "vs", "no", "fig", "vol", "gen", "capt", "rev"}
_UNSPACED = re.compile(f"(?![가-힣])[{SYLLABIC}]")
_NEVER_FIRST = "々ーぁぃぅぇぉっゃゅょんァィゥェォッャュョン"


class Script:
    """Boundary i lies before word i. Its cost is None where the text cannot be parted."""

    def __init__(self, text: str, language: str) -> None:
        self._text = text
        found = list(WORD.finditer(text))
        self.words = [word_of(word[0], language) for word in found]
        between = [(a[0], text[a.end() : b.start()], b[0]) for a, b in pairwise(found)]
        self.costs = [SENTENCE, *(_cost(*parts) for parts in between), SENTENCE]
        inner = (word.end() + _parting(marks) for word, (_, marks, _) in zip(found, between, strict=False))
        self._offsets = [0, *inner, len(text)]

    def text(self, first: int, last: int) -> str:
        return self._text[self._offsets[first] : self._offsets[last]].strip()


def _cost(before: str, marks: str, after: str) -> float | None:
    spaced = any(map(str.isspace, marks))
    if not (
        spaced or _UNSPACED.match(before) or _UNSPACED.match(after) or re.search("[—…，。！？；]|--", marks)
    ):
        return None
    if re.search("[!?。！？…\n]", marks):
        return SENTENCE
    if "." in marks and not after[0].islower():
        initial = len(before) == 1 and before.isupper() and before != "I"
        title = before.lower() in _TITLES and (before.lower() != "no" or after.isdecimal())
        return _NO_MARK if marks.strip() == "." and (initial or title) else SENTENCE
    if re.search("[;:；：—]|--", marks):
        return _STRONG_CLAUSE
    # In Chinese and Japanese a space is a mark, and so is a line's end.
    if re.search("[,.，、)）]", marks) or (spaced and _UNSPACED.match(before) and _UNSPACED.match(after)):
        return CLAUSE
    return None if after in _NEVER_FIRST or (before.isdecimal() and not spaced) else _NO_MARK


def _parting(marks: str) -> int:
    """How many of the marks between two words go with the first."""
    if spaces := [i for i, mark in enumerate(marks) if mark.isspace()]:
        return spaces[-1]
    opening = (i for i, mark in enumerate(marks) if unicodedata.category(mark) in ("Ps", "Pi", "Sc"))
    return next(opening, len(marks))
