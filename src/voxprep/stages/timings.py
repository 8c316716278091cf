"""An aligned clip as other stages see it, and its timings as frame counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from voxprep.errors import ClipError

TRUSTED_SECONDS = 120
"""The least audio that an aligner must have learnt from for its fits to count."""
PAUSE = ""
"""The label of a pause, in both tiers."""


class TimedPhone(NamedTuple):
    """A phone or a pause, in seconds."""

    label: str
    start: float
    end: float


class TimedWord(NamedTuple):
    """A word or a pause, in seconds. The word is `[text_start, text_end)` of the normalised text.

    A pause has an empty span, at the end of the word before it. `fit` is 0 for a word that matches the
    sound as well as any phones could, and the more negative the worse it matches.
    """

    label: str
    start: float
    end: float
    text_start: int
    text_end: int
    fit: float


@dataclass(frozen=True, slots=True)
class Timings:
    """Both tiers cover the clip without a gap, and every word boundary is a phone boundary.

    `fit` is about 0 for a transcript that has nothing to do with the sound, and 1 at best.
    `trained_seconds` is how much speech the aligner was trained on.
    """

    norm_text: str
    words: tuple[TimedWord, ...]
    phones: tuple[TimedPhone, ...]
    fit: float
    suspect: bool
    trained_seconds: float

    @property
    def seconds(self) -> float:
        return self.phones[-1].end

    @property
    def worst_word(self) -> TimedWord:
        return min((word for word in self.words if word.label != PAUSE), key=lambda word: word.fit)


def frame_durations(ends: Sequence[float], frames: int, rate: int, hop: int) -> list[int]:
    """How many of `frames` frames each of consecutive intervals gets, given their ends in seconds.

    Every interval gets at least one, and the last takes the remainder. Boundaries are rounded, not
    lengths, so errors do not add up. Raises `ClipError` if there are more intervals than frames.
    """
    if len(ends) > frames:
        raise ClipError(
            "too-short",
            f"It has {len(ends)} tokens and only {frames} frames of {hop} samples. "
            "Check the transcript, or use a shorter hop.",
        )
    durations, done = [], 0
    for number, end in enumerate(ends[:-1], 1):
        boundary = min(max(round(end * rate / hop), done + 1), frames - (len(ends) - number))
        durations.append(boundary - done)
        done = boundary
    return [*durations, frames - done]
