"""The lines of a text file, however it was saved."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from voxprep.errors import InputError, UsageError

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_NOT_TEXT = (
    (b"PK\x03\x04", "a zip archive, or an Excel or Word file. Unpack it, or save the list as plain text"),
    (b"\xd0\xcf\x11\xe0", "an Excel or Word file. Save the list as plain text"),
    (b"{\\rtf", "a rich text file. Save the list as plain text"),
    (b"%PDF", "a PDF file. Save the list as plain text"),
)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Line i + 1 of the file is item i. A byte-order mark overrules `encoding`; the default is UTF-8."""
    data = path.read_bytes()
    for magic, kind in _NOT_TEXT:
        if data.startswith(magic):
            raise InputError(f"{path} is {kind}.")
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), encoding or "utf-8")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise UsageError(f"Unknown encoding {encoding!r}. Try gbk, big5, shift_jis or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}, is not {encoding} text. Save the file as UTF-8, or name its encoding: "
            "--encoding gbk (simplified Chinese Windows), big5, shift_jis, euc_kr or cp1252."
        ) from None
    # An end-of-file mark is what `copy a+b` leaves, and joined lists have byte-order marks midway.
    text = text.rstrip("\x00\x1a").replace("\ufeff", "")
    if "\x00" in text:
        raise InputError(f"{path} is not plain text. If it is UTF-16, give --encoding utf-16-le.")
    # Not `splitlines`, which also breaks at characters that may occur inside a transcript.
    return re.split(r"\r*\n|\r", text)
