"""A clip, an item that was left out, and what reading an input gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxprep.errors import ClipError


@dataclass(frozen=True, slots=True)
class GivenPhones:
    """Phones that the input already holds."""

    phones: tuple[str, ...]
    tones: tuple[int, ...]
    word2ph: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Clip:
    """A recording, or the span of one from `start` to `end` seconds, and what is known of it."""

    name: str
    source: Path
    speaker: str | None = None
    language: str | None = None
    text: str | None = None
    start: float | None = None
    end: float | None = None
    given: GivenPhones | None = None
    listed_in: Path | None = None
    line: int | None = None
    script: bool = False
    """Whether the text may be cut at its sentence ends, along with a recording that is too long."""
    phonemes: str | None = None
    """What a list of phonemes gives in place of text."""

    @property
    def span(self) -> tuple[float, float | None] | None:
        return None if self.start is None else (self.start, self.end)

    def skipped(self, error: ClipError) -> Skip:
        message = error.message
        if self.start is not None and self.end is not None:
            message = f"From {self.start:.2f} to {self.end:.2f} s: {message}"
        listed_in = str(self.listed_in) if self.listed_in else None
        return Skip(str(self.source), self.line, error.reason, message, listed_in)

    def to_dict(self) -> dict[str, Any]:
        span = {} if self.start is None else {"start": self.start, "end": self.end}
        return {
            "name": self.name,
            "source": str(self.source),
            "speaker": self.speaker,
            "language": self.language,
            "text": self.text,
            **span,
            **({"phonemes": self.phonemes} if self.phonemes else {}),
        }


@dataclass(frozen=True, slots=True)
class Skip:
    """An item that was left out. `source` is its recording, or the list if its line names none."""

    source: str
    line: int | None
    reason: str
    message: str
    listed_in: str | None = None


@dataclass(frozen=True, slots=True)
class Rejected:
    """A skip whose recording was found, and whose text or language an edit may mend.

    `place` is the number of clips before it.
    """

    clip: Clip
    error: ClipError
    place: int

    @property
    def skip(self) -> Skip:
        return self.clip.skipped(self.error)


@dataclass(slots=True)
class Corpus:
    """Every item of an input, as a clip or a skip. Clips are known by their path from `root`."""

    form: str
    root: Path
    clips: list[Clip] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    """Some of `skipped` again."""
    notes: list[str] = field(default_factory=list)
    is_folder: bool = False
    """Whether every recording under `root` is input, so that outputs there would be read back."""


@dataclass(frozen=True, slots=True)
class Hints:
    """What the input does not say. Without `needs_text`, a row's language and text may be anything."""

    language: str | None = None
    speaker: str | None = None
    audio_dir: Path | None = None
    encoding: str | None = None
    needs_text: bool = True
    transcribe: bool = False
    """Whether items that lack a transcript are kept, with no text, where others have one."""
    format: str | None = None
