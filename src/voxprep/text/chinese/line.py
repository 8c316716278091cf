"""Split a normalised line into Chinese clauses, English runs and marks, and read each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import cast

from voxprep.text.chinese.conventions import MARKS, ChineseConventions
from voxprep.text.chinese.normalise import ENGLISH, fold, normalise
from voxprep.text.chinese.script import HAN, comparable
from voxprep.text.lexicon import Lexicon, is_edge
from voxprep.text.words import UnpronounceableError, Utterance, Word, spoken_line

ClauseReader = Callable[[int, int, Mapping[int, str]], list[Word]]
"""Reads `[start, end)` of the line, given the user's syllables by position in that clause.

A character with no reading gets an empty syllable.
"""


class _Entries:
    """The lexicon's words of one language, found whichever script they are written in."""

    def __init__(self, words: Mapping[str, tuple[str, ...]]) -> None:
        self._syllables = {_key(fold(word)): syllables for word, syllables in words.items()}
        self._exact = words
        self._lengths = sorted({len(word) for word in self._syllables if word}, reverse=True)

    def find(self, text: str) -> Iterator[tuple[int, tuple[str, ...]]]:
        """The start and the syllables of each entry in the text, the longest first from the left."""
        if not self._lengths:
            return
        key, start = _key(text), 0
        while start < len(text):
            syllables = self._longest(text, key, start)
            if syllables:
                yield start, syllables
            start += len(syllables) or 1

    def _longest(self, text: str, key: str, start: int) -> tuple[str, ...]:
        for length in self._lengths:
            end = start + length
            syllables = self._exact.get(text[start:end]) or self._syllables.get(key[start:end], ())
            if end <= len(text) and len(syllables) == length and is_edge(key, start) and is_edge(key, end):
                return syllables
        return ()


def _key(text: str) -> str:
    return "".join(c.lower()[0] for c in comparable(text))


def _entries(lexicon: Lexicon, language: str) -> _Entries:
    if language not in lexicon.derived:
        lexicon.derived[language] = _Entries(lexicon.words(language))
    return cast("_Entries", lexicon.derived[language])


def write_out(text: str, language: str, conventions: ChineseConventions, lexicon: Lexicon) -> str:
    """The normalised line, still in the script that it was written in.

    Digits, signs and letters that the lexicon gives a reading stay as they are.
    """
    text, conventions = fold(text), replace(conventions, choose=lexicon.choose)
    parts, end = [], 0
    for start, syllables in _entries(lexicon, language).find(text):
        word = text[start : start + len(syllables)]
        if not re.fullmatch(f"[{HAN}]+", word) and "|" not in word:
            parts += [normalise(text[end:start], conventions), word]
            end = start + len(word)
    parts.append(normalise(text[end:], conventions))
    return re.sub("(?<=[A-Za-z])\0+(?=[A-Za-z])", " ", "\0".join(parts)).replace("\0", "")


def from_lexicon(written: str, language: str, lexicon: Lexicon) -> dict[int, str]:
    """The syllables that the lexicon gives the result of `write_out`, by position."""
    return {
        start + offset: syllable
        for start, syllables in _entries(lexicon, language).find(written)
        for offset, syllable in enumerate(syllables)
    }


def read_line(written: str, text: str, language: str, lexicon: Lexicon, read: ClauseReader) -> Utterance:
    """The words of `text`, which is the result of `write_out` in simplified characters."""
    given = from_lexicon(written, language, lexicon)
    shape = "".join("字" if position in given else c for position, c in enumerate(text))
    words: list[Word] = []
    unknown = ""
    for run in re.finditer(f"([{HAN}]+)|({ENGLISH})|([{MARKS}])|[^ ]", shape):
        start, end = run.span()
        if run[1]:
            clause = read(start, end, {i - start: given[i] for i in range(start, end) if i in given})
            syllables = [syllable for word in clause for syllable in word.pronunciation]
            unknown += "".join(c for c, known in zip(written[start:end], syllables, strict=True) if not known)
            words += clause
        elif run[2]:
            from voxprep.text.english import pronounce_run

            words += pronounce_run(run[2], start, lexicon)
        elif run[3]:
            words.append(Word(run[3], start, end, language))
        else:
            unknown += run[0]
    if unknown:
        raise UnpronounceableError(unknown)
    return spoken_line(text, words)
