"""The choices on which consumers of the English front end differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Conventions:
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
