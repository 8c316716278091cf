"""The training WAV: mono PCM16, neither trimmed nor levelled."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.audio.load import load
from voxprep.audio.wav import encode_pcm16
from voxprep.corpus.clip import Clip
from voxprep.engine.stages import Made, PlainStep, Task
from voxprep.targets.bert_vits2 import layout

# Resampling a full-scale recording overshoots by about this much, for a sample or two.
_OVERSHOOT = 1.1


def pcm16(samples: Samples) -> NDArray[np.int16]:
    """Rounded down and clipped, as the trainer's soundfile call does. A louder clip is turned down."""
    if (peak := np.abs(samples).max()) > _OVERSHOOT:
        samples = samples / peak
    scaled: NDArray[np.int16] = np.floor(samples * 32768).clip(-32768, 32767).astype(np.int16)
    return scaled


@dataclass(frozen=True)
class AudioStep(PlainStep):
    """Its value is the length in samples and the recording's own rate. An over-long clip gets no file."""

    name = "audio"
    reads_audio = True
    rate: int
    max_seconds: float

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.wav(clip.name),)

    def make(self, task: Task, out: Path) -> Made:
        sound = load(task.clip.source, self.rate, self.max_seconds)
        files = {}
        if sound.samples is not None:
            files[layout.wav(task.clip.name)] = encode_pcm16(pcm16(sound.samples), self.rate)
        return Made({"samples": sound.length, "source_rate": sound.source_rate}, files)
