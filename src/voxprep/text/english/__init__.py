"""English: text to words with ARPAbet pronunciations."""

from __future__ import annotations

import re

from voxprep.errors import ClipError
from voxprep.text.english.dictionary import look_up
from voxprep.text.lexicon import Lexicon
from voxprep.text.words import UnpronounceableError, Utterance, Word


def pronounce_run(text: str, offset: int, lexicon: Lexicon) -> list[Word]:
    """The words of a run of Latin letters inside a line of another language, at `offset` in that line."""
    words = []
    for match in re.finditer(r"[A-Za-z]+(?:'[A-Za-z]+)*", text):
        key = match[0].lower()
        phones = lexicon.words("en").get(key) or (look_up(key) if len(key) > 1 else ())
        phones = phones or tuple(p for c in key if c != "'" for p in look_up(c + "."))
        words.append(Word(match[0], offset + match.start(), offset + match.end(), "en", phones))
    return words


def read(text: str, lexicon: Lexicon) -> Utterance:
    """Normalise and pronounce one line."""
    if unknown := [c for c in text if c.isalnum() and not (c.isascii() and c.isalpha())]:
        raise UnpronounceableError(unknown)
    text = " ".join(re.sub(r"[^A-Za-z'.,?!]", " ", text).split())
    words = pronounce_run(text, 0, lexicon)
    if not words:
        raise ClipError("empty-text", "The text holds no word. Write out what is said.")
    words += [Word(m[0], m.start(), m.end(), "en") for m in re.finditer("[.,?!]", text)]
    return Utterance(text, tuple(sorted(words, key=lambda word: word.start)))
