"""Gives the aligner the phones of a language that has no front end: espeak-ng's, or else its letters."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

from voxprep.clip import Clip
from voxprep.engine.stages import Task
from voxprep.errors import ClipError
from voxprep.languages import LANGUAGES
from voxprep.models.aligner.sounds import FAMILY
from voxprep.stages.pronounce import Pronounced, WordStep, spell
from voxprep.text import espeak
from voxprep.text.lexicon import Lexicon
from voxprep.text.numbers import spell_numbers
from voxprep.writing import WORD, breaks

_LETTER = re.compile(r"\w[\u0300-\u036f]*|\S")
_ROMAN = {"ch": "tʃ", "sh": "ʃ", "zh": "ʒ", "kh": "x", "ng": "ŋ", "c": "k", "g": "ɡ", "x": "ks", "y": "j"}
_SOUND = re.compile("|".join(sorted(FAMILY.keys() - {"_"}, key=len, reverse=True)))
_NEUTRAL = "ə"
_SPELLED_WORDS = 40


@dataclass(frozen=True)
class AnyWordStep(WordStep):
    def reads(self, clip: Clip, value: Pronounced | None) -> Any:
        if (language := clip.language or "") in LANGUAGES:
            return super().reads(clip, value)
        return [clip.text, language, None if uses_letters(language) else espeak.espeak_version()]

    def process(self, task: Task) -> Pronounced:
        return spell_any(task.clip.text or "", task.clip.language or "", self.lexicon_for(task.clip))


@cache
def uses_letters(language: str) -> bool:
    return language not in LANGUAGES and not (language in espeak.VOICES and espeak.is_installed())


def letters_note(language: str) -> str:
    remedy = " With the 'espeak' extra they would be espeak-ng's." if language in espeak.VOICES else ""
    return f"The phones of {language} are its letters.{remedy}"


def spell_any(text: str, language: str, lexicon: Lexicon) -> Pronounced:
    """Pronounce a text with the language's front end, or else with espeak-ng, or else letter by letter."""
    if language in LANGUAGES:
        return spell(text, language, lexicon)
    text = spell_numbers(text, language).text
    words, spoken = list(WORD.finditer(text)), []
    ends = [found.offset for found in breaks(text, language)]
    first = 0
    for last, word in enumerate(words, 1):
        following = words[last].start() if last < len(words) else len(text)
        is_marked = any(word.end() <= end <= following for end in ends)
        if is_marked or last == len(words) or last - first == _SPELLED_WORDS:
            clause = words[first:last]
            for one, phones in zip(clause, _phones([w[0] for w in clause], language), strict=True):
                spoken += [(one.start(), one.end(), phones, is_marked and one is word)] if phones else []
            first = last
    if not spoken:
        raise ClipError("empty-text", "The text holds no word. Write what is said, or remove the line.")
    return {"norm_text": text, "words": spoken, "guessed": []}


def _phones(words: Sequence[str], language: str) -> Iterator[list[list[str]]]:
    """Give each word's phones, each as its label and its sounds."""
    if uses_letters(language):
        yield from map(_letters, words)
        return
    for word, labels in zip(words, _in_context(words, espeak.VOICES[language]), strict=True):
        phones = [[label, *sounds] for label in labels if (sounds := _sounds(label))]
        yield phones or _letters(word)


def _in_context(words: Sequence[str], voice: str) -> list[list[str]]:
    """Read a clause as a whole, for its liaisons and weak forms, and share its phones out among its words.

    espeak-ng joins some words and parts others, so the boundaries come from reading each word alone.
    """
    from rapidfuzz.distance import Levenshtein

    alone = [espeak.phones(word, voice) for word in words]
    whole = espeak.phones(" ".join(words), voice)
    # For each phone of the words alone, where it begins in the whole. A phone that is added joins the last.
    starts = [
        edit.dest_start + min(offset, edit.dest_end - edit.dest_start)
        for edit in Levenshtein.opcodes([phone for word in alone for phone in word], whole)
        for offset in range(edit.src_end - edit.src_start)
    ]
    ends = [[*starts, len(whole)][count] for count in accumulate(map(len, alone))]
    return [whole[start:end] or own for start, end, own in zip([0, *ends], ends, alone, strict=False)]


@cache
def _sounds(label: str) -> tuple[str, ...]:
    """Find the aligner's sounds in a phone. Length, tone and the finer marks are passed over."""
    # Some voices write a tone as ɜ or a digit, straight after the vowel.
    plain = re.sub(r"(?<=.)ɜ$", "", label).replace("g", "ɡ")
    found = _SOUND.findall(plain) or _SOUND.findall(unicodedata.normalize("NFKD", plain))
    return tuple(found) or ((_NEUTRAL,) if any(map(str.islower, label)) else ())


def _letters(word: str) -> list[list[str]]:
    letters = [[letter, *sounds] for letter in _LETTER.findall(word.lower()) if (sounds := _sounded(letter))]
    return letters or [[word, _NEUTRAL]]


@cache
def _sounded(letter: str) -> tuple[str, ...]:
    """Guess a letter's sounds from its romanisation. They only tell the aligner where to start learning."""
    from anyascii import anyascii

    roman = re.sub("|".join(_ROMAN), lambda letters: _ROMAN[letters[0]], anyascii(letter).lower())
    return tuple(_SOUND.findall(roman)) or ((_NEUTRAL,) if letter.isdecimal() else ())
