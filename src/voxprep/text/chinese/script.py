"""Han characters and their simplified and traditional forms."""

from __future__ import annotations

from functools import cache
from typing import Any

HAN = "〇\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
"""The inside of a character class."""


def simplify(text: str) -> str:
    """The text in simplified characters, position for position."""
    return _convert(text, "t2s")


def traditional(text: str) -> str:
    """The text in traditional characters, position for position."""
    return _convert(text, "s2tw")


def comparable(text: str) -> str:
    """One spelling for the same words in either script. Traditional text writes 着 as 著."""
    return simplify(text).replace("著", "着")


def _convert(text: str, direction: str) -> str:
    convert = _converter(direction).convert
    converted = convert(text)
    if converted == text:
        return text
    if len(converted) != len(text):
        converted = [convert(character) for character in text]
    # Forms made by analogy, such as 𠮶 for 嗰, are in no dictionary and no BERT vocabulary.
    return "".join(
        new if len(new) == 1 and "\u4e00" <= new <= "\u9fff" else old
        for old, new in zip(text, converted, strict=True)
    )


@cache
def _converter(direction: str) -> Any:
    import opencc

    return opencc.OpenCC(direction)
