"""Compares a given text with what a recogniser heard, and weighs each difference."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from rapidfuzz.distance import Levenshtein

from voxprep.stages.transcripts import word_of, words_of
from voxprep.text.numbers import has_digits, spell_numbers
from voxprep.writing import WORD

if TYPE_CHECKING:
    from voxprep.models.whisper.scoring import Scored

Span = tuple[int, int]
_LACKING_NATS, _PASSED_OVER_NATS, _FEW_WORDS = 3.5, 3.0, 3
_NUMERALS = [*range(32), *range(40, 100, 10), *range(100, 1000, 100), 1000, 2000, 10**4, 10**6, 10**8, 10**9]
_ENGLISH_NUMERALS = (
    "$2 £2 1905 " + " ".join(f"{n}th" for n in (*range(4, 21), 30)) + " 1st 2nd 3rd st nd rd th s"
)


class Difference(NamedTuple):
    """Holds its characters in the given text and in the heard one, and its weight against the first."""

    given: Span
    heard: Span
    score: float


class _Side:
    def __init__(self, text: str, tokens: Sequence[Scored], language: str) -> None:
        self.words = list(WORD.finditer(text))
        self.keys = [word_of(word[0], language).key for word in self.words]
        self._tokens = tokens

    def span(self, first: int, last: int) -> Span:
        """Give the characters of some words. No words lie at the end of the one before."""
        end = self.words[last - 1].end() if last else 0
        return (self.words[first].start(), end) if first < last else (end, end)

    def surprise(self, first: int, last: int) -> float:
        """Give that of the least likely token, in these words and the next."""
        start = self.span(first, last)[0]
        end = self.words[last].end() if last < len(self.words) else float("inf")
        return max(
            (t.surprise for t in self._tokens if t.end >= start + (t.start < t.end) and t.start < end),
            default=0,
        )


def differences(
    given: str, given_tokens: Sequence[Scored], heard: str, heard_tokens: Sequence[Scored], language: str
) -> Iterator[Difference]:
    """Score each difference by how much likelier the heard words are, and by how unlike the two sound.

    A rare word is unlikely even where it is right, but what is heard in its place is then much like it.
    """
    ours, theirs = _Side(given, given_tokens, language), _Side(heard, heard_tokens, language)
    for own, other in _unequal(ours.keys, theirs.keys, language):
        written, said = ours.keys[slice(*own)], theirs.keys[slice(*other)]
        surprise = ours.surprise(*own) - theirs.surprise(*other) + _allowance(written, said)
        score = surprise * _unlikeness(written, said, language)
        if score > 0:
            yield Difference(ours.span(*own), theirs.span(*other), round(score, 2))


def _unequal(ours: list[str], theirs: list[str], language: str) -> list[tuple[Span, Span]]:
    """Give the runs of words that differ. Beside digits, a word for a number is equal only by chance."""
    runs: list[tuple[Span, Span]] = []
    for op in (op for op in Levenshtein.opcodes(ours, theirs) if op.tag != "equal"):
        first, their_first = op.src_start, op.dest_start
        if runs:
            (start, end), (their_start, _) = runs[-1]
            is_number = has_digits("".join([*ours[start : op.src_end], *theirs[their_start : op.dest_end]]))
            if end == first or (is_number and _number_words(language).issuperset(ours[end:first])):
                first, their_first = start, their_start
                runs.pop()
        runs.append(((first, op.src_end), (their_first, op.dest_end)))
    return runs


def _allowance(written: Sequence[str], said: Sequence[str]) -> float:
    """Allow for the decoder, which passes over words with little surprise, in a given text and in its own."""
    more = len(said) - len(written)
    if 0 < more <= _FEW_WORDS and (not written or len("".join(said)) > len("".join(written)) + 1):
        return _LACKING_NATS
    return -_PASSED_OVER_NATS if -more > 2 * _FEW_WORDS else 0


def _unlikeness(written: Sequence[str], said: Sequence[str], language: str) -> float:
    """Give 0 for two ways to write the same sounds, and 1 for words with nothing in common."""
    if written and said and has_digits("".join(written)) != has_digits("".join(said)):
        # A number has too many readings to hold digits against words.
        numerals = _number_words(language)
        written, said = (
            [k for k in keys if not has_digits(k) and k not in numerals] for keys in (written, said)
        )
    short, long = sorted(("".join(written), "".join(said)), key=len)
    is_abbreviation = re.fullmatch("[b-df-hj-np-tv-xz]{2,3}", short) and re.match(".*".join(short), long)
    return 0 if is_abbreviation else Levenshtein.normalized_distance(short, long)


@cache
def _number_words(language: str) -> frozenset[str]:
    numerals = [*map(str, _NUMERALS), "1.5", "1,5", "5%", _ENGLISH_NUMERALS if language == "en" else ""]
    spelled = " ".join(spell_numbers(numeral, language).text for numeral in numerals)
    return frozenset(word.key for word in words_of(spelled, language))
