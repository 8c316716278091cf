"""Cut a line into words and marks, writing out whatever is not made of letters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from voxprep.text import latin
from voxprep.text.english import dates, dictionary, endings, quantities, streets, symbols
from voxprep.text.english.dictionary import Phones
from voxprep.text.english.rules import ReadingOptions, Rule, fixed
from voxprep.text.lexicon import Lexicon
from voxprep.text.words import UnpronounceableError

WORD = re.compile(r"[A-Za-z]+(?:'[A-Za-z]+)*")
_WORD_OR_MARK = re.compile(rf"( *)(?:({WORD.pattern})|(\S))")
_ENTRY_ENDS = re.compile(r"(?i:'(s|d|ll))?(?:(?<![A-Za-z\d])|(?<=\d)(?![.,:]?\d)|(?<!\d)(?!'?[A-Za-z]))")

_AT_LETTER = (
    symbols.address,
    symbols.joined_initials,
    symbols.latin,
    symbols.roman,
    symbols.times,
    dates.morning,
    dates.hyphened,
    dates.zone,
    streets.state,
    streets.point,
    quantities.money,
    fixed(r"w/o\b", "without"),
    fixed(r"w/(?= )", "with"),
    fixed(r"(?<=\d)[aA](?![A-Za-z])|[aA](?=\d)", "A"),
)
_AT_DIGIT = (symbols.address, streets.street, streets.house_and_point, *dates.RULES, *quantities.RULES)
_AT_SIGN = (quantities.money, dates.calendar_span, *quantities.RULES, *symbols.RULES)


@dataclass(frozen=True, slots=True)
class Token:
    """A word or a mark, and whether a space comes before it. A word may have its phones already."""

    text: str
    spaced: bool
    is_word: bool = True
    phones: Phones = ()
    guessed: bool = False


def scan(line: str, settings: ReadingOptions) -> list[Token]:
    """The tokens of a line, or `UnpronounceableError` for all its characters that have no reading."""
    text = latin.plain(line)
    curly = "‘" in line or "’" in line
    tokens: list[Token] = []
    unreadable = []
    position, spaced = 0, False
    while position < len(text):
        count = len(tokens)
        if text[position] == " ":
            position, spaced = position + 1, True
        elif entry := user_entry(text, position, settings.lexicon):
            tokens.append(Token(text[position : entry[0]], spaced, phones=entry[1]))
            position = entry[0]
        elif found := _first_rule(text, position, settings):
            position, said = found
            tokens += _written_out(said, spaced)
        elif word := WORD.match(text, position):
            tokens.append(Token(word[0], spaced))
            position = word.end()
        else:
            if (mark := _mark(text, position, curly)) is None:
                unreadable.append(text[position])
            elif mark:
                tokens.append(Token(mark, spaced, is_word=False))
            position += 1
        spaced = spaced and len(tokens) == count
    if unreadable:
        raise UnpronounceableError(unreadable)
    return tokens


def user_entry(text: str, start: int, lexicon: Lexicon) -> tuple[int, Phones] | None:
    """The end and phones of the longest lexicon entry at `start` that is whole words, perhaps with 's."""
    for end, phones in lexicon.english_at(text, start):
        if rest := _ENTRY_ENDS.match(text, end):
            return rest.end(), endings.attach(phones, rest[1].lower()) if rest[1] else phones
    return None


def _first_rule(text: str, position: int, settings: ReadingOptions) -> tuple[int, str] | None:
    character = text[position]
    rules: Sequence[Rule] = _AT_SIGN
    if character.isascii() and character.isalnum():
        rules = _AT_DIGIT if character.isdigit() else _AT_LETTER
    for rule in rules:
        match = rule.pattern.match(text, position)
        if match and match[0] and (said := rule.said(match, settings)) is not None:
            return match.end(), said
    return None


def _written_out(said: str, spaced: bool) -> Iterator[Token]:
    for index, (space, word, mark) in enumerate(_WORD_OR_MARK.findall(said)):
        phones = dictionary.spell_out(word) if word == "A" else ()
        yield Token(word or mark, bool(space) if index else spaced, bool(word), phones)


def _mark(text: str, position: int, curly: bool) -> str | None:
    character, previous, following = (
        text[position],
        text[position - 1 : position],
        text[position + 1 : position + 2],
    )
    if character == "-" and (previous in (" ", "-") or following == "-"):
        return "—"
    return '"' if character == "'" and curly else symbols.mark(character)
