"""Where other versions of the trainer spell differently from 2.3."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from voxprep.targets.bert_vits2 import spelling
from voxprep.text.resources import Resources
from voxprep.text.spelling import Piece, Spelling


def matters(version: str, text: str) -> bool:
    """Whether this version may spell a normalised text otherwise than 2.3 does."""
    if version == "2.2":
        return re.search("[A-Za-z]", text) is not None
    return version == "japanese-extra"


def spell(text: str, language: str, version: str, extras: Resources) -> Spelling:
    if version == "japanese-extra":
        return _by_accent_phrase(text, extras)
    spelled = spelling.spell(text, language, extras)
    if version == "2.2":
        return replace(spelled, pieces=tuple(map(_without_consonant_tones, spelled.pieces)))
    return spelled


def _without_consonant_tones(piece: Piece) -> Piece:
    if piece.language != "en":
        return piece
    tones = (
        tone if phone[0] in "aeiou" else 0 for phone, tone in zip(piece.phones, piece.tones, strict=True)
    )
    return replace(piece, tones=tuple(tones))


def _by_accent_phrase(text: str, extras: Resources) -> Spelling:
    """Japanese-Extra writes ん as N, and follows pitch through a whole accent phrase instead of each word."""
    from voxprep.text import japanese

    text = re.sub("・・・|･･･|···", "...", text)
    spelled = spelling.spell(text, "ja", extras)
    words = [
        w for w in japanese.read(text, extras.lexicon.anew()).words if isinstance(w, japanese.JapaneseWord)
    ]
    phrases: list[list[int]] = []
    for word in words:
        if word.begins_phrase or not phrases:
            phrases.append([])
        phrases[-1] += word.steps
    tones, spoken = _levels(phrases), iter(words)
    pieces = []
    for piece in spelled.pieces:
        if piece.phones[0].isalpha():
            sounds = zip(piece.phones, next(spoken).pronunciation, strict=True)
            phones = tuple("N" if sound == "N" else phone for phone, sound in sounds)
            piece = replace(piece, phones=phones, tones=tuple(next(tones) for _ in phones))
        pieces.append(piece)
    return replace(spelled, pieces=tuple(pieces))


def _levels(phrases: Sequence[Sequence[int]]) -> Iterator[int]:
    """Low or high for each phone, from the steps of pitch after each."""
    for steps in phrases:
        levels = list(accumulate(steps[:-1], initial=0))
        lowest = min(levels)
        yield from (min(level - lowest, 1) for level in levels)
