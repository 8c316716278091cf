"""Rules for money, measures, fractions, telephone numbers and every other use of digits."""

from __future__ import annotations

import re

from voxprep.text.choices import or_else
from voxprep.text.english import numbers
from voxprep.text.english.codes import BEFORE_LABEL, bare_number, chosen, follows_name
from voxprep.text.english.context import is_plural
from voxprep.text.english.dates import AFTER_DURATION, BEFORE_DURATION, duration, precedes_timed_thing
from voxprep.text.english.rules import (
    Match,
    ReadingOptions,
    after,
    before,
    rule,
    table,
    word_before,
    word_set,
)
from voxprep.text.notation import any_of

_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"

# A name is written as its plural, and what the singular lacks is in brackets.
CURRENCIES = table(
    "$ dollar(s), £ pound(s), € euro(s), ¥ yen, ₹ rupee(s), ₩ won, ₽ ruble(s), ¢ cent(s), ₿ bitcoin, "
    "₺ lira, ₱ peso(s), ₪ shekel(s), ฿ baht, ₫ dong, ₦ naira, US$ U S dollar(s), A$ Australian dollar(s), "
    "AU$ Australian dollar(s), C$ Canadian dollar(s), CA$ Canadian dollar(s), HK$ Hong Kong dollar(s), "
    "NZ$ New Zealand dollar(s), S$ Singapore dollar(s)"
)
_UNITS = table(
    "% percent, ‰ per mille, ° degree(s), °C degree(s) celsius, °F degree(s) fahrenheit, "
    "km kilometer(s), m meter(s), cm centimeter(s), mm millimeter(s), nm nanometer(s), μm micrometer(s), "
    "mi mile(s), yd yard(s), yds yard(s), ft feet, in inch(es), ha hectare(s), "
    "kg kilogram(s), KG kilogram(s), Kg kilogram(s), KM kilometer(s), g gram(s), mg milligram(s), "
    "μg microgram(s), mcg microgram(s), lb pound(s), lbs pound(s), oz ounce(s), "
    "L liter(s), l liter(s), ml milliliter(s), mL milliliter(s), dL deciliter(s), gal gallon(s), "
    "qt quart(s), tbsp tablespoon(s), Tbsp tablespoon(s), tsp teaspoon(s), "
    "h hour(s), hr hour(s), hrs hour(s), min minute(s), mins minute(s), s second(s), sec second(s), "
    "secs second(s), ms millisecond(s), μs microsecond(s), ns nanosecond(s), yr year(s), yrs year(s), "
    "wk week(s), mo month(s), mph mile(s) per hour, kph kilometer(s) per hour, kmh kilometer(s) per hour, "
    "mpg mile(s) per gallon, rpm R P M, bpm beat(s) per minute, fps frame(s) per second, "
    "Hz hertz, kHz kilohertz, MHz megahertz, GHz gigahertz, dB decibel(s), "
    "V volt(s), kV kilovolt(s), W watt(s), kW kilowatt(s), MW megawatt(s), GW gigawatt(s), "
    "kWh kilowatt hour(s), Wh watt hour(s), mA milliamp(s), mAh milliamp hour(s), Ω ohm(s), hp horsepower, "
    "cal calorie(s), kcal kilocalorie(s), kJ kilojoule(s), kPa kilopascal(s), psi P S I, "
    "KB kilobyte(s), kB kilobyte(s), MB megabyte(s), GB gigabyte(s), TB terabyte(s), "
    "kbps kilobit(s) per second, Mbps megabit(s) per second, Gbps gigabit(s) per second, px pixel(s), "
    "mbps megabit(s) per second, cc C C, bn billion"
)
_SCALES = table("k thousand, m million, mn million, b billion, bn billion, t trillion, tn trillion")
_POWERS = table("² square, 2 square, ³ cubic, 3 cubic, sq square, cu cubic")
_NOT_NOUNS = word_set("a an and at each for from in is of on or per that the to was")
_BEFORE_PLURAL = frozenset(numbers.SMALL[2:]) | word_set(
    "both all many some several the those these my your his her our their old new"
)
_COUNTED_IN_MILLIONS = word_set(
    "people followers subscribers subs users viewers views likes downloads players customers residents "
    "voters copies units shares homes jobs tons tonnes barrels dollars pounds euros parameters"
)

UNIT = any_of(_UNITS)
_STARTS_RANGE = re.compile(rf"[-–]\d+ ?{UNIT}(?![A-Za-z])(?<! in)")
_SIGN = any_of(CURRENCIES)
_SCALE = (
    rf"(?: (?P<scale>(?i:hundred|{'|'.join(numbers.SCALES)}))\b"
    rf"|(?: (?=(?i:bn|mn|b|m)\b(?![./]\w)))?(?P<short>(?i:{any_of(_SCALES)}))\b)?"
)
_PER = r"(?:/(?P<per>[A-Za-z]+))?"
# After a space, "in" is a unit only with a dot that does not end the sentence.
_UNIT = (
    rf"(?:(?P<gap>[ -]?)(?:(?P<area>sq|cu)\.?[ -]?)?"
    rf"(?P<unit>° ?[CF]|(?!(?<=[ -])in(?!\. [a-z])){UNIT})"
    rf"(?:(?<=[mt])(?P<power>[²³23]))?(?:(?<![A-Za-z\d])|(?![A-Za-z\d]|'[a-z]|\.[a-z]\.)){_PER})?"
)


def _name(name: str, one: bool) -> str:
    if one:
        return re.sub(r"\(\w+\)", "", name).replace("feet", "foot")
    return name.replace("(", "").replace(")", "")


def _describes_noun(match: Match) -> bool:
    """Whether this is like "a 5 km run", where the unit is singular."""
    following = re.match(" ([A-Za-z]{2,})", after(match))
    return word_before(match).lower() in ("a", "an") and bool(following and following[1] not in _NOT_NOUNS)


def _per(match: Match) -> str:
    unit = {"d": "day"}.get(match["per"]) or _UNITS.get(match["per"], match["per"])
    return f" per {_name(unit, one=True)}" if unit else ""


def _with_unit(words: str, one: bool, match: Match, settings: ReadingOptions) -> str:
    if not (unit := match["unit"]):
        return words
    unit = unit.replace(" ", "")
    name = _name(_UNITS[unit], one or match["gap"] == "-" or _describes_noun(match))
    if unit.lower() in settings.lexicon.words("en") and unit.isascii() and unit.isalpha():
        name = unit
    power = _POWERS.get(match["power"] or match["area"], "")
    return f"{words} {power} {name}{_per(match)}"


def _money(match: Match, settings: ReadingOptions, number: str = "") -> str:
    conventions, name, number = settings.conventions, CURRENCIES[match["sign"]], number or match["number"]
    scale = match["scale"] or _SCALES.get((match["short"] or "").lower(), "")
    whole, _, cents = number.partition(".")
    singular = _describes_noun(match)
    if scale or len(cents) > 2 or not name.endswith(("dollar(s)", "pound(s)", "euro(s)")):
        one = singular or (number == "1" and not scale)
        return (
            f"{numbers.amount(number, conventions.thousands_comma)} {scale} {_name(name, one)}{_per(match)}"
        )
    parts = []
    count = int(cents.ljust(2, "0"))
    if whole.strip("0") or not count:
        words = numbers.amount(whole or "0", conventions.thousands_comma)
        parts.append(f"{words} {_name(name, singular or whole == '1')}")
    if count:
        small = ("pence", "penny") if match["sign"] == "£" else ("cents", "cent")
        parts.append(f"{numbers.cardinal(str(count))} {small[count == 1]}")
    return conventions.before_cents.join(parts) + _per(match)


@rule(
    rf"(?P<sign>{_SIGN}) ?(?:(?P<low>{_NUMBER})(?P<low_scale> \w+illion|(?i:{any_of(_SCALES)}))?"
    rf"(?:[-–](?P=sign)?| [-–] (?P=sign)| to (?=[\d.]+ \w+illion)))?(?P<number>{_NUMBER}){_SCALE}{_PER}"
)
def money(match: Match, settings: ReadingOptions) -> str:
    """An amount after its sign, or a range, which names the currency once unless it has cents."""
    if not (low := match["low"]):
        return _money(match, settings)
    if "." in low and not (match["scale"] or match["short"]):
        return f"{_money(match, settings, low).removesuffix(_per(match))} to {_money(match, settings)}"
    scale = (match["low_scale"] or "").lower()
    said = f"{numbers.amount(low, settings.conventions.thousands_comma)} {_SCALES.get(scale, scale)}"
    return f"{said} to {_money(match, settings)}"


_sign_last = rule(rf"(?P<number>{_NUMBER}){_SCALE} ?(?P<sign>{_SIGN})(?! ?\d){_PER}")(_money)


@rule(
    r"\+\d{1,3}(?:[ .-]\(?\d{1,4}\)?){2,5}(?!\d)|\+\d{8,}|(?:1[ -])?\(\d{3}\)[ -]?\d{3}[ .-]\d{4}(?!\d)"
    r"|\d{3}([ .])\d{3}\1\d{4}(?!\d)|(?=[\d-]{9})\d+(?:-\d+){2,}|\d{3}(?:-(?!\d\d[05]0)| (?=0))\d{4}(?!\d)"
)
def telephone(match: Match, settings: ReadingOptions) -> str:
    return ("plus " if match[0][0] == "+" else "") + numbers.digits(match[0])


@rule(r"(1-)?(8(?:00|33|44|55|66|77|88)|900)-(?=[A-Z]{2}|\d+-[A-Z]{2})")
def _lettered_telephone(match: Match, settings: ReadingOptions) -> str:
    area = numbers.cardinal(match[2]) if match[2].endswith("00") else numbers.digits(match[2])
    return f"{'one ' * bool(match[1])}{area}"


@rule(r"([1-9]\d\d)\(([a-z])\)|(40[13])([kKb])(s?)\b")
def _statute(match: Match, settings: ReadingOptions) -> str:
    plural = "'s" if match[5] else ""
    return f"{numbers.as_label(match[1] or match[3])} {(match[2] or match[4]).upper()}{plural}"


@rule(r"([1-4])Q(\d\d)\b|([12])H(\d\d)\b")
def _part_of_year(match: Match, settings: ReadingOptions) -> str:
    part = f"{numbers.ordinal(match[1])} quarter" if match[1] else f"{numbers.ordinal(match[3])} half"
    article = "" if word_before(match).lower() == "the" else "the "
    return f"{article}{part} of {numbers.minutes(int(match[2] or match[4]))}"


@rule(r"\d+(?:\.\d+){2,}")
def _version(match: Match, settings: ReadingOptions) -> str:
    if re.fullmatch(r"\d{2,3}(?:\.\d{1,3}){3}", match[0]):
        return " dot ".join(map(numbers.digits, match[0].split(".")))
    return " point ".join(map(numbers.cardinal, match[0].split(".")))


@rule(r"(\d{1,3}(?:,\d{3})+|\d+)(?i:st|nd|rd|th)('?s)?(?![A-Za-z])")
def _ordinal(match: Match, settings: ReadingOptions) -> str:
    return numbers.ordinal(match[1], settings.conventions.thousands_comma) + (match[2] or "")


@rule(r"""(\d)['′] ?(1[01]|\d)(?:["”″]|''|(?![\dA-Za-z]))""")
def _height(match: Match, settings: ReadingOptions) -> str:
    return f"{numbers.cardinal(match[1])} foot {numbers.cardinal(match[2])}"


@rule(rf"""({_NUMBER})["”″]""")
def _inches(match: Match, settings: ReadingOptions) -> str | None:
    """Unless the mark closes a quotation."""
    if re.search(r'''“|(?<!\d)"''', match.string[: match.start()]) or re.fullmatch(r"[12]\d{3}", match[1]):
        return None
    words = numbers.amount(match[1], settings.conventions.thousands_comma)
    return f"{words} {_name(_UNITS['in'], match[1] == '1' or _describes_noun(match))}"


@rule(rf"({_NUMBER})['′](?![\w'])")
def _feet(match: Match, settings: ReadingOptions) -> str | None:
    """Unless the mark closes a quotation."""
    if re.search(r"(?<!\w)'", match.string[: match.start()]):
        return None
    words = numbers.amount(match[1], settings.conventions.thousands_comma)
    return f"{words} {_name(_UNITS['ft'], match[1] == '1' or _describes_noun(match))}"


@rule(r"(10|100|1,?000|1,?000,?000)'?s(?= of\b)")
def _many(match: Match, settings: ReadingOptions) -> str:
    return numbers.cardinal(match[1]).removeprefix("one ") + "s"


@rule(r"(\d+)'s(?![A-Za-z])|(?:(?<=[A-Za-z])|(?<=[A-Z]-)|(?<=[A-Z][a-z]-))(\d+)s(?![A-Za-z])")
def _plural(match: Match, settings: ReadingOptions) -> str:
    """After the letters of a name, as in mp3s and F-16s, an s is no unit."""
    return bare_number(match[1] or match[2], match, settings) + "'s"


@rule(r"(\d{1,4})s(?![A-Za-z\d])")
def _several(match: Match, settings: ReadingOptions) -> str | None:
    """The s of "two 747s" and "a pair of 9s" makes a plural, unless the words around speak of time."""
    previous = word_before(match).lower()
    timed = AFTER_DURATION.match(after(match)) or precedes_timed_thing(match[1], match)
    if timed or previous in ("a", "an", *BEFORE_DURATION - {"of", "for"}):
        return None
    counted = previous in _BEFORE_PLURAL or before(match).endswith(("pair of ", "fleet of "))
    paired = re.match(r" (?:and|or) \d+s\b", after(match)) or re.search(r"\ds (?:and|or) $", before(match))
    named = (len(match[1]) > 2 and not re.fullmatch(r"\d\d0|\d\d00", match[1])) or follows_name(match)
    return numbers.plural(numbers.as_label(match[1])) if counted or paired or named else None


@rule(r"(?:(\d\d?)h ?)?(\d\d?)m(?: ?(\d\d?)s)?(?![A-Za-z\d])")
def _minutes(match: Match, settings: ReadingOptions) -> str | None:
    """Beside hours or seconds, or before "ago", an m is no meter."""
    timed = re.match(r" (?:ago|later|earlier|late)\b", after(match)) and word_before(match).lower() != "the"
    return duration(*match.groups("0")) if match[1] or match[3] or timed else None


@rule(rf"(?<![A-Za-z])({_NUMBER})([KkMmB])(?= ([a-z]+))")
def _short_count(match: Match, settings: ReadingOptions) -> str | None:
    """2M views. People say the K of "10K likes" as a letter more often than not."""
    number, letter, noun = match.groups()
    counts = letter in "KkM" and is_plural(noun) and match[0] != "3M"  # The company.
    if not (noun in _COUNTED_IN_MILLIONS or counts) or follows_name(match):
        return None
    amount = numbers.amount(number, settings.conventions.thousands_comma)
    ways = [f"{amount} {_SCALES[letter.lower()]}", f"{amount} {letter.upper()}"]
    return settings.lexicon.choose(match[0], or_else(*(reversed(ways) if letter in "Kk" else ways)))


@rule(r"(\d) ?(?:ft\.?|feet|foot) (1[01]|\d)(?:in\b| in\b(?! (?:a|the|my|his|her|\w+s)\b))")
def _feet_and_inches(match: Match, settings: ReadingOptions) -> str:
    feet, inches = (
        _name(_UNITS[unit], count == "1") for unit, count in zip(("ft", "in"), match.groups(), strict=True)
    )
    return f"{numbers.cardinal(match[1])} {feet} {numbers.cardinal(match[2])} {inches}"


@rule(
    rf"(?:(?P<whole>\d+)[ -])?(?P<top>\d{{1,3}})/(?P<bottom>[1-9]\d{{0,3}})(?!\d|[/.,]\d)"
    rf"(?i:ths?|rds?|nds?)?{_UNIT}"
)
def _fraction(match: Match, settings: ReadingOptions) -> str | None:
    whole, top, bottom = match["whole"], match["top"], match["bottom"]
    proper = int(top) < int(bottom)
    if (whole and not proper) or before(match).endswith("/"):
        return None
    if (top, bottom) in (("24", "7"), ("9", "11"), ("50", "50"), ("20", "20")):
        words = f"{numbers.cardinal(top)} {numbers.cardinal(bottom)}"
    elif proper or (1 < int(bottom) < int(top) < 10):
        words = numbers.fraction(top, bottom)
        words = settings.lexicon.choose(f"{top}/{bottom}", or_else(words, words.replace("fourth", "quarter")))
    else:
        words = f"{numbers.cardinal(top)} {'out of' if top == bottom else 'over'} {numbers.cardinal(bottom)}"
    if whole:
        words = f"{numbers.cardinal(whole)} and {re.sub('^one (?!e)', 'a ', words)}"
    return _with_unit(words, proper and not whole, match, settings)


@rule(rf"(?P<number>{_NUMBER})/(?P<per>{UNIT})(?![A-Za-z\d])")
def _rate(match: Match, settings: ReadingOptions) -> str:
    return numbers.amount(match["number"], settings.conventions.thousands_comma) + _per(match)


@rule(r"(\d+)([A-Za-z])(?![A-Za-z\d])")
def _label(match: Match, settings: ReadingOptions) -> str | None:
    """The letter of "seat 14L" is no unit."""
    return (
        f"{numbers.as_label(match[1])} {match[2].upper()}"
        if word_before(match).lower() in BEFORE_LABEL
        else None
    )


@rule(rf"(?P<number>{_NUMBER}){_UNIT}")
def _measure(match: Match, settings: ReadingOptions) -> str:
    number = match["number"]
    if not match["unit"] and not _STARTS_RANGE.match(after(match)):
        return bare_number(number, match, settings)
    words = chosen(number, numbers.amount(number, settings.conventions.thousands_comma), settings)
    return _with_unit(words, number == "1", match, settings)


# The last of these matches at any digit.
RULES = (
    *(telephone, _lettered_telephone, _statute, _part_of_year, _sign_last, _version, _ordinal, _height),
    *(_inches, _feet, _many, _plural, _several, _fraction, _rate, _label),
    *(_minutes, _short_count, _feet_and_inches, _measure),
)
