"""English in GPT-SoVITS's symbols: ARPAbet with stress digits."""

from __future__ import annotations

from voxprep.text import english
from voxprep.text.resources import Resources
from voxprep.text.spelling import Piece, Spelling
from voxprep.text.words import Word


def piece(word: Word) -> Piece:
    """An English word or mark."""
    return Piece(word.start, word.end, "en", word.pronunciation or (word.text.replace("'", "-"),))


def spell(text: str, version: str, extras: Resources) -> Spelling:
    """Spell one line. Every version has the same English."""
    line = english.read(text, extras.lexicon)
    return Spelling(line.text, line.text, tuple(map(piece, line.words)))
