"""Splitting a list's lines into fields, undoing what a spreadsheet did to them."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Sequence

_SEPARATORS = "|\t;,"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def split_rows(lines: Sequence[str], fits: Callable[[list[str]], bool]) -> list[tuple[int, list[str]]]:
    """The line number and fields of each row, by the separator under which most of the first rows fit."""
    rows = [(n, line) for n, line in enumerate(lines, 1) if line.strip(_SEPARATORS + ' "\u3000\u00a0')]
    if rows and re.fullmatch(r'"?sep=."?', rows[0][1]):
        del rows[0]
    separator = max(_SEPARATORS, key=lambda s: sum(fits(_split(line, s)) for _, line in rows[:200]))
    if separator == "|":
        rows = _without_padding(rows)
    return [(number, _split(line, separator)) for number, line in rows]


def _without_padding(rows: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A spreadsheet splits a list at the commas in its text, and pads every row to the longest."""
    for mark in ",;":
        padded = any(line.endswith(mark * 2) for _, line in rows)
        if padded and len({len(_cells(line, mark)) for _, line in rows}) == 1:
            return [(number, mark.join(_cells(line, mark)).rstrip(mark)) for number, line in rows]
    return rows


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=False))
    except csv.Error:
        return line.split(separator)


def _split(line: str, separator: str) -> list[str]:
    if whole := _QUOTED.fullmatch(line.strip()):
        line = whole[1].replace('""', '"')
    if separator in ";,":
        return [cell.strip() for cell in _cells(line, separator)]
    fields = [field.strip() for field in line.split(separator)]
    quoted = [_QUOTED.fullmatch(field) for field in fields]
    everywhere = all(match or not field for field, match in zip(fields, quoted, strict=True))
    # Quotes around one field are the text's own, unless a doubled one inside shows the spreadsheet's hand.
    return [
        match[1].replace('""', '"') if match and (everywhere or '""' in match[1]) else field
        for field, match in zip(fields, quoted, strict=True)
    ]
