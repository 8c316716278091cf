"""Cuts a recording at its changes of speaker, for a trainer that cuts its own pieces."""

from __future__ import annotations

from dataclasses import dataclass, replace

from voxprep.clip import Clip
from voxprep.engine.stages import Pieces, Rewrite, Task
from voxprep.stages.voices.choice import several_speakers
from voxprep.stages.voices.listen import TurnStep
from voxprep.stages.voices.turns import BRIEFEST_TURN, MIXED


def passage(clip: Clip, start: float, end: float) -> Clip:
    return replace(clip, name=f"{clip.name}#{start!r}-{end!r}", start=start, end=end, script=False)


@dataclass(frozen=True)
class IntoPassages(Rewrite):
    """A recording of one voice stays whole, so its pieces are the trainer's own."""

    cuts = True
    needs = (TurnStep,)

    def rewrite(self, task: Task) -> Pieces:
        if not (turns := task.get(TurnStep)) or turns.is_plain:
            yield task.clip
            return
        for turn, (start, end, voice) in zip(turns.turns, turns.passages(), strict=True):
            clip = passage(task.clip, start, end)
            is_usable = voice != MIXED and turn.end - turn.start >= BRIEFEST_TURN
            yield clip if is_usable or not turns.voices else (clip, several_speakers())
