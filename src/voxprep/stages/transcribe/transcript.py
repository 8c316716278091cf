"""What was said in a recording, phrase by phrase, and what that gives for any span of it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, NotRequired, TypedDict

from voxprep.stages.cut.cuts import Gap
from voxprep.stages.cut.pauses import MOST_ADDED_SILENCE, gap_between
from voxprep.stages.transcripts import MIN_CONFIDENCE, longest_seconds, words_of

NO_CUT = 30.0
"""The cost of a cut whose place is not known."""
# Less speech than this with no words is a breath or a click.
_LEAST_SPEECH = 0.3
_MOST_SYLLABLES_PER_SECOND, _SPARE_SYLLABLES = 14, 3


class Said(TypedDict):
    """What a recogniser wrote for one phrase."""

    phrase: Sequence[float]
    """Its start, its end, its seconds of speech, and the cost of a cut after it."""
    language: str
    words: list[str]
    """Each with its marks and the space before it."""
    cuts: Sequence[Sequence[float]]
    """The time and the cost of a cut between each two words."""
    scores: list[float]
    """The log probability of each word's least likely token."""
    confidence: float
    """The mean log probability of all tokens."""
    no_speech: float
    finished: bool
    stray: str
    foreign: NotRequired[bool]
    """Whether it is in another language than its recording."""


class Word(NamedTuple):
    """A word between the cuts around it. An empty one stands for a phrase in which none was heard."""

    text: str
    start: float
    end: float
    score: float


def words_in(said: Said) -> list[Word]:
    times = pairwise([said["phrase"][0], *(cut[0] for cut in said["cuts"]), said["phrase"][1]])
    texts, scores = said["words"] or [""], said["scores"] or [0.0]
    return [Word(text, *span, score) for text, span, score in zip(texts, times, scores, strict=True)]


def is_noise(said: Said) -> bool:
    return not said["words"] and said["phrase"][2] < _LEAST_SPEECH


def hides_speech(word: Word, said: Said) -> bool:
    """Tell whether speech was passed over here, which shows in no word or in one that lasts far too long."""
    seconds = word.end - word.start
    # Counting syllables is slow, and few words last longer than one may.
    return not word.text or (
        seconds > longest_seconds(1) and seconds > longest_seconds(_syllables(word.text, said))
    )


def judged(said: Said) -> list[tuple[Word, bool]]:
    """Give each word, and whether it cannot be what is said there."""
    most = _MOST_SYLLABLES_PER_SECOND * (said["phrase"][1] - said["phrase"][0]) + _SPARE_SYLLABLES
    is_garbled = not said["finished"] or said["stray"] or _syllables("".join(said["words"]), said) > most
    return [(w, bool(is_garbled or said.get("foreign")) or hides_speech(w, said)) for w in words_in(said)]


def failed_seconds(said: Said) -> float:
    return sum(word.end - word.start for word, failed in judged(said) if failed)


def joined_at(one: Said, other: Said) -> Said:
    """Make one phrase of two halves that were heard apart."""
    halves, (start, middle, speech, cost) = (one, other), one["phrase"]
    counts = [len(half["words"]) for half in halves]
    words = [word for half in halves for word in words_in(half)] if any(counts) else []
    return Said(
        phrase=(start, other["phrase"][1], round(speech + other["phrase"][2], 2), other["phrase"][3]),
        language=one["language"],
        words=[word.text for word in words],
        cuts=[*one["cuts"], (middle, cost), *other["cuts"]] if words else [],
        scores=[word.score for word in words],
        confidence=round(
            (one["confidence"] * counts[0] + other["confidence"] * counts[1]) / max(sum(counts), 1), 3
        ),
        no_speech=max(one["no_speech"], other["no_speech"]),
        finished=one["finished"] and other["finished"],
        stray=one["stray"] + other["stray"],
    )


def better(old: Sequence[Said], new: Sequence[Said]) -> Sequence[Said]:
    """Choose between two hearings of the same phrases."""

    def lost(said: Said, before: Said) -> float:
        # Asked again about a sound that is no speech, Whisper would rather guess than say nothing.
        is_guess = not before["words"] and said["confidence"] < MIN_CONFIDENCE
        return failed_seconds(before if is_guess else said)

    def rank(run: Sequence[Said]) -> tuple[float, float]:
        confidences = [said["confidence"] for said in run for _ in said["words"]]
        return round(sum(map(lost, run, old)), 1), -sum(confidences) / max(len(confidences), 1)

    return min(old, new, key=rank)


def is_doubtful(said: Said) -> bool:
    """Tell whether another try may do better."""
    is_guessed = said["confidence"] < MIN_CONFIDENCE and len(said["words"]) > 2
    return not is_noise(said) and (is_guessed or failed_seconds(said) > 0)


def _syllables(text: str, said: Said) -> float:
    return sum(word.syllables for word in words_of(text, said["language"]))


@dataclass(frozen=True)
class Transcript:
    language: str
    said: list[Said]

    def between(self, start: float, end: float) -> Iterator[tuple[Said, list[Word]]]:
        """Give the phrases of a span, each with those of its words whose middle lies in the span."""
        first = bisect_right(self.said, start, key=lambda said: said["phrase"][1])
        for said in self.said[first : bisect_left(self.said, end, key=lambda said: said["phrase"][0])]:
            words = [word for word in words_in(said) if start <= (word.start + word.end) / 2 < end]
            if words and not is_noise(said):
                yield said, words

    def spoken(self) -> list[Said]:
        return [said for said in self.said if not is_noise(said)] or self.said

    def gaps(self, start: float, end: float) -> list[Gap]:
        """Give the gaps around and between the words of `spoken`, in a recording from `start` to `end`."""
        spoken, before = self.spoken(), self.said[0]["phrase"][0]
        gaps = [Gap(start, spoken[0]["phrase"][0], 0, min(before - start, MOST_ADDED_SILENCE))]
        for said, after in zip(spoken, [*spoken[1:], None], strict=True):
            gaps += [Gap(time, time, cost) for time, cost in said["cuts"]]
            _, own_end, _, cost = said["phrase"]
            if after is None:
                gaps.append(Gap(own_end, end, 0, min(max(end - own_end, 0), MOST_ADDED_SILENCE)))
            elif (pause := gap_between(own_end, after["phrase"][0])).end - own_end > 0.05:
                gaps.append(pause._replace(cost=cost) if cost == NO_CUT else pause)
            else:
                gaps.append(pause._replace(cost=cost))
        return gaps
