"""Pitch, in Hz and in 255 coarse steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxprep.clip import Clip
from voxprep.engine.overlap import encode_ahead
from voxprep.engine.stages import Output, Step, Task
from voxprep.errors import ClipError, MissingExtraError, setting
from voxprep.models import pitch
from voxprep.models.locate import ModelFiles
from voxprep.models.pitch import HIGHEST_HZ, LOWEST_HZ, Hertz, Tracker
from voxprep.models.placement import Placement
from voxprep.targets.rvc.audio_steps import PieceAudioStep, read_16k, seconds
from voxprep.targets.rvc.layout import Folders
from voxprep.targets.tensors import encode_array


def coarse(hertz: Hertz) -> NDArray[np.int64]:
    """1 to 255, evenly spaced in mels from 50 to 1100 Hz."""
    mel, low, high = (np.log1p(np.divide(f, 700)) for f in (hertz, LOWEST_HZ, HIGHEST_HZ))
    steps: NDArray[np.int64] = np.rint(np.clip(1 + 254 * (mel - low) / (high - low), 1, 255)).astype(np.int64)
    return steps


def filled(hertz: Hertz) -> Hertz:
    """Unvoiced frames on a straight line between their voiced neighbours, and level at the ends."""
    voiced = np.flatnonzero(hertz)
    return np.interp(np.arange(len(hertz)), voiced, hertz[voiced])


def encode_pitch(hertz: Hertz, folders: Folders, name: str) -> dict[str, bytes]:
    return dict(zip(folders.pitch(name), map(encode_array, (coarse(hertz), hertz)), strict=True))


@dataclass(frozen=True)
class PitchStep(Step[None, Tracker]):
    """Each method is a subclass. All have one name, so each replaces the results of the others."""

    name = "pitch"
    needs = (PieceAudioStep,)
    folders: Folders
    fill_unvoiced: bool

    def files(self, clip: Clip) -> tuple[str, ...]:
        return self.folders.pitch(clip.name)

    def cost(self, task: Task) -> float:
        return 0.002 + 0.005 * seconds(task.clip)

    def run(self, model: Tracker, tasks: Sequence[Task], out: Path) -> Iterator[Output[None] | ClipError]:
        names = [task.clip.name for task in tasks]
        paths = [out / self.folders.wav_16k(name) for name in names]
        for name, hertz in zip(names, encode_ahead(read_16k, model.track_all, paths), strict=True):
            if hertz.any():
                yield Output(
                    None, encode_pitch(filled(hertz) if self.fill_unvoiced else hertz, self.folders, name)
                )
            else:
                yield ClipError(
                    "unvoiced",
                    f"0 of the piece's {len(hertz)} frames have a pitch, and training needs at least 1. "
                    f"If it is more than breath or noise, try another {setting('pitch')} method.",
                )


@dataclass(frozen=True)
class RmvpeStep(PitchStep):
    accelerated = True
    model: ModelFiles
    reflect: bool

    def cost(self, task: Task) -> float:
        return 0.005 + seconds(task.clip) * self.model.size / 1.5e9

    def load(self, placement: Placement, first: Task, out: Path) -> Tracker:
        from voxprep.models.rmvpe import Rmvpe

        return Rmvpe(self.model.path, placement, reflect=self.reflect)


@dataclass(frozen=True)
class PraatStep(PitchStep):
    parselmouth_release: str

    def load(self, placement: Placement, first: Task, out: Path) -> Tracker:
        return pitch.Praat()


@dataclass(frozen=True)
class SwiftF0Step(PitchStep):
    """The weights come with the package, so its release stands for them."""

    swift_f0_release: str

    def load(self, placement: Placement, first: Task, out: Path) -> Tracker:
        return pitch.SwiftF0(placement.threads)


def parselmouth_release() -> str:
    try:
        return metadata.version("praat-parselmouth")
    except metadata.PackageNotFoundError:
        raise MissingExtraError.needed_for(setting("pitch", "pm"), "praat") from None
