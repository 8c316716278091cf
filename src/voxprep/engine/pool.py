"""The local worker pool: handing out batches, and replacing workers that die or hang."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from queue import Empty, SimpleQueue

from voxprep.engine.backlog import TRIES, Backlog, Job, WorkersKeepDyingError
from voxprep.engine.execute import Batch
from voxprep.engine.messages import Done, Sign
from voxprep.engine.result import Result
from voxprep.engine.watchdog import Patience, Watch, chosen_limit
from voxprep.engine.worker_process import Message, WorkerProcess
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement

_FALSE_STARTS = 5
_POLL_SECONDS = 0.1

Finished = Iterator[tuple[Batch, list[Result]]]


class _Seat:
    """A place in the pool. Its process is started on demand, and again after it is lost."""

    def __init__(self) -> None:
        self.process: WorkerProcess | None = None
        self.placement = Placement()
        self.jobs: deque[Job] = deque()
        self.begun = 0
        """How many of the jobs it has begun. It computes the last of those, and may still write the rest."""
        self.false_starts = 0
        """The workers in a row that were lost before they came to a clip."""
        self.watch: Watch | None = None

    def hang(self, backlog: Backlog, limit: float | None) -> str | None:
        if not self.process or not self.jobs:
            return None
        self.watch = self.watch or Watch(self.process.pid)
        if not self.watch.due:
            return None
        if not self.begun:
            return self.watch.look(Patience.of(None, self.false_starts, limit))
        job = self.jobs[self.begun - 1]
        return self.watch.look(Patience.of(backlog.expected_seconds(job), job.losses, limit))

    def vacate(self) -> str:
        ending = self.process.end() if self.process else ""
        self.process, self.watch, self.begun = None, None, 0
        self.jobs.clear()
        return ending


class Pool:
    """Workers that last from one step to the next."""

    def __init__(self) -> None:
        self._seats: list[_Seat] = []
        self._hang_seconds = chosen_limit()
        self._inbox: SimpleQueue[tuple[WorkerProcess, Message]] = SimpleQueue()

    @property
    def started(self) -> bool:
        return bool(self._seats)

    def run(self, backlog: Backlog, placements: Sequence[Placement]) -> Finished:
        self._seats += [_Seat() for _ in placements[len(self._seats) :]]
        seats = self._seats[: len(placements)]
        for seat, placement in zip(seats, placements, strict=True):
            seat.placement, seat.false_starts = placement, 0
        try:
            while backlog or any(seat.jobs for seat in seats):
                self._hand_out(backlog, seats)
                yield from self._receive(backlog, seats)
                # Only once all is read, since a worker whose answer waits here is rightly idle.
                for seat in seats if self._inbox.empty() else ():
                    if hang := seat.hang(backlog, self._hang_seconds):
                        yield from self._replace(seat, backlog, seats, hang)
        finally:
            for seat in seats:
                if seat.jobs:
                    seat.vacate()

    def close(self) -> None:
        for seat in self._seats:
            if seat.process:
                seat.process.kill()
        for seat in self._seats:
            seat.vacate()
        self._seats = []

    def _hand_out(self, backlog: Backlog, seats: Sequence[_Seat]) -> None:
        # A seat whose workers never get going is left empty, which also frees memory for the others.
        usable = [seat for seat in seats if seat.false_starts < _FALSE_STARTS]
        for seat in sorted(usable, key=lambda seat: (len(seat.jobs), not seat.process)):
            # A second batch spares a worker the wait, as long as the others have as much left to do.
            ahead = len(seat.jobs) == 1 and seat.begun and seat.jobs[0].cost * len(seats) <= backlog.cost
            if seat.jobs and (not ahead or seat.jobs[0].losses == TRIES - 1):
                continue
            if job := backlog.take(others_idle=not any(other.jobs for other in seats)):
                seat.process = seat.process or WorkerProcess(self._inbox)
                seat.jobs.append(job)
                seat.process.send(job.batch, seat.placement)

    def _receive(self, backlog: Backlog, seats: Sequence[_Seat]) -> Finished:
        try:
            process, message = self._inbox.get(timeout=_POLL_SECONDS)
        except Empty:
            return
        seat = next((seat for seat in self._seats if seat.process is process), None)
        if seat is None:
            return
        seat.watch = None
        if isinstance(message, VoxprepError):
            raise message
        if isinstance(message, Done):
            job = seat.jobs.popleft()
            seat.begun -= 1
            backlog.done(job, message.seconds)
            self._hand_out(backlog, seats)
            yield job.batch, message.results
        elif message is Sign.BEGAN:
            seat.begun += 1
            seat.false_starts = 0
        elif message is Sign.GONE:
            yield from self._replace(seat, backlog, seats)

    def _replace(self, seat: _Seat, backlog: Backlog, seats: Sequence[_Seat], hang: str = "") -> Finished:
        jobs, begun = list(seat.jobs), seat.begun
        died = seat.vacate()
        ending = hang or died
        suspect = jobs.pop(begun - 1) if begun else None
        for job in reversed(jobs):
            backlog.put_back(job)
        if suspect:
            if skip := backlog.lost(suspect, ending):
                yield suspect.batch, [skip]
        elif jobs:
            seat.false_starts += 1
            if all(other.false_starts >= _FALSE_STARTS for other in seats):
                raise WorkersKeepDyingError(jobs[0].batch.stage.name, "before they come to a clip", ending)
