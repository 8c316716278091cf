"""Finds where the speech of each cue begins and ends, or why it can be no clip. Times are in seconds."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from voxprep.clip import Clip
from voxprep.errors import ClipError
from voxprep.stages.cut.cues import timing
from voxprep.stages.cut.cues.edges import EXACT, FAR, NEAR, Pause, nearest_pause
from voxprep.stages.cut.cues.speech import Speech
from voxprep.stages.cut.matching import CLAUSE, SENTENCE, Script
from voxprep.stages.cut.pauses import TAIL
from voxprep.stages.transcripts import words_of
from voxprep.writing import WORD

Outcome = tuple[Clip, ClipError | None]

# Cues that are closer share the cut between them.
_ADJACENT = 0.8
# How long a cue may stay on the screen beside the next, and after the recording has ended.
_OVERLAP, _OVERSHOOT = 0.7, 1.5
_FEWEST_STARTS = 4
_UNPLACED = Pause(0, 0)


@dataclass
class PlacedCue:
    """Holds a cue, or a part of one, and the pauses around its speech once they are known."""

    clip: Clip
    start: float
    end: float
    text: str
    mark: float | None = None
    """The cost of parting its text from the next cue's, or None if the sentence surely ends."""
    is_unmarked: bool = False
    """Whether the subtitles have no marks to show if the sentence goes on."""
    before: Pause = _UNPLACED
    after: Pause = _UNPLACED

    def left_out(self, reason: str, message: str) -> Outcome:
        return replace(self.clip, start=round(self.start, 3), end=round(self.end, 3)), ClipError(
            reason, message
        )


def cues_of(clips: Sequence[Clip], end: float) -> list[PlacedCue]:
    """Read from the clips of a recording that lasts until `end` where their sentences run on."""
    cues = [PlacedCue(c, c.start or 0.0, c.end or max(end, c.start or 0.0), c.text or "") for c in clips]
    is_punctuated = 5 * sum(bool(re.search(r"(?<!\.)[.。۔।։።។။]\W*$", cue.text)) for cue in cues) >= len(cues)
    # Captions that roll up stay on the screen through the next line.
    rolls = 2 * sum(one.end > other.start + _OVERLAP for one, other in pairwise(cues)) > max(len(cues), 2)
    for one, other in pairwise(cues):
        if rolls and one.start < other.start:
            one.end = min(one.end, other.start)
        labels = [(cue.clip.speaker, cue.clip.language, cue.clip.listed_in) for cue in (one, other)]
        if (
            labels[0] == labels[1]
            and not other.clip.new_turn
            and WORD.search(one.text)
            and WORD.search(other.text)
        ):
            one.mark = _mark(one.text, other.text, one.clip.language or "en")
            runs_on = one.text[-1] in ",，、،፣၊" or (other.text[0].islower() and not one.text.islower())
            one.is_unmarked = not is_punctuated and not runs_on
    return cues


def _mark(before: str, after: str, language: str) -> float | None:
    last = list(WORD.finditer(before))[-1].start()
    if re.search(r"(\.\.|…)$", before) and (after[0].islower() or after[0] in ".…"):
        return CLAUSE
    # A full stop ends the sentence before a small letter too, and a dash breaks it off.
    cost = Script(f"{before[last:]} {after[0].upper()}{after[1:20]}", language).costs[1]
    return None if cost == SENTENCE or before[-1] in "-–—" else cost or 0.0


def synchronise(cues: list[PlacedCue], speech: Speech, notes: list[str]) -> Iterator[Outcome]:
    """Shift the cues to their speech, and take out those that fit nowhere."""
    timed, latest = [], -math.inf
    for cue, following in zip(cues, [*(cue.start for cue in cues[1:]), math.inf], strict=True):
        gap = following - cue.end
        breaks = cue.mark is None or unicodedata.category(cue.text[-1])[0] not in "LMN" or gap > NEAR
        syllables = sum(word.syllables for word in words_of(cue.text, cue.clip.language or "en"))
        timed.append(
            timing.CueTimes(cue.start, cue.end, syllables, breaks, min(gap, cue.start - latest) > -NEAR)
        )
        latest = max(latest, cue.end)
    shifts = timing.shifts(timed, speech)
    for cue, shift in zip(cues, shifts, strict=True):
        if shift is None:
            yield cue.left_out(
                "bad-span",
                f"The subtitles do not match the speech here, at any offset of up to {timing.REACH:g} s. "
                "Check that they were made for this very recording, or remove them to have it transcribed.",
            )
        else:
            cue.start, cue.end = cue.start + shift, cue.end + shift
    if any(found := [shift for shift in shifts if shift is not None]):
        amounts = " to ".join(dict.fromkeys(f"{shift:+.1f}" for shift in (min(found), max(found))))
        notes.append(
            f"The subtitles of {cues[0].clip.source.name} were moved by {amounts} s to fit its speech."
        )
    cues[:] = sorted(
        (c for c, shift in zip(cues, shifts, strict=True) if shift is not None), key=lambda c: c.start
    )


def remove_unusable(cues: list[PlacedCue], speech: Speech) -> Iterator[Outcome]:
    """Take out the cues that lie outside the recording or its speech, and those that are shown together."""
    failures: list[tuple[str, str] | None] = [None] * len(cues)
    latest = 0
    for i, cue in enumerate(cues):
        other = cues[latest]
        shared = min(cue.end, other.end) - cue.start
        if cue.start >= speech.end or cue.end <= 0 or cue.end > speech.end + _OVERSHOOT or cue.start < -FAR:
            message = f"The recording lasts {speech.end:.2f} s. Check that the times are this recording's."
            failures[i] = "bad-span", message
        elif not speech.between(cue.start - TAIL, cue.end + TAIL):
            failures[i] = (
                "no-speech",
                "No speech was found at the cue's time. If it is spoken, correct its times.",
            )
        else:
            # A cue that only lingers on the screen overlaps little of the next one's speech.
            if i > latest and (shared > 2 * _OVERLAP or shared > max(_OVERLAP, (cue.end - cue.start) / 2)):
                message = (
                    f"The cues on lines {other.clip.line} and {cue.clip.line} are shown together, so two "
                    "voices may speak at once. If they do not, correct the times."
                )
                failures[i] = failures[latest] = "several-speakers", message
            latest = i if cue.end > other.end else latest
    for i, failure in enumerate(failures[1:]):
        cues[i].mark = None if failure else cues[i].mark
    yield from (cue.left_out(*failure) for cue, failure in zip(cues, failures, strict=True) if failure)
    cues[:] = [cue for cue, failure in zip(cues, failures, strict=True) if not failure]


def calibrate(cues: list[PlacedCue], speech: Speech) -> bool:
    """Tell whether the times are exact enough to cut within speech, and if so take off their common error.

    That shows at the starts of sentences. Automatic captions mark none, and have the times of their words.
    """
    starts = np.array(
        [other.start for one, other in pairwise(cues) if one.mark is None or other.start > one.end + NEAR]
    )
    if len(starts) < _FEWEST_STARTS:
        return True
    onsets = speech.runs[:, 0]
    errors = onsets[np.searchsorted((onsets[1:] + onsets[:-1]) / 2, starts)] - starts
    common = float(np.median(errors))
    if np.median(np.abs(errors - common)) > EXACT / 3 or abs(common) > NEAR:
        return False
    for cue in cues if abs(common) > EXACT else ():
        cue.start, cue.end = cue.start + common, cue.end + common
    return True


def place(cues: list[PlacedCue], speech: Speech, inner_reach: float) -> None:
    """Give each cue the pause before its speech and the one after it."""
    for one, other in pairwise([None, *cues, None]):
        # A cue keeps some of its speech, however its edges move.
        after = one.before.end if one else -math.inf
        before = other.end + TAIL if other else math.inf
        if one:
            one.after = nearest_pause(speech, (one.end,), after, math.inf, FAR)
        if other:
            other.before = nearest_pause(speech, (other.start,), -math.inf, before, FAR)
        if one and other:
            is_adjacent = other.start - one.end < (NEAR if other.clip.new_turn else _ADJACENT)
            if is_adjacent or (one.after != other.before and one.after.end > other.before.start):
                reach = FAR if one.mark is None else inner_reach
                one.after = other.before = nearest_pause(speech, (one.end, other.start), after, before, reach)
