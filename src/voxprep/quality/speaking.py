"""Syllables per second, from a count that needs no dictionary."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

_HAN = re.compile("[\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+")
_HANGUL = re.compile("[\uac00-\ud7a3]+")
# Small kana other than っ share the beat of the one before.
_KANA = re.compile("(?![ぁぃぅぇぉゃゅょゎァィゥェォャュョヮ])[ぁ-ゖァ-ヺー]")
_AS_LATIN = {
    **dict.fromkeys(map(ord, "бвгджзйклмнпрстфхцчшщβγδζθκλμνξπρσςτφχψßł"), "t"),
    **dict.fromkeys(map(ord, "аеёиоуыэюяієїαεηιουωάέήίόύώæøœı"), "a"),
}
_OTHER_LETTERS = re.compile(
    r"[^\W\d_\x00-\u052f\u1100-\u11ff\u3005-\u30ff\u3400-\ufaff\U00020000-\U000323af]"
)
# The e of "made", "makes" and "named", but not of "the", "table", "places" or "wanted".
_SILENT_E = re.compile(rb"e(?:(?<=[a-z]{2}[^aeiouy ]e)(?<![^aeiouylr]le)(?: |(?<![cgsxzh]e)s |(?<![td]e)d ))")
_LETTERS = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256))
_SOUNDS = bytes(
    ord("a" if chr(code) in "aeiouy" else "0" if chr(code) in "0123456789" else " ") for code in range(256)
)
_MORAE_PER_KANJI = 1.8
_SYLLABLES_PER_DIGIT = {"zh": 1.3, "yue": 1.3, "ko": 1.3, "ja": 2.5}
_SYLLABLES_PER_OTHER_DIGIT = 1.6
_SYLLABLES_PER_OTHER_LETTER = 0.55


def speaking_rate(text: str | None, language: str | None, measures: Mapping[str, Any]) -> float | None:
    """Syllables (in Japanese, morae) per second of speech. None without words or without sound."""
    seconds = speech_seconds(measures)
    count = syllables(text, language) if text and seconds > 0 else 0
    return round(count / seconds, 2) if count else None


def speech_seconds(measures: Mapping[str, Any]) -> float:
    seconds: float | None = measures.get("speech")
    if seconds is None:
        seconds = (measures.get("duration") or 0) - (measures.get("lead") or 0) - (measures.get("trail") or 0)
    return seconds


def syllables(text: str, language: str | None) -> float:
    count = 0.0
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        text, count = _without_wide(text, language)
    letters = (text + " ").encode("ascii", "ignore").translate(_LETTERS)
    sounds = b" " + letters.translate(_SOUNDS)
    count += sounds.count(b" a") + sounds.count(b"0a")
    count += sounds.count(b"0") * _SYLLABLES_PER_DIGIT.get(language or "", _SYLLABLES_PER_OTHER_DIGIT)
    if language in (None, "en", "zh", "yue", "ja", "ko"):
        count -= len(_SILENT_E.findall(letters))
    return count


def _without_wide(text: str, language: str | None) -> tuple[str, float]:
    """The text's Latin letters and digits, and the syllables of the rest."""
    rest = _HAN.sub("", text)
    han, kana = len(text) - len(rest), len(_KANA.findall(rest))
    is_japanese = language == "ja" or (kana > 0 and language not in ("zh", "yue"))
    text = _HANGUL.sub("", rest)
    count = han * (_MORAE_PER_KANJI if is_japanese else 1) + kana + len(rest) - len(text)
    count += _SYLLABLES_PER_OTHER_LETTER * len(_OTHER_LETTERS.findall(text))
    return unicodedata.normalize("NFD", text.lower().translate(_AS_LATIN)), count
