"""`voxprep align` with a VITS checkpoint: a matrix of tokens by frames for each clip."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task, results_of
from voxprep.engine.state import State
from voxprep.targets.align.aligning import Aligning, VitsAlignmentSettings
from voxprep.targets.coqui.checkpoint import Checkpoint, token_notes
from voxprep.targets.streams import stream_lines

FOLDER = "alignments"
INDEX = "alignments.jsonl"


class VitsAlignment(Aligning):
    settings: VitsAlignmentSettings
    lists = (INDEX,)

    def __init__(self, settings: VitsAlignmentSettings) -> None:
        super().__init__(settings)
        self._checkpoint = Checkpoint(settings.model["vits"], settings.config, settings.phoneme_cache)

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        self._tokens, self._vits = self._checkpoint.steps(clips, self.models)
        return [self._tokens, replace(self._vits, seed=self.settings.noise_seed, folder=FOLDER)]

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        symbols, settings = dict(enumerate(self._tokens.vocabulary.symbols)), self._vits.settings
        rows = (
            {
                "name": task.clip.name,
                "source": str(task.clip.source),
                **({"start": task.clip.start, "end": task.clip.end} if task.clip.origin.span else {}),
                "frame_seconds": settings.hop / settings.encoder_rate,
                "ids": task[self._tokens]["ids"],
                "tokens": [symbols.get(token, "") for token in task[self._tokens]["ids"]],
                "durations": task[self._vits]["durations"],
            }
            for task in kept
        )
        return {INDEX: stream_lines(map(json.dumps, rows))}

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        report.seconds = sum(aligned["seconds"] for aligned in results_of(self._vits, kept))
        report.notes += token_notes(kept)
