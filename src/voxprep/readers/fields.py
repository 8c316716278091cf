"""Splits a list's lines into fields, and undoes a spreadsheet's quoting and padding."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, islice

from voxprep.blocks.sequence import Blocks, facts
from voxprep.errors import ClipError
from voxprep.readers.files import is_recording

Row = tuple[int, list[str]]
"""A line number, and that line's fields."""
_Line = tuple[int, str]

_SAMPLE = 200
_SEPARATORS = "|\t;,"
_BLANK = _SEPARATORS + ' "\u3000\u00a0\u200b'
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_MOST_LINES_IN_A_CELL = 20


def split_rows(lines: Blocks[str]) -> Blocks[Row]:
    """Split the lines that are not blank at the separator that fits most of them."""
    starts = accumulate(map(len, lines.blocks), initial=1)
    numbered = (
        block.view(partial(_filled, start)) for block, start in zip(lines.blocks, starts, strict=False)
    )
    rows = Blocks(lines.store, numbered)
    if (first := next(iter(rows), None)) and re.fullmatch(r'"?sep=."?[,;\t]*', first[1].strip(" ")):
        rows = rows.view(partial(_below, first[0]))
    separator = _separator([line for _, line in islice(rows, _SAMPLE)])
    if separator == "|":
        rows = _without_padding(rows)
    elif separator in ";," and any(facts(rows, _has_open_quote)):
        rows = Blocks.of(rows.store, _whole_records(rows, separator))
    split = rows.map(partial(_split_all, separator))
    if separator == "\t" and split and "client_id" not in split[0][1] and all(facts(split, _quotes_commas)):
        split = split.map(_unwrapped)
    # A table need not start in a sheet's first column.
    if separator != "|" and split and (margin := min(facts(split, _margin))):
        split = split.map(partial(_without_margin, margin))
    return split


def _filled(first: int, lines: list[str]) -> list[_Line]:
    return [(number, line) for number, line in enumerate(lines, first) if line.strip(_BLANK)]


def _below(number: int, rows: list[_Line]) -> list[_Line]:
    return [row for row in rows if row[0] > number]


def _has_open_quote(rows: list[_Line]) -> bool:
    return any(line.count('"') % 2 for _, line in rows)


def _split_all(separator: str, rows: list[_Line]) -> list[Row]:
    return [(number, _split(line, separator)) for number, line in rows]


def _margin(rows: list[Row]) -> int:
    firsts = (next((i for i, field in enumerate(fields) if field), 0) for _, fields in rows)
    return min(firsts, default=sys.maxsize)


def _without_margin(margin: int, rows: list[Row]) -> list[Row]:
    return [(number, fields[margin:]) for number, fields in rows]


def _separator(lines: list[str]) -> str:
    if 2 * sum("|" in line for line in lines) > len(lines):
        return "|"

    def fitting(separator: str) -> int:
        rows = (list(filter(None, _split(line, separator))) for line in lines)
        return sum(len(fields) > 1 and not set(fields[0]) & set(_SEPARATORS) for fields in rows)

    return max(_SEPARATORS, key=fitting)


def _is_wrapped(field: str) -> bool:
    return "," in field and field[0] == field[-1] == '"' and field.count('"') == 2


def _unwrapped(rows: list[Row]) -> list[Row]:
    return [(number, [f[1:-1] if _is_wrapped(f) else f for f in fields]) for number, fields in rows]


def _quotes_commas(rows: list[Row]) -> bool:
    """Tell whether every cell with a comma is quoted, as Excel does. Common Voice's quotes are text."""
    return all('"' in field for _, fields in rows for field in fields if "," in field)


def _without_padding(rows: Blocks[_Line]) -> Blocks[_Line]:
    """Rejoin rows that a spreadsheet split at the commas in their text and padded to one width."""
    for mark in sorted(set().union(*facts(rows, _padding_marks))):
        if len(rows) > 1 and len(set().union(*facts(rows, partial(_widths, mark)))) == 1:
            return rows.map(partial(_rejoined, mark))
    return rows


def _padding_marks(rows: list[_Line]) -> list[str]:
    return [m for m in ",;" if any(line.endswith((m * 2, f".{m}", f"。{m}")) for _, line in rows)]


def _widths(mark: str, rows: list[_Line]) -> list[int]:
    return sorted({len(_cells(line, mark)) for _, line in rows})


def _rejoined(mark: str, rows: list[_Line]) -> list[_Line]:
    return [(number, mark.join(_cells(line, mark)).rstrip(mark)) for number, line in rows]


def _whole_records(rows: Sequence[_Line], separator: str) -> Iterator[_Line]:
    """Join the lines of a CSV cell that holds line breaks. A stray quote never swallows another row."""
    end = 0
    for start, (number, line) in enumerate(rows):
        if start < end:
            continue
        if line.count('"') % 2 and _parsed(line, separator) is None:
            joined = line
            for index, (_, more) in enumerate(rows[start + 1 : start + _MOST_LINES_IN_A_CELL], start + 1):
                if _is_like(more, line, separator):
                    break
                joined = f"{joined} {more}"
                if _parsed(joined, separator):
                    line, end = joined, index + 1
                    break
        yield number, line


def _is_like(line: str, row: str, separator: str) -> bool:
    """Tell whether `line` starts as `row` does: with a recording's name, or an id of the same shape."""
    first, own = (text.partition(separator)[0].strip('" ') for text in (line, row))
    return is_recording(first) or re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", own)


def _parsed(line: str, separator: str, *, spaced: bool = False) -> list[str] | None:
    try:
        return next(csv.reader([line], delimiter=separator, strict=True, skipinitialspace=spaced), [""])
    except csv.Error:
        return None


def _cells(line: str, separator: str) -> list[str]:
    return _parsed(line, separator) or line.split(separator)


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return [field.strip() for field in line.split(separator)]
    if whole := _QUOTED.fullmatch(line.strip()):
        line = whole[1].replace('""', '"')
    if separator in ";,":
        cells = _parsed(line.strip(), separator, spaced=True) or _loosely(line, separator)
        return [cell.strip() for cell in cells]
    fields = [field.strip() for field in line.split(separator)]
    quoted = [_QUOTED.fullmatch(field) for field in fields]
    everywhere = all(match or not field for field, match in zip(fields, quoted, strict=True))
    # Quotes around one field are the text's own, unless a doubled one inside shows the spreadsheet's hand.
    return [
        match[1].replace('""', '"') if match and (everywhere or '""' in match[1]) else field
        for field, match in zip(fields, quoted, strict=True)
    ]


def _loosely(line: str, separator: str) -> list[str]:
    """Split a line that has spaces after its closing quotes, or is not CSV at all."""
    tight = re.sub(rf'"[^\S\t]+(?={separator})', '"', line.strip())
    return _parsed(tight, separator, spaced=True) or line.split(separator)


def unpadded(fields: list[str], width: int = 1) -> list[str]:
    """Remove the trailing empty fields that follow the first `width`."""
    end = len(fields)
    while end > width and not fields[end - 1]:
        end -= 1
    return fields[:end]


def shape_error(fields: list[str], width: int, shape: str) -> ClipError | None:
    """Return an error if a row has not `width` fields."""
    if len(fields) == width or len(fields := unpadded(fields, width)) == width:
        return None
    if len(fields) > width:
        remedy = "Remove the separator from the text, or put each clip on a line of its own."
    elif any("｜" in field for field in fields):
        remedy = "Replace the full-width ｜ with |."
    elif len(fields) == 1:
        remedy = "If it continues the line above, join the two."
    else:
        remedy = "Add what is missing."
    found = f"{len(fields)} field{'s' * (len(fields) != 1)}"
    return ClipError("malformed-line", f"Found {found}, expected {width}: {shape}. {remedy}")
