"""Defines what a reader takes, a `Source`, and what it returns, a `Reading` of raw clips."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from voxprep.blocks.sequence import Blocks
from voxprep.blocks.store import Store
from voxprep.clip import GivenPhones, Hints
from voxprep.errors import ClipError, InputError, setting
from voxprep.readers.fields import Row, split_rows
from voxprep.readers.files import walk
from voxprep.readers.textfile import JSON, UNICODE, choose_encodings, decode_lines, read_bytes
from voxprep.readers.workbook import workbook_lines
from voxprep.readers.wraps import OPENING_ROWS

_T = TypeVar("_T")
_MAX_SECONDS = 1e9
_SAMPLE = 1000
_REMARK = re.compile(r"\s*(```|// )")
_CLOCK = re.compile(r"(?:([0-9]{1,4}):(?=[0-5]?[0-9]:))?([0-9]{1,4}):([0-5]?[0-9](?:\.[0-9]+)?)(\s?AM)?")


@dataclass
class Source:
    """Reads an input file or folder lazily. All files of one input share `notes` and `guessed`."""

    path: Path
    hints: Hints
    notes: list[str] = field(default_factory=list)
    guessed: dict[Path, str] = field(default_factory=dict)
    """The detected encoding of each file that is not Unicode."""
    is_given: bool = True
    """Whether the user named this very file, which was not merely found."""
    label: str = ""
    """What messages call an input that is no file."""
    unpack: bool = True
    """Whether recordings that lie inside a file are written out, and not only named."""
    store: Store = field(default_factory=Store)

    def __str__(self) -> str:
        return self.label or str(self.path)

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def at(self, path: Path) -> Source:
        """Return the source for another file of the same input."""
        return self if path == self.path else replace(self, path=path, is_given=False)

    @cached_property
    def magic(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(4)

    @cached_property
    def lines(self) -> Sequence[str]:
        if self.magic == b"PK\x03\x04":
            return workbook_lines(self.path, self.notes)
        data = read_bytes(self.path)
        lines = decode_lines(self.path, data, self._encodings({self.path: data})[self.path])
        return Blocks.of(self.store, lines)

    def read_texts(self, paths: Iterable[Path]) -> dict[Path, list[str] | ClipError]:
        """Return the lines of text files that belong together, or why a file has none."""
        texts: dict[Path, list[str] | ClipError] = {}
        files = {}
        for path in paths:
            try:
                files[path] = read_bytes(path)
            except (InputError, OSError) as error:
                texts[path] = unreadable_text(error)
        for path, encoding in self._encodings(files).items():
            try:
                texts[path] = list(decode_lines(path, files[path], encoding))
            except InputError as error:
                texts[path] = unreadable_text(error)
        return texts

    def _encodings(self, files: dict[Path, bytes]) -> dict[Path, str]:
        encodings = choose_encodings(files, self.hints.encoding)
        if not self.hints.encoding:
            self.guessed |= {path: name for path, name in encodings.items() if name not in UNICODE}
        return encodings

    @cached_property
    def json(self) -> object:
        """Return the file as one JSON value, the error that parsing it gave, or None if it is not one."""
        if not self.is_json or (self.opening[1:] and isinstance(parse_json(self.opening[0]), dict)):
            return None
        return parse_json("\n".join("" if _REMARK.match(line) else line for line in self.lines))

    @property
    def is_json(self) -> bool:
        """Tell whether the file begins as JSON or JSON lines do."""
        return bool(JSON.match("".join(self.opening[:3])))

    @cached_property
    def opening(self) -> list[str]:
        """Return the first lines that are neither blank nor a remark around pasted JSON."""
        return [line.strip() for line in self.lines[:1000] if line.strip() and not _REMARK.match(line)][:40]

    @cached_property
    def rows(self) -> Blocks[Row]:
        return split_rows(Blocks.of(self.store, self.lines))

    @cached_property
    def sample(self) -> list[list[str]]:
        """Return the fields of at most a thousand rows, from all over the file."""
        rows = self.rows
        if len(rows) <= _SAMPLE:
            return [fields for _, fields in rows]
        share = partial(_sampled, max(_SAMPLE // len(rows.blocks), 1))
        return [
            fields
            for block in rows.blocks[:: len(rows.blocks) // _SAMPLE + 1]
            for fields in block.fact(share)
        ]

    def each_row(self, convert: Callable[[Sequence[Row], int], _T | None]) -> Blocks[_T]:
        """Convert each row, by its index in a list that has the next row, and the first rows' numbers."""
        opening: list[Row] = [(number, []) for number, _ in self.rows[:OPENING_ROWS]]
        blocks = [block for block in self.rows.blocks if len(block)]
        following = [*(block.fact(_first) for block in blocks[1:]), []]
        return Blocks(
            self.store,
            (
                block.map(partial(_converted, convert, opening, following[number]))
                for number, block in enumerate(blocks)
            ),
        )

    @cached_property
    def files(self) -> list[Path]:
        return self._listing[0]

    @property
    def unreachable(self) -> dict[Path, str]:
        """Return the broken links and the folders that cannot be listed, each with the system's reason."""
        return self._listing[1]

    @cached_property
    def _listing(self) -> tuple[list[Path], dict[Path, str]]:
        errors: list[OSError] = []
        # One order on every system: macOS stores names decomposed, and Windows sorts without case.
        files = sorted(
            walk(self.path, errors.append), key=lambda f: [unicodedata.normalize("NFC", p) for p in f.parts]
        )
        for file in files:
            try:
                file.stat()
            except OSError as error:
                errors.append(error)
        return files, {Path(error.filename): error.strerror or "" for error in errors}


def _sampled(count: int, rows: list[Row]) -> list[list[str]]:
    return [fields for _, fields in rows[:: len(rows) // count + 1]]


def _first(rows: list[Row]) -> list[Row]:
    return rows[:1]


def _converted(
    convert: Callable[[Sequence[Row], int], _T | None], before: list[Row], after: list[Row], rows: list[Row]
) -> list[_T]:
    every = [*before, *rows, *after]
    return [item for index in range(len(before), len(before) + len(rows)) if (item := convert(every, index))]


@dataclass(slots=True)
class RawClip:
    """Holds one item of the input as it is written, before any check.

    `audio` is a path as it is listed, or a file that is known to exist. `error` skips the item in any case.
    `text_error` says why it has no text, which matters only where text is needed.
    """

    audio: str | Path
    listed_in: Path | None = None
    line: int | None = None
    text: str | None = None
    speaker: str | None = None
    language: str | None = None
    start: float | None = None
    end: float | None = None
    given: GivenPhones | None = None
    script: bool = False
    cue: bool = False
    new_turn: bool = False
    phonemes: str | None = None
    name: str = ""
    guessed_encoding: str | None = None
    """Set where the text comes from another file than `listed_in`."""
    error: ClipError | None = None
    text_error: ClipError | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return RawClip, _FIELDS(self)


_FIELDS = attrgetter(*RawClip.__slots__)


@dataclass(slots=True)
class Reading:
    """Holds a reader's result. `form` is for the summary; recordings listed by name lie in `subfolder`."""

    form: str
    items: Sequence[RawClip]
    subfolder: str = ""
    root: Path | None = None
    """The folder that the recordings were unpacked into, if the input holds them itself."""


def no_transcript(cause: str) -> ClipError:
    return ClipError("no-transcript", f"{cause}. Add what is said, or give {setting('transcribe', True)}.")


def unreadable_text(error: InputError | OSError) -> ClipError:
    if isinstance(error, InputError):
        return ClipError("unreadable-text", error.message)
    return ClipError("unreadable-text", f"{error.filename} cannot be read: {error.strerror}. Restore it.")


class JsonObject(dict[str, Any]):
    """Holds a JSON object. If a key recurs, `repeats` has all the pairs: a dict keeps only the last."""

    __slots__ = ("repeats",)

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeats = pairs if len(pairs) > len(self) else None


def parse_json(text: str) -> object:
    """Return the value or the error. Numbers stay strings, so that an id loses nothing."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        return error


_DECODER = json.JSONDecoder(
    object_pairs_hook=JsonObject, parse_int=str, parse_float=str, parse_constant=str, strict=False
)


def seconds(written: str, name: str) -> float:
    """Read a number of seconds, `minutes:seconds` or `hours:minutes:seconds`."""
    text = unicodedata.normalize("NFKC", written).replace(",", ".")
    try:
        if clock := _CLOCK.fullmatch(text):
            hours = int(clock[1] or 0) % 12 if clock[4] else int(clock[1] or 0)
            value = round(3600 * hours + 60 * int(clock[2]) + float(clock[3]), 6)
        else:
            value = float(text.removesuffix("s"))
    except ValueError:
        value = float("nan")
    if not abs(value) < _MAX_SECONDS:
        raise ClipError(
            "bad-span", f"The {name} is {written[:40]!r}. Write seconds, or a time such as 0:01:02.5."
        )
    return value
