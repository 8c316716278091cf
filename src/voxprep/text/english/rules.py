"""Defines the conventions on which trainers differ, and the rules that turn a pattern into words."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from voxprep.text.lexicon import Lexicon


@dataclass(frozen=True, slots=True)
class EnglishConventions:
    """The defaults stay closest to the text and to what a reader says.

    The front end reduces punctuation to `. , ? ! : ; … - – — ~ ' " ( )`, where `-` is a hyphen, `'` a
    straight quote or an apostrophe outside a word, and `"` any other quote.
    """

    marks: Mapping[str, str] = field(default_factory=dict)
    """A mark -> the marks written in its place, if any."""
    first_mark_only: bool = False
    """A run such as `?!` or `...` keeps its first mark."""
    split_hyphens: bool = False
    """The parts of "well-known" are words, with a mark between them."""
    split_capitals: bool = False
    """Each letter of an initialism and each part of a camel-case word is a word of its own."""
    capital_a_is_letter: bool = False
    """A capital "A" is the letter's name even as the article, unless all around it is in capitals."""
    strong_and: bool = False
    """The word "and" has its full vowel."""
    translate_latin: bool = False
    """The words "for example" and "that is" replace e.g. and i.e., which are otherwise spelled."""
    thousands_comma: bool = False
    """A comma follows "thousand", "million" and so on when at least a hundred remains."""
    before_cents: str = " and "
    """What stands between dollars and cents."""


_REACH = 32
_LAST_WORD = re.compile(r"([A-Za-z]+)[.:]?[ -]?$")


@dataclass(frozen=True, slots=True)
class ReadingOptions:
    conventions: EnglishConventions
    lexicon: Lexicon


Match = re.Match[str]
Reader = Callable[[Match, ReadingOptions], str | None]


@dataclass(frozen=True, slots=True)
class Rule:
    """`said` gives words and marks, or None to leave the place to later rules. Its "A" is the letter."""

    pattern: re.Pattern[str]
    said: Reader


def rule(pattern: str) -> Callable[[Reader], Rule]:
    """Make a rule of a function."""
    return lambda said: Rule(re.compile(pattern), said)


def fixed(pattern: str, words: str) -> Rule:
    """A rule that always says the same."""
    return Rule(re.compile(pattern), lambda match, settings: words)


def before(match: Match) -> str:
    """The last few words before a match."""
    return match.string[max(match.start() - _REACH, 0) : match.start()]


def after(match: Match) -> str:
    """The first few words after a match."""
    return match.string[match.end() : match.end() + _REACH]


def word_before(match: Match) -> str:
    """The word just before a match, as written, or nothing."""
    found = _LAST_WORD.search(before(match))
    return found[1] if found else ""


def word_after(match: Match) -> str:
    """The word just after a match and a space, if it is in lower case, or nothing."""
    found = re.match(" ([a-z]+)", after(match))
    return found[1] if found else ""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def table(entries: str) -> dict[str, str]:
    """A mapping written as `key value, key longer value, ...`."""
    return dict(entry.strip().split(" ", 1) for entry in entries.split(","))
