"""Who speaks when in one recording, and what that means for a span of it. Times are in seconds."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from voxprep.stages.voices.grouping import Floats

MIXED = -1
"""Stands for the voice where several speak at once, or where it is unsure who does."""
BRIEFEST_TURN = 1.0
# The edges of speech are known no better than this.
_SLACK = 0.06


class Turn(NamedTuple):
    start: float
    end: float
    voice: int


class LocalVoice(NamedTuple):
    """A voice of one recording, with its seconds of speech and a span that is typical of it."""

    vector: Floats
    seconds: float
    sample: tuple[float, float]


@dataclass(frozen=True)
class Turns:
    """A turn lasts from a voice's first word to its last before another is heard.

    Without the model that knows voices, there are no `voices`, and all speech that is not mixed is voice 0's.
    """

    start: float
    end: float
    turns: list[Turn]
    voices: list[LocalVoice] = field(default_factory=list)

    @property
    def is_plain(self) -> bool:
        """Whether it holds one voice from end to end, or none."""
        return all(turn.voice == 0 for turn in self.turns)

    def passages(self) -> list[Turn]:
        """Give the turns with the silence around them, so that they cover the recording."""
        middles = (round((one.end + other.start) / 2, 3) for one, other in pairwise(self.turns))
        edges = pairwise([self.start, *middles, self.end])
        return [Turn(*span, turn.voice) for span, turn in zip(edges, self.turns, strict=False)]

    def within(self, start: float, end: float) -> list[Turn]:
        """Give the parts of the turns that lie in a span."""
        first = bisect_right(self.turns, start + _SLACK, key=lambda turn: turn.end)
        last = bisect_left(self.turns, end - _SLACK, key=lambda turn: turn.start)
        return [Turn(max(a, start), min(b, end), voice) for a, b, voice in self.turns[first:last]]

    def is_shared(self, start: float, end: float) -> bool:
        """Tell whether a span holds more than one voice, or speech that is in doubt."""
        voices = {turn.voice for turn in self.within(start, end)}
        return len(voices) > 1 or MIXED in voices

    def voice_in(self, start: float, end: float) -> int:
        """Give the voice that speaks longest in a span, or else that of the nearest turn."""
        seconds: defaultdict[int, float] = defaultdict(float)
        for turn in self.within(start, end):
            seconds[turn.voice] += turn.end - turn.start
        if len(seconds) > 1:
            seconds.pop(MIXED, None)
        if seconds:
            return max(seconds, key=seconds.__getitem__)
        place = bisect_left(self.turns, start, key=lambda turn: turn.end)
        near = self.turns[max(place - 1, 0) : place + 1]
        return min(near, key=lambda t: max(t.start - end, start - t.end), default=Turn(0, 0, 0)).voice
