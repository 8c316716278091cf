"""What a reader gives: the input's items as they are written, before any is judged."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from voxprep.corpus.clip import GivenPhones
from voxprep.errors import ClipError

_MAX_SECONDS = 1e9


@dataclass(slots=True)
class Item:
    """`audio` is a path as it is listed, or a file that is known to exist.

    `fault` leaves the item out in any case, and `lack` says why it has no text where it should have.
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
    phonemes: str | None = None
    fault: ClipError | None = None
    lack: ClipError | None = None


@dataclass(slots=True)
class Reading:
    """`form` is for the summary. `home` is the subfolder for recordings that are listed by name alone."""

    form: str
    items: list[Item]
    home: str = ""


def no_transcript(cause: str) -> ClipError:
    return ClipError("no-transcript", f"{cause}. Add what is said, or give --transcribe.")


def seconds(written: str, name: str) -> float:
    try:
        value = float(written.replace(",", "."))
    except ValueError:
        value = float("nan")
    if not abs(value) < _MAX_SECONDS:
        raise ClipError("bad-span", f"The {name} is {written[:40]!r}. Write it as a number of seconds.")
    return value
