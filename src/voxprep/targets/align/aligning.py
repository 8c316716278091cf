"""The settings and the base class of the two targets of `voxprep align`."""

from __future__ import annotations

from abc import ABC
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from voxprep.clip import Clip
from voxprep.errors import UsageError, setting
from voxprep.settings import Option, SlicingSettings
from voxprep.stages.align import MAX_SECONDS
from voxprep.targets.target import Target

_BUILT_IN, _VITS = "Built-in aligner", "VITS"
_ABOVE_0 = "a whole number above 0"


class CheckpointSettings(SlicingSettings):
    """The settings of a target that can align with a VITS checkpoint."""

    roles: ClassVar = {"vits": "a VITS checkpoint, whose tokens are aligned", **SlicingSettings.roles}

    config: Annotated[
        Path | None, Option("The checkpoint's config.json, if not beside it.", "FILE", _VITS)
    ] = None
    phoneme_cache: Annotated[Path | None, Option("Coqui's phoneme cache of these clips.", "DIR", _VITS)] = (
        None
    )

    def check_together(self) -> None:
        super().check_together()
        if self.phoneme_cache and not self.phoneme_cache.is_dir():
            raise UsageError(f"{setting('phoneme_cache', self.phoneme_cache)}: there is no such folder.")


class AlignmentSettings(SlicingSettings):
    """Find word and phone timings, with an aligner trained on the input itself."""

    target = "alignment"
    example = "voxprep align speech.list aligned"
    hidden = ("version", "trainer", "voice", "voice_name", "clean")

    sample_rate: Annotated[
        int,
        Option("The rate that durations count frames at.", "HZ", _BUILT_IN, expects=_ABOVE_0),
        Field(gt=0),
    ] = 22050
    hop_length: Annotated[
        int, Option("The length of those frames.", "SAMPLES", _BUILT_IN, expects=_ABOVE_0), Field(gt=0)
    ] = 256


class VitsAlignmentSettings(CheckpointSettings):
    """Find which frames belong to which token, with a VITS checkpoint."""

    target = "vits-alignment"
    example = "voxprep align voices.list out --model vits=run/best_model.pth"
    hidden = ("version", "trainer", "lexicon", "voice", "voice_name", "clean")

    noise_seed: Annotated[
        int | None, Option("Sample the posterior, as training does. The default takes its mean.", "N", _VITS)
    ] = None

    def check_together(self) -> None:
        super().check_together()
        if "vits" not in self.model:
            raise UsageError(f"{self.target} needs a checkpoint: {setting('model', {'vits': 'FILE'})}.")
        if self.lexicon:
            raise UsageError(
                f"A VITS checkpoint has its own tokenizer, so it has no use for {setting('lexicon')}."
            )


class Aligning(Target, ABC):
    """Slices and transcribes only when asked to, since the point is usually to time a given text."""

    def __init__(self, settings: SlicingSettings) -> None:
        super().__init__(settings)
        if settings.transcribe:
            self.slice_seconds = (2.0, 15.0)
        elif settings.min_seconds or settings.max_seconds:
            raise UsageError(f"{self.name} slices recordings only with {setting('transcribe', True)}.")

    def longest_clip(self) -> float:
        return MAX_SECONDS

    def propose_name(self, clip: Clip) -> str:
        return Path(clip.name).stem
