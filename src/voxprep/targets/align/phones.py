"""`voxprep align` with the built-in aligner: a TextGrid and frame durations for each clip."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Output, Stage, Step, Task, results_of
from voxprep.engine.state import State
from voxprep.stages.align import AlignStep, LengthStep, alignment_stages, describe_alignment, timings_of
from voxprep.stages.timings import frame_durations
from voxprep.targets.align.aligning import Aligning, AlignmentSettings
from voxprep.targets.streams import stream_lines
from voxprep.targets.tensors import encode_array

INDEX = "timings.jsonl"


@dataclass(frozen=True)
class DurationStep(Step[None]):
    """The frames of each interval of the phones tier. They sum to the length of a centred spectrogram."""

    name = "durations"
    needs = (LengthStep, AlignStep)
    rate: int
    hop: int

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (f"durations/{clip.name}.npy",)

    def cost(self, task: Task) -> float:
        return 0.001

    def process(self, task: Task) -> Output[None]:
        length = task[LengthStep]
        samples = -(-length["samples"] * self.rate // length["rate"])
        ends = [phone.end for phone in timings_of(task).phones]
        durations = frame_durations(ends, samples // self.hop + 1, self.rate, self.hop)
        return Output(None, {self.files(task.clip)[0]: encode_array(np.array(durations, np.int64))})


@dataclass(frozen=True)
class TextGridStep(Step[None]):
    name = "textgrids"
    needs = (AlignStep,)

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (f"textgrids/{clip.name}.TextGrid",)

    def cost(self, task: Task) -> float:
        return 0.003

    def process(self, task: Task) -> Output[None]:
        from praatio.textgrid import IntervalTier, Textgrid

        timings, grid = timings_of(task), Textgrid()
        for name, tier in (("words", timings.words), ("phones", timings.phones)):
            grid.addTier(IntervalTier(name, [(i.start, i.end, i.label) for i in tier], 0, timings.seconds))
        # praatio writes only to a path, and only the engine writes in the output folder.
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "clip.TextGrid")
            grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
            return Output(None, {self.files(task.clip)[0]: path.read_text(encoding="utf-8").encode()})


class PhoneAlignment(Aligning):
    settings: AlignmentSettings
    lists = (INDEX,)

    def __init__(self, settings: AlignmentSettings) -> None:
        super().__init__(settings)
        self._durations = DurationStep(settings.sample_rate, settings.hop_length)

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        return [*alignment_stages(clips, self.lexicon), self._durations, TextGridStep()]

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        return {INDEX: stream_lines(json.dumps(_row(task)) for task in kept)}

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        report.seconds = sum(length["seconds"] for length in results_of(LengthStep, kept))
        describe_alignment(kept, report)


def _row(task: Task) -> dict[str, object]:
    timings = timings_of(task)
    return task.clip.to_dict() | {
        "phones": [phone.label for phone in timings.phones],
        "fit": timings.fit,
        "suspect": timings.suspect,
        "worst_word": timings.worst_word.label,
    }
