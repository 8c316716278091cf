"""Durations as the attention files that Coqui's FastSpeech loader reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from voxprep.clip import Clip
from voxprep.engine.stages import Output, Step, Task
from voxprep.stages.align import AlignStep, timings_of
from voxprep.stages.timings import frame_durations
from voxprep.targets.coqui import layout
from voxprep.targets.coqui.audio_steps import Analysis, WavStep
from voxprep.targets.coqui.layout import path_matrix
from voxprep.targets.coqui.token_steps import TextTokenStep, cache_name
from voxprep.targets.coqui.vits_step import VitsStep
from voxprep.targets.coqui.vocabulary import Vocabulary
from voxprep.targets.tensors import encode_array


@dataclass(frozen=True)
class AttentionStep(Step[None]):
    name = "attention"
    analysis: Analysis

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.attention(clip.name),)

    def matrix(self, task: Task, ends: Sequence[float]) -> dict[str, bytes]:
        """[frames, tokens] for tokens that end at these seconds, with as many frames as the mel."""
        frames = self.analysis.frames(task[WavStep]["samples"])
        durations = frame_durations(ends, frames, self.analysis.rate, self.analysis.hop)
        return {layout.attention(task.clip.name): encode_array(path_matrix(durations, np.uint8).T)}


@dataclass(frozen=True)
class PhoneAttention(AttentionStep):
    """The tokens are the built-in aligner's phones and pauses."""

    needs = (WavStep, AlignStep)

    def process(self, task: Task) -> Output[None]:
        return Output(None, self.matrix(task, [phone.end for phone in timings_of(task).phones]))


@dataclass(frozen=True)
class VitsAttention(AttentionStep):
    """The tokens are the checkpoint's. A blank's frames go to the token before it, or else to the first.

    With `cache`, the ids are written too, so that another espeak cannot change their number.
    """

    needs = (WavStep, TextTokenStep, VitsStep)
    vocabulary: Vocabulary
    frame_seconds: float
    cache: bool

    def files(self, clip: Clip) -> tuple[str, ...]:
        cached = f"{layout.PHONEME_CACHE}/{cache_name(layout.key(clip.name))}"
        return (*super().files(clip), cached) if self.cache else super().files(clip)

    def process(self, task: Task) -> Output[None]:
        *starts, end = accumulate(task[VitsStep]["durations"], initial=0)
        ends = [*self.vocabulary.without_blanks(starts)[1:], end]
        files = self.matrix(task, [frame * self.frame_seconds for frame in ends])
        if self.cache:
            ids = self.vocabulary.without_blanks(task[TextTokenStep]["ids"])
            files[self.files(task.clip)[1]] = encode_array(np.array(ids, np.int64))
        return Output(None, files)
