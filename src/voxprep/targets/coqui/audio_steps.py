"""The training WAV and its mel spectrogram."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxprep.audio.load import load
from voxprep.audio.wav import encode_pcm16, read_pcm16
from voxprep.corpus.clip import Clip
from voxprep.engine.stages import Limit, Made, PlainStep, Task
from voxprep.errors import ClipError
from voxprep.targets.coqui import layout
from voxprep.targets.coqui.arrays import encode_array
from voxprep.targets.coqui.mel import Analysis, mel_spectrogram

# Far more than a model can train on, and little enough to hold in memory.
_MAX_SECONDS = 600
# FastSpeech's table of positions ends here.
_MAX_FRAMES = 5000


@dataclass(frozen=True)
class WavStep(PlainStep):
    """Its value is the length in samples and the recording's own rate. Only a clip that clips is scaled."""

    name = "wav"
    reads_audio = True
    rate: int

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.wav(clip.name),)

    def make(self, task: Task, out: Path) -> Made:
        sound = load(task.clip.source, self.rate, _MAX_SECONDS)
        if sound.samples is None:
            raise _too_long(sound.length / self.rate, _MAX_SECONDS)
        steps = np.rint(sound.samples * (32768 / max(sound.peak, 1))).clip(-32768, 32767)
        value = {"samples": sound.length, "source_rate": sound.source_rate}
        return Made(value, {layout.wav(task.clip.name): encode_pcm16(steps.astype(np.int16), self.rate)})


@dataclass(frozen=True)
class TrainerLimits(Limit):
    name = "limits"
    analysis: Analysis
    format: str
    durations: bool

    def needs(self) -> tuple[str, ...]:
        return ("wav",)

    def check(self, task: Task) -> None:
        samples, (rate, fft_size, _, hop) = task.values["wav"]["samples"], self.analysis
        if samples < fft_size:
            raise ClipError(
                "too-short",
                f"The clip has {samples} samples, and one FFT takes {fft_size}. Check that it is whole.",
            )
        if self.durations and self.analysis.frames(samples) > _MAX_FRAMES:
            raise _too_long(samples / rate, _MAX_FRAMES * hop / rate)
        if self.format == "ljspeech" and "|" in (task.clip.text or ""):
            raise ClipError(
                "separator-in-text",
                "The ljspeech format cannot hold a | in a text. Remove it, or use --format coqui.",
            )


def _too_long(seconds: float, limit: float) -> ClipError:
    return ClipError(
        "too-long", f"The clip lasts {seconds:.1f} s, and the limit is {limit:.1f} s. Cut it, with its text."
    )


@dataclass(frozen=True)
class MelStep(PlainStep):
    """Reads the training WAV, whole, so that the two always belong together."""

    name = "mel"
    analysis: Analysis

    def needs(self) -> tuple[str, ...]:
        return ("wav",)

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.mel(clip.name),)

    def make(self, task: Task, out: Path) -> Made:
        mel = mel_spectrogram(read_pcm16(out / layout.wav(task.clip.name)), self.analysis)
        return Made(None, {layout.mel(task.clip.name): encode_array(mel)})
