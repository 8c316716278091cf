"""What a rule is: a pattern tried at one place in the line, and the words that are said for it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from voxprep.text.english.conventions import Conventions
from voxprep.text.lexicon import Lexicon

_REACH = 32
_LAST_WORD = re.compile(r"([A-Za-z]+)[.:]?[ -]?$")


@dataclass(frozen=True, slots=True)
class Settings:
    conventions: Conventions
    lexicon: Lexicon


Match = re.Match[str]
Reader = Callable[[Match, Settings], str | None]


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


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def table(entries: str) -> dict[str, str]:
    """A mapping written as `key value, key longer value, ...`."""
    return dict(entry.strip().split(" ", 1) for entry in entries.split(","))
