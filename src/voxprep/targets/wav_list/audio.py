"""Writes a clip as the mono 16-bit WAV that such a trainer reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from voxprep.audio import level
from voxprep.audio.decode import Samples, Stream
from voxprep.audio.wav import encode_pcm16
from voxprep.clip import Clip
from voxprep.engine.atomic import digest_of
from voxprep.engine.stages import Output, Step, Task
from voxprep.targets.training_wav import WavInfo

MAX_SECONDS = 600
_MARGIN_SECONDS = 0.25


class DigestedWav(WavInfo):
    digest: str


@dataclass(frozen=True)
class WavStep(Step[DigestedWav]):
    """A clip that is too long to hold is measured, and gets no file."""

    name = "audio"
    reads_audio = True
    folder: str
    rate: int
    loudness: float | None
    trim: bool
    follows_text: bool
    """Whether a new text or speaker makes the file anew, and with it whatever is made from the file."""

    def reads(self, clip: Clip, value: DigestedWav | None) -> Any:
        return [clip.text, clip.speaker, clip.language] if self.follows_text else None

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (f"{self.folder}/{clip.name}",)

    def process(self, task: Task) -> Output[DigestedWav]:
        sound = task.clip.audio.load_within(MAX_SECONDS, self.rate)
        if (samples := sound.samples) is None:
            return Output(DigestedWav(samples=sound.length, source_rate=sound.source_rate, digest=""))
        if self.trim:
            samples = _trimmed(samples, self.rate)
        wav = encode_pcm16(level.quantise(samples, self.rate, self.loudness)[0], self.rate)
        value = DigestedWav(samples=len(samples), source_rate=sound.source_rate, digest=digest_of(wav))
        return Output(value, {self.files(task.clip)[0]: wav})


def _trimmed(samples: Samples, rate: int) -> Samples:
    """Cut the silence at the ends, as the measures find it. They take steady noise for silence too."""
    from voxprep.stages.measure.measures import measure

    found = measure(Stream(rate, iter([samples])))
    if not found["speech"]:
        return samples
    lead, trail = (round(max(found[end] - _MARGIN_SECONDS, 0) * rate) for end in ("lead", "trail"))
    return samples[lead : len(samples) - trail]
