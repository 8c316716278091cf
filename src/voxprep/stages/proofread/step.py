"""Holds given texts against their audio with a small Whisper, several clips to a window."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from voxprep.engine.stages import InParts, Part, Task
from voxprep.errors import ClipError
from voxprep.languages import describe, language_among
from voxprep.models.placement import Placement
from voxprep.models.recognisers import RATE, Heard
from voxprep.stages.measure.steps import MeasureStep
from voxprep.stages.proofread.compare import Difference, differences
from voxprep.stages.proofread.doubts import STEP, Doubt
from voxprep.stages.transcribe.hear import RecogniserStep
from voxprep.stages.transcribe.windows import FULL, Window, joined, pack
from voxprep.writing import full_stop

if TYPE_CHECKING:
    from voxprep.models.whisper.recogniser import Encoded
    from voxprep.models.whisper.scoring import Scorer

_LEAST_SCORE = 0.5


class Texts(NamedTuple):
    texts: list[str]
    language: str


@dataclass(frozen=True)
class ProofStep(RecogniserStep[list[list[Doubt]], "Scorer"]):
    name = "proofreading"

    def load(self, placement: Placement, first: Task, out: Path) -> Scorer:
        from voxprep.models.whisper.recogniser import Whisper
        from voxprep.models.whisper.scoring import Scorer

        return Scorer(Whisper(self.asr.path, placement))

    def run(self, model: Scorer, tasks: Sequence[Task], out: Path) -> Iterator[list[list[Doubt]] | ClipError]:
        parts: list[Part[Texts]] = [task[Part] for task in tasks]
        outcomes: dict[int, list[list[Doubt]]] = {}
        whisper = model.whisper
        for language in sorted({part.data.language for part in parts}):
            if not (code := language_among(language, whisper.languages)):
                continue
            rows, prompt = (
                [r for r, p in enumerate(parts) if p.data.language == language],
                describe(language).prompts[0],
            )
            for first in range(0, len(rows), whisper.batch_size):
                own = rows[first : first + whisper.batch_size]
                windows = [joined([[(c.audio.load(RATE).samples, 0.0)] for c in parts[r].clips]) for r in own]
                encoded = whisper.encode([window.samples for window in windows])
                heard = whisper.transcribe(encoded, code, prompt)
                compare = _Comparison(model, code, prompt)
                found = whisper.spread(compare, [parts[row].data for row in own], windows, encoded, heard)
                outcomes.update(zip(own, found, strict=True))
        unknown = ClipError("asr-language", "The proof model does not know this language.")
        return (outcomes.get(row, unknown) for row in range(len(parts)))


class _Comparison(NamedTuple):
    scorer: Scorer
    code: str
    prompt: str

    def __call__(self, given: Texts, window: Window, encoded: Encoded, heard: Heard) -> list[list[Doubt]]:
        space, stop = " " * describe(given.language).is_spaced, full_stop(given.language)
        sentences = [f"{space}{text}{stop * text[-1:].isalnum()}" for text in given.texts]
        text, starts = "".join(sentences), [0, *accumulate(map(len, sentences))]
        tokens = [self.scorer.score(encoded, self.code, self.prompt, one) for one in (text, heard.text)]
        offsets, begins = [0, *accumulate(map(len, heard.pieces))], [spans[0][0] for spans in window.spans]
        doubts: list[list[Doubt]] = [[] for _ in sentences]
        for found in differences(text, tokens[0], heard.text, tokens[1], given.language):
            if found.score < _LEAST_SCORE:
                continue
            at, until = np.interp(found.heard, offsets, heard.times).tolist()
            for clip in _clips(found, starts, bisect_right(begins, (at + until) / 2) - 1):
                own = given.texts[clip]
                start, end = (min(max(edge - starts[clip] - len(space), 0), len(own)) for edge in found.given)
                seconds = round(max(at - begins[clip], 0), 2)
                said = heard.text[slice(*found.heard)]
                doubts[clip].append(Doubt(start, end, own[start:end], said, seconds, found.score))
        return doubts


def _clips(found: Difference, starts: Sequence[int], by_time: int) -> Sequence[int]:
    """Give the clips that a difference lies in. Words that lack between two texts go by their time."""
    start, end = found.given
    last = max(bisect_right(starts, end - 1) - 1, 0)
    if start < end:
        return range(bisect_right(starts, start) - 1, last + 1)
    is_at_the_end = starts[last + 1] - end <= 2
    return [last + 1 if is_at_the_end and by_time > last else last]


@dataclass(frozen=True)
class Proofread(InParts[list[Doubt]]):
    """Takes the clips whose text voxprep paired with them, or with `hears_all` every given text."""

    name = STEP
    needs = (MeasureStep,)
    hears_all: bool

    def applies(self, task: Task) -> bool:
        clip = task.clip
        is_given = bool(clip.text and clip.language) and clip.guesses is None
        return is_given and (clip.is_cut or self.hears_all) and 0 < _seconds(task) <= FULL

    def split(self, tasks: Sequence[Task]) -> Iterator[Part[Texts]]:
        by_language: defaultdict[str, list[Task]] = defaultdict(list)
        for task in tasks:
            by_language[task.clip.language or ""].append(task)
        for language, own in by_language.items():
            for window in pack(own, lambda task: task.clip.name, _room):
                clips = [task.clip for task in window]
                yield Part(clips[0].name, clips, Texts([clip.text or "" for clip in clips], language))

    def join(self, task: Task, values: Sequence[Any]) -> list[Doubt]:
        return list(values[0])


def _seconds(task: Task) -> float:
    return float(task[MeasureStep]["duration"]) if MeasureStep in task else 0


def _room(task: Task) -> float:
    """The decoder holds 448 tokens, and in some scripts those are full before the window is."""
    return max(_seconds(task), min(len((task.clip.text or "").encode()) / 20, FULL))
