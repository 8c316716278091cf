"""A clip as the PCM16 WAV that a trainer reads. Each trainer has its own level and rounding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.audio.wav import encode_pcm16
from voxprep.blocks.sequence import facts
from voxprep.clip import Clip
from voxprep.engine.report import Report
from voxprep.engine.stages import Output, Step, Task, results_of
from voxprep.targets.target import low_rate_notes


class WavInfo(TypedDict):
    samples: int
    source_rate: int


Info = TypeVar("Info", bound=WavInfo)


def make_wav(
    clip: Clip, file: str, rate: int, max_seconds: float, quantise: Callable[[Samples], NDArray[np.int16]]
) -> Output[WavInfo]:
    """Decode and encode a clip. One that is too long is measured, and gets no file."""
    sound = clip.audio.load_within(max_seconds, rate)
    files = {} if sound.samples is None else {file: encode_pcm16(quantise(sound.samples), rate)}
    return Output(WavInfo(samples=sound.length, source_rate=sound.source_rate), files)


def describe_wavs(kept: Sequence[Task], step: type[Step[Info]], rate: int, report: Report) -> None:
    """Give the report the seconds kept, from the values of the step that calls `make_wav`."""

    def sums(tasks: list[Task]) -> tuple[int, dict[int, int]]:
        wavs = list(results_of(step, tasks))
        return sum(wav["samples"] for wav in wavs), dict(Counter(wav["source_rate"] for wav in wavs))

    blocks = list(facts(kept, sums))
    report.seconds = sum(samples for samples, _ in blocks) / rate
    report.notes += low_rate_notes(sum((Counter(rates) for _, rates in blocks), Counter()), rate)
