"""Chooses the clips that stand for a voice."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterable, Sequence, Sized
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from voxprep.clip import Clip
from voxprep.engine.stages import Task
from voxprep.errors import UsageError, setting
from voxprep.readers.files import absolute
from voxprep.settings import Option
from voxprep.stages.measure.judging import judged
from voxprep.stages.measure.norms import Measured

# Long enough to show a voice, and short enough to cost little in every batch.
_SHORTEST, _LONGEST = 5.0, 12.0


def _name_or_path(given: object) -> object:
    if not isinstance(given, str | os.PathLike):
        return given
    path = absolute(Path(given))
    return path.as_posix() if os.path.isfile(path) else os.fspath(given)  # noqa: PTH113 (Path's raises)


Reference = Annotated[
    str | None,
    Option("The clip that stands for the voice, by its name or file. The default is the cleanest.", "CLIP"),
    BeforeValidator(_name_or_path),
]


def is_named(clip: Clip, reference: str | None, wavs: Path) -> bool:
    """Tell whether the clip has this name, is this whole recording, or was written to this file."""
    whole = [clip.source.as_posix()] if clip.start is None else []
    return reference in (clip.name, clip.name.removesuffix(".wav"), (wavs / clip.name).as_posix(), *whole)


def named(tasks: Iterable[Task], reference: str, wavs: Path) -> Task | None:
    return next((task for task in tasks if is_named(task.clip, reference, wavs)), None)


def no_such_clip(reference: str) -> UsageError:
    return UsageError(
        f"{setting('reference', reference)}: the set keeps no such clip. Give the name of a kept one in "
        "clips.csv."
    )


def best(tasks: Sequence[Task], count: int) -> list[Task]:
    """Give the best references in order: without flags, of a good length, with the least noise."""
    return [task for task, _, _ in heapq.nsmallest(count, judged(tasks), key=lambda own: _rank(*own[1:]))]


def _rank(one: Measured, flags: Sized) -> tuple[float, ...]:
    seconds = one.measures.get("duration") or 0
    misfit = round(max(_SHORTEST - seconds, seconds - _LONGEST, 0))
    # A fault that every clip has tells none apart, and a word or two is no reference, however clean.
    return misfit > 2, len(flags), misfit, -(one.measures.get("snr") or 0)
