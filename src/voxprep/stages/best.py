"""`--best`: chooses so many minutes of speech, by the measures and by coverage of sounds."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise, repeat
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from voxprep.clip import Clip
from voxprep.engine.quota import Quota
from voxprep.engine.report import NOT_BEST
from voxprep.engine.stages import Task
from voxprep.errors import ClipError, setting
from voxprep.stages.coverage import sounds_in
from voxprep.stages.measure.judging import judged
from voxprep.stages.spool import Spool

# Each measure's weight, the value that earns nothing, and the one that earns it all.
_SCALES = {"snr": (3, 15, 50), "bandwidth": (1, 4000, 16000), "mos": (3, 2, 3.5), "fit": (1, 0, 1)}
# A clip's merits sum to less than this, so the clips with no flag always come first.
_FLAG = 3
_KEPT_SILENCE = 0.25
_NEW_SOUND, _NEW_PAIRS, _SMALL_SPEAKER = 0.5, 0.2, 0.5


class _Candidate(NamedTuple):
    seconds: float
    quality: float
    """From 0 to 1, and below 0 for a flagged clip."""
    speaker: str | None
    sounds: list[int]
    pairs: list[int]
    """The numbers of its sounds, and of its pairs of sounds."""


@dataclass(frozen=True)
class Best(Quota):
    """`spared` tells the clips that the user keeps."""

    minutes: float
    spared: Callable[[Clip], bool] = field(compare=False)
    trims: bool = False
    """Whether the target cuts off the silence at a clip's ends, which then takes none of the minutes."""

    def choose(self, tasks: Sequence[Task]) -> Callable[[Sequence[int]], Sequence[int]]:
        candidates, first = Spool[_Candidate](), []
        numbers: defaultdict[Hashable, int] = defaultdict(count().__next__)
        for place, (task, one, flags) in enumerate(judged(tasks)):
            severity = sum(flag.severity for flag in flags)
            seconds = one.measures.get("duration") or task.clip.audio.declared_seconds()
            for end in ("lead", "trail") if self.trims and one.measures.get("speech") else ():
                seconds -= max((one.measures.get(end) or 0) - _KEPT_SILENCE, 0)
            quality = _quality(one.measures) - _FLAG * severity
            heard = sounds_in(task)
            sounds, pairs = (
                [numbers[one.language, unit] for unit in dict.fromkeys(units)]
                for units in (heard, pairwise(heard))
            )
            candidates.append(_Candidate(seconds, quality, one.speaker, sounds, pairs))
            # A clip that could not be measured goes on too, to be left out for what is wrong with it.
            first += [place] if self.spared(task.clip) or "duration" not in one.measures else []
        return _Choice(candidates, first, 60 * self.minutes).more

    def error(self) -> ClipError:
        return ClipError(
            NOT_BEST,
            f"It is not among the best {self.minutes:g} min. Raise {setting('best')}, or keep the clip in "
            "voxprep review.",
        )


def _quality(measures: Mapping[str, Any]) -> float:
    """Rate a clip from 0 to 1 by its measures, and by how much of it is speech."""
    marks = [(1, (measures.get("speech") or 0) / (measures.get("duration") or 1))]
    for name, (weight, worst, best) in _SCALES.items():
        if (value := measures.get(name)) is not None:
            marks.append((weight, min(max((value - worst) / (best - worst), 0), 1)))
    return fmean([mark for _, mark in marks], [weight for weight, _ in marks])


class _Choice:
    """Takes the clip that adds most, again and again. What a clip adds only falls, so a heap will do."""

    def __init__(self, candidates: Spool[_Candidate], first: Sequence[int], budget: float) -> None:
        self._candidates, self._first, self._budget = candidates, list(first), budget
        self._tried = set(first)
        speakers, self._shortest = set(), inf
        for one in candidates:
            speakers.add(one.speaker)
            self._shortest = min(self._shortest, one.seconds)
        self._share = budget / len(speakers) if len(speakers) > 1 else inf
        self._novelty: dict[str | None, dict[int, float]] = {}
        """By speaker. It starts at 1, and halves with each chosen clip that has the sound or the pair."""
        self._seconds: dict[str | None, float] = {}

    def more(self, passed: Sequence[int]) -> list[int]:
        chosen, self._first = self._first, []
        self._novelty, self._seconds = {}, {}
        for place in (*passed, *chosen):
            self._take(self._candidates[place])
        left, floor = self._budget - sum(self._seconds.values()), -inf

        def has_room(seconds: float) -> bool:
            return seconds <= left or not (passed or chosen)

        candidates = enumerate(self._candidates if has_room(self._shortest) else ())
        heap = [(-self._worth(one), place) for place, one in candidates if place not in self._tried]
        heapq.heapify(heap)
        while heap and has_room(self._shortest):
            one = self._candidates[place := heapq.heappop(heap)[1]]
            if one.quality < floor:
                continue
            if heap and (entry := (-self._worth(one), place)) > heap[0]:
                heapq.heappush(heap, entry)
            elif has_room(one.seconds):
                chosen.append(place)
                self._take(one)
                left -= one.seconds
            else:
                # The last seconds are not worth a clip that is more doubtful than one that was passed over.
                floor = max(floor, min(one.quality, 0))
        self._tried.update(chosen)
        return chosen

    def _take(self, one: _Candidate) -> None:
        novelty = self._novelty.setdefault(one.speaker, {})
        for unit in (*one.sounds, *one.pairs):
            novelty[unit] = novelty.get(unit, 1) / 2
        self._seconds[one.speaker] = self._seconds.get(one.speaker, 0) + one.seconds

    def _worth(self, one: _Candidate) -> float:
        novelty = self._novelty.get(one.speaker, {})
        sounds, pairs = (sum(map(novelty.get, units, repeat(1.0))) for units in (one.sounds, one.pairs))
        # Every speaker has as much to gain at the start, and nothing once it has an even share.
        wanting = max(1 - self._seconds.get(one.speaker, 0) / self._share, 0)
        coverage = min(_NEW_SOUND * sounds, 1) + _NEW_PAIRS * pairs / max(len(one.pairs), 1)
        return one.quality + coverage + _SMALL_SPEAKER * wanting
