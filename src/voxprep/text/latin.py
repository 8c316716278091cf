"""Plain forms and word boundaries of Latin text, on which English and the lexicon must agree."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

# The parts of a word in camel case: i|Phone, HTML|Parser, URL|s.
PART = re.compile(r"[A-Z]{2,}(?=s(?![a-z]))|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_REPLACED = {
    **dict.fromkeys("‘’‚‛ʻʼʹ´`", "'"),
    **dict.fromkeys("‐‑", "-"),
    **dict(zip("øØłŁđĐðÐħĦıəƏŋ", "oOlLdDdDhHieEn", strict=True)),
    **{"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"},
    **{"º": "°", "˚": "°", "⁄": "/", "∕": "/", "№": "#", "\u200b": " "},
}
# Compatibility forms would change what these say: 10² is not 102.
_KEPT = frozenset("™℠⁰¹²³⁴⁵⁶⁷⁸⁹⁻″…")
_ACCENTS = re.compile("[\u0300-\u036f\u20d0-\u20ff\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_UNUSUAL = re.compile(r"[^ -_a-~]")
_SPACES = re.compile(" {2,}")


def plain(text: str) -> str:
    """`text` with ASCII for Latin letters, digits and apostrophes, single spaces, and nothing invisible."""
    text = _UNUSUAL.sub(lambda match: _plain_character(match[0]), unicodedata.normalize("NFC", text))
    return _SPACES.sub(" ", text).strip()


@lru_cache(maxsize=16384)
def _plain_character(character: str) -> str:
    if character in _REPLACED:
        return _REPLACED[character]
    if character in _KEPT:
        return character
    category = unicodedata.category(character)
    if character.isspace() or category == "Cc":
        return " "
    if category == "Cf":
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(character))
    compatible = unicodedata.normalize("NFKC", character)
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", compatible))
    bare = "".join(_REPLACED.get(part, part) for part in bare)
    if category == "No" and "/" in bare:
        return f" {bare} "  # 1½ is not 11/2
    return bare if bare.isascii() else compatible
