"""Writes out the numbers of a text in any language, and says which of them may have been said otherwise.

English, Chinese and Korean have rules of our own. The other languages have Unicode's, from unicode-rbnf.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

import regex

from voxprep.errors import ClipError
from voxprep.languages import base_of, describe, language_among, language_named
from voxprep.text.choices import Chooser
from voxprep.writing import Mark, mark_between

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

# Digits with all that joins them, as in 1.000,5 and 3:30 and 1990-95.
_NUMERAL = regex.compile(r"\d{1,3}(?:[ \xa0\u202f]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[\p{P}\p{S}]\d+)*")
_SIGN = r"[\p{Sc}%‰٪％°§#№+×=<>²³½¼¾]"
_SIGN_BEFORE, _SIGN_AFTER = regex.compile(rf"(?:{_SIGN}\s?|(?<!\w)[-−])$"), regex.compile(rf"\s?{_SIGN}")
# The other languages in these scripts have a decimal comma.
_COMMA_SCRIPTS = ("latin", "cyrl", "grek", "armn", "geor")
_DECIMAL_POINT = ("cy", "en", "es-419", "fil", "ga", "ms", "mt", "sw", "zu")
_YEARS_IN_HUNDREDS = ("da", "de", "nb", "nl", "nn", "no", "sv")
_YEARS = range(1100, 2100)
_MOST_DIGITS = 12


class SpelledNumbers(NamedTuple):
    text: str
    unsure: list[tuple[str, str]]
    """The numerals that have other readings, each with the words that were written for it."""
    left: list[str]
    """The numerals that are still in digits."""


def has_digits(text: str) -> bool:
    return bool(re.search(r"\d", text))


def spell_numbers(text: str, language: str, readings: Mapping[str, str] | None = None) -> SpelledNumbers:
    """A numeral with a sign or an ending stays in digits, since the rules know only numbers on their own."""
    unsure = []

    def spell(numeral: regex.Match[str]) -> str:
        ways = _readings(numeral[0], language) if _stands_alone(numeral, language) else []
        if len(set(ways)) > 1:
            unsure.append((numeral[0], ways[0]))
        return ways[0] if ways else numeral[0]

    own = _by_own_rules(text, language, Chooser(readings or {})) if has_digits(text) else text
    text = _NUMERAL.sub(spell, text) if own is None else own
    return SpelledNumbers(text, unsure, _NUMERAL.findall(text))


def _by_own_rules(text: str, language: str, chooser: Chooser) -> str | None:
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    if language in ("zh", "yue"):
        from voxprep.text.chinese.conventions import ChineseConventions
        from voxprep.text.chinese.numbers import write_out_numbers

        usual = ChineseConventions(choose=chooser.choose)
        # The text keeps its own marks, but those within a number are folded, as they are for phonemes.
        text = re.sub(r"％|(?<=\d)[：．／－～](?=\d)", lambda mark: normalize("NFKC", mark[0]), text)
        return write_out_numbers(text, usual.in_cantonese() if language == "yue" else usual)
    if language == "ko":
        from voxprep.text.korean.normalise import expand, fold

        return expand(fold(text), chooser.choose)
    if language == "en":
        from voxprep.text import english
        from voxprep.text.lexicon import Lexicon

        with suppress(ClipError):
            return english.read(text, Lexicon(chooser=chooser)).text
    return None


def _stands_alone(numeral: regex.Match[str], language: str) -> bool:
    start, end = numeral.span()
    before, after = numeral.string[max(start - 3, 0) : start], numeral.string[end : end + 3]
    if _SIGN_BEFORE.search(before) or _SIGN_AFTER.match(after):
        return False
    if (
        after[:2] == ". "
        and after[2:]
        and mark_between(numeral[0], ". ", after[2:], language) < Mark.SENTENCE
    ):
        return False  # An ordinal.
    letters = [letter for letter in (before[-1:], after[:1]) if letter.isalpha()]
    return not (letters if describe(language).is_spaced else [*filter(str.isascii, letters)])


def _readings(numeral: str, language: str) -> list[str]:
    """Give the ways to say a numeral, the likeliest first, or none if it is no plain number."""
    has_comma = describe(language).script in _COMMA_SCRIPTS and language not in _DECIMAL_POINT
    point, group = (",", ".") if has_comma else (r".٫", ",٬")
    written = re.fullmatch(rf"(\d+|\d{{1,3}}(?:[\s'’{group}]\d{{3}})+)(?:[{point}](\d+))?", numeral)
    if not (written and (engine := _engine(language))):
        return []
    digits, decimals = re.sub(r"\D", "", written[1]), written[2]
    if len(digits) > _MOST_DIGITS or (len(digits) > 1 and not int(digits[0])):
        return []
    wholes = _forms(engine, int(digits))
    if decimals:
        return _with_decimals(engine, wholes, decimals)
    if wholes and numeral == digits and int(digits) in _YEARS and describe(language).is_spaced:
        years = _forms(engine, int(digits), "year")[:1]
        return [*years, *wholes] if base_of(language) in _YEARS_IN_HUNDREDS else [*wholes, *years]
    return wholes


def _with_decimals(engine: RbnfEngine, wholes: list[str], decimals: str) -> list[str]:
    """The library reads some languages' fractions wrongly, so it supplies only the word for the point."""
    three, five, both = ("".join(_forms(engine, number)[:1]) for number in (3, 5, "3.5"))
    point = re.fullmatch(rf"{re.escape(three)}( ?\w+ ?){re.escape(five)}", both)
    if not (point and wholes) or len(decimals) > _MOST_DIGITS:
        return []
    by_digit = (" " if " " in both else "").join(_forms(engine, int(digit))[0] for digit in decimals)
    return [f"{wholes[0]}{point[1]}{said}" for said in (by_digit, *_forms(engine, int(decimals))[:1])]


def _forms(engine: RbnfEngine, number: int | str, purpose: str = "cardinal") -> list[str]:
    """Give a number's usual form, and then those of the other genders and cases."""
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    try:
        result = engine.format_number(number, FormatPurpose[purpose.upper()])
    except (RbnfError, ValueError):
        return []
    others = (text for rules, text in result.text_by_ruleset.items() if "financial" not in rules)
    return [" ".join(text.replace("\u200b", "").split()) for text in (result.text, *others)]


@cache
def _engine(language: str) -> RbnfEngine | None:
    from unicode_rbnf import RbnfEngine

    # The library's bare `pt` is Brazilian.
    code = {"pt": "pt_PT", "pt-BR": "pt"}.get(language) or language_among(
        language, RbnfEngine.get_supported_languages()
    )
    is_own_script = code and describe(language_named(code) or "").script == describe(language).script
    return RbnfEngine.for_language(code) if code and is_own_script else None
