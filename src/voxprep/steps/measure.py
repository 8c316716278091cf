"""Measuring each clip's sound. The thresholds are elsewhere, so a new one computes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from voxprep.audio.decode import Samples, open_stream
from voxprep.audio.resample import resample_blocks
from voxprep.corpus.clip import Clip
from voxprep.engine.stages import Made, PlainStep, Step, Task
from voxprep.errors import ClipError
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.quality.speaking import speaking_rate
from voxprep.steps.timings import Timings

if TYPE_CHECKING:
    from voxprep.models.dnsmos import Dnsmos

_BYTES_PER_SECOND = 40_000
_MOS_RATE = 16000
_MOS_SECONDS = 60


@dataclass(frozen=True)
class MeasureStep(PlainStep):
    name = "measures"
    reads_audio = True

    def cost(self, task: Task) -> float:
        return 0.001 + 0.001 * _about_seconds(task.clip)

    def make(self, task: Task, out: Path) -> Made:
        from voxprep.quality.measures import measure

        with open_stream(task.clip.source, task.clip.span) as stream:
            return Made(measure(stream))


@dataclass(frozen=True)
class MosStep(Step["Dnsmos"]):
    """DNSMOS of a clip's first minute."""

    name = "dnsmos"
    reads_audio = True
    model: ModelFiles

    def cost(self, task: Task) -> float:
        return 0.2 * min(max(_about_seconds(task.clip), 3), _MOS_SECONDS)

    def load(self, placement: Placement, first: Task, out: Path) -> Dnsmos:
        from voxprep.models.dnsmos import Dnsmos

        return Dnsmos(self.model, placement.threads)

    def run(self, model: Dnsmos, tasks: Sequence[Task], out: Path) -> Iterator[Made | ClipError]:
        for task in tasks:
            try:
                yield Made(model.score(_opening(task.clip)))
            except ClipError as error:
                yield error


def _about_seconds(clip: Clip) -> float:
    if clip.start is not None and clip.end is not None:
        return clip.end - clip.start
    try:
        return clip.source.stat().st_size / _BYTES_PER_SECOND
    except OSError:
        return 0


def _opening(clip: Clip) -> Samples:
    blocks, wanted = [], _MOS_SECONDS * _MOS_RATE
    with open_stream(clip.source, clip.span) as stream:
        for block in resample_blocks(stream.blocks, stream.rate, _MOS_RATE):
            blocks.append(block[:wanted])
            if (wanted := wanted - len(block)) <= 0:
                break
    if not any(map(len, blocks)):
        raise ClipError("empty-audio", "The file holds no samples. Export the recording again.")
    return np.concatenate(blocks)


def measures_of(clip: Clip, values: Mapping[str, Any]) -> dict[str, Any]:
    """All that is known of a clip, from the values of the steps that have measured or aligned it."""
    measures = {**(values.get(MeasureStep.name) or {}), **(values.get(MosStep.name) or {})}
    if measures:
        measures["speaking_rate"] = speaking_rate(clip.text, clip.language, measures)
    if aligned := values.get(f"align-{clip.language}"):
        timings = Timings.from_value(aligned)
        measures |= {"fit": timings.fit, "misfit": timings.suspect, "worst_word": timings.worst_word.label}
    return measures
