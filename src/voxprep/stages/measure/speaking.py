"""Syllables per second, from a count that needs no dictionary.

It is counted for every clip in every run, so the work is done on UTF-8 bytes, by `translate` and `count`.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import Any

from voxprep.languages import LANGUAGES, base_of, script_of

_MORAE_PER_KANJI = 1.8
_SYLLABLES_PER_OTHER_DIGIT = 1.6
# By the first word of a letter's name in Unicode. Vowel signs are no letters, and a virama takes one back.
_SYLLABLES_PER_LETTER = {
    **dict.fromkeys(("ARMENIAN", "CYRILLIC", "GEORGIAN", "GREEK", "LATIN", "LAO", "THAI"), 0.4),
    **dict.fromkeys(("BENGALI", "DEVANAGARI", "ETHIOPIC", "GUJARATI", "GURMUKHI"), 0.75),
    **dict.fromkeys(("KANNADA", "MALAYALAM", "MYANMAR", "ORIYA", "SINHALA", "TAMIL", "TELUGU"), 1.0),
    "TIBETAN": 0.4,
}
_SYLLABLES_PER_OTHER_LETTER = 0.55
_VIRAMA = 9

_USUAL = "\x00-\x7f\u2010-\u2027\u3000-\u30ff\u4000-\u9fff\uac00-\ud7a3！（），：；？～"
_UNUSUAL = re.compile(f"[^{_USUAL}]")
_RARE_HAN = re.compile("[\u3400-\u3fff\U00020000-\U000323af]")
_AS_LATIN = {
    **dict.fromkeys(map(ord, "бвгджзйклмнпрстфхцчшщјљњђћџґўβγδζθκλμνξπρσςτφχψßłđ"), "t"),
    **dict.fromkeys(map(ord, "ьъ"), ""),
    **dict.fromkeys(map(ord, "аеёиоуыэюяієїαεηιουωάέήίόύώæøœı"), "a"),
}
_KANA = (b"\xe3\x81", b"\xe3\x82", b"\xe3\x83")
# Small kana other than っ share the beat of the one before.
_BEATLESS = re.compile("[ぁぃぅぇぉゃゅょゎァィゥェォャュョヮ・]")
# The e of "made", "makes" and "named", but not of "the", "table", "places" or "wanted".
_SILENT_E = re.compile(
    rb"e(?<=[^aeiouy ]e)(?<![^aeiouylr]le)(?<! .e)(?<! [st]he)(?: |(?<![cgsxzh]e)s |(?<![td]e)d )"
)
# The e of "table" and "langues", but not of "le" or "les".
_FRENCH_E = re.compile(r"[aeiouyàâéèêîôû][^\Waeiouyàâéèêîôû]+u?es?\b")


def _table(**classes: bytes) -> bytes:
    """For `translate`: each byte becomes the name of its class, or else a space."""
    names = {byte: ord(name) for name, members in classes.items() for byte in members}
    return bytes(names.get(byte, ord(" ")) for byte in range(256))


_WORDS = bytes(byte if chr(byte).isascii() and chr(byte).isalpha() else ord(" ") for byte in range(256))
# Vowels, digits, and the first bytes of Han and of Hangul.
_CLASSES = _table(v=b"aeiouy", d=b"0123456789", h=bytes(range(0xE4, 0xEA)), k=bytes(range(0xEA, 0xEE)))


def speaking_rate(text: str | None, language: str | None, measures: Mapping[str, Any]) -> float | None:
    """Syllables (in Japanese, morae) per second of speech. None without words or without sound."""
    seconds = speech_seconds(measures)
    count = syllables(text, language) if text and seconds > 0 else 0
    return round(count / seconds, 2) if count else None


def speech_seconds(measures: Mapping[str, Any]) -> float:
    seconds: float | None = measures.get("speech")
    if seconds is None:
        return (measures.get("duration") or 0) - (measures.get("lead") or 0) - (measures.get("trail") or 0)
    return seconds


def syllables(text: str, language: str | None) -> float:
    count, kana, known = 0.0, 0, LANGUAGES.get(language or "")
    written = text.lower() if language and base_of(language) == "fr" else ""
    if not text.isascii() and _UNUSUAL.search(text):
        text, count = _made_usual(text)
    encoded = f" {text} ".encode().lower()
    classes = encoded.translate(_CLASSES)
    if not text.isascii():
        if kana := sum(map(encoded.count, _KANA)):
            kana -= len(_BEATLESS.findall(text))
        is_japanese = script_of(language) == "kana" or (kana > 0 and script_of(language) != "han")
        count += classes.count(b"h") * (_MORAE_PER_KANJI if is_japanese else 1) + kana + classes.count(b"k")
    if digits := classes.count(b"d"):
        count += digits * (known.syllables_per_digit if known else _SYLLABLES_PER_OTHER_DIGIT)
        classes = classes.replace(b"d", b" ")
    if vowels := classes.count(b" v"):
        # Latin words in any language of ours are taken for English.
        silent = len(_SILENT_E.findall(encoded.translate(_WORDS))) if known or not language else 0
        silent += len(_FRENCH_E.findall(written)) if written else 0
        count += max(vowels - silent, 1)
    return count


def _made_usual(text: str) -> tuple[str, float]:
    """The text in ASCII, kana, Han and Hangul, and the syllables that it held in other scripts."""
    text = _RARE_HAN.sub("字", unicodedata.normalize("NFKC", text).lower().translate(_AS_LATIN))
    text = _UNUSUAL.sub(lambda match: unicodedata.normalize("NFD", match[0])[0], text)
    return _UNUSUAL.sub(" ", text), max(sum(map(_syllables_of, _UNUSUAL.findall(text))), 0)


@cache
def _syllables_of(character: str) -> float:
    if character.isdecimal():
        return _SYLLABLES_PER_OTHER_DIGIT
    script = unicodedata.name(character, "").partition(" ")[0]
    share = _SYLLABLES_PER_LETTER.get(script, _SYLLABLES_PER_OTHER_LETTER)
    return -share if unicodedata.combining(character) == _VIRAMA else share * character.isalpha()
