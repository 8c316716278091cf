"""Coqui's cleaner and phonemiser for each language."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from voxprep.languages import base_of
from voxprep.text import espeak

# Coqui's French and Italian cleaners take words for abbreviations: "l'art." becomes "l'article".
_CLEANERS = {
    "en": "english_cleaners",
    "de": "basic_german_cleaners",
    "pt": "portuguese_cleaners",
    "zh": "chinese_mandarin_cleaners",
    **dict.fromkeys(("tr", "az"), "basic_turkish_cleaners"),
    **dict.fromkeys(("ja", "ko", "yue"), "basic_cleaners"),
}
_PHONEME_CLEANERS = {"en": "phoneme_cleaners", "zh": "chinese_mandarin_cleaners", "ja": "basic_cleaners"}
PHONEMIZERS = {
    **{language: ("espeak", voice) for language, voice in espeak.VOICES.items()},
    "zh": ("zh_cn_phonemizer", "zh-cn"),
    "ja": ("ja_jp_phonemizer", "ja-jp"),
}
"""Each with its name for the language."""

_RANGES = ((0x20, 0x7E), (0x250, 0x33F))
PHONEMES = "".join(chr(code) for first, last in _RANGES for code in range(first, last + 1))
PHONEMES += "æçðøħŋœβεθχΦäãõĩũẽᵊᵐᵑᵝᵻⁿ\u0348\u0361¡¿—…«»“”、。，？！：；"
"""ASCII, IPA and its diacritics. Coqui's own list would drop nasal vowels' tildes and the digits of tones."""


class Reading(NamedTuple):
    """`language` is the dataset's, which Coqui tells the cleaner."""

    cleaner: str
    language: str = ""
    phonemizer: str | None = None
    phoneme_language: str | None = None


def reading_of(languages: Collection[str | None], phonemes: bool) -> Reading:
    """A set in several languages gets a cleaner that knows none."""
    if len(languages) != 1 or not (language := next(iter(languages))):
        return Reading("basic_cleaners")
    if phonemes:
        cleaner = _PHONEME_CLEANERS.get(language, "multilingual_phoneme_cleaners")
    else:
        cleaner = _CLEANERS.get(base_of(language), "multilingual_cleaners")
    return Reading(cleaner, base_of(language), *PHONEMIZERS.get(language, ()))
