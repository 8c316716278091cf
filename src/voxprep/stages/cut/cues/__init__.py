"""The stages that cut a recording by its subtitles, whose times are for reading and not for cutting.

A recording is heard once, so its cues are taken out of the run, and come back as clips after that.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from voxprep.clip import Clip
from voxprep.engine.stages import Pieces, Rewrite, Stage, Task
from voxprep.errors import ClipError
from voxprep.models.locate import ModelFiles
from voxprep.stages.cut.cues.sentences import CueLimits, cut
from voxprep.stages.cut.cues.speech import Speech, SpeechStep
from voxprep.stages.edit.spans import EditedSpans
from voxprep.stages.spool import Spool
from voxprep.stages.voices.listen import TurnStep

__all__ = ["CueLimits", "cue_stages"]


def cue_stages(
    vad: ModelFiles,
    limits: CueLimits,
    scripted: Collection[Path],
    notes: list[str],
    edited: EditedSpans,
    rejected: dict[Path, list[Clip]],
) -> list[Stage]:
    """Give the stages for cues. In the `scripted` recordings, one that is too long becomes a script.

    The cues that were `rejected` for their text are moved to their speech too, since an edit may mend them.
    """
    cues = Cues()
    return [IntoRecordings(cues), SpeechStep(vad), IntoCues(cues, limits, scripted, notes, edited, rejected)]


class Cues:
    """Keeps the cues of every recording out of memory, until its own are wanted."""

    def __init__(self) -> None:
        self._cues = Spool[Clip]()
        self._rows: defaultdict[Path, array[int]] = defaultdict(lambda: array("q"))
        self.first: dict[Path, Clip] = {}

    def add(self, cue: Clip) -> None:
        self._rows[cue.source].append(len(self._cues))
        self._cues.append(cue)
        self.first[cue.source] = min(self.first.get(cue.source, cue), cue, key=_start)

    def __getitem__(self, source: Path) -> list[Clip]:
        return sorted((self._cues[row] for row in self._rows[source]), key=_start)


def _start(cue: Clip) -> float:
    return cue.start or 0.0


@dataclass(frozen=True)
class IntoRecordings(Rewrite):
    """Takes the cues out into `cues`, and puts each whole recording in the place of its first."""

    cuts = True
    cues: Cues = field(compare=False)

    def for_set(self, tasks: Iterable[Task]) -> Self:
        for task in tasks:
            if task.clip.cue:
                self.cues.add(task.clip)
        return self

    def rewrite(self, task: Task) -> Pieces:
        clip = task.clip
        if not clip.cue:
            return [clip]
        first = self.cues.first[clip.source]
        name = clip.name if clip.start is None else clip.name.rpartition("#")[0]
        whole = replace(clip, name=name, start=None, end=None, text="")
        return [whole] if (clip.start, clip.end) == (first.start, first.end) else []


@dataclass(frozen=True)
class IntoCues(Rewrite):
    cuts = True
    needs = (SpeechStep, TurnStep)
    cues: Cues = field(compare=False)
    limits: CueLimits
    scripted: Collection[Path] = field(compare=False)
    notes: list[str] = field(compare=False)
    edited: EditedSpans = field(compare=False)
    rejected: dict[Path, list[Clip]] = field(compare=False)

    def rewrite(self, task: Task) -> Pieces:
        whole = task.clip
        if (speech := task.get(SpeechStep)) is None:
            yield whole
            return
        cues = self.cues[whole.source]
        if isinstance(speech, Speech):
            rejected, turns = self.rejected.get(whole.source, []), task.get(TurnStep)
            outcomes = list(cut(cues, speech, self.limits, self.notes, self.edited(whole), rejected, turns))
        else:
            outcomes = [(cue, ClipError(*speech)) for cue in cues]
        for cue, error in outcomes:
            clip = replace(cue, name=f"{whole.name}#{cue.start!r}-{cue.end!r}")
            if (
                error
                and error.reason == "too-long"
                and isinstance(speech, Speech)
                and whole.source in self.scripted
            ):
                yield replace(clip, script=True)
            else:
                yield (clip, error) if error else clip
