"""Rules for postal addresses in the United States, whose letters are no units and numbers no amounts."""

from __future__ import annotations

import re

from voxprep.text.choices import or_else
from voxprep.text.english import numbers
from voxprep.text.english.rules import Match, ReadingOptions, before, rule, table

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


@rule(
    rf"(?P<house>\d{{1,5}}) (?:(?P<point>{'|'.join(_POINTS)})\.? )?"
    r"(?:(?P<nth>\d{1,3})(?:st|nd|rd|th)|(?P<name>[A-Z][a-z]+(?: [A-Z][a-z]+)?)) "
    rf"(?P<way>(?i:{'|'.join([*_WAYS, *_WAYS.values()])}))\b(?!\.? (?-i:[A-Z][a-z]+'s))"
)
def street(match: Match, settings: ReadingOptions) -> str | None:
    if match["way"].islower() and match["way"] not in _WAYS:
        return None
    house = match["house"]
    said = settings.lexicon.choose(house, or_else(numbers.as_label(house), *numbers.ways(house)))
    name, way = match["name"] or numbers.ordinal(match["nth"]), match["way"]
    return f"{said} {_POINTS.get(match['point'], '')} {name} {_WAYS.get(way.lower(), way)}"


@rule(rf"(?<=[a-z], )({'|'.join(_STATES)})(?:,? (\d{{5}})\b|(?=[.,;]|$))")
def state(match: Match, settings: ReadingOptions) -> str | None:
    """A state after a town. Without a zip code, only one that is no word and no degree."""
    if not re.search(r"\b[A-Z][a-z]+, $", before(match)) or (match[1] in _ALSO_WORDS and not match[2]):
        return None
    name = settings.lexicon.choose(match[1], or_else(_STATES[match[1]], " ".join(match[1])))
    return f"{name} {numbers.digits(match[2] or '')}"
