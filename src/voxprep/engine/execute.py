"""Running one batch and writing its files. This is all that a worker does."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voxprep.engine.atomic import write_file
from voxprep.engine.ledger import Result
from voxprep.engine.stages import Made, SetStep, Step, Task
from voxprep.errors import ClipError, VoxprepError
from voxprep.models.placement import Placement

FAILED = "failed"
KILLS_WORKERS = "kills-workers"
PASSING_REASONS = frozenset({FAILED, KILLS_WORKERS})
"""Reasons for a skip that may not lie in the clip. They are not stored, so the next run tries again."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Tasks for a `Step`, which gives a result for each, or for a `SetStep`, which gives one."""

    stage: Step[Any] | SetStep
    tasks: Sequence[Task]
    out: Path
    tag: str = ""


class Executor:
    """Holds the model of one step at a time."""

    def __init__(self) -> None:
        self._loaded: tuple[Step[Any], Placement] | None = None
        self._model: Any = None
        self._threads_before: int | None = None

    def run(self, batch: Batch, placement: Placement) -> list[Result]:
        """Raises nothing but `VoxprepError`, for what is no fault of one clip."""
        stage = batch.stage
        try:
            self._prepare(batch, placement)
            if isinstance(stage, SetStep):
                files = stage.run(batch.tasks, batch.tag, placement, batch.out)
                return [
                    _write(
                        Made(list(files), files), stage.files(batch.tasks, batch.tag), batch.out, placement
                    )
                ]
            return self._run_step(stage, batch.tasks, batch.out, placement)
        except VoxprepError:
            raise
        except Exception as error:
            raise VoxprepError(f"The {stage.name} step cannot run: {_describe(error)}") from error

    def close(self) -> None:
        self._loaded = self._model = None
        if self._threads_before is not None:
            import torch

            torch.set_num_threads(self._threads_before)

    def _prepare(self, batch: Batch, placement: Placement) -> None:
        if self._loaded == (batch.stage, placement):
            return
        self._loaded = self._model = None
        if batch.stage.accelerated:
            import torch

            self._threads_before = self._threads_before or torch.get_num_threads()
            torch.set_num_threads(placement.threads)
        if isinstance(batch.stage, Step):
            self._model = batch.stage.load(placement, batch.tasks[0], batch.out)
            self._loaded = (batch.stage, placement)

    def _run_step(
        self, step: Step[Any], tasks: Sequence[Task], out: Path, placement: Placement
    ) -> list[Result]:
        results: list[Result] = []
        try:
            for task, outcome in zip(tasks, step.run(self._model, tasks, out), strict=True):
                if isinstance(outcome, ClipError):
                    results.append(Result(skip=outcome))
                else:
                    results.append(_write(outcome, step.files(task.clip), out, placement))
        except (VoxprepError, ImportError):
            raise
        # Whatever one clip does to a library, the others go on.
        except Exception as error:  # noqa: BLE001
            if len(tasks) > 1:
                for task in tasks[len(results) :]:
                    results += self._run_step(step, [task], out, placement)
            elif isinstance(error, ClipError):
                results = [Result(skip=error)]
            else:
                results = [failure(step.name, _describe(error))]
        return results


def failure(step: str, cause: str) -> Result:
    return Result(skip=ClipError(FAILED, f"The {step} step failed ({cause}). The next run tries again."))


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


def _write(made: Made, declared: Sequence[str], out: Path, placement: Placement) -> Result:
    if undeclared := made.files.keys() - declared:
        raise VoxprepError(f"A step made {min(undeclared)} without declaring it. This is a bug in voxprep.")
    stamps = {name: write_file(out, name, data) for name, data in made.files.items()}
    return Result(value=made.value, files=stamps, made_on=str(placement))
