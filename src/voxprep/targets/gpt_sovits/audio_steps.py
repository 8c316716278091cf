"""The training WAV, HuBERT features and speaker vectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from voxprep.audio.decode import Samples
from voxprep.audio.load import load
from voxprep.audio.wav import encode_pcm16, read_pcm16
from voxprep.corpus.clip import Clip
from voxprep.engine.stages import Made, PlainStep, Step, Task
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.targets.gpt_sovits import layout, levels
from voxprep.targets.tensors import encode_tensor

if TYPE_CHECKING:
    from voxprep.models.eres2net import SpeakerEncoder
    from voxprep.models.hubert import SpeechEncoder


def seconds(task: Task) -> float:
    return float(task.values["audio"]["samples"] / layout.RATE)


@dataclass(frozen=True)
class AudioStep(PlainStep):
    """Its value is the length in samples and the recording's own rate. An over-long clip gets no file."""

    name = "audio"
    reads_audio = True
    # Neither loader reads a longer clip, so there is no call to hold one in memory.
    max_seconds: ClassVar[float] = 54

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.wav(clip.name),)

    def make(self, task: Task, out: Path) -> Made:
        sound = load(task.clip.source, layout.RATE, self.max_seconds)
        value = {"samples": sound.length, "source_rate": sound.source_rate}
        if sound.samples is None:
            return Made(value)
        wav = encode_pcm16(levels.training_audio(sound.samples), layout.RATE)
        return Made(value, {layout.wav(task.clip.name): wav})


@dataclass(frozen=True)
class HubertStep(Step["SpeechEncoder"]):
    """Decodes the recording again, since the trainer takes its features from before the 16-bit rounding."""

    name = "hubert"
    reads_audio = True
    accelerated = True
    model: ModelFiles

    def needs(self) -> tuple[str, ...]:
        return ("audio",)

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.hubert(clip.name),)

    def cost(self, task: Task) -> float:
        return 0.005 + seconds(task) * self.model.size / 2e9

    def load(self, placement: Placement, first: Task, out: Path) -> SpeechEncoder:
        from voxprep.models.hubert import SpeechEncoder

        return SpeechEncoder(self.model.path, placement)

    def run(self, model: SpeechEncoder, tasks: Sequence[Task], out: Path) -> Iterator[Made]:
        sounds = (load(task.clip.source, layout.RATE) for task in tasks)
        waves = [levels.hubert_input(cast("Samples", sound.samples)) for sound in sounds]
        for task, features in zip(tasks, model.encode(waves), strict=True):
            yield Made(None, {layout.hubert(task.clip.name): encode_tensor(features.T[None])})


@dataclass(frozen=True)
class SpeakerStep(Step["SpeakerEncoder"]):
    name = "speaker"
    accelerated = True
    model: ModelFiles

    def needs(self) -> tuple[str, ...]:
        return ("audio",)

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (layout.speaker(clip.name),)

    def cost(self, task: Task) -> float:
        return 0.005 + seconds(task) * self.model.size / 6e8

    def load(self, placement: Placement, first: Task, out: Path) -> SpeakerEncoder:
        from voxprep.models.eres2net import SpeakerEncoder

        return SpeakerEncoder(self.model.path, placement)

    def run(self, model: SpeakerEncoder, tasks: Sequence[Task], out: Path) -> Iterator[Made]:
        for task in tasks:
            vector = model.encode(read_pcm16(out / layout.wav(task.clip.name)))
            yield Made(None, {layout.speaker(task.clip.name): encode_tensor(vector[None])})
