"""`clips.csv`: one row a clip, in a form that spreadsheets open as it is."""

from __future__ import annotations

import csv
import io
import re

from voxprep.reports.catalog import Row
from voxprep.stages.measure.scales import MEASURES

_COLUMNS = (
    *("name", "status", "reason", "flags", "speaker", "language", "text"),
    *MEASURES,
    *("message", "edited", "source", "start", "end", "listed_in", "line"),
)
# Where a cell may begin: at the start, or after a semicolon where that is the spreadsheet's separator.
_FORMULA = re.compile(r"""^(?=[\s"]*[=+\-@＝＋－＠])|(?<=;)(?="*[=+\-@])""")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_LONGEST_CELL = 32000  # Excel spills what is beyond 32,767 characters into a new row.


# Without the byte order mark, Excel reads UTF-8 in the system's code page.
HEADER = f"{','.join(_COLUMNS)}\r\n".encode("utf-8-sig")


class Sheet:
    """Some of the rows below the `HEADER`."""

    def __init__(self) -> None:
        self._text = io.StringIO(newline="")
        self._writer = csv.writer(self._text)

    def add(self, row: Row) -> None:
        start, end = row["span"]
        causes = " ".join(dict.fromkeys(flag["cause"] for flag in row["flags"]))
        messages = " ".join(filter(None, [row["message"], *(flag["message"] for flag in row["flags"])]))
        status = "skipped" if row["reason"] else "kept"
        texts = (row["name"], status, row["reason"], causes, row["speaker"], row["language"], row["text"])
        self._writer.writerow(
            (
                *map(as_text, texts),
                *map(row["measures"].get, MEASURES),
                *map(as_text, (messages, " ".join(row["edit"]), row["source"])),
                *(start, end, as_text(row["listed_in"]), row["line"]),
            )
        )

    def encoded(self) -> bytes:
        return self._text.getvalue().encode(errors="backslashreplace")


def as_text(value: str | None) -> str:
    """With an apostrophe before whatever a spreadsheet would take for a formula."""
    return _FORMULA.sub("'", _CONTROL.sub(" ", value))[:_LONGEST_CELL] if value else ""
