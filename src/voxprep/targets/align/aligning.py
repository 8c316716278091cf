"""What the two targets of `voxprep align` share."""

from __future__ import annotations

from abc import ABC
from pathlib import Path

from voxprep.corpus.clip import Clip
from voxprep.engine.state import State
from voxprep.steps.aligner_steps import MAX_SECONDS
from voxprep.targets.target import Target, TargetOptions


class Aligning(Target, ABC):
    """It slices and transcribes only with `--transcribe`, since the point is usually to time a given text."""

    versions = ("1",)
    default_version = "1"
    roles = ("vits",)

    def __init__(self, options: TargetOptions) -> None:
        self.slice_seconds = (2.0, 15.0) if options.transcribe else None
        super().__init__(options)

    def longest_clip(self) -> float:
        return MAX_SECONDS

    def propose_name(self, clip: Clip, state: State) -> str:
        return Path(clip.name).stem
