"""Tells whether a number without a unit is an amount, a year, a label (room 305) or a code (PIN 4821)."""

from __future__ import annotations

import re

from voxprep.text.choices import or_else
from voxprep.text.english import numbers
from voxprep.text.english.context import DETERMINERS, MODALS, SUBJECTS, is_plural
from voxprep.text.english.dates import MONTHS
from voxprep.text.english.rules import Match, ReadingOptions, after, before, word_after, word_before, word_set

BEFORE_LABEL = word_set(
    "apartment apt bus channel error exit flat flight form gate highway hwy interstate platform room route "
    "row runway seat suite train unit"
)
_NUMBERED = "account|booking|case|invoice|order|reference|ticket"
_HAS_NUMBER = f"{_NUMBERED}|card|claim|confirmation|member|model|phone|policy|routing|serial|tracking"
_BEFORE_CODE = re.compile(
    r"(?i)\b(?:pin|zip|code|passcode|password|otp|extension|ext|dial|dialed|text|isbn|id|digits|combination"
    rf"|end(?:ing|s) (?:in|with)|(?:{_HAS_NUMBER}|(?:my|your|his|her)(?: [a-z]+)?) (?:number|no\.?|#))"
    r"(?: is| was| are|[.:])? ?$"
)
_BEFORE_LONG_CODE = re.compile(
    rf"(?i)\b(?:{_NUMBERED}|(?!(?:the|a|total) )[a-z]+ (?:number|no\.)|text \w+ to) $"
)
_COUNTED = word_set("thousand million billion percent people times feet yards meters metres miles")
_BEFORE_AMOUNT = word_set("about almost around nearly over than only are were has have had")
_BEFORE_YEAR = word_set("in by since until year the")
_NAME = re.compile(r"(?:[\w,] [A-Z]|\B[A-Z])[A-Za-z]*[ -]$")
_EMERGENCY = ("911", "999", "112")


def chosen(number: str, likeliest: str, settings: ReadingOptions) -> str:
    """Give the likeliest words for a number, unless the clip's audio chose another way to say it."""
    ways = [way for way in numbers.ways(number.replace(",", "")) if way != likeliest.replace(",", "")]
    return settings.lexicon.choose(number, or_else(likeliest, *ways))


def bare_number(number: str, match: Match, settings: ReadingOptions) -> str:
    said = numbers.amount(number, settings.conventions.thousands_comma)
    if number.isdigit():
        if len(number) == 2 and number[0] == "0":
            said = numbers.minutes(int(number))
        elif len(number) > 2 and _is_code(number, match):
            said = numbers.digits(number)
        elif (len(number) == 3 and _is_label(match)) or (len(number) == 4 and _is_year(number, match)):
            said = numbers.as_label(number)
    return chosen(number, said, settings)


def follows_name(match: Match) -> bool:
    """Tell whether the word before has a capital that does not begin a sentence, and is no day or month."""
    previous = word_before(match)
    is_date = previous in MONTHS or previous.endswith("day")
    return bool(_NAME.search(before(match))) and previous != "I" and not is_date


def _second_word_before(match: Match) -> str:
    return "".join(before(match).lower().split()[-2:-1])


def _follows_label(match: Match) -> bool:
    """Tell "flight 370 leaves" from "they seat 370 guests"."""
    previous, following = word_before(match).lower(), word_after(match)
    is_verb = previous in ("bus", "form", "seat", "train") and (
        is_plural(following) or _second_word_before(match) in (SUBJECTS | MODALS) - {"to"}
    )
    return previous in BEFORE_LABEL and not is_verb and following not in _COUNTED


def _is_label(match: Match) -> bool:
    if re.search(r"(?<![A-Za-z\d])[A-Z]{1,3}$", before(match)) or re.match(r"[pA-Z]\b", after(match)):
        return not re.match("[KMB] [a-z]|K", after(match))
    # The article tells "a Cessna 172" from "I owe Bob 172".
    is_model = follows_name(match) and _second_word_before(match) in DETERMINERS
    following = word_after(match)
    return _follows_label(match) or (is_model and not is_plural(following) and following not in _COUNTED)


def _is_year(number: str, match: Match) -> bool:
    """Tell whether four digits are said in pairs, as a year or a room is."""
    if _follows_label(match) or ("1900" <= number < "2100" and word_after(match) not in _COUNTED):
        return True
    previous = word_before(match).lower()
    counts = is_plural(word_after(match)) and previous not in _BEFORE_YEAR
    if counts and (previous in _BEFORE_AMOUNT or not "1400" < number < "1900"):
        return False
    return "1000" < number < "3000"


def _is_code(number: str, match: Match) -> bool:
    if number[0] == "0" or (len(number) >= 10 and not number.endswith("000")):
        return True
    if number in _EMERGENCY and re.search(r"(?i)\bcall\w* $", before(match)):
        return True
    if number == "911" and re.match(r" (?:call|operator|dispatch)", after(match)):
        return True
    if re.search(r"\d[A-Z]+$", before(match)):
        return True
    if len(number) > 3 and not number.endswith("00") and re.search(r"[A-Za-z]$", before(match)):
        return not re.fullmatch(r"(?:19|20)\d\d", number)
    if word_before(match) == "in" and re.fullmatch(r"(?:1\d|20)\d\d", number):
        return bool(re.search(r"(?i)(?:card|account|number) end", before(match)))
    counts = is_plural(word_after(match))
    if _BEFORE_CODE.search(before(match)) and word_after(match) not in _COUNTED:
        return not (number.endswith("00") and (len(number) == 3 or counts or "number" in before(match)))
    is_round_or_year = re.fullmatch(r"\d+00|(?:19|20)\d\d", number)
    return (
        len(number) > 3 and not (counts or is_round_or_year) and bool(_BEFORE_LONG_CODE.search(before(match)))
    )
