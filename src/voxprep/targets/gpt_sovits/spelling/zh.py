"""Mandarin in GPT-SoVITS's symbols."""

from __future__ import annotations

import re

from voxprep.targets.gpt_sovits.spelling.chinese import CONVENTIONS, english_piece
from voxprep.text import mandarin
from voxprep.text.chinese.pieces import spell_by_syllable
from voxprep.text.mandarin import syllables
from voxprep.text.mandarin.tones import ToneConventions
from voxprep.text.resources import Resources
from voxprep.text.spelling import Piece, Spelling
from voxprep.text.words import Word

# The trainer's mark for a silence. Carets in a power or a smiley are not that.
_SILENCE = re.compile(r"(?<![\^_0-9])\^(?![\^_])")


def spell(text: str, version: str, extras: Resources) -> Spelling:
    text, silences = _SILENCE.subn("，", text)
    utterance = mandarin.pronounce(
        text, extras, CONVENTIONS, ToneConventions(erhua_copies_tone=version != "v1")
    )

    def mark(word: Word) -> Piece:
        # One caret turns every comma of the line into a silence.
        return Piece(word.start, word.end, "zh", ("SP3" if silences and word.text == "," else word.text,))

    return spell_by_syllable(utterance, _syllable, mark, english_piece)


def _syllable(pinyin: str, position: int) -> Piece:
    initial, final, tone = syllables.split(pinyin)
    return Piece(position, position + 1, "zh", (initial, f"{final}{tone}"))
