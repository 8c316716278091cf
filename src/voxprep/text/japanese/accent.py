"""Accent phrases and their pitch."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from voxprep.text.japanese.kana import moras
from voxprep.text.japanese.openjtalk import Morpheme

_JOINING = re.compile(r"(?:([^%/]+)%)?([A-Z]\d+)(?:@(-?\d+))?")
_PARTICLES = ("助詞", "助動詞")


def phrases(morphemes: Sequence[Morpheme]) -> list[list[Morpheme]]:
    groups: list[list[Morpheme]] = []
    for morpheme in morphemes:
        if groups and morpheme.attached:
            groups[-1].append(morpheme)
        else:
            groups.append([morpheme])
    return groups


def restore_boundaries(morphemes: Sequence[Morpheme]) -> None:
    """Cut accent phrases where stock OpenJTalk cuts them.

    pyopenjtalk-plus joins 勉強|して|いる into one phrase. Voices are trained and run with the short
    phrases, and this way both libraries give much the same marks.
    """
    for phrase in phrases(morphemes):
        for before, morpheme in pairwise(phrase):
            morpheme.attached = not _begins_phrase(before, morpheme)
        first, *rest = phrases(phrase)
        if rest and first[0].nucleus > sum(morpheme.length for morpheme in first):
            first[0].nucleus = 0
        for part in rest:
            # That library never lets this noun lead a phrase, and its entry lacks the noun's own accent.
            if part[0].text in ("こと", "事"):
                part[0].nucleus = 2
            combine(part)
        for part in (first, *rest):
            _restore_nucleus(part)


def _restore_nucleus(phrase: Sequence[Morpheme]) -> None:
    """Mark the fall where stock OpenJTalk does, in the forms on which the two libraries always differ."""
    head, length = phrase[0], 0
    for before, word in pairwise(phrase):
        length += before.length
        if word.inflection.startswith("特殊・タイ") and head.nucleus:
            head.nucleus = length + 1
        elif head.nucleus == length - 1 > 0 and _falls_at_joint(before, word):
            head.nucleus = length


def _falls_at_joint(before: Morpheme, word: Morpheme) -> bool:
    """食べ|た and 誕生|日, where pyopenjtalk-plus has the fall one mora earlier."""
    if before.part == "動詞":
        return before.inflection.startswith("一段") and before.inflection.endswith("連用形")
    return before.kana.endswith(("ー", "ン", "ッ")) and word.joining == "C3"


def _begins_phrase(before: Morpheme, word: Morpheme) -> bool:
    if word.subpart == "接尾" or word.part in _PARTICLES:
        return False
    if word.part == "形容詞" and word.subpart == "非自立":
        return False
    if before.part in _PARTICLES:
        return True
    if word.part == "動詞":
        return before.part == "名詞" and word.subpart != "非自立"
    return word.part == "名詞" and before.part in ("動詞", "形容詞", "連体詞")


def combine(phrase: Sequence[Morpheme]) -> None:
    """Turn the first morpheme's own nucleus into the phrase's, by the dictionary's joining types."""
    head = phrase[0]
    length = head.length
    for before, word in pairwise(phrase):
        for part, kind, shift in _JOINING.findall(word.joining):
            if part in before.part:
                moved = length + int(shift or 0)
                head.nucleus = {
                    "F2": head.nucleus or moved,
                    "F3": head.nucleus and moved,
                    "F4": moved,
                    "F5": 0,
                    "C1": length + word.nucleus,
                    "C2": length + 1,
                    "C3": length,
                    "C4": 0,
                }.get(kind, head.nucleus)
                break
        length += word.length


def loanword_nucleus(kana: str) -> int:
    """Where a foreign word usually falls: on the third mora from the end, if that can carry it."""
    parts = moras(kana)
    nucleus = max(len(parts) - 2, 1)
    while nucleus > 1 and parts[nucleus - 1] in "ーッンイ":
        nucleus -= 1
    return nucleus


def step(position: int, length: int, nucleus: int) -> int:
    """How pitch moves after the mora at `position`, from 1, of a phrase: -1, 0 or 1."""
    if position == length:
        return 0
    if position == nucleus:
        return -1
    return int(position == 1)
