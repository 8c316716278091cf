"""The batches that wait for a worker, and what becomes of one whose worker is lost."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from voxprep.engine.execute import KILLS_WORKERS, Batch
from voxprep.engine.result import Result
from voxprep.engine.stages import SetStep, Step
from voxprep.errors import ClipError, VoxprepError

TRIES = 3
# That many clips in a row, and one more for each that was done, up to the second number.
_HOPELESS, _HOPELESS_AT_MOST = 12, 100
_SLOWEST_BYTES_PER_SECOND = 2e6
_PRIOR_SECONDS = 10


class WorkersKeepDyingError(VoxprepError):
    def __init__(self, step: str, when: str, ending: str) -> None:
        super().__init__(
            f"Workers keep dying in the {step} step, {when}. The last one {ending}. If memory is short, "
            "free some or run again with fewer --workers; finished work is kept."
        )


@dataclass(frozen=True)
class Job:
    """A batch, and how many workers were lost while they ran these clips."""

    batch: Batch
    losses: int = 0

    @cached_property
    def cost(self) -> float:
        stage, tasks = self.batch.stage, self.batch.tasks
        if isinstance(stage, SetStep):
            return 90 + len(tasks) / 2
        with suppress(OSError):
            return sum(map(stage.cost, tasks))
        return 0

    @cached_property
    def decoding_seconds(self) -> float:
        """An allowance for the largest recording, since not every step's estimate knows of its length."""
        if isinstance(self.batch.stage, Step) and self.batch.stage.reads_audio:
            with suppress(OSError):
                sources = {task.clip.source for task in self.batch.tasks}
                return max(source.stat().st_size for source in sources) / _SLOWEST_BYTES_PER_SECOND
        return 0


class Backlog:
    """One step's work. `known` are the clips that killed workers in an earlier run."""

    def __init__(self, batches: Iterable[Batch], known: Collection[str]) -> None:
        self._waiting = deque(map(Job, batches))
        self._last_tries: deque[Job] = deque()
        self._known = known
        self._in_a_row: set[str] = set()
        self._done = 0
        self._estimated = self._measured = 0.0
        self._from_the_end = False
        self.cost = sum(job.cost for job in self._waiting)
        self.killers: set[str] = set()
        """The clips that were given up, or that the step was given up over."""

    def __bool__(self) -> bool:
        return bool(self._waiting or self._last_tries)

    def take(self, *, others_idle: bool) -> Job | None:
        """A last try waits until nothing else runs, since memory may have been short only in company."""
        if not self._waiting:
            return self._last_tries.popleft() if self._last_tries and others_idle else None
        # After a loss, try the cheapest work: a row of overlong clips must not pass for a broken step.
        job = self._waiting.pop() if self._from_the_end else self._waiting.popleft()
        self._from_the_end = False
        self.cost -= job.cost
        return job

    def put_back(self, job: Job) -> None:
        if job.losses == TRIES - 1:
            self._last_tries.append(job)
        else:
            self._waiting.appendleft(job)
            self.cost += job.cost

    def expected_seconds(self, job: Job) -> float:
        pace = (self._measured + _PRIOR_SECONDS) / (self._estimated + _PRIOR_SECONDS)
        return job.cost * pace + job.decoding_seconds

    def done(self, job: Job, seconds: float) -> None:
        self._done += len(job.batch.tasks)
        self._estimated += job.cost
        self._measured += seconds
        self._in_a_row.clear()

    def lost(self, job: Job, ending: str) -> Result | None:
        """Arrange another try, or give the skip for a clip that has had its last."""
        stage, tasks = job.batch.stage, job.batch.tasks
        again = replace(job, losses=job.losses + 1)
        if isinstance(stage, SetStep):
            if again.losses == TRIES:
                raise WorkersKeepDyingError(stage.name, f"{TRIES} times over", ending)
            self.put_back(again)
            return None
        if len(tasks) > 1:
            for task in reversed(tasks):
                self.put_back(Job(replace(job.batch, tasks=[task]), again.losses))
            return None
        name = tasks[0].clip.name
        if again.losses == TRIES:
            self.killers.add(name)
            message = (
                f"The {stage.name} step lost {TRIES} workers on this clip. The last one {ending}. "
                "Export the recording again, shorten it or leave it out. The next run tries again."
            )
            return Result(skip=ClipError(KILLS_WORKERS, message))
        self.put_back(again)
        if name not in self._known:
            self._in_a_row.add(name)
        self._from_the_end = len(self._in_a_row) % 2 == 1
        if len(self._in_a_row) >= min(_HOPELESS + self._done, _HOPELESS_AT_MOST):
            self.killers |= self._in_a_row
            raise WorkersKeepDyingError(stage.name, f"on {len(self._in_a_row)} clips in a row", ending)
        return None
