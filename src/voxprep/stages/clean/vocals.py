"""Separates the vocals of whole recordings, which every later stage then reads in their place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voxprep.audio.decode import open_channels
from voxprep.audio.resample import resample
from voxprep.audio.wav import encode_float_wav
from voxprep.clip import Audio, Clip, Corpus
from voxprep.clips import in_blocks
from voxprep.engine.atomic import WORK_FOLDER, digest_of
from voxprep.engine.fingerprints import digest
from voxprep.engine.run import Run
from voxprep.engine.stages import Output, Step, Task, each
from voxprep.errors import ClipError, MissingExtraError
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.readers.names import path_key

if TYPE_CHECKING:
    from voxprep.models.separation import Separator

MAX_MINUTES = 30


def require_extra() -> None:
    if not find_spec("demucs"):
        raise MissingExtraError.needed_for("Separating vocals", "vocals")


def _refuse_long(seconds: float) -> None:
    if seconds > MAX_MINUTES * 60:
        raise ClipError(
            "too-long",
            f"Vocals are separated from recordings of up to {MAX_MINUTES} minutes. Split the file.",
        )


@dataclass(frozen=True)
class VocalsStep(Step[str, "Separator"]):
    """Its result is the digest of the vocals."""

    name = "vocals"
    reads_audio = True
    accelerated = True
    model: ModelFiles

    def memory_bytes(self) -> int:
        return 4 << 30

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (f"{WORK_FOLDER}/audio/{digest([self.name, clip.name])}.wav",)

    def cost(self, task: Task) -> float:
        return 10 + task.clip.audio.declared_seconds()

    def load(self, placement: Placement, first: Task, out: Path) -> Separator:
        from voxprep.models.separation import Separator

        return Separator(self.model.path, placement)

    def run(self, model: Separator, tasks: Sequence[Task], out: Path) -> Iterator[Output[str] | ClipError]:
        return each(lambda task: self._separate(model, task.clip), tasks)

    def _separate(self, separator: Separator, clip: Clip) -> Output[str]:
        _refuse_long(clip.audio.declared_seconds())
        blocks, length = [np.zeros((2, 0), np.float32)], 0
        with open_channels(clip.source, None, clip.selection, set()) as stream:
            for block in stream.blocks:
                taken = block[[c for c in clip.selection.channels if c < len(block)] or slice(None)]
                blocks.append(taken if len(taken) == 2 else np.tile(taken.mean(0), (2, 1)))
                _refuse_long((length := length + block.shape[1]) / stream.rate)
        if not length:
            raise ClipError("empty-audio", "The file holds no samples. Export the recording again.")
        mix = np.stack([resample(one, stream.rate, separator.rate) for one in np.concatenate(blocks, axis=1)])
        wav = encode_float_wav(resample(separator(mix), separator.rate, stream.rate)[:length], stream.rate)
        return Output(digest_of(wav), {self.files(clip)[0]: wav})


def with_vocals(step: VocalsStep, corpus: Corpus, run: Run) -> Corpus:
    """Give each clip the vocals of its recording. One whose recording cannot be separated is left out."""

    def name(clip: Clip) -> str:
        return ascii((path_key(clip.source, corpus.root), *clip.selection.channels))

    wholes = {name(c): Clip(c.source, name=name(c), selection=c.selection) for c in corpus.clips}
    vocals, failed = {}, {}
    for item in run.through([step], list(wholes.values())):
        if item.error:
            failed[item.clip.name] = item
            continue
        (file,) = step.files(item.clip)
        run.side_files.add(file)
        vocals[item.clip.name] = Audio(run.out / file, digest=item.task().get(step) or "unknown")
    run.leave_out(replace(failed[name(clip)], clip=clip) for clip in corpus.clips if name(clip) in failed)
    clips = (replace(clip, vocals=vocals[name(clip)]) for clip in corpus.clips if name(clip) in vocals)
    return replace(corpus, clips=in_blocks(corpus.store, clips))
