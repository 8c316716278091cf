"""The catalog: every clip of the last run, kept or skipped, for the report and the review page.

It is JSON lines: a header, then a row for each clip. Every run can make it again.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NotRequired, TypedDict

from voxprep.audio.selection import USUAL, Selection
from voxprep.engine.atomic import WORK_FOLDER
from voxprep.engine.lists import UNFINISHED
from voxprep.errors import InputError
from voxprep.stages.edit.log import Anchor, Changes, Edit

CATALOG = f"{WORK_FOLDER}/catalog.jsonl"
CLEANED_FOLDER = f"{WORK_FOLDER}/audio"
FORMAT = 1


class Row(TypedDict):
    """One clip, with the edits that the run applied."""

    name: str
    source: str
    """The recording's absolute path, or the list's if its line names none."""
    key: str
    """That path from the input's folder."""
    audio: str | None
    """The recording's digest. A row with none can be neither played nor edited."""
    twin: bool
    selection: NotRequired[Selection]
    """The recording's track and channels."""
    channel: NotRequired[int | None]
    """As in an `Anchor`."""
    start: float | None
    end: float | None
    """The span before any trim."""
    span: list[float | None]
    """The span after all edits."""
    whole: list[float | None] | None
    """If the trainer cuts clips into pieces, the span of the clip that this is a piece of."""
    cleaned: NotRequired[list[Any] | None]
    """If a stage changed the sound, its file's name in `CLEANED_FOLDER`, and its start and end there."""
    listed_in: str | None
    line: int | None
    text: str | None
    language: str | None
    speaker: str | None
    edit: Changes
    """The edits that were applied."""
    is_made: NotRequired[bool]
    """Whether the user made the clip, by splitting or merging others."""
    unedited: dict[str, str | None]
    """What the input gives for the text, language and speaker, where `edit` changes them."""
    reason: str | None
    """Why it was skipped. None for a clip that is kept."""
    message: str | None
    measures: dict[str, float]
    flags: list[dict[str, Any]]
    """The fields of each `Flag`, the worst first."""
    written: NotRequired[str]
    """The text before its numbers were spelled out, if they were."""
    doubts: NotRequired[list[dict[str, Any]]]
    """The doubtful words: `start` and `end` in the text, `word`, what was `heard`, and `at` what second."""
    choices: NotRequired[list[tuple[str, list[str], str]]]
    """Each place of the text that has several readings, with those and the one that was taken."""
    phones: str | None
    """Joined by spaces."""
    words: list[tuple[str, float, float, float]] | None
    """Each word with its start and end, in the recording's seconds, and its fit."""


class Header(TypedDict):
    format: int
    command: str
    """`prepare` or `align`: the function of the Python interface that made the set."""
    arguments: dict[str, Any]
    """Its arguments, but for `out` and `progress`, with absolute paths."""
    out: str
    """Where the set was at the time."""
    target: str
    editable: list[str]
    """The fields of an edit that mean something to this target."""
    stale_edits: list[dict[str, Any]]
    """The fields of a `StaleEdit` for each edit that fits no clip."""
    loose_edits: NotRequired[list[tuple[Anchor, Changes]]]
    """The edits that have no row of their own: those, and any that hold for other clips in their time."""
    is_written: NotRequired[bool]
    """False if no clip was kept. The trainer's files are then those of an earlier run, or there are none."""
    unchecked: NotRequired[list[str]]
    summary: NotRequired[dict[str, Any]]
    """The report's `seconds`, `voices`, `notes` and `next`, and what it says of the amount of speech."""


def edit_of(row: Row, changes: Changes) -> Edit:
    """An edit of this row. A piece has no speaker of its own, so change that in an edit by itself."""
    return Edit(anchor_of(row, "speaker" if "speaker" in changes else ""), changes, row["twin"])


def anchor_of(row: Row, field: str) -> Anchor:
    """What an edit of this field of this row is tied to."""
    start, end = row["whole"] if field == "speaker" and row["whole"] else (row["start"], row["end"])
    track = (row.get("selection") or USUAL)[0]
    return Anchor(row["key"], row["audio"] or "", start, end, row.get("channel"), track + 1)


def encode_row(row: Row | Header) -> bytes:
    return json.dumps(row, separators=(",", ":")).encode() + b"\n"


@contextmanager
def open_catalog(out: Path) -> Iterator[tuple[Header, Iterator[Row]]]:
    """Raises `InputError` if there is none, or if it is damaged."""
    with open_lines(out) as (header, file):
        yield header, map(json.loads, file)


@contextmanager
def open_lines(out: Path) -> Iterator[tuple[Header, BinaryIO]]:
    """Give the header, and the file from its first row on."""
    remedy = "Run voxprep prepare into this folder first."
    if (out / UNFINISHED).exists():
        remedy = "The set is unfinished: run voxprep update on it, or wait for the run that is working in it."
    try:
        with (out / CATALOG).open("rb") as file:
            yield _header(file), file
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{out} holds no set to review. {remedy}") from None
    except OSError as error:
        raise InputError(f"{out / CATALOG} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"{out / CATALOG} is damaged, or is another voxprep's. {remedy}") from None


def _header(file: BinaryIO) -> Header:
    header: Header = json.loads(file.readline())
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError
    return header
