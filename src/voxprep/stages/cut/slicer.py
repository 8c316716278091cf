"""Chooses among the cuts between a recording's words. Times are in seconds."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from voxprep.errors import ClipError
from voxprep.stages.cut.cuts import Gap, Limits, choose
from voxprep.stages.transcribe.transcript import NO_CUT, Transcript, judged
from voxprep.stages.voices.turns import BRIEFEST_TURN, MIXED, Turns
from voxprep.writing import WORD, Mark, mark_between

# Speech is given up only where no cut, however bad, would save it.
_LOSS_COST = 100.0
# With these, a sentence's end is a cut if it lies in a pause, and a pause within a clause if it lasts 2 s.
_MARK_COSTS = {Mark.SENTENCE: -3.0, Mark.STRONG_CLAUSE: 0.5, Mark.CLAUSE: 1.0, Mark.NONE: 4.5}
MAX_HOURS = 24


def refuse_too_long(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise ClipError(
            "too-long", f"The recording lasts over {MAX_HOURS} hours, which is the limit. Split the file."
        )


@dataclass
class Slicing:
    """`slices` hold a start, an end and the seconds of speech between. The others hold spans."""

    end: float = 0.0
    whole: bool = False
    """Whether the one slice is all of the recording."""
    slices: list[tuple[float, float, float]] = field(default_factory=list)
    unfit: list[tuple[float, float]] = field(default_factory=list)
    """Speech that fits in no slice."""
    loud: list[tuple[float, float]] = field(default_factory=list)
    """Sound that is as loud as the speech, and is none."""

    def speech_seconds(self, start: float, end: float) -> float:
        """Estimate the speech in a span from the slices that it overlaps. Without any, it is all speech."""
        first = bisect_right(self.slices, start, key=lambda piece: piece[1])
        within = self.slices[first : bisect_left(self.slices, end, key=lambda piece: piece[0])]
        shares = [speech * (min(b, end) - max(a, start)) / (b - a) for a, b, speech in within]
        return sum(shares) if shares else min(end, self.end) - start


def slice_words(
    transcript: Transcript, start: float, end: float, limits: Limits, turns: Turns | None = None
) -> Slicing:
    """Slice a recording that lasts from `start` to `end`. One within the limits stays whole.

    No slice reaches across a change of speaker, and what the recogniser failed on gets slices of its own.
    A turn that is about as short as a slice may be gives one down to `BRIEFEST_TURN`.
    """
    phrases = Slicing(
        end, slices=[(a, b, speech) for a, b, speech, _ in (s["phrase"] for s in transcript.said)]
    )
    result, is_plain = Slicing(end), not turns or turns.is_plain
    if is_plain and limits.shortest <= end - start <= limits.longest:
        return Slicing(end, True, [(start, end, phrases.speech_seconds(start, end))])
    spoken = [(word.text, failed) for said in transcript.spoken() for word, failed in judged(said)]
    gaps = transcript.gaps(start, end)
    for at, words in enumerate(pairwise(text for text, _ in spoken), 1):
        gaps[at] = gaps[at]._replace(cost=gaps[at].cost + _mark_cost(*words, gaps[at], transcript.language))
    kinds = zip(
        voices_between(gaps, None if is_plain else turns), (failed for _, failed in spoken), strict=True
    )
    first = 0
    for (voice, failed), run in groupby(kinds):
        own = gaps[first : (first := first + len(list(run))) + 1]
        is_short = not is_plain and own[-1].start - own[0].end < limits.shortest + 1
        least = 0.0 if failed else min(BRIEFEST_TURN, limits.shortest) if is_short else limits.shortest
        for piece in choose(own, limits._replace(shortest=least), _LOSS_COST):
            span = round(piece.start, 3), round(piece.end, 3)
            if piece.kept and voice != MIXED:
                result.slices.append((*span, round(phrases.speech_seconds(*span), 2)))
            elif span[0] < span[1]:
                result.unfit.append(span)
    return result


def voices_between(gaps: Sequence[Gap], turns: Turns | None) -> Iterator[int]:
    """Tell who speaks between each two gaps."""
    for span in ((before.end, after.start) for before, after in pairwise(gaps)):
        yield 0 if not turns else MIXED if turns.is_shared(*span) else turns.voice_in(*span)


def _mark_cost(one: str, other: str, gap: Gap, language: str) -> float:
    if not ((before := WORD.search(one)) and (after := WORD.search(other))):
        return 0.0
    mark = mark_between(before[0], one[before.end() :] + other[: after.start()], after[0], language)
    # A recogniser often leaves the mark out, and still begins the next sentence with a capital.
    if mark == Mark.NONE and gap.end > gap.start and after[0].istitle() and "." not in one:
        mark = Mark.CLAUSE
    return _MARK_COSTS.get(mark, NO_CUT)
