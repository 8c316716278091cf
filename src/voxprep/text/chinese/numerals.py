"""Digits as Chinese numerals."""

from __future__ import annotations

import re

_DIGITS = str.maketrans("0123456789.", "零一二三四五六七八九点")
_PLACES = ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十"))
_LONGEST_AMOUNT = 16


def digits(written: str, one: str = "一") -> str:
    """Digit by digit, as in a year or a telephone number."""
    return written.translate(_DIGITS).replace("一", one)


def amount(written: str, liang_hundreds: bool = False) -> str:
    """An unsigned whole or decimal number."""
    whole, point, fraction = written.partition(".")
    if len(whole) > _LONGEST_AMOUNT:
        return digits(written)
    spoken = _cardinal(int(whole or 0))
    if spoken.startswith("一十"):
        spoken = spoken[1:]
    if liang_hundreds:
        spoken = re.sub("^二(?=[百千万亿])", "两", spoken)
    return spoken + digits(point + fraction)


def _cardinal(number: int) -> str:
    for size, name in _PLACES:
        if number >= size:
            high, low = divmod(number, size)
            gap = "零" if 0 < low < size // 10 else ""
            return _cardinal(high) + name + gap + (_cardinal(low) if low else "")
    return digits(str(number))
