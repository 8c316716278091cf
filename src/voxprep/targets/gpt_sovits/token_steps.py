"""Semantic tokens, and fitting a codebook for them."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from voxprep.engine.overlap import read_ahead
from voxprep.engine.stages import SetStep, Step, Task
from voxprep.errors import ModelError, setting
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.readers.files import STATE_FOLDER
from voxprep.stages.sampling import sample
from voxprep.targets.gpt_sovits import layout
from voxprep.targets.gpt_sovits.audio_steps import HubertStep, SovitsAudioStep, load_codebook, seconds
from voxprep.targets.tensors import read_tensor

if TYPE_CHECKING:
    from torch import Tensor

    from voxprep.models.codebook import Codebook

# About ninety points for each of the 1,024 entries.
_FIT_SECONDS = 3600


def _features(task: Task, out: Path) -> Tensor:
    return read_tensor(out / layout.hubert(task.clip.name))[0].T


@dataclass(frozen=True)
class FitCodebook(SetStep):
    """Each speech model has a codebook of its own, which is why the model is among the settings."""

    name = "codebook"
    accelerated = True
    lasting = True
    needs = (SovitsAudioStep, HubertStep)
    speech: ModelFiles

    @staticmethod
    def made(codebook: str | None) -> bool:
        """Tell whether the user's choice of codebook is one that this step makes, or made for another set."""
        return codebook == "fit" or Path(codebook or "").match("codebook-*.pth")

    def choose(self, tasks: Iterable[Task]) -> Sequence[Task]:
        return sample(tasks, seconds, _FIT_SECONDS)

    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        return (f"{STATE_FOLDER}/codebook-{tag}.pth",)

    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        from voxprep.models.codebook import Codebook

        buffer = io.BytesIO()
        Codebook.fit(_features(task, out) for task in tasks).save(buffer)
        return {self.files(tasks, tag)[0]: buffer.getvalue()}


@dataclass(frozen=True)
class SemanticTokenStep(Step[str, "Codebook"]):
    """Its value is the tokens, joined by spaces. Without a `codebook` it takes the fitted one."""

    name = "tokens"
    needs = (HubertStep, FitCodebook)
    accelerated = True
    codebook: ModelFiles | None

    def cost(self, task: Task) -> float:
        return 0.005

    def load(self, placement: Placement, first: Task, out: Path) -> Codebook:
        width = _features(first, out).shape[1]
        if self.codebook:
            return load_codebook(self.codebook.path, width, placement)
        fitted = out / first[FitCodebook][0]
        try:
            return load_codebook(fitted, width, placement)
        except ModelError as error:
            raise ModelError(
                f"{fitted} is damaged. Restore it, or fit another with {setting('refit', True)}."
            ) from error

    def run(self, model: Codebook, tasks: Sequence[Task], out: Path) -> Iterator[str]:
        for features in read_ahead(lambda task: _features(task, out), tasks):
            yield " ".join(map(str, model.tokens(features)))
