"""Running one batch and writing its files. This is all that a worker does."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from voxprep.engine import machine
from voxprep.engine.atomic import lack_of_room, unwritable, write_file
from voxprep.engine.interrupts import heeding_interrupts
from voxprep.engine.ledger import Result
from voxprep.engine.overlap import Writer, finished, reading_for
from voxprep.engine.stages import Output, SetStep, Step, Task
from voxprep.errors import ClipError, OutputError, VoxprepError
from voxprep.models.placement import DeviceWarning, Placement, crowds_gpu, free_memory

FAILED = "failed"
KILLS_WORKERS = "kills-workers"
PASSING_REASONS = frozenset({FAILED, KILLS_WORKERS})
"""Reasons for a skip that may not lie in the clip. They are not stored, so the next run tries again."""
# The part of a step's estimate that a running process has already.
_BARE_WORKER_BYTES = 400 << 20


@dataclass(frozen=True, slots=True)
class Batch:
    """Tasks for a `Step`, which gives a result for each, or for a `SetStep`, which gives one."""

    stage: Step | SetStep
    tasks: Sequence[Task]
    out: Path
    tag: str = ""


class Executor:
    """Holds the model of the latest step, and earlier ones as long as the process stays within `memory`.

    Small ones on a CUDA device always stay, since loading takes longer there than a round's work.
    """

    def __init__(self) -> None:
        self.memory = 0
        self._earlier: list[tuple[tuple[object, Placement], Any, DeviceWarning | None]] = []
        self._loaded: tuple[object, Placement] | None = None
        self._model: Any = None
        self._threads_before: int | None = None
        self._writer = Writer()
        self._fallback: DeviceWarning | None = None

    def run(self, batch: Batch, placement: Placement) -> list[Result]:
        """Raises nothing but `VoxprepError`, for what is no fault of one clip."""
        with heeding_interrupts() as check:
            self.load(batch, placement)
            results = self.compute(batch, placement, check).result()
            check()
        return results

    def load(self, batch: Batch, placement: Placement) -> None:
        """Have the batch's model ready. Raises as `run` does."""
        wanted = batch.stage.model_key(), placement
        if self._loaded == wanted:
            return
        self._switch(wanted, batch.stage.memory_bytes() - _BARE_WORKER_BYTES)
        with _stopping(batch.stage.name), self._noting_fallbacks():
            if batch.stage.accelerated:
                import torch

                self._threads_before = self._threads_before or torch.get_num_threads()
                torch.set_num_threads(placement.threads)
            if isinstance(batch.stage, Step) and not self._loaded:
                self._model = batch.stage.load(placement, batch.tasks[0], batch.out)
                self._loaded = wanted

    def _switch(self, wanted: tuple[object, Placement], need: int) -> None:
        """Go back to the wanted model if it is still held, or else drop the oldest ones to make room."""
        if self._loaded:
            self._earlier.append((self._loaded, self._model, self._fallback))
            free_memory(self._loaded[1])
        self._loaded, self._model, self._fallback = None, None, None
        keys = [key for key, _, _ in self._earlier]
        if wanted in keys:
            self._loaded, self._model, self._fallback = self._earlier.pop(keys.index(wanted))
            return
        for key in keys:
            on_cuda = key[1].device.startswith("cuda")
            if crowds_gpu(key[1]) if on_cuda else machine.own_memory() + max(need, 0) > self.memory:
                self._drop(key)

    def _drop(self, key: tuple[object, Placement]) -> None:
        self._earlier = [held for held in self._earlier if held[0] is not key]
        free_memory(key[1])
        machine.trim()

    def compute(
        self, batch: Batch, placement: Placement, clip_done: Callable[[], None]
    ) -> Future[list[Result]]:
        """Follows `load`. The files may still be on their way, so that the next batch need not wait.

        `clip_done` is called before a clip's files are written.
        """
        stage, out = batch.stage, batch.out
        writes = []
        with _stopping(stage.name), reading_for(placement), self._noting_fallbacks():
            if isinstance(stage, SetStep):
                files = stage.run(batch.tasks, batch.tag, placement, out)
                result = _write(
                    Output(list(files), files),
                    stage.files(batch.tasks, batch.tag),
                    out,
                    placement,
                    self._fallback,
                )
                return finished([result])
            for task, outcome in self._outcomes(stage, batch.tasks, out):
                clip_done()
                if isinstance(outcome, ClipError):
                    writes.append(finished(Result(skip=outcome)))
                else:
                    write = partial(_write, outcome, stage.files(task.clip), out, placement, self._fallback)
                    size = sum(map(len, outcome.files.values()))
                    # Only a network leaves the interpreter free for long enough to repay a thread.
                    behind = stage.accelerated and size
                    writes.append(self._writer.submit(write, size) if behind else finished(write()))
        if stage.accelerated:
            machine.trim()
        return self._writer.gather(writes)

    def unload(self) -> None:
        """Drop the models, and hand their memory back, on the GPU too."""
        while self._earlier:
            self._drop(self._earlier[0][0])
        loaded, self._loaded, self._model, self._fallback = self._loaded, None, None, None
        if loaded:
            free_memory(loaded[1])
        machine.trim()

    @contextmanager
    def _noting_fallbacks(self) -> Iterator[None]:
        """Keep the warning that a network left its device, for the results to carry to the summary."""
        with warnings.catch_warnings(action="always", category=DeviceWarning):
            show = warnings.showwarning

            def note(message: Warning | str, *details: Any, **named: Any) -> None:
                if isinstance(message, DeviceWarning):
                    self._fallback = message
                else:
                    show(message, *details, **named)

            warnings.showwarning = note
            yield

    def close(self) -> None:
        self._writer.close()
        if self._loaded or self._earlier:
            # Decoders leave cycles that hold their buffers.
            self._model = None
            gc.collect()
            self.unload()
        if self._threads_before is not None:
            import torch

            torch.set_num_threads(self._threads_before)

    def _outcomes(
        self, step: Step, tasks: Sequence[Task], out: Path
    ) -> Iterator[tuple[Task, Output | ClipError]]:
        done = 0
        try:
            for task, outcome in zip(tasks, step.run(self._model, tasks, out), strict=True):
                if not isinstance(outcome, ClipError):
                    made = outcome if isinstance(outcome, Output) else Output(outcome)
                    outcome = Output(step.encode(made.value), made.files)
                yield task, outcome
                done += 1
            return
        except (VoxprepError, ImportError):
            raise
        # Whatever one clip does to a library, the others go on.
        except (Exception, SystemExit) as error:
            if lack_of_room(error):
                raise
            if len(tasks) == 1 and not done:
                yield (
                    tasks[0],
                    error if isinstance(error, ClipError) else _failed(step.name, _describe(error)),
                )
                return
        # Outside the handler, whose traceback holds the memory that the batch may have run out of.
        for task in tasks[done:]:
            yield from self._outcomes(step, [task], out)


def _failed(step: str, cause: str) -> ClipError:
    return ClipError(FAILED, f"The {step} step failed ({cause}). The next run tries again.")


@contextmanager
def _stopping(step: str) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except Exception as error:
        if full := lack_of_room(error):
            raise unwritable(full.filename or f"A file of the {step} step", full) from None
        if isinstance(error, VoxprepError):
            raise
        raise VoxprepError(f"The {step} step cannot run: {_describe(error)}") from error


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"


def _write(
    made: Output, declared: Sequence[str], out: Path, placement: Placement, fallback: DeviceWarning | None
) -> Result:
    if undeclared := made.files.keys() - declared:
        raise VoxprepError(f"A step made {min(undeclared)} without declaring it. This is a bug in voxprep.")
    stamps = {name: write_file(out, name, data) for name, data in made.files.items()}
    result = Result(
        value=made.value, files=stamps, made_on=str(fallback.placement if fallback else placement)
    )
    result.note = str(fallback or "")
    return result
