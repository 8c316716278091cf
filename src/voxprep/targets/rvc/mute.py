"""The silent clip that teaches the model to keep quiet."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxprep.audio.float_wav import encode_float_wav
from voxprep.engine.stages import SetStep, Task
from voxprep.models.locate import ModelFiles
from voxprep.models.pitch import HOP
from voxprep.models.placement import Placement
from voxprep.targets.rvc.features import ContentEncoder
from voxprep.targets.rvc.layout import MODEL_RATE, Folders
from voxprep.targets.rvc.pitch import encode_pitch
from voxprep.targets.tensors import encode_array

MUTE = "mute"
"""The clip's name, and the folder that keeps it out of the trainer's listings and the index."""
_SECONDS = 3


@dataclass(frozen=True)
class MuteStep(SetStep):
    """The features of silence are not zero, so they come from the speech model like any others."""

    name = "mute"
    accelerated = True
    model: ModelFiles
    version: str
    folders: Folders
    rate: int

    def choose(self, tasks: Sequence[Task]) -> Sequence[Task]:
        return ()

    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        return self.folders.wav(MUTE), self.folders.feature(MUTE, self.version), *self.folders.pitch(MUTE)

    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        silence = np.zeros(_SECONDS * MODEL_RATE, np.float32)
        encoder = ContentEncoder(self.model.path, placement, self.version, may_scale=False)
        (features,) = encoder.encode([silence])
        return {
            self.folders.wav(MUTE): encode_float_wav(np.zeros(_SECONDS * self.rate, np.float32), self.rate),
            self.folders.feature(MUTE, self.version): encode_array(features),
            **encode_pitch(np.zeros(len(silence) // HOP + 1), self.folders, MUTE),
        }
