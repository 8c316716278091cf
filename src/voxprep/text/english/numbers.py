"""Numbers as words. They arrive as strings of ASCII digits, which may be of any length."""

from __future__ import annotations

import re

_NAMES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen",
    "twenty thirty forty fifty sixty seventy eighty ninety",
    "thousand million billion trillion quadrillion quintillion",
)
SMALL, TENS, SCALES = map(str.split, _NAMES)
_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
_MOST_DIGITS = 3 * (len(SCALES) + 1)
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def digits(number: str) -> str:
    """Digit by digit; separators are passed over."""
    return " ".join(SMALL[int(digit)] for digit in number if digit.isdigit())


def cardinal(number: str, comma: bool = False) -> str:
    """Without "and". `comma` sets one after "thousand" and the like when at least a hundred remains."""
    number = number.replace(",", "")
    return digits(number) if len(number) > _MOST_DIGITS else _cardinal(int(number), comma)


def _cardinal(value: int, comma: bool = False) -> str:
    if value < 20:
        return SMALL[value]
    if value < 100:
        return TENS[value // 10 - 2] + (f"-{SMALL[value % 10]}" if value % 10 else "")
    power = (len(str(value)) - 1) // 3
    count, rest = divmod(value, 1000**power if power else 100)
    head = f"{_cardinal(count)} {SCALES[power - 1] if power else 'hundred'}"
    return f"{head}{',' if comma and rest >= 100 else ''} {_cardinal(rest, comma)}" if rest else head


def in_pairs(number: str) -> str:
    """Four digits as a year is said: nineteen oh five, eighteen hundred, two thousand nine."""
    high, low = divmod(int(number), 100)
    if high % 10 == 0 and low < 10:
        return cardinal(number)
    return f"{_cardinal(high)} {minutes(low) if low else 'hundred'}"


def as_label(number: str) -> str:
    """Three or four digits as a house, room or model is named: seven forty-seven, four oh one."""
    if len(number) == 3 and not number.endswith("00"):
        return f"{SMALL[int(number[0])]} {minutes(int(number[1:]))}"
    return in_pairs(number) if len(number) == 4 else cardinal(number)


def ways(number: str) -> list[str]:
    """The ways in which people say a whole number."""
    if not number.isdigit() or not 3 <= len(number) <= 9 or number[0] == "0":
        return []
    whole = cardinal(number)
    with_and = re.sub(
        r"\b(hundred|thousand) (?=[a-z-]+(?: thousand|$))(?!thousand|\w+illion)", r"\1 and ", whole
    )
    found = [whole, with_and, as_label(number), digits(number), digits(number).replace("zero", "oh")]
    if len(number) == 4 and number[1] != "0" and number[2:] != "00":
        hundreds, rest = f"{cardinal(number[:2])} hundred", cardinal(number[2:])
        found += [f"{hundreds} {rest}", f"{hundreds} and {rest}"]
    elif len(number) == 4 and number[1:3] == "00" != number[2:]:
        found.append(f"{cardinal(number[:2])} {minutes(int(number[3]))}")
    return found + [f"a{way[3:]}" for way in (whole, with_and) if way.startswith("one ")]


def minutes(value: int) -> str:
    return f"oh {SMALL[value]}" if value < 10 else _cardinal(value)


def amount(number: str, comma: bool = False) -> str:
    """A quantity, perhaps with a decimal point. Round hundreds below 3000 are "fifteen hundred"."""
    whole, _, decimals = number.replace(",", "").partition(".")
    if decimals:
        return f"{cardinal(whole, comma) if whole else ''} point {digits(decimals)}".strip()
    return in_pairs(whole) if re.fullmatch("[12][0-9]00", whole) else cardinal(whole, comma)


def ordinal(number: str, comma: bool = False) -> str:
    words = cardinal(number, comma)
    words = re.sub(r"\b(hundred|thousand) (?=[a-z-]+$)(?!thousand|\w+illion)", r"\1 and ", words)
    return re.sub(
        r"\b[a-z]+$", lambda last: _ORDINALS.get(last[0], re.sub("y$", "ie", last[0]) + "th"), words
    )


def plural(words: str) -> str:
    """Nineteen nineties, sixes."""
    return words[:-1] + "ies" if words.endswith("y") else words + ("es" if words.endswith("x") else "s")


def fraction(numerator: str, denominator: str) -> str:
    one = numerator == "1"
    if denominator == "2":
        return f"{cardinal(numerator)} {'half' if one else 'halves'}"
    parts = re.sub(r"^one (?=\w+th$)", "", ordinal(denominator))
    return f"{cardinal(numerator)} {parts}{'' if one else 's'}"


def from_roman(numeral: str) -> str:
    """The digits of a well-formed Roman numeral."""
    values = [_ROMAN[letter] for letter in numeral]
    return str(sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True)))
