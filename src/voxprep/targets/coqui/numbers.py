"""Numbers in the very words that Coqui's cleaners give, since a model's tokens depend on them."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from voxprep.text.chinese.numerals import amount

_CLOCK = re.compile(r"\b([01]?[0-9]|2[0-3]):([0-5][0-9])\s*([ap]m)?\b", re.IGNORECASE)
# For one and for several, of the unit and of its hundredth.
_MONEY = {
    "$": (("dollar", "dollars"), ("cent", "cents")),
    "£": (("pound sterling", "pounds sterling"), ("penny", "pence")),
    "¥": (("yen", "yen"), ("sen", "sen")),
}
_LONGEST_AMOUNT = 36


def english_times(text: str) -> str:
    return _CLOCK.sub(_time, text)


def english_numbers(text: str) -> str:
    text = re.sub("[0-9][0-9,]+[0-9]", lambda match: match[0].replace(",", ""), text)
    text = re.sub("([$£¥])([0-9,.]*[0-9])", lambda match: _money(match[1], match[2]), text)
    text = re.sub(r"([0-9]+)\.([0-9]+)", r"\1 point \2", text)
    text = re.sub("[0-9]+(st|nd|rd|th)", lambda match: _words(match[0]), text)
    return re.sub("-?[0-9]+", lambda match: _cardinal(int(match[0])), text)


def chinese_numbers(text: str) -> str:
    """Ten has no 一 after a gap, just as it has none at the start."""
    return re.sub("[0-9]+", lambda match: amount(match[0]).replace("零一十", "零十"), text)


def _time(match: re.Match[str]) -> str:
    hour, minute = int(match[1]), int(match[2])
    minutes = ["oh"] * (minute < 10) + [_words(minute)] if minute else []
    # Coqui takes the hour after midnight for the one after noon.
    half = match[3] or ("am" if 0 < hour < 12 else "pm")
    return " ".join([_words(hour % 12 or 12), *minutes, *half])


def _money(sign: str, written: str) -> str:
    names = _MONEY[sign]
    parts = written.replace(",", "").split(".")
    if len(parts) > 2:
        return f"{written} {names[0][1]}"
    counts = [int(part or 0) for part in parts]
    said = [f"{count} {name[count != 1]}" for count, name in zip(counts, names, strict=False) if count]
    return " ".join(said) or f"zero {names[0][1]}"


def _cardinal(number: int) -> str:
    if abs(number) >= 10**_LONGEST_AMOUNT:
        return _words(number, group=1).replace(",", "")
    if not 1000 < number < 3000 or 2000 <= number < 2010:
        return _words(number, andword="")
    century, year = divmod(number, 100)
    return f"{_words(century)} {'oh ' * (0 < year < 10)}{_words(year) if year else 'hundred'}"


def _words(number: int | str, **options: Any) -> str:
    return str(_engine().number_to_words(number, **options))


@cache
def _engine() -> Any:
    import inflect  # It takes a second, and most texts have no digit.

    return inflect.engine()
