"""Listens to a clip for music, noise and reverberation. docs/voices.md explains the limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from voxprep.audio.decode import Samples, Stream
from voxprep.audio.resample import resample
from voxprep.clip import Audio, Clip, Sound
from voxprep.engine.stages import Step, Task, each
from voxprep.errors import ClipError
from voxprep.models import deepfilter
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.stages.clean import room

if TYPE_CHECKING:
    from voxprep.models.clap import ClapEncoder

RATE = deepfilter.RATE
MAX_SECONDS = 600
_WINDOW = 10 * RATE
_USUAL_LEVEL = 0.05
# Each score is how much nearer a sound is to the first texts than to the second.
_SCORES = {
    "music": (
        ("a person speaking with music in the background", "someone talks while music plays", "music"),
        (
            "a person speaking with background noise",
            "speech with rain, wind or traffic noise",
            "a person speaking",
        ),
    ),
    "noise": (("a person speaking with background noise",), ("clean speech in a quiet room",)),
    "singing": (("a person singing",), ("a person speaking",)),
    "instruments": (("instrumental music",), ("a person singing",)),
}
# The music score that earns a second look, that proves music by itself, and that does so after one.
_HINT_OF_MUSIC, MUSIC, _MUSIC_CONFIRMED = 0.0, 0.12, 0.125
_SINGING, _SINGING_ALONE = 0.22, 0.15
# What the denoiser removes, in dB from the whole: less than the first is its own error.
_AUDIBLE, _NOISE, _ACCOMPANIMENT = -27.0, -22.0, -18.0
_LOW_SNR, _WORD_SNR, _WORD_SECONDS, _DOUBTFUL_SNR = 20.0, 18.0, 1.5, 30.0
_SLOW_FALL_DB, _FALL_TO_RISE = 14.7, 0.64


class Background(TypedDict):
    music: bool
    noise: bool
    reverberation: bool
    singing: bool


@dataclass
class Ears:
    """The networks that hear backgrounds. Each is loaded when first needed, and either may be absent."""

    music: ModelFiles | None
    denoise: ModelFiles | None
    placement: Placement

    @cached_property
    def denoiser(self) -> deepfilter.Denoiser | None:
        return deepfilter.Denoiser(self.denoise.path, self.placement.threads) if self.denoise else None

    @cached_property
    def _clap(self) -> tuple[ClapEncoder, Samples]:
        from voxprep.models.clap import ClapEncoder, encode_texts

        assert self.music
        texts = list(dict.fromkeys(text for sides in _SCORES.values() for side in sides for text in side))
        vectors = dict(zip(texts, encode_texts(self.music.path, texts).numpy(), strict=True))
        means = [
            [np.mean([vectors[text] for text in side], 0) for side in sides] for sides in _SCORES.values()
        ]
        directions = np.array([like - unlike for like, unlike in means])
        return ClapEncoder(self.music.path, self.placement, as_longer=False, int8=True), directions

    def scores(self, samples: Samples) -> dict[str, float]:
        """Give each score's highest value in any ten seconds. Without the model, nothing is heard."""
        if not self.music:
            return dict.fromkeys(_SCORES, -1.0)
        encoder, directions = self._clap
        levelled = samples * np.float32(_USUAL_LEVEL / max(float(samples.std()), 1e-9))
        vectors = np.stack(encoder.encode(np.array_split(levelled, -(-len(samples) // _WINDOW))))
        return dict(zip(_SCORES, (vectors @ directions.T).max(0).tolist(), strict=True))

    def background(self, sound: Sound) -> Background:
        samples = resample(*sound, RATE)
        heard, snr = self.scores(samples), snr_of(sound)
        singing = heard["singing"] >= _SINGING
        voice = self.denoiser(samples) if self.denoiser and singing else None
        # Speech with a song behind it passes for singing, until the song is taken away.
        singing &= voice is None or self.scores(voice)["singing"] >= _SINGING_ALONE
        # A held note dies away as slowly as a room does.
        slopes = None if singing else room.steepest(resample(*sound, room.RATE))
        reverberation = bool(slopes and slopes[0] < min(_SLOW_FALL_DB, _FALL_TO_RISE * slopes[1]))
        least = _WORD_SNR if len(samples) < _WORD_SECONDS * RATE else _LOW_SNR
        noise = not reverberation and not singing and snr < (_DOUBTFUL_SNR if heard["noise"] > 0 else least)
        music = heard["music"] >= MUSIC and not singing
        if self.denoiser and (noise or heard["music"] > _HINT_OF_MUSIC):
            # What the denoiser takes away is the background without the voice, and so is plainer.
            removed = samples - (self.denoiser(samples) if voice is None else voice)
            level = 20 * np.log10(removed.std() / max(samples.std(), 1e-9) + 1e-9)
            noise, music = bool(noise and level > _NOISE), False
            if level > (_ACCOMPANIMENT if singing else _AUDIBLE) and heard["music"] > _HINT_OF_MUSIC:
                alone = self.scores(removed)
                both = (heard["music"] + 2 * alone["music"]) / 3
                music = alone["instruments"] > 0 if singing else both >= _MUSIC_CONFIRMED
        return Background(
            music=music, noise=noise and not music, reverberation=reverberation, singing=singing
        )


def snr_of(sound: Sound) -> float:
    from voxprep.stages.measure.measures import measure

    snr = measure(Stream(sound.rate, iter([sound.samples])))["snr"]
    return np.inf if snr is None else float(snr)


def sound_of(audio: Audio) -> Sound | None:
    """Decode a clip, unless it is silent or too long for any trainer. Later steps say so."""
    try:
        decoded = audio.load_within(MAX_SECONDS)
    except ClipError:
        return None
    return None if decoded.samples is None else Sound(decoded.samples, decoded.source_rate)


@dataclass(frozen=True)
class BackgroundStep(Step[Background | None, Ears]):
    name = "background"
    revision = 2
    reads_audio = True
    value_is_all = True
    music: ModelFiles | None
    denoise: ModelFiles | None
    hears_all: bool = field(compare=False)
    """Whether it hears the user's own clips too."""

    def __post_init__(self) -> None:
        vars(self).update(accelerated=bool(self.music))

    def applies(self, clip: Clip) -> bool:
        return clip.is_cut or self.hears_all

    def cost(self, task: Task) -> float:
        return 0.3 if self.music else 0.02

    def load(self, placement: Placement, first: Task, out: Path) -> Ears:
        ears = Ears(self.music, self.denoise, placement)
        # A wrong model stops the run here, and is not blamed on a clip.
        _ = ears.denoiser, ears.music and ears.scores(np.ones(RATE, np.float32))
        return ears

    def run(self, model: Ears, tasks: Sequence[Task], out: Path) -> Iterator[Background | ClipError | None]:
        return each(lambda task: (sound := sound_of(task.clip.audio)) and model.background(sound), tasks)
