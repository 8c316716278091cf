"""The batches that wait for a worker, and what becomes of one whose worker is lost."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from voxprep.engine.execute import KILLS_WORKERS, Batch
from voxprep.engine.ledger import Result
from voxprep.engine.stages import Cached, SetStep, Step
from voxprep.errors import ClipError, VoxprepError, advice, setting

TRIES = 3
# A step is given up after that many clips, and one more for each that was done, up to the second number.
_DEATHS_IN_A_ROW, _MOST_DEATHS_IN_A_ROW = 12, 100
_SLOWEST_BYTES_PER_SECOND = 2e6
_PRIOR_SECONDS = 10


class WorkersKeepDyingError(VoxprepError):
    def __init__(self, step: str, when: str, ending: str) -> None:
        super().__init__(
            f"Workers keep dying in the {step} step, {when}. The last one {ending}. If memory is short, "
            "free some"
            + advice(f" or run again with fewer {setting('workers')}")
            + "; finished work is kept."
        )


@dataclass(frozen=True)
class Attempt:
    """A batch, and how many workers were lost while they ran these clips."""

    batch: Batch
    losses: int = 0
    excused: int = 0
    """The further workers that were lost with their hosts."""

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
    """Queues one step's batches and their retries. The `known` clips killed an earlier run's workers."""

    def __init__(self, stage: Cached, batches: Iterable[Batch], known: Collection[str] = ()) -> None:
        self.stage = stage
        self._waiting = deque(map(Attempt, batches))
        self._last_tries: deque[Attempt] = deque()
        self._known = known
        self._in_a_row: set[str] = set()
        self._done = 0
        self._estimated = self._measured = 0.0
        self._from_the_end = False
        self.cost = sum(attempt.cost for attempt in self._waiting)
        self.killers: set[str] = set()
        """The clips that were given up, or that the step was given up over."""

    def __bool__(self) -> bool:
        return bool(self._waiting or self._last_tries)

    def take(self, *, others_idle: bool) -> Attempt | None:
        """Return the next batch. A last try waits until nothing else runs, in case memory was short."""
        if not self._waiting:
            return self._last_tries.popleft() if self._last_tries and others_idle else None
        # After a loss, try the cheapest work: a row of overlong clips must not pass for a broken step.
        attempt = self._waiting.pop() if self._from_the_end else self._waiting.popleft()
        self._from_the_end = False
        self.cost -= attempt.cost
        return attempt

    def put_back(self, attempt: Attempt) -> None:
        if attempt.losses == TRIES - 1:
            self._last_tries.append(attempt)
        else:
            self._waiting.appendleft(attempt)
            self.cost += attempt.cost

    def expected_seconds(self, attempt: Attempt) -> float:
        pace = (self._measured + _PRIOR_SECONDS) / (self._estimated + _PRIOR_SECONDS)
        return attempt.cost * pace + attempt.decoding_seconds

    def done(self, attempt: Attempt, seconds: float) -> None:
        self._done += len(attempt.batch.tasks)
        self._estimated += attempt.cost
        self._measured += seconds
        self._in_a_row.clear()

    def lost(self, attempt: Attempt, ending: str, *, with_host: bool = False) -> Result | None:
        """Arrange another try, or give the skip for a clip that has had its last."""
        # Only so often, since Ray also ends an actor whose clip takes too much memory.
        if with_host and attempt.excused < TRIES:
            self.put_back(replace(attempt, excused=attempt.excused + 1))
            return None
        stage, tasks = attempt.batch.stage, attempt.batch.tasks
        again = replace(attempt, losses=attempt.losses + 1)
        if isinstance(stage, SetStep):
            if again.losses == TRIES:
                raise WorkersKeepDyingError(stage.name, f"{TRIES} times over", ending)
            self.put_back(again)
            return None
        if len(tasks) > 1:
            for task in reversed(tasks):
                self.put_back(replace(again, batch=replace(attempt.batch, tasks=[task])))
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
        if len(self._in_a_row) >= min(_DEATHS_IN_A_ROW + self._done, _MOST_DEATHS_IN_A_ROW):
            self.killers |= self._in_a_row
            raise WorkersKeepDyingError(stage.name, f"on {len(self._in_a_row)} clips in a row", ending)
        return None
