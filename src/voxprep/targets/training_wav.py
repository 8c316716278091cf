"""A clip as the PCM16 WAV that a trainer reads. Each trainer has its own level and rounding."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.audio.load import load
from voxprep.audio.wav import encode_pcm16
from voxprep.corpus.clip import Clip
from voxprep.engine.report import Report
from voxprep.engine.stages import Made, Task
from voxprep.targets.target import low_rate_notes


def make_wav(
    clip: Clip, file: str, rate: int, max_seconds: float, quantise: Callable[[Samples], NDArray[np.int16]]
) -> Made:
    """Its value is the length in samples and the recording's own rate. An over-long clip gets no file."""
    sound = load(clip.source, rate, max_seconds, span=clip.span)
    files = {} if sound.samples is None else {file: encode_pcm16(quantise(sound.samples), rate)}
    return Made({"samples": sound.length, "source_rate": sound.source_rate}, files)


def describe_wavs(kept: Sequence[Task], step: str, rate: int, report: Report) -> None:
    """Give the report the seconds kept, from the values of the step that calls `make_wav`."""
    wavs = [task.values[step] for task in kept if step in task.values]
    report.seconds = sum(wav["samples"] for wav in wavs) / rate
    report.notes += low_rate_notes([wav["source_rate"] for wav in wavs], rate)
