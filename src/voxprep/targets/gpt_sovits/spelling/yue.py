"""Cantonese in GPT-SoVITS's symbols."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache

from voxprep.targets.gpt_sovits.spelling import chinese, symbols
from voxprep.text import cantonese
from voxprep.text.chinese.pieces import spell_by_syllable
from voxprep.text.resources import Resources
from voxprep.text.spelling import Piece, Spelling
from voxprep.text.words import Word

_CONVENTIONS = replace(chinese.CONVENTIONS, marks={"~": "-"}, first_mark_only=False)
# A syllable with no consonant gives up the start of its rime as the initial.
_INITIAL = re.compile("[gk]w|ng|a[aiuptk]|ong|o[nuik]|uk|ung|.")


def spell(text: str, version: str, extras: Resources) -> Spelling:
    def syllable(jyutping: str, position: int) -> Piece:
        return Piece(position, position + 1, "yue", _phones(jyutping, version))

    utterance = cantonese.pronounce(text, extras, _CONVENTIONS)
    return spell_by_syllable(utterance, syllable, _mark, chinese.english_piece)


@cache
def _phones(jyutping: str, version: str) -> tuple[str, ...]:
    """The phones of one character. A few, such as 瓩, are two syllables."""
    phones = []
    for initial, rest, tone in re.findall(rf"({_INITIAL.pattern})([a-z]*)(\d) ?", jyutping):
        phones += [f"Y{initial}", f"Y{rest or initial[-1]}{tone}"]
    return tuple(phone if phone in symbols(version) else "UNK" for phone in phones)


def _mark(word: Word) -> Piece:
    return Piece(word.start, word.end, "yue", (word.text,))
