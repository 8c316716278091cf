"""Measuring each clip's sound. The thresholds are elsewhere, so a new one computes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from voxprep.audio.decode import Samples
from voxprep.audio.resample import resample_blocks
from voxprep.clip import Clip
from voxprep.engine.stages import Step, Task, each
from voxprep.errors import ClipError
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.stages.align import AlignStep
from voxprep.stages.clean.denoise import remaining
from voxprep.stages.inherited import inherited_doubts
from voxprep.stages.measure.speaking import speaking_rate
from voxprep.stages.numbers import NumberStep
from voxprep.stages.proofread.doubts import word_measures
from voxprep.stages.voices.listen import ClipTurnStep

if TYPE_CHECKING:
    from voxprep.models.dnsmos import Dnsmos

_BYTES_PER_SECOND = 40_000
_MOS_RATE = 16000
_MOS_SECONDS = 60


@dataclass(frozen=True)
class MeasureStep(Step[dict[str, Any]]):
    name = "measures"
    revision = 2
    reads_audio = True

    def cost(self, task: Task) -> float:
        return 0.001 + 0.001 * _about_seconds(task.clip)

    def process(self, task: Task) -> dict[str, Any]:
        from voxprep.stages.measure.measures import measure

        with task.clip.audio.stream() as stream:
            return measure(stream)


@dataclass(frozen=True)
class MosStep(Step[dict[str, float], "Dnsmos"]):
    """DNSMOS of a clip's first minute."""

    name = "dnsmos"
    reads_audio = True
    model: ModelFiles

    def cost(self, task: Task) -> float:
        return 0.2 * min(max(_about_seconds(task.clip), 3), _MOS_SECONDS)

    def load(self, placement: Placement, first: Task, out: Path) -> Dnsmos:
        from voxprep.models.dnsmos import Dnsmos

        return Dnsmos(self.model, placement.threads)

    def run(self, model: Dnsmos, tasks: Sequence[Task], out: Path) -> Iterator[dict[str, float] | ClipError]:
        return each(lambda task: model.score(_opening(task.clip)), tasks)


def _about_seconds(clip: Clip) -> float:
    if clip.start is not None and clip.end is not None:
        return clip.end - clip.start
    try:
        return clip.source.stat().st_size / _BYTES_PER_SECOND
    except OSError:
        return 0


def _opening(clip: Clip) -> Samples:
    blocks, wanted = [], _MOS_SECONDS * _MOS_RATE
    with clip.audio.stream() as stream:
        for block in resample_blocks(stream.blocks, stream.rate, _MOS_RATE):
            blocks.append(block[:wanted])
            if (wanted := wanted - len(block)) <= 0:
                break
    if not any(map(len, blocks)):
        raise ClipError("empty-audio", "The file holds no samples. Export the recording again.")
    return np.concatenate(blocks)


def measures_of(task: Task) -> dict[str, Any]:
    """Gather what the steps that have measured or aligned a clip know of it."""
    measures = {**(task.get(MeasureStep) or {}), **(task.get(MosStep) or {})}
    if measures:
        measures["speaking_rate"] = speaking_rate(task.clip.text, task.clip.language, measures)
    if (spelled := task.get(NumberStep)) and spelled["doubt"]:
        measures["numbers"] = spelled["doubt"]
    if turns := task.get(ClipTurnStep):
        measures["turns"] = turns
    if backgrounds := inherited_doubts(task) | remaining(task):
        measures["backgrounds"] = backgrounds
    if timings := task.get(AlignStep(task.clip.language or "")):
        measures |= {"fit": timings.fit, "misfit": timings.suspect, "worst_word": timings.worst_word.label}
    return measures | word_measures(task, timings)
