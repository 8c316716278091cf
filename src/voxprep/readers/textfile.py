"""Reads the lines of a text file, whatever its encoding and line ends."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from voxprep.errors import InputError, UsageError, advice, setting
from voxprep.readers import limits

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
"""The encodings that need no guess: valid UTF-8, and those with a byte-order mark."""
JSON = re.compile(r'\s*(\[\s*)?(\{\s*["}]|\]\s*$)')
"""How a JSON object, or an array of them, begins."""
_LONG_UTF8 = re.compile(rb"[\xe0-\xf4][\x80-\xbf]{2}")
_NOT_TEXT = (
    (rb"PK\x03\x04", "a zip archive, or an Excel or Word file. Unpack it, or save it as plain text"),
    (
        rb"\xd0\xcf\x11\xe0",
        "an old or protected Excel or Word file. Save it as plain text, or a list as .xlsx",
    ),
    (rb"(\xef\xbb\xbf)?\s*\{\\rtf", "a rich text (RTF) file. Save it as plain text"),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype )?html", "a web page. Save it as plain text"),
    (rb"%PDF", "a PDF file. Save it as plain text"),
    (rb"ooBinaryFile|\"Praat chronological", "a binary or chronological Praat file. Save it as a text file"),
    (rb"Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY|(?s:.{257})ustar[ \0]", "an archive. Unpack it first"),
)
_PIECE = 2**20
_PADDING = "\x00\x1a"  # An end-of-file mark is what `copy a+b` leaves.
# These share most letters, and each has signs where the other has the rest.
_ISO_TWINS = {"cp1250": "iso8859_2", "cp1253": "iso8859_7"}


def read_lines(path: Path) -> list[str]:
    """Return the lines of a trainer's own list, which must be UTF-8 or have a byte-order mark."""
    data = read_bytes(path)
    detected = _detect(data) or "utf-8"
    return list(decode_lines(path, data, detected if detected in UNICODE else "utf-8"))


def check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise UsageError(f"Unknown encoding {name!r}. Try gbk, big5, shift_jis or cp1252.") from None


def choose_encodings(files: Mapping[Path, bytes], named: str | None) -> dict[Path, str]:
    """Return each file's encoding. Files that are not Unicode share one: `named`, or else the detected one.

    They are detected together, because one short transcript may be too little to tell from.
    """
    if not named and _detect(b"\n".join(files.values())) == "utf-8":
        return dict.fromkeys(files, "utf-8")
    unicode = {}
    for path, data in files.items():
        own = _detect(data) or "utf-8"
        # A short legacy text can be valid UTF-8 by chance, but hardly with characters of three bytes.
        if own in UNICODE and (own != "utf-8" or not named or _LONG_UTF8.search(data)):
            unicode[path] = own
    shared = named or _detect(b"\n".join(data for path, data in files.items() if path not in unicode))
    return {path: unicode.get(path) or shared or "utf-8" for path in files}


def _detect(data: bytes) -> str | None:
    import chardet

    name = chardet.detect(
        data,
        prefer_superset=True,
        compat_names=False,
        encoding_era=chardet.EncodingEra.MODERN_WEB,  # Otherwise some short texts are taken for EBCDIC.
        exclude_encodings=["shift_jis_2004"],  # It reads a path's backslash as a yen sign; cp932 does not.
        max_bytes=len(data) + 1,
    )["encoding"]
    if name in _ISO_TWINS:
        name = max(name, _ISO_TWINS[name], key=lambda n: sum(map(str.isalpha, data.decode(n, "replace"))))
    # chardet names ASCII after a code page that contains it.
    return "utf-8" if name and name.startswith("cp") and data.isascii() else name


def read_bytes(path: Path) -> bytes:
    """Return the content of a text file, which may be gzipped."""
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


def decode_lines(path: Path, data: bytes, encoding: str) -> Iterator[str]:
    """Decode a file's content and split it, a piece at a time. Line i + 1 of the file is item i."""
    limits.check_rows(path, max(data.count(b"\n"), data.count(b"\r")))
    number, is_json = 1, None
    for text in _pieces(path, data, encoding):
        # Joined lists have byte-order marks midway.
        text = text.replace("\ufeff", "")
        if text.count("\x00") > len(text) / 20:
            remedy = advice(f"If it is UTF-16, give {setting('encoding', 'utf-16-le')}.", "Save it as UTF-8.")
            raise InputError(f"{path} is not plain text. {remedy}")
        text = text.replace("\x00", " ")  # What a fixed-width export pads with.
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # The colours of a terminal that it was copied from.
        # Not `splitlines`, which also breaks at characters that may occur inside a transcript.
        lines = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")[:-1]
        is_json = bool(JSON.match(text)) if is_json is None else is_json
        if not is_json:  # It may be all on one line, so its rows are held to the limit instead.
            longest = max(lines, key=len)
            limits.check_line(path, number + lines.index(longest), len(longest))
        number += len(lines)
        yield from lines


def _pieces(path: Path, data: bytes, encoding: str) -> Iterator[str]:
    """Give the text in pieces of whole lines. The last line is given an end too."""
    file = io.TextIOWrapper(io.BytesIO(data), encoding, newline="\n")
    try:
        piece = file.read(_PIECE) + file.readline()
        while following := file.read(_PIECE) + file.readline():
            if not following.rstrip(_PADDING):
                continue
            yield piece
            piece = following
    except UnicodeError:
        piece = _decode(path, data, encoding)
    piece = piece.rstrip(_PADDING)
    yield f"{piece}\n\n" if piece.endswith("\r") else f"{piece}\n"


def _decode(path: Path, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        named = (
            f"{setting('encoding', 'gbk')} (simplified Chinese Windows), big5, shift_jis, euc_kr or cp1252"
        )
        remedy = "Save the file as UTF-8" + advice(f", or name its encoding: {named}")
        raise InputError(f"{path}, line {line}, is not {encoding} text. {remedy}.") from None
