"""Detects a list's line that was wrapped in two, so that its first half is not taken for the whole."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from voxprep.errors import ClipError
from voxprep.readers.fields import Row, unpadded
from voxprep.readers.files import is_recording
from voxprep.writing import STOPS

OPENING_ROWS = 20
"""The first rows of a file show how far apart its rows are."""
_SENTENCE_END = re.compile(rf"[{STOPS}…][\"'”’“»«」』)）]*$")
_REMARK = re.compile(r"#(?!\d)|//|;|(todo|fixme|note):|[\W_]{3,}$", re.IGNORECASE)
_ID = re.compile(r"[\w/\\.:-]*\w", re.ASCII)


def wrap_error(rows: Sequence[Row], index: int, missing: int = 0) -> ClipError | None:
    """Return an error if the text that ends a row may go on in the next. The row lacks `missing` fields."""
    if index + 1 == len(rows):
        return None
    (line, fields), (next_line, following) = rows[index : index + 2]
    if len(following) > 1 and len(unpadded(following)) > missing + 1:
        return None
    rest, text = following[0], unpadded(fields)[-1]
    if not rest or _REMARK.match(rest) or "｜" in rest or _starts_a_row(rest, fields[0]):
        return None
    if len(following) > 1 and (not missing or (_ID.fullmatch(rest) and not is_recording(fields[0]))):
        return None
    # A blank line ends a sentence's row, unless all rows have one between them.
    spacing = min(b[0] - a[0] for a, b in pairwise(rows[:OPENING_ROWS]) if b[0] > a[0])
    if next_line - line > spacing and _SENTENCE_END.search(text):
        return None
    if text.isascii() and text.count(" ") > 1 and not re.search(r"[\x00-\u2fff]", rest):
        return None  # A remark in Chinese, Japanese or Korean, below an English text.
    return ClipError(
        "malformed-line",
        f"The text may go on in the next line. Join the two, or remove line {next_line} if it is a remark.",
    )


def _starts_a_row(line: str, own: str) -> bool:
    """Tell whether a line begins with a recording's name, or with an id of the same shape as `own`."""
    word = line.split()[0]
    return is_recording(word) or is_recording(line) or ("0" in _shape(own) and _shape(word) == _shape(own))


def _shape(name: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", name))
