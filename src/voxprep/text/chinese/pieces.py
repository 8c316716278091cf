"""Cut a Chinese line into pieces: one for each syllable, mark and English word."""

from __future__ import annotations

from collections.abc import Callable

from voxprep.text.spelling import Piece, Spelling
from voxprep.text.words import Utterance, Word


def spell_by_syllable(
    utterance: Utterance,
    syllable: Callable[[str, int], Piece],
    mark: Callable[[Word], Piece],
    english: Callable[[Word], Piece],
) -> Spelling:
    """`syllable` is given a syllable and its position in the text."""
    pieces: list[Piece] = []
    for word in utterance.words:
        if not word.pronunciation:
            pieces.append(mark(word))
        elif word.language == "en":
            pieces.append(english(word))
        else:
            pieces += [syllable(spoken, i) for i, spoken in enumerate(word.pronunciation, word.start)]
    return Spelling(utterance.text, utterance.text, tuple(pieces), utterance.guessed)
