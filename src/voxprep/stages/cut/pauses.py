"""Where a recording can be cut, and how good each place is. Times are in seconds."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from voxprep.audio.decode import Samples
from voxprep.models import vad
from voxprep.stages.cut.cuts import Gap

_HOP = vad.FRAME // 2
STEP = _HOP / vad.RATE

_SURE, _LIKELY = 0.5, 0.25
_SHORTEST_SPEECH = 0.09
# Silence that stays with the speech, and how far a quiet word edge may reach past the detector's.
LEAD, TAIL, _EDGE = 0.15, 0.2, 0.3
_EDGE_DB, _ABOVE_FLOOR_DB = 25, 10
_LONG_PAUSE = 0.5
MOST_ADDED_SILENCE = 1.0
_CANDIDATE_EVERY = 0.128
_LOUD_DB, _LOUD_SECONDS = 10, 3.0
_USUAL_SPEECH_DB = -25.0


def _frames(seconds: float) -> int:
    return round(seconds / STEP)


def _runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _pause(start: float, end: float) -> Gap:
    if end - start > TAIL + LEAD:
        return gap_between(start + TAIL, end - LEAD)
    return Gap((start + end) / 2, (start + end) / 2, _pause_cost(end - start))


def gap_between(start: float, end: float) -> Gap:
    """The gap from the end of one slice to the start of the next, each with its margin of silence."""
    room = min((end - start) / 2, MOST_ADDED_SILENCE)
    return Gap(start, end, _pause_cost(end - start + TAIL + LEAD), room)


def _pause_cost(seconds: float) -> float:
    """High for a pause as brief as a consonant. Negative for a long one, which no slice should hold."""
    return 6 * math.exp(-seconds / 0.1) + 3 * (_LONG_PAUSE - seconds)


@dataclass(frozen=True)
class Contour:
    """The probability of speech and the power in each frame of a passage that begins at `origin`."""

    probability: Samples
    power: Samples
    origin: float = 0.0

    @classmethod
    def of(cls, samples: Samples, probability: Samples, origin: float = 0.0) -> Contour:
        """From what `Vad` gives."""
        frames = np.pad(samples, (0, -len(samples) % _HOP), "edge").reshape(-1, _HOP)
        return cls(np.repeat(probability, vad.FRAME // _HOP)[: len(frames)], frames.var(1), origin)

    @classmethod
    def of_speech(cls, samples: Samples, origin: float = 0.0) -> Contour:
        """From sound that is all speech, or whose pauses are known otherwise."""
        return cls.of(samples, np.ones(-(-len(samples) // vad.FRAME), np.float32), origin)

    def followed_by(self, other: Contour) -> Contour:
        probability = np.concatenate([self.probability, other.probability])
        return Contour(probability, np.concatenate([self.power, other.power]), self.origin)

    def after(self, time: float) -> Contour:
        first = self._frame(time)
        return Contour(self.probability[first:], self.power[first:], self._time(first))

    @property
    def end(self) -> float:
        return self._time(len(self.power))

    def speech_seconds(self, start: float, end: float) -> float:
        return int((self.probability[self._frame(start) : self._frame(end)] > _SURE).sum()) * STEP

    def _time(self, frame: float) -> float:
        return self.origin + frame * STEP

    def _frame(self, time: float) -> int:
        return min(max(_frames(time - self.origin), 0), len(self.power))

    def _level(self, seconds: float) -> Samples:
        """Decibels, over a window this long."""
        window = np.hanning(2 * _frames(seconds / 2) + 3)[1:-1]
        level: Samples = 10 * np.log10(ndimage.convolve1d(self.power, window / window.sum()) + 1e-10)
        return level

    @cached_property
    def _speech_level(self) -> float:
        power = self.power[self.probability > _SURE]
        return 10 * float(np.log10(np.median(power) + 1e-10)) if len(power) else _USUAL_SPEECH_DB

    @cached_property
    def _speech(self) -> list[tuple[int, int]]:
        mask = np.zeros(len(self.power), np.bool_)
        for first, last in _runs(self.probability > _LIKELY):
            mask[first:last] = (self.probability[first:last] > _SURE).sum() * STEP >= _SHORTEST_SPEECH
        # The detector lets go of a final s or a released stop early, and their energy does not.
        level = self._level(0.08)
        floor = ndimage.minimum_filter1d(level, _frames(3))
        audible = level > np.maximum(floor + _ABOVE_FLOOR_DB, self._speech_level - _EDGE_DB)
        mask &= audible | (self.probability > _SURE)
        return _runs(ndimage.binary_dilation(mask, iterations=_frames(_EDGE), mask=audible))

    @cached_property
    def _costs(self) -> Samples:
        """For a cut at each frame: near 4 in a clear break, and 12 or more in a vowel.

        The closure of a stop is as quiet as a break but brief, so the wider windows tell them apart.
        """
        quiet = sum(self._level(seconds) for seconds in (0.05, 0.13, 0.22)) / 3
        around = ndimage.maximum_filter1d(self._level(0.5), _frames(2))
        costs: Samples = 3 + 6 * 2 ** ((np.maximum(quiet - around, -40) + 10) / 10) + 2 * self.probability
        return costs

    def best_cut(self, start: float, end: float) -> Gap:
        """The best single point between these times."""
        first = min(self._frame(start), len(self.power) - 1)
        frame = first + int(self._costs[first : max(self._frame(end), first + 1)].argmin())
        return Gap(self._time(frame + 0.5), self._time(frame + 0.5), float(self._costs[frame]))

    def speech(self) -> list[tuple[float, float]]:
        """The runs of speech."""
        return [(self._time(first), self._time(last)) for first, last in self._speech]

    def dips(self) -> list[tuple[float, float]]:
        """The time and the cost of each point in the speech that is a better cut than those around it."""
        lowest = self._costs == ndimage.minimum_filter1d(self._costs, _frames(_CANDIDATE_EVERY) + 1)
        frames = (first + int(i) for first, last in self._speech for i in np.flatnonzero(lowest[first:last]))
        return [(self._time(frame + 0.5), float(self._costs[frame])) for frame in frames]

    def pauses(self) -> list[Gap]:
        """The gaps around and between the runs of speech; none if there is no speech."""
        runs = self.speech()
        if not runs:
            return []
        start, end = max(runs[0][0] - LEAD, self.origin), min(runs[-1][1] + TAIL, self.end)
        return [
            Gap(self.origin, start, 0, min(start - self.origin, MOST_ADDED_SILENCE)),
            *(_pause(before[1], after[0]) for before, after in pairwise(runs)),
            Gap(end, self.end, 0, min(self.end - end, MOST_ADDED_SILENCE)),
        ]

    def gaps(self) -> list[Gap]:
        """The pauses, and so many places within the speech that any limit can be met."""
        gaps = self.pauses()
        for first, last in self._speech:
            times = np.arange(self._time(first) + TAIL, self._time(last) - TAIL, _CANDIDATE_EVERY)
            gaps += [self.best_cut(start, end) for start, end in pairwise(times.tolist())]
        return sorted(gaps)

    def is_loud(self, start: float, end: float) -> bool:
        """Whether a long part of a pause is about as loud as the speech."""
        power = self.power[self._frame(start) : self._frame(end)]
        loud = int((power > 10 ** ((self._speech_level - _LOUD_DB) / 10)).sum())
        return loud * STEP >= _LOUD_SECONDS
