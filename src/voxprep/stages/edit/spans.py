"""Ties edits to time in a recording, so that they hold however it is cut."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from voxprep.clip import Clip
from voxprep.engine.report import OTHER_VOICE, OVERLAPS_EDIT
from voxprep.errors import ClipError
from voxprep.languages import describe
from voxprep.stages.edit.log import SHORTEST_TRIM, Anchor, Changes

Outcome = tuple[Clip, ClipError | None]
# A span in samples at one rate is not quite that span at another.
SLACK = 0.001
# Clips whose edges lie this close hold the same words.
SAME_WORDS = 0.5
# About the silence that a cut leaves beside speech, which a clip can lose without losing a word.
PADDING = 0.25


class HasTimes(Protocol):
    @property
    def start(self) -> float | None: ...
    @property
    def end(self) -> float | None: ...


class Interval(NamedTuple):
    """Seconds of a recording. The end is infinite where it is the recording's own."""

    start: float
    end: float

    @classmethod
    def of(cls, timed: HasTimes) -> Interval:
        return cls(timed.start or 0, math.inf if timed.end is None else timed.end)

    @property
    def length(self) -> float:
        return self.end - self.start

    def overlap(self, other: Interval) -> float:
        return max(min(self.end, other.end) - max(self.start, other.start), 0)

    def is_near(self, other: Interval, seconds: float = SLACK) -> bool:
        return all(a == b or abs(a - b) <= seconds for a, b in zip(self, other, strict=True))

    def is_mostly_in(self, other: Interval) -> bool:
        return self.overlap(other) >= self.length / 2

    def without(self, others: Iterable[Interval]) -> list[Interval]:
        """Give the parts that none of the others covers."""
        parts, start = [], self.start
        for other in sorted(other for other in others if self.overlap(other) > SLACK):
            parts.append(Interval(start, other.start))
            start = max(start, other.end)
        return [part for part in (*parts, Interval(start, self.end)) if part.length > SLACK]


EditedSpans = Callable[[Clip], Sequence[Interval]]
"""Gives the spans within a clip that the user has edited, the latest first."""


def removed_time(anchor: Anchor, changes: Changes) -> list[Interval]:
    """Give the time that an edit excludes or trims away."""
    span = Interval.of(anchor)
    if changes.get("keep") is False:
        return [span]
    start, end = changes.get("trim", span)
    return span.without([Interval(start, math.inf if end is None else end)])


def clear_of(clip: Clip, removed: Sequence[Interval], *, has_words: bool) -> Clip:
    """Shorten a clip to leave removed time out. Raises `ClipError` if that would part it from its text."""
    span = Interval.of(clip)
    if (parts := span.without(removed)) == [span]:
        return clip
    part = max(parts, key=lambda part: part.length, default=None)
    if part is None or part.length < SHORTEST_TRIM or (has_words and not part.is_near(span, PADDING)):
        first = next(interval for interval in removed if span.overlap(interval) > SLACK)
        raise overlapping_error(first, "you excluded or trimmed away")
    return replace(clip, start=part.start, end=None if part.end == math.inf else part.end)


def overlapping_error(span: Interval, what: str) -> ClipError:
    end = "the end" if span.end == math.inf else f"{span.end:.2f} s"
    return ClipError(
        OVERLAPS_EDIT,
        f"It overlaps the time from {span.start:.2f} s to {end}, which {what}. Cut the recording as it was "
        "then, or keep this clip in voxprep review.",
    )


def _lies_in(clip: Clip, edited: Interval) -> bool:
    span = Interval.of(clip)
    return span.is_mostly_in(edited) and all(part.length <= SAME_WORDS for part in span.without([edited]))


def successor(overlapping: Sequence[Outcome], anchor: Anchor) -> Clip | None:
    """Find the edited clip with its edges moved: it lies in the edit's span, and no other has words there."""
    edited = Interval.of(anchor)
    clips = [c for c, _ in overlapping if _lies_in(c, edited) or edited.overlap(Interval.of(c)) > SAME_WORDS]
    return clips[0] if len(clips) == 1 and _lies_in(clips[0], edited) else None


def space_in(language: str | None) -> str:
    """Give what goes between two texts that are joined."""
    return "" if language and describe(language).has_wide_marks else " "


def in_place_of(overlapping: Sequence[Outcome], anchor: Anchor, changes: Changes) -> Iterator[Outcome]:
    """Give the clip that was corrected or excluded, and what becomes of those that are cut across it now."""
    edited = Interval.of(anchor)
    nearest, fault = max(overlapping, key=lambda outcome: Interval.of(outcome[0]).overlap(edited))
    space = space_in(nearest.language)
    text = space.join(c.text for c, _ in overlapping if c.text and Interval.of(c).is_mostly_in(edited))
    fault = fault if fault and fault.reason == OTHER_VOICE and "speaker" not in changes else None
    yield replace(nearest, start=anchor.start, end=anchor.end, text=text, given=None, script=False), fault
    for clip, error in overlapping:
        if _lies_in(clip, edited):
            continue
        if "text" in changes and not error and edited.overlap(Interval.of(clip)) > SAME_WORDS:
            error = overlapping_error(edited, "has your corrected text")
        yield clip, error
