"""Making clips with text out of raw recordings."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from voxprep.corpus.clip import Clip
from voxprep.engine.stages import Stage
from voxprep.errors import UsageError
from voxprep.models.folders import read_config
from voxprep.models.locate import ModelFiles, ModelSpec
from voxprep.models.vad import locate_vad
from voxprep.steps.intake.cuts import Limits
from voxprep.steps.intake.lengths import declared_seconds


@dataclass(frozen=True, slots=True)
class IntakeSettings:
    min_seconds: float
    max_seconds: float
    whole_seconds: float
    """A recording with a script stays whole up to this length."""
    locate_asr: Callable[[ModelSpec], ModelFiles]

    def __post_init__(self) -> None:
        if not 0 < self.min_seconds < self.max_seconds < math.inf:
            raise UsageError("--min-seconds must be above 0 and below --max-seconds.")


def intake_stages(clips: Sequence[Clip], settings: IntakeSettings) -> Sequence[Stage]:
    """No stages, and no model, unless a clip lacks text or has a script and is too long."""
    untranscribed = any(clip.text is None for clip in clips)
    long = frozenset(c.source for c in clips if c.script and declared_seconds(c) > settings.whole_seconds)
    if not untranscribed and not long:
        return ()
    # Imported here, since most inputs need none of it.
    from voxprep.steps.intake import listen, recognise, script_steps, slice_steps

    if untranscribed and settings.max_seconds > recognise.MAX_SECONDS:
        raise UsageError(
            f"Whisper hears at most {recognise.MAX_SECONDS} s at once, so --max-seconds cannot be "
            f"{settings.max_seconds:g} for recordings without text. Lower it."
        )
    limits = Limits(settings.min_seconds, settings.max_seconds)
    vad, asr = locate_vad(), settings.locate_asr(recognise.ASR)
    read_config(asr.path, "a Whisper model in transformers' format", ("whisper",), {})
    stages: list[Stage] = []
    if untranscribed:
        stages += [
            slice_steps.SliceStep(vad, limits),
            recognise.LanguageStep(asr),
            slice_steps.IntoSlices(limits),
        ]
        stages += [recognise.TranscribeStep(asr), slice_steps.WithTranscripts()]
    if long:
        stages += [listen.ListenStep(asr, vad, long), script_steps.MatchStep(limits, long)]
        stages += [script_steps.IntoSentences(limits)]
    return stages
