"""Which recording was meant by an id that a spreadsheet turned into a number or a date."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMBER = re.compile(r"[0-9]{1,30}([.,][0-9]{1,30})?(e[+-]?[0-9]{1,2})?")
_DATE = re.compile(r"(?:[0-9]{1,4}|[a-z]{3})(?:[-/.年月]?(?:[0-9]{1,4}|[a-z]{3})){1,2}日?")


class ChangedIds:
    """An index of recordings by what a spreadsheet would keep of their ids."""

    def __init__(self, by_stem: Mapping[str, Path]) -> None:
        self._files: dict[object, Path] = {}
        for stem, file in by_stem.items():
            if _NUMBER.fullmatch(stem):
                value = float(stem.replace(",", "."))
                for key in (value, *(f"{value:.{digits}e}" for digits in range(6))):
                    self._files.setdefault(key, file)
            elif parts := _date_parts(stem):
                self._files.setdefault(tuple(sorted(parts)), file)

    def likely(self, written: str) -> Path | None:
        return next((self._files[key] for key in _keys(written.lower()) if key in self._files), None)


def _keys(written: str) -> Iterator[object]:
    if number := _NUMBER.fullmatch(written):
        value = float(written.replace(",", "."))
        yield value
        if number[2]:
            yield f"{value:.{len(number[1] or '.') - 1}e}"
    elif parts := _date_parts(written):
        yield tuple(sorted(parts))
        # A day and a month are given the current year, and a month and a year a day.
        yield from (tuple(sorted(parts[:i] + parts[i + 1 :])) for i in range(len(parts)))


def _date_parts(text: str) -> list[int]:
    tokens = re.findall("[0-9]+|[a-z]+", text) if _DATE.fullmatch(text) else []
    if len(tokens) < 2 or not all(token.isdigit() or token in _MONTHS for token in tokens):
        return []
    return [int(token) % 2000 if token.isdigit() else _MONTHS.index(token) + 1 for token in tokens]
