"""What GPT-SoVITS's Mandarin and Cantonese share, without the dictionaries of either."""

from __future__ import annotations

from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.spelling import Piece
from voxprep.text.words import Word

CONVENTIONS = ChineseConventions(
    marks={"~": "…"},
    first_mark_only=True,
    liang_hundreds=False,
    labels_by_digit=True,
    half_past=True,
    until="至",
    units={"km": "千米", "°C": "度"},
)


def english_piece(word: Word) -> Piece:
    """Imports the English front end only for a line that needs it."""
    from voxprep.targets.gpt_sovits.spelling.en import piece

    return piece(word)
