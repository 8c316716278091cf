"""The lines of a text file, however it was saved."""

from __future__ import annotations

import codecs
import gzip
import re
import zlib
from collections.abc import Mapping
from pathlib import Path

from voxprep.corpus import limits
from voxprep.corpus.encodings import certain_encoding, decoded, encoding_name
from voxprep.errors import InputError, UsageError

_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_NOT_TEXT = (
    (rb"PK\x03\x04", "a zip archive, or an Excel or Word file. Unpack it, or save the list as plain text"),
    (rb"\xd0\xcf\x11\xe0", "an old or protected Excel or Word file. Save the list as .xlsx or plain text"),
    (rb"\{\\rtf", "a rich text file. Save the list as plain text"),
    (rb"%PDF", "a PDF file. Save the list as plain text"),
    (rb"Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY|(?s:.{257})ustar[ \0]", "an archive. Unpack it first"),
)
_PIECE = 2**20


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Line i + 1 of the file is item i. A byte-order mark overrules `encoding`; the default is UTF-8."""
    return _lines(path, read_bytes(path), encoding)


def decode_all(files: Mapping[Path, bytes], encoding: str | None, notes: list[str]) -> dict[Path, list[str]]:
    """The lines of files that belong together. Those not in Unicode are taken to share one encoding."""
    legacy = [] if encoding else [data for data in files.values() if not _is_unicode(data)]
    guess = certain_encoding(b"\n".join(legacy)) if legacy else None
    if guess:
        notes.append(f"Text that is not UTF-8 was read as {encoding_name(guess)}; --encoding overrules that.")
    return {path: _lines(path, data, encoding or guess) for path, data in files.items()}


def read_bytes(path: Path) -> bytes:
    """The content of a text file, which may be gzipped."""
    with path.open("rb") as file:
        head = file.read(512)
    if head.startswith(b"\x1f\x8b"):
        return _gunzip(path)
    _refuse_other_types(path, head)
    limits.check_size(path)
    return head if len(head) < 512 else path.read_bytes()


def _refuse_other_types(path: Path, head: bytes) -> None:
    for magic, kind in _NOT_TEXT:
        if re.match(magic, head):
            raise InputError(f"{path} is {kind}.")


def _gunzip(path: Path) -> bytes:
    most = limits.most_unpacked(path)
    try:
        with gzip.open(path) as file:
            pieces = [file.read(_PIECE)]
            _refuse_other_types(path, pieces[0])
            while piece := file.read(_PIECE):
                pieces.append(piece)
                limits.check_unpacked(path, len(pieces) * _PIECE, most)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged or cut-off gzip file. Copy or make it again.") from None
    return b"".join(pieces)


def _is_unicode(data: bytes) -> bool:
    return any(data.startswith(mark) for mark, _ in _MARKS) or decoded(data, "utf-8") is not None


def _lines(path: Path, data: bytes, encoding: str | None) -> list[str]:
    limits.check_rows(path, max(data.count(b"\n"), data.count(b"\r")))
    # An end-of-file mark is what `copy a+b` leaves, and joined lists have byte-order marks midway.
    text = _decode(path, data, encoding).rstrip("\x00\x1a").replace("\ufeff", "")
    if text.count("\x00") > len(text) / 20:
        raise InputError(f"{path} is not plain text. If it is UTF-16, give --encoding utf-16-le.")
    text = text.replace("\x00", " ")  # What a fixed-width export pads with.
    # Not `splitlines`, which also breaks at characters that may occur inside a transcript.
    lines = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    longest = max(lines, key=len)
    limits.check_line(path, lines.index(longest) + 1, len(longest))
    return lines


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    # Legacy text is all but never valid UTF-8 of three bytes a character, so such a file is not legacy.
    if encoding and re.search("[\u0800-\uffff]", decoded(data, "utf-8") or "") and b"\0" not in data:
        encoding = None
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), encoding or "utf-8")
    try:
        return data.decode(encoding)
    except LookupError:
        raise UsageError(f"Unknown encoding {encoding!r}. Try gbk, big5, shift_jis or cp1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}, is not {encoding} text. Save the file as UTF-8, or name its encoding: "
            "--encoding gbk (simplified Chinese Windows), big5, shift_jis, euc_kr or cp1252."
        ) from None
