"""Rules for dates, decades and clock times."""

from __future__ import annotations

import re

from voxprep.text.choices import or_else
from voxprep.text.english import numbers
from voxprep.text.english.context import DETERMINERS, is_plural
from voxprep.text.english.rules import (
    Match,
    ReadingOptions,
    after,
    before,
    rule,
    word_after,
    word_before,
    word_set,
)

_MONTHS = "January February March April May June July August September October November December"
MONTHS = _MONTHS.split()
_NAMES = [*MONTHS, *(rf"{month[:3]}\.?" for month in MONTHS if month != "May"), r"Sept\.?"]
# In lower case, "may", "march" and "mar" are verbs, unless a year follows.
_MONTH = "|".join(
    [
        *_NAMES,
        *(name.upper() for name in _NAMES),
        *(name.lower() for name in _NAMES if name[:2] != "Ma"),
        r"ma(?:y|r\.?|rch)(?= (?:\d\d?,? )?[12]\d{3}\b)",
    ]
)
_DAY = r"(3[01]|[12]\d|0?[1-9])"
_NTH = "(?:st|nd|rd|th)?"
_ENDS = r"(?![A-Za-z\d%°]|[.,:/]\d)"
_AFTER_MONTH = re.compile(rf"\b(?:{_MONTH}) (?:the )?(?:\d\d? ?[-–] ?)?$")
_NAME = rf"(?:{_MONTH}|(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs?)?|Fri|Sat(?:ur)?|Sun)(?:day|\.)?)"
_HALF_OF_DAY = r" ?(?i:[ap]\.?m)(?![A-Za-z])"
BEFORE_DURATION = word_set(
    "for in wait waited after every within about takes took than under of lasts lasted"
)
AFTER_DURATION = re.compile(r" (?:later|ago|earlier|long|left|flat|behind|ahead|faster|slower)\b")
_TIMED_THING = re.compile(r" (?:cooldown|countdown|delay|timer|timeout|interval|pause)\b")
_TIMED_OR_DATED = re.compile(
    r" (?:ad|advert|commercial|spot|clip|video|sample|window|limit|break|rest|mark)\b"
)


def precedes_timed_thing(number: str, match: Match) -> bool:
    """Tell whether the noun after shows that an s is seconds: a 30s ad, but not an 80s ad."""
    is_decade = re.fullmatch("[4-9]0", number)
    return bool(_TIMED_THING.match(after(match)) or (not is_decade and _TIMED_OR_DATED.match(after(match))))


def duration(*amounts: str) -> str:
    """Say hours, minutes and seconds, leaving out those that are zero."""
    counted = zip(map(int, amounts), ("hour", "minute", "second"), strict=True)
    return (
        " ".join(f"{numbers.cardinal(str(n))} {unit}{'s' * (n != 1)}" for n, unit in counted if n) or "zero"
    )


def _month_named(name: str) -> str:
    return next(month for month in MONTHS if month[:3] == name[:3].title())


def _date(year: str, month: str, day: str, day_first: bool = False) -> str | None:
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return None
    name, nth = MONTHS[int(month) - 1], numbers.ordinal(day)
    said_year = numbers.in_pairs(year) if len(year) == 4 else numbers.minutes(int(year))
    return f"the {nth} of {name}, {said_year}" if day_first else f"{name} {nth}, {said_year}"


@rule(r"([12]\d{3})([-/.])(\d\d?)\2(\d\d?)(?!\d|[-/.]\d)")
def _year_first(match: Match, settings: ReadingOptions) -> str | None:
    return _date(match[1], match[3], match[4])


@rule(r"(\d\d?)([-/.])(\d\d?)\2([12]\d{3}|(?<=/)\d\d)(?!\d|[-/.]\d)")
def _year_last(match: Match, settings: ReadingOptions) -> str | None:
    first, separator, second, year = match.groups()
    month_first = _date(year, first, second)
    day_first = _date(year, second, first, day_first=True)
    return day_first or month_first if separator == "." else month_first or day_first


@rule(rf"(1[0-2]|0?[1-9])/{_DAY}{_ENDS}")
def _month_and_day(match: Match, settings: ReadingOptions) -> str | None:
    """Only after a word that leads to a date, and never a common fraction such as 3/4."""
    if int(match[1]) < int(match[2]) <= 8:
        return None
    dated = word_before(match).lower() in ("on", "until", "till", "since", "due", "dated")
    return f"{MONTHS[int(match[1]) - 1]} {numbers.ordinal(match[2])}" if dated else None


@rule(rf"[-–] ?(?=(?:{_NAME}|noon|midnight)(?![A-Za-z]))")
def calendar_span(match: Match, settings: ReadingOptions) -> str | None:
    """The dash of Mon-Fri, Jan 5-Feb 2 and 9am-noon."""
    start = rf"(?:\b{_NAME}(?: \d{{1,4}}{_NTH})?|\d{_HALF_OF_DAY}\.?|\bnoon) ?$"
    return "to" if re.search(start, before(match)) else None


@rule(_DAY + _ENDS)
def _day_after_month(match: Match, settings: ReadingOptions) -> str | None:
    dated = re.search(r"\bma(?:y|r\.?|rch) $", before(match)) and re.match(r",? [12]\d{3}\b", after(match))
    if not (dated or _AFTER_MONTH.search(before(match))):
        return None
    # "In March 5 people died."
    if re.search(r"\b[Ii]n \w+ $", before(match)) and is_plural(word_after(match)):
        return None
    nth = numbers.ordinal(match[1])
    # Few say "May six", and a faint TH is easily missed.
    return settings.lexicon.choose(match[0], {**or_else(nth, f"the {nth}"), numbers.cardinal(match[1]): -6.0})


@rule(rf"({_MONTH})-{_DAY}(?:-([12]\d{{3}}))?(?![\d-])")
def hyphened(match: Match, settings: ReadingOptions) -> str:
    """Jan-15-2020."""
    year = f", {numbers.in_pairs(match[3])}" if match[3] else ""
    return f"{_month_named(match[1])} {numbers.ordinal(match[2])}{year}"


@rule(rf"{_DAY}([-/])({_MONTH})\2([12]\d{{3}}|\d\d)(?![\d-])")
def _month_in_middle(match: Match, settings: ReadingOptions) -> str | None:
    """15-Jan-2020."""
    return _date(match[4], str(MONTHS.index(_month_named(match[3])) + 1), match[1], day_first=True)


@rule(rf"(?:{_DAY}{_NTH} ?[-–] ?)?{_DAY}{_NTH}(?= (?:{_MONTH})(?![A-Za-z]))")
def _day_before_month(match: Match, settings: ReadingOptions) -> str:
    days = " to the ".join(numbers.ordinal(day) for day in match.groups() if day)
    return f"{'' if word_before(match).lower() == 'the' else 'the '}{days} of"


@rule(rf"(2[0-4]|[01]?\d)(?::|\.(?=\d\d(?:[-–]\d\d?\.\d\d)?{_HALF_OF_DAY}))([0-5]\d)(?::([0-5]\d))?(?!\d)")
def _time(match: Match, settings: ReadingOptions) -> str:
    hour, minute, second = (int(part or 0) for part in match.groups())
    words = numbers.cardinal(match[1])
    if second:
        return duration(*match.groups())
    if minute:
        words += f" {numbers.minutes(minute)}"
    elif not re.match(rf"{_HALF_OF_DAY}| o'clock", after(match)):
        words += " o'clock" if 1 <= hour <= 12 else " hundred"
    return words


@rule(r"(?:(?<=\d)|(?<=\d ))(?:am|AM)(?![A-Za-z])")
def morning(match: Match, settings: ReadingOptions) -> str | None:
    return "A M" if re.search(r"(?<!\d)\d\d?(?:[:.]\d\d)* ?$", before(match)) else None


@rule(r"(?i:[ecmp][sd]t|gmt|utc)(?![A-Za-z])")
def zone(match: Match, settings: ReadingOptions) -> str | None:
    return " ".join(match[0].upper()) if re.search(r"(?i)\d ?[ap]\.?m\.? ?$", before(match)) else None


@rule(r"(?!1000'?s of)([12]\d\d0|[1-9]0)(?:'|(?<=(?:19|20)\d0) )?[sS](?![A-Za-z])")
def _decade(match: Match, settings: ReadingOptions) -> str | None:
    if len(match[1]) == 4:
        return numbers.plural(numbers.in_pairs(match[1]))
    previous = word_before(match).lower()
    timed = (
        previous in BEFORE_DURATION
        or (previous not in DETERMINERS and AFTER_DURATION.match(after(match)))
        or precedes_timed_thing(match[1], match)
    )
    seconds = timed and "'" not in match[0]
    return None if seconds else numbers.plural(numbers.cardinal(match[1]))


RULES = (
    *(_year_first, _year_last, _month_in_middle, _month_and_day, _time),
    *(_day_after_month, _day_before_month, _decade),
)
