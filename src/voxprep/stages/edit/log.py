"""`OUT/edits.jsonl`: the user's corrections, one to a line, in the order in which they were made."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from voxprep.engine.atomic import WORK_FOLDER, unwritable
from voxprep.errors import OutputError, UsageError
from voxprep.languages import require_language
from voxprep.readers.files import EDITS
from voxprep.readers.transcript import tidy

FORMAT = 2
"""A line has it only if it needs it: for `cut`, `readings`, `joined`, or a trim that extends its clip."""
FIELDS = ("text", "language", "speaker", "trim", "keep", "cut", "readings")
MADE, REPLACED = "made", "replaced"
"""The values of `cut`: a clip that the user made by splitting or merging, and one that it was made from."""
SHORTEST_TRIM = 0.05
_LOCK_SECONDS = 10
_encode = json.JSONEncoder(ensure_ascii=False).encode

Changes = dict[str, Any]
"""New values by field. `trim` is `[start, end]` in the recording's seconds. None takes a change back."""


class Anchor(NamedTuple):
    """A clip as the input gives it: its recording's path from the input's folder, digest and span."""

    source: str
    audio: str
    start: float | None
    end: float | None
    channel: int | None = None
    """From 1, if the clip is one voice of a recording that has a voice on each channel."""
    track: int = 1

    def is_for(self, channel: int | None) -> bool:
        return self.channel == channel or None in (self.channel, channel)


@dataclass(frozen=True, slots=True)
class Edit:
    """`twin` says that another recording had the same content, so that content alone does not identify it.

    `joined` says that it is one step of undo with the edit before it.
    """

    anchor: Anchor
    changes: Changes
    twin: bool = False
    joined: bool = False


def checked(changes: Mapping[str, Any]) -> Changes:
    """The changes in their stored form. Raises `UsageError` for one that makes no sense."""
    if not changes:
        raise UsageError(f"It changes nothing. The fields are {', '.join(FIELDS)}.")
    if unknown := changes.keys() - FIELDS:
        raise UsageError(f"There is no field {min(unknown)!r}. The fields are {', '.join(FIELDS)}.")
    return {f: None if value is None else _checked(f, value) for f, value in changes.items()}


def _checked(field: str, value: Any) -> Any:
    if field == "keep":
        if not isinstance(value, bool):
            raise UsageError("keep is true, false or null.")
        return value
    if field == "trim":
        return _checked_trim(value)
    if field == "readings":
        if not isinstance(value, dict) or not all(
            isinstance(s, str) and s.isprintable() for pair in value.items() for s in pair
        ):
            raise UsageError('readings is like {"read#1": "R EH1 D"}, or null.')
        return value
    if field == "cut":
        if value not in (MADE, REPLACED):
            raise UsageError(f"cut is {MADE}, {REPLACED} or null.")
        return value
    if not isinstance(value, str) or any("\ud800" <= character <= "\udfff" for character in value):
        raise UsageError(f"{field} is text, or null.")
    if field == "language":
        return require_language(value)
    if field == "speaker" and (not tidy(value) or "|" in value):
        raise UsageError("A speaker needs a name, with no | in it.")
    return tidy(value)


def _checked_trim(value: Any) -> list[float | None]:
    pair: Any = value if isinstance(value, list | tuple) and len(value) == 2 else (None, None)
    start, end = pair
    if not (_is_time(start) and (end is None or _is_time(end))):
        raise UsageError("trim is [start, end], in seconds from the start of the recording.")
    if end is not None and end - start < SHORTEST_TRIM:
        raise UsageError(f"A trim must leave at least {SHORTEST_TRIM} s of the clip.")
    return [float(start), None if end is None else float(end)]


def _within(trim: Sequence[Any], anchor: Anchor) -> list[float | None]:
    """Give the part of a trim that lies in its clip."""
    ends = [end for end in (trim[1], anchor.end) if end is not None]
    return [max(trim[0], anchor.start or 0), min(ends, default=None)]


def extends(anchor: Anchor, changes: Changes) -> bool:
    """Tell whether an edit's trim reaches beyond its clip, into the recording."""
    trim = changes.get("trim")
    return trim is not None and _within(trim, anchor) != list(trim)


def _is_time(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e9


def merged(edits: Iterable[Edit]) -> dict[Anchor, Changes]:
    """What stands for each clip once all the edits are made."""
    standing: dict[Anchor, Changes] = {}
    for edit in edits:
        standing.setdefault(edit.anchor, {}).update(edit.changes)
    changes = ((a, {f: v for f, v in c.items() if v is not None}) for a, c in standing.items())
    return {anchor: fields for anchor, fields in changes if fields}


def read_edits(out: Path) -> list[Edit]:
    """Raises `OutputError`, naming the line, if one cannot be read: a correction is never passed over."""
    return [_parsed(out, number, line) for number, line in enumerate(_lines(out), 1) if line.strip()]


def add_step(out: Path, edits: Sequence[Edit]) -> list[Edit]:
    """Save edits as one step of undo, and return them as saved. They are on the disk by then."""
    step = [Edit(e.anchor, _stored(e.changes, e.anchor), e.twin, i > 0) for i, e in enumerate(edits)]
    with changing(out):
        _write(out, b"\n".join([*filter(None, [_content(out)]), *map(_line, step)]))
    return step


def _stored(changes: Changes, anchor: Anchor) -> Changes:
    changes = checked(changes)
    if (trim := changes.get("trim")) and trim[1] is None:
        changes["trim"] = _checked_trim([trim[0], anchor.end])
    return changes


def add_edit(out: Path, edit: Edit) -> None:
    add_step(out, [edit])


def undo_step(out: Path) -> list[Edit]:
    """Take back the last step, and return its edits."""
    with changing(out):
        lines, step = _lines(out), []
        while lines:
            if (line := lines.pop()).strip():
                step.append(_parsed(out, len(lines) + 1, line))
                if not step[-1].joined:
                    break
        if step:
            _write(out, b"\n".join(lines))
    return step[::-1]


def _line(edit: Edit) -> bytes:
    is_new = edit.joined or edit.changes.keys() & {"cut", "readings"} or extends(edit.anchor, edit.changes)
    entry = {"format": FORMAT if is_new else 1, **edit.anchor._asdict(), **edit.changes}
    for field, usual in Anchor._field_defaults.items():
        if entry[field] == usual:
            del entry[field]
    entry |= {mark: True for mark in ("twin", "joined") if getattr(edit, mark)}
    # Only a file name that is not valid Unicode needs escapes.
    return _encode(entry).encode(errors="backslashreplace")


def _content(out: Path) -> bytes:
    try:
        return (out / EDITS).read_bytes().removeprefix(b"\xef\xbb\xbf").rstrip()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise OutputError(f"{out / EDITS} cannot be read: {error.strerror}.") from None


def _lines(out: Path) -> list[bytes]:
    return _content(out).splitlines()


def _parsed(out: Path, number: int, line: bytes) -> Edit:
    try:
        entry = json.loads(line.decode())
        if not isinstance(entry, dict):
            raise UsageError("It is not a JSON object.")
        if (form := entry.pop("format", 1)) not in (1, FORMAT):
            raise OutputError(f"{out / EDITS} was written by a later voxprep. Upgrade to use it.")
        anchor = Anchor(*(entry.pop(field, Anchor._field_defaults.get(field)) for field in Anchor._fields))
        if not (isinstance(anchor.source, str) and isinstance(anchor.audio, str)):
            raise UsageError("It needs the clip's source and audio.")
        if not all(time is None or _is_time(time) for time in (anchor.start, anchor.end)):
            raise UsageError("start and end are seconds, or null.")
        if type(anchor.channel) not in (int, type(None)) or type(anchor.track) is not int:
            raise UsageError("channel and track are numbers.")
        twin, joined = bool(entry.pop("twin", False)), bool(entry.pop("joined", False))
        changes = _stored(entry, anchor)
        if form == 1 and changes.get("trim"):
            changes["trim"] = _checked_trim(_within(changes["trim"], anchor))
        return Edit(anchor, changes, twin, joined)
    except UsageError as error:
        cause = str(error)
    except UnicodeDecodeError:
        cause = "It is not UTF-8."
    except (ValueError, RecursionError):
        cause = "It is not JSON."
    raise OutputError(f"{out / EDITS}, line {number}: {cause} Mend the line, or remove it.")


@contextmanager
def changing(out: Path) -> Iterator[None]:
    """Hold the edits' own lock, so that editing goes on while a run works. A thread may take it again."""
    from filelock import FileLock, Timeout

    try:
        (out / WORK_FOLDER).mkdir(exist_ok=True)
        with FileLock(out / WORK_FOLDER / "edits.lock", timeout=_LOCK_SECONDS, is_singleton=True):
            yield
    except Timeout:
        raise OutputError(f"Another voxprep is writing {out / EDITS}. Try again.") from None
    except OSError as error:
        raise unwritable(out / EDITS, error) from None


def _write(out: Path, content: bytes) -> None:
    temporary = out / WORK_FOLDER / "edits.tmp"
    with temporary.open("wb") as file:
        file.write(content and content + b"\n")
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(out / EDITS)
