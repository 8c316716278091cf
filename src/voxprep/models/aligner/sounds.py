"""The sounds that phones are made of, in IPA, and the families that they fall into.

A family is all that the aligner knows before it has heard the corpus, and what it falls back on for a
sound that it has heard seldom or never.
"""

from __future__ import annotations

from typing import NamedTuple

SILENCE = "_"
_MEMBERS = {
    "silence": SILENCE,
    "front": "i ɪ e ɛ eɪ y ʏ ø",
    "open": "a æ ɑ ʌ aɪ aʊ ɐ ɒ",
    "central": "ə ɚ ɝ ɨ ɯ œ ɤ ɜ ɵ ʉ",
    "back": "u ʊ o ɔ oʊ ɔɪ",
    "glide": "j w ɥ l ɹ ɾ r ʎ ɫ ɭ ɽ ʋ ʝ ʁ",
    "nasal": "m n ŋ ɴ ɲ ɳ",
    "voiced stop": "b d ɡ ɖ ɟ",
    "stop": "p t k pʰ tʰ kʰ p͈ t͈ k͈ c ʈ q",
    "closure": "p̚ t̚ k̚ ʔ",
    "affricate": "ts tsʰ tʃ dʒ tɕ tɕʰ t͈ɕ dʑ ʈʂ ʈʂʰ dz pf",
    "sibilant": "s z ʃ ʒ ɕ ʂ s͈ ʐ ʑ",
    "fricative": "f θ ç ɬ",
    "voiced fricative": "v ð β ɣ ʕ",
    "breath": "h x χ ħ ɦ",
}
FAMILY = {sound: family for family, sounds in _MEMBERS.items() for sound in sounds.split()}
_STOPS = ("stop", "voiced stop", "closure")

_VOWEL, _QUIET, _HISS = (0.9, 0.85, 0.5), (0.25, 0.2, 0.15), (0.3, 0.5, 0.9)
CUES = {
    "silence": [(0.05, 0.05, 0.05)] * 3,
    "front": [(0.9, 0.8, 0.55)] * 3,
    "open": [(0.9, 0.95, 0.55)] * 3,
    "central": [_VOWEL] * 3,
    "back": [(0.9, 0.85, 0.4)] * 3,
    "glide": [(0.85, 0.75, 0.35)] * 3,
    "nasal": [(0.85, 0.55, 0.25)] * 3,
    "voiced stop": [(0.6, 0.35, 0.2), (0.5, 0.25, 0.15), (0.6, 0.55, 0.45)],
    "stop": [(0.4, 0.25, 0.2), _QUIET, (0.4, 0.55, 0.6)],
    "closure": [_QUIET] * 3,
    "affricate": [(0.4, 0.25, 0.25), _HISS, _HISS],
    "sibilant": [_HISS] * 3,
    "fricative": [(0.3, 0.35, 0.5)] * 3,
    "voiced fricative": [(0.6, 0.4, 0.35)] * 3,
    "breath": [(0.45, 0.55, 0.45)] * 3,
}
"""Rough levels of voicing, formants and hiss at the start, middle and end of a sound: 0 is the clip's
quietest and 1 its loudest."""


def runs_into(family: str, following: str) -> bool:
    """Whether two sounds are held as one, with no release or onset between them, as in "black cat"."""
    if family in _STOPS:
        return following in (*_STOPS, "affricate")
    return family == following and family in ("sibilant", "nasal")


class Phone(NamedTuple):
    """What the TextGrid shows, and the sounds that it is made of."""

    label: str
    sounds: tuple[str, ...]


class SpokenWord(NamedTuple):
    """`before_mark` says that punctuation follows, which makes a pause likelier."""

    phones: tuple[Phone, ...]
    before_mark: bool = False
