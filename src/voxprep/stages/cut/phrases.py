"""Finds the phrases of a recording: its speech, from one pause to the next. Times are in seconds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voxprep.audio.decode import Samples
from voxprep.audio.load import refuse_silence
from voxprep.audio.resample import resample_blocks
from voxprep.clip import Clip
from voxprep.engine.stages import Step, Task, each
from voxprep.errors import ClipError, setting
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.models.vad import RATE, Vad
from voxprep.stages.cut.cuts import Limits, choose
from voxprep.stages.cut.pauses import STEP, Contour
from voxprep.stages.cut.slicer import refuse_too_long

_LIMITS = Limits(0.1, 14.0)
_HELD_SECONDS = 240.0
# Cuts near the end of what is held may change with what follows, so they are chosen again.
_UNSETTLED_SECONDS = 3 * _LIMITS.longest + 5
# The cost of a pause of 0.15 s. A briefer one may be a consonant.
_PAUSE_COST = 2.4
_LOSS_COST = 100.0
_SPEED = 300


class Phrase(NamedTuple):
    """A span with its margins of silence, the seconds of speech in it, and the cost of a cut after it."""

    start: float
    end: float
    speech: float
    cost: float


@dataclass
class Phrases:
    end: float
    phrases: list[Phrase]
    loud: list[tuple[float, float]]
    """Sound that is as loud as the speech, and is none."""


def find_phrases(runs: Iterable[tuple[Samples, Samples]], origin: float = 0.0) -> Phrases:
    """Divide what `Vad` gives. Speech without a pause is cut at its quietest. Silence raises `ClipError`."""
    found = Phrases(origin, [], [])
    held = Contour(np.zeros(0, np.float32), np.zeros(0, np.float32), origin)
    length, peak = 0, 0.0
    for samples, probability in runs:
        length, peak = length + len(samples), max(peak, float(np.abs(samples).max()))
        found.end = origin + length / RATE
        refuse_too_long(length / RATE)
        held = held.followed_by(Contour.of(samples, probability))
        if held.end - held.origin > _HELD_SECONDS + _UNSETTLED_SECONDS:
            held = held.after(_settle(held, held.end - _UNSETTLED_SECONDS, found))
    refuse_silence(length, peak)
    _settle(held, found.end, found)
    return found


def _settle(held: Contour, until: float, found: Phrases) -> float:
    """Add the phrases that begin before `until`, and return the time from which to go on."""
    gaps = held.gaps()
    if gaps:
        # The last frame reaches past the last sample.
        end = min(gaps[-1].start, found.end)
        gaps[-1] = gaps[-1]._replace(start=end, room=min(gaps[-1].room, found.end - end))
    rewarded = [gap._replace(cost=-_LOSS_COST / 10) if gap.cost <= _PAUSE_COST else gap for gap in gaps]
    position = held.origin
    for piece in choose(rewarded, _LIMITS, _LOSS_COST):
        if piece.start >= until:
            break
        if held.is_loud(position, piece.start):
            found.loud.append((round(position, 3), round(piece.start, 3)))
        span, position = (round(piece.start, 3), round(piece.end, 3)), piece.end
        speech, cost = held.speech_seconds(*span), gaps[piece.last].cost
        found.phrases.append(Phrase(*span, round(speech, 2), round(cost, 2)))
    if held.is_loud(position, until):
        found.loud.append((round(position, 3), round(until, 3)))
    # Up to the next frame, so that phrases never overlap. Of a long silence, one second is carried over.
    return max(position + STEP * 0.499, until - 1)


def phrases_of(vad: Vad, clip: Clip) -> Phrases:
    """Times count from the start of the recording. Raises `ClipError` if nothing is said."""
    refuse_too_long(clip.audio.declared_seconds())
    with clip.audio.stream() as stream:
        found = find_phrases(vad(resample_blocks(stream.blocks, stream.rate, RATE)), clip.start or 0.0)
    if not found.phrases:
        raise ClipError(
            "no-speech", f"No speech was found. If it is a song, give {setting('clean', 'vocals')}."
        )
    return found


@dataclass(frozen=True)
class PhraseStep(Step[Phrases, Vad]):
    """Applies to the recordings without text, and to the scripts that are marked to be cut."""

    name = "phrases"
    reads_audio = True
    vad: ModelFiles

    def applies(self, clip: Clip) -> bool:
        return clip.text is None or (clip.script and clip.is_cut)

    def cost(self, task: Task) -> float:
        return 0.01 + task.clip.audio.declared_seconds() / _SPEED

    def load(self, placement: Placement, first: Task, out: Path) -> Vad:
        return Vad(self.vad.path)

    def run(self, model: Vad, tasks: Sequence[Task], out: Path) -> Iterator[Phrases | ClipError]:
        return each(lambda task: phrases_of(model, task.clip), tasks)

    @classmethod
    def encode(cls, value: Phrases) -> Any:
        return vars(value)

    @classmethod
    def decode(cls, stored: Any) -> Phrases:
        return Phrases(stored["end"], [Phrase(*row) for row in stored["phrases"]], stored["loud"])
