"""Hears doubtful phrases again: together, then each that still fails alone, and then in halves."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from voxprep.engine.stages import Part
from voxprep.errors import ClipError
from voxprep.models.recognisers import RATE, Recogniser
from voxprep.stages.cut.pauses import Contour
from voxprep.stages.cut.phrases import Phrase
from voxprep.stages.transcribe.hear import BEAMS, Answer, Asked, HearStep
from voxprep.stages.transcribe.transcript import Said, better, failed_seconds, joined_at

# Each further try costs a whole window, so less than this is given up.
_LEAST_LOST_SECONDS = 1.2
_LEAST_HALVED_SECONDS = 4.0


@dataclass(frozen=True)
class HearAgainStep(HearStep):
    """Searches with more beams.

    Whisper tends to follow one speaker and pass over the next, and a smaller piece leaves it no choice.
    """

    name = "retries"
    revision = 1
    beams = BEAMS

    def hear(self, model: Recogniser, parts: Sequence[Part[Asked]]) -> Iterator[list[Answer] | ClipError]:
        for part, answers in zip(parts, super().hear(model, parts), strict=True):
            is_alone = sum(map(len, part.data.phrases)) == 1
            for index, answer in enumerate(() if isinstance(answers, ClipError) else answers):
                mender = _Mender(
                    super().hear, model, replace(part, clips=[part.clips[index]]), answer["unguided"]
                )
                pairs = zip(part.data.phrases[index], answer["said"], strict=True)
                answer["said"] = [mender.mended(*pair, is_alone=is_alone) for pair in pairs]
            yield answers


class _Mender(NamedTuple):
    """Hears one clip's phrases by themselves, and adds their texts to `unguided`."""

    hear: Callable[[Recogniser, Sequence[Part[Asked]]], Iterator[list[Answer] | ClipError]]
    model: Recogniser
    part: Part[Asked]
    unguided: list[str]

    def _alone(self, phrases: Sequence[Phrase]) -> list[Said]:
        parts = [replace(self.part, data=self.part.data._replace(phrases=[[phrase]])) for phrase in phrases]
        answers = [one[0] for one in self.hear(self.model, parts) if not isinstance(one, ClipError)]
        self.unguided.extend(text for answer in answers for text in answer["unguided"])
        return [answer["said"][0] for answer in answers]

    def mended(self, phrase: Phrase, said: Said, *, is_alone: bool) -> Said:
        # A text that is not whole may be a neighbour's fault, however short the phrase is.
        if not is_alone and (failed_seconds(said) >= _LEAST_LOST_SECONDS or not said["finished"]):
            (said,) = better([said], self._alone([phrase]))
        if failed_seconds(said) < _LEAST_LOST_SECONDS or phrase.end - phrase.start < _LEAST_HALVED_SECONDS:
            return said
        halves = _halves(self.part, phrase)
        heard = zip(halves, self._alone(halves), strict=True)
        return better([said], [joined_at(*(self.mended(*half, is_alone=True) for half in heard))])[0]


def _halves(part: Part[Asked], phrase: Phrase) -> list[Phrase]:
    """Cut a phrase at the quietest point of its middle."""
    start, end, speech, cost = phrase
    samples = part.clips[0].audio.between(start, end).load(RATE).samples
    cut = Contour.of_speech(samples, start).best_cut(0.7 * start + 0.3 * end, 0.3 * start + 0.7 * end)
    middle, share = round(cut.start, 3), (cut.start - start) / (end - start)
    return [
        Phrase(start, middle, speech * share, round(cut.cost, 2)),
        Phrase(middle, end, speech * (1 - share), cost),
    ]
