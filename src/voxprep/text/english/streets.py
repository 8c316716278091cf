"""Rules for postal addresses in the United States, whose letters are no units and numbers no amounts."""

from __future__ import annotations

import re

from voxprep.text.choices import or_else
from voxprep.text.english import numbers
from voxprep.text.english.rules import Match, ReadingOptions, before, rule, table, word_before

_POINTS = table("N North, S South, E East, W West, NE Northeast, NW Northwest, SE Southeast, SW Southwest")
_WAYS = table(
    "st Street, ave Avenue, rd Road, blvd Boulevard, dr Drive, ln Lane, ct Court, pl Place, hwy Highway, "
    "pkwy Parkway, expy Expressway, sq Square, ter Terrace, cir Circle"
)
_STATES = table(
    "AL Alabama, AK Alaska, AZ Arizona, AR Arkansas, CA California, CO Colorado, CT Connecticut, "
    "DE Delaware, FL Florida, GA Georgia, HI Hawaii, ID Idaho, IL Illinois, IN Indiana, IA Iowa, KS Kansas, "
    "KY Kentucky, LA Louisiana, ME Maine, MD Maryland, MA Massachusetts, MI Michigan, MN Minnesota, "
    "MS Mississippi, MO Missouri, MT Montana, NE Nebraska, NV Nevada, NH New Hampshire, NJ New Jersey, "
    "NM New Mexico, NY New York, NC North Carolina, ND North Dakota, OH Ohio, OK Oklahoma, OR Oregon, "
    "PA Pennsylvania, RI Rhode Island, SC South Carolina, SD South Dakota, TN Tennessee, TX Texas, UT Utah, "
    "VT Vermont, VA Virginia, WA Washington, WV West Virginia, WI Wisconsin, WY Wyoming"
)
_ALSO_WORDS = ("HI", "ID", "IN", "LA", "MA", "MD", "ME", "MS", "OH", "OK", "OR")
_POINT = "|".join(_POINTS)
_WAY = f"(?i:{'|'.join([*_WAYS, *_WAYS.values()])})"
_NTH = r"\d{1,3}(?:st|nd|rd|th)"
_NAME = "[A-Z][a-z]+(?: [A-Z][a-z]+)?"


@rule(
    rf"(?P<house>\d{{1,5}})(?P<letter>[A-D]?) (?:(?P<point>{_POINT})\.? )?"
    rf"(?:(?P<nth>{_NTH})|(?P<name>{_NAME})) (?P<way>{_WAY})\b(?!\.? [A-Z][a-z]+'s)"
)
def street(match: Match, settings: ReadingOptions) -> str | None:
    if match["way"].islower() and match["way"] not in _WAYS:
        return None
    name, way = match["name"] or numbers.ordinal(match["nth"][:-2]), match["way"]
    house = f"{_house(match['house'], settings)} {match['letter']}"
    return f"{house} {_POINTS.get(match['point'], '')} {name} {_WAYS.get(way.lower(), way)}"


@rule(rf"(\d{{1,5}}) ({_POINT})\.?(?= ({_NTH})|(?<![W.]) [A-Z][a-z])")
def house_and_point(match: Match, settings: ReadingOptions) -> str | None:
    """500 W 110th, or "at 12 N Main", where "Street" is left out. Before a name, W is more often watts."""
    if not (match[3] or word_before(match).lower() in ("", "at", "to", "on", "in")):
        return None
    return f"{_house(match[1], settings)} {_POINTS[match[2]]}"


def _house(number: str, settings: ReadingOptions) -> str:
    return settings.lexicon.choose(number, or_else(numbers.as_label(number), *numbers.ways(number)))


@rule(rf"({_POINT})\b(?:\.?(?= (?:{_NTH}|{_NAME}) ({_WAY})\b))?")
def point(match: Match, settings: ReadingOptions) -> str | None:
    """A point of the compass before a street's name, or after it: W 42nd St, K Street NW."""
    leads = match[2] and not word_before(match).istitle()
    follows = len(match[1]) == 2 and re.fullmatch(_WAY, word_before(match))
    return _POINTS[match[1]] if leads or follows else None


@rule(rf"(?<=[a-z], )({'|'.join(_STATES)})(?:,? (\d{{5}})\b|(?=[.,;]|$))")
def state(match: Match, settings: ReadingOptions) -> str | None:
    """A state after a town. Without a zip code, only one that is no word and no degree."""
    if not re.search(r"\b[A-Z][a-z]+, $", before(match)) or (match[1] in _ALSO_WORDS and not match[2]):
        return None
    name = settings.lexicon.choose(match[1], or_else(_STATES[match[1]], " ".join(match[1])))
    return f"{name} {numbers.digits(match[2] or '')}"
