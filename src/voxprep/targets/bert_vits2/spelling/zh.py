"""Mandarin in Bert-VITS2's symbols and tones."""

from __future__ import annotations

from voxprep.targets.bert_vits2.spelling import CHINESE
from voxprep.text import mandarin
from voxprep.text.chinese.pieces import spell_by_syllable
from voxprep.text.mandarin import syllables
from voxprep.text.mandarin.tones import ToneConventions
from voxprep.text.resources import Resources
from voxprep.text.spelling import Piece, Spelling
from voxprep.text.words import Word

_TONES = ToneConventions(neutral_guo=False)


def spell(text: str, extras: Resources) -> Spelling:
    return spell_by_syllable(mandarin.pronounce(text, extras, CHINESE, _TONES), _syllable, _mark, _english)


def _syllable(pinyin: str, position: int) -> Piece:
    initial, final, tone = syllables.split(pinyin)
    return Piece(position, position + 1, "zh", (initial, final), (tone, tone))


def _mark(word: Word) -> Piece:
    return Piece(word.start, word.end, "zh", (word.text,), (0,))


def _english(word: Word) -> Piece:
    from voxprep.targets.bert_vits2.spelling.en import piece

    return piece(word)
