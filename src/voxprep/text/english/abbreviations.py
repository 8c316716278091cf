"""What an abbreviation stands for, by the words around it."""

from __future__ import annotations

from voxprep.text.english import numbers
from voxprep.text.english.context import FUNCTION_WORDS, Context
from voxprep.text.english.dates import MONTHS
from voxprep.text.english.rules import table

_ALWAYS = table(
    "mr mister, mrs mrs, messrs messrs, prof professor, sgt sergeant, capt captain, lt lieutenant, "
    "cpl corporal, pvt private, cmdr commander, jr junior, sr senior, ltd limited, ave avenue, "
    "blvd boulevard, rd road, hwy highway, vs versus, etc etcetera, approx approximately, dept department, "
    "govt government, misc miscellaneous, km kilometers, kg kilograms, lbs pounds, tbsp tablespoon, "
    "tsp teaspoon, hrs hours, mins minutes, pts points, lvl level, pls please, "
    "plz please, thx thanks, ppl people"
)
_WITH_DOT = table(
    "corp corporation, bros brothers, assn association, univ university, esq esquire, cf compare, "
    "viz namely, maj major, adm admiral, tel telephone, ln lane, sq square, incl including, "
    "esp especially, lb pound"
)
_BEFORE_NAME = table(
    "gen general, col colonel, rev reverend, hon honorable, gov governor, "
    "sen senator, rep representative, pres president, fr father, ft fort, drs doctors, det detective"
)
_BEFORE_NUMBER = table(
    "no number, nos numbers, vol volume, ch chapter, fig figure, p page, pp pages, sec section, "
    "art article, apt apartment, ext extension, est established, ca circa, op opus"
)
_DAYS = table("mon monday, tue tuesday, tues tuesday, wed wednesday, thu thursday, thur thursday, fri friday")
_DAYS |= table("thurs thursday, sat saturday, sun sunday")
_MONTHS = {month[:3].lower(): month.lower() for month in MONTHS} | {"sept": "september"}
_TITLE_OR_STREET = {"dr": ("doctor", "drive"), "st": ("saint", "street")}
_NUMBER_WORDS = frozenset([*numbers.SMALL, *numbers.TENS])
_ORDINALS = frozenset(numbers.ordinal(str(day)) for day in range(1, 32))


def expand(context: Context) -> str | None:
    """The dictionary words that the word in this context stands for, if it is an abbreviation."""
    word = context.word()
    key = word.lower()
    dotted = context.word(1) == "."
    following = context.word(2 if dotted else 1)
    unmistakable = key in ("mrs", "vs", "etc") or (key in _MONTHS and _is_ordinal(following))
    if word.isupper() and len(word) > 1 and not (dotted or context.shouted or unmistakable):
        return None
    if key in _TITLE_OR_STREET:
        return _TITLE_OR_STREET[key][_is_street(context, following)]
    if key == "mt":
        return "mount" if following[:1].isupper() else None
    if key == "v":
        return "versus" if word == "v" and dotted and following.istitle() else None
    if key in _ALWAYS or (dotted and key in _WITH_DOT):
        return _ALWAYS.get(key) or _WITH_DOT[key]
    if word[0].isupper() and (key in _MONTHS or key in _DAYS):
        return _calendar(key, context, following)
    if key in _MONTHS and (
        _is_ordinal(following) or _is_ordinal(context.word(-1 - (context.word(-1) == "of")))
    ):
        return _MONTHS[key] if key != "mar" or following in _NUMBER_WORDS or dotted else None
    if not dotted:
        return None
    if key in _BEFORE_NAME and word[0].isupper() and _is_name(following):
        return _BEFORE_NAME[key]
    # Only a number that was in digits is in lower case here: "No. One more time." holds none.
    return _BEFORE_NUMBER.get(key) if following in _NUMBER_WORDS else None


def other_senses(key: str) -> tuple[str, ...]:
    """The words that a lower-case abbreviation may stand for, if there are several."""
    return _TITLE_OR_STREET.get(key, ())


def _is_name(word: str) -> bool:
    return word[:1].isupper() and word.lower() not in FUNCTION_WORDS


def _is_ordinal(word: str) -> bool:
    return word in numbers.TENS or word in _ORDINALS


def _is_street(context: Context, following: str) -> bool:
    previous = context.word(-1)
    named = _is_name(previous) or (
        previous.endswith(("first", "second", "third", "th")) and previous != "with"
    )
    if _is_name(following):
        return named and context.word().lower() == "st" and context.word(-2) not in ("", ".", '"')
    return named or context.word().lower() == "st"


def _calendar(key: str, context: Context, following: str) -> str | None:
    """Jan, Mar, Sun and Wed are also names and words, so they need a date beside them."""
    beside = [word.lower() for word in (context.word(-1), following)]
    numbered = beside[1] in _NUMBER_WORDS or (beside[1] in _ORDINALS and key in _MONTHS)
    dotted = context.word(1) == "." and (beside[0] in ("of", "on", "in") or not following[:1].isupper())
    unmistakable = key in ("feb", "apr", "aug", "sept", "oct", "nov", "dec", "tues", "thurs", "fri")
    ranged = any(
        context.word(side) in ("to", "and", "or", "through")
        and context.lower(2 * side) in (_DAYS if key in _DAYS else _MONTHS)
        for side in (-1, 1)
    )
    leads_date = key in _DAYS and following == "," and context.lower(2) in {*_MONTHS, *_MONTHS.values()}
    numbered = numbered or (following == "'" and context.word(2) in _NUMBER_WORDS | {"oh"})
    during = key in _MONTHS and beside[0] in ("in", "early", "late", "mid")
    during = during and (not following.isalpha() or beside[1] in FUNCTION_WORDS | {"last", "next"})
    ends = following == "" and key in ("jan", "sun")
    is_date = numbered or ranged or leads_date or during or unmistakable or (dotted and not ends)
    return (_MONTHS | _DAYS)[key] if is_date else None
