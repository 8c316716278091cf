"""Aligning tokens and frames with a VITS checkpoint."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from voxprep.audio.load import Decoded
from voxprep.clip import Clip
from voxprep.engine.overlap import read_ahead
from voxprep.engine.stages import Output, Step, Task
from voxprep.errors import ClipError, ModelError
from voxprep.models.folders import weights_file
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.models.vits.settings import VitsSettings
from voxprep.targets.coqui.conditioning import Voices
from voxprep.targets.coqui.layout import path_matrix
from voxprep.targets.coqui.token_steps import TextTokenStep
from voxprep.targets.tensors import encode_array

if TYPE_CHECKING:
    from voxprep.models.vits.network import VitsScorer

# The scores and the text encoder's attention grow with the square of the length.
_MAX_SECONDS = 120


class TokenDurations(TypedDict):
    durations: list[int]
    """Each token's frames."""
    seconds: float


@dataclass(frozen=True)
class VitsStep(Step[TokenDurations, tuple["VitsScorer", Voices]]):
    """Aligns a clip's tokens with its frames. With a `folder`, it also writes the matrix there."""

    name = "vits"
    needs = (TextTokenStep,)
    reads_audio = True
    accelerated = True
    model: ModelFiles
    settings: VitsSettings
    highest_id: int
    speaker_files: ModelFiles | None
    voices: Voices = field(compare=False)
    languages: Mapping[str | None, int] = field(compare=False)
    signature = None  # It reads the trainer's files of speakers, so every run looks at every clip.
    seed: int | None = None
    folder: str | None = None

    def reads(self, clip: Clip, value: Any) -> Any:
        return [self.voices.reads(clip), self.languages.get(clip.language)]

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (f"{self.folder}/{clip.name}.npy",) if self.folder else ()

    def cost(self, task: Task) -> float:
        return 0.002 * len(task[TextTokenStep]["ids"])

    def load(self, placement: Placement, first: Task, out: Path) -> tuple[VitsScorer, Voices]:
        from voxprep.models.vits.network import VitsScorer

        path = self.model.path
        scorer = VitsScorer(
            weights_file(path, "a VITS model") if path.is_dir() else path, self.settings, placement
        )
        remedy = "Give the config that it was trained with."
        if self.highest_id >= scorer.vocabulary_size:
            raise ModelError(
                f"{path} has {scorer.vocabulary_size} tokens, and its config {self.highest_id + 1}. {remedy}"
            )
        if (
            bool(self.languages) != bool(scorer.languages)
            or max(self.languages.values(), default=-1) >= scorer.languages
        ):
            raise ModelError(
                f"{path} has {scorer.languages} language embeddings, unlike its config. {remedy}"
            )
        return scorer, self.voices.load(scorer)

    def run(
        self, model: tuple[VitsScorer, Voices], tasks: Sequence[Task], out: Path
    ) -> Iterator[Output[TokenDurations] | ClipError]:
        sounds = read_ahead(lambda task: task.clip.audio.load_within(_MAX_SECONDS, self.settings.rate), tasks)
        for task, sound in zip(tasks, sounds, strict=True):
            try:
                yield self._align(*model, task.clip, sound, task[TextTokenStep]["ids"])
            except ClipError as error:
                yield error

    def _align(
        self, scorer: VitsScorer, voices: Voices, clip: Clip, sound: Decoded, ids: list[int]
    ) -> Output[TokenDurations]:
        from voxprep.models.aligner.monotonic import best_durations, refuse_too_few_frames

        seconds = sound.length / self.settings.rate
        if sound.samples is None:
            raise ClipError(
                "too-long",
                f"The clip lasts {seconds:.0f} s, and VITS aligns at most {_MAX_SECONDS} s. "
                "Cut it, with its text.",
            )
        refuse_too_few_frames(len(ids), self.settings.frames(sound.length))
        # Seeded by the clip's content, so that neither its name nor its batch matters.
        seed = None if self.seed is None else zlib.crc32(f"{self.seed} {sound.length} {ids}".encode())
        scores = scorer.scores(ids, sound.samples, voices.of(clip), self.languages.get(clip.language), seed)
        durations = best_durations(scores).tolist()
        files = {name: encode_array(path_matrix(durations, np.float32)) for name in self.files(clip)}
        return Output(TokenDurations(durations=durations, seconds=seconds), files)
