"""Handing batches to workers, on this machine or on a cluster, and replacing workers that are lost."""

from __future__ import annotations

import pickle
import sys
import sysconfig
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import cloudpickle

from voxprep.engine.backlog import TRIES, Attempt, Backlog, WorkersKeepDyingError
from voxprep.engine.child import dumps
from voxprep.engine.execute import Batch
from voxprep.engine.ledger import Result
from voxprep.engine.stages import Cached
from voxprep.engine.watchdog import hang_seconds, timeouts
from voxprep.engine.worker import (
    BatchDone,
    BatchRequest,
    Import,
    Message,
    WorkerEvent,
    WorkerLost,
    WorkerProcess,
)
from voxprep.errors import VoxprepError
from voxprep.models.placement import Placement

_FAILED_STARTS = 5
_numbers = count(1)

Finished = Generator[tuple[Batch, list[Result]], None, None]
Inbox = SimpleQueue[tuple[int, Any]]
"""Messages by the number of their worker. Number 0 is for those of no worker."""


class HostLost(WorkerLost):
    """The worker went with what it ran in, such as a node, which its clips are unlikely to have caused."""


class Workers(Protocol):
    """Starts and stops numbered workers, whose messages arrive in `inbox`."""

    inbox: Inbox
    remote: bool

    def start(self, number: int) -> None: ...
    def send(self, number: int, request: BatchRequest) -> None: ...
    def stop(self, numbers: Sequence[int]) -> None: ...


class LocalWorkers:
    remote = False

    def __init__(self) -> None:
        self.inbox = Inbox()
        self._workers: dict[int, WorkerProcess] = {}

    def start(self, number: int) -> None:
        self._workers[number] = WorkerProcess(lambda message: self.inbox.put((number, message)), {})

    def send(self, number: int, request: BatchRequest | Import) -> None:
        self._workers[number].send(request)

    def stop(self, numbers: Sequence[int]) -> None:
        children = [self._workers.pop(number).child for number in numbers if number in self._workers]
        for child in children:
            child.kill()
        for child in children:
            child.wait()


@dataclass
class _Slot:
    """A place in the pool. Its worker is started on demand, and again after it is lost."""

    placement: Placement = field(default_factory=Placement)
    is_used: bool = True
    """Whether the step that runs now wants it."""
    worker: int | None = None
    ready: bool = False
    attempts: list[Attempt] = field(default_factory=list)
    begun: int = 0
    """How many of the attempts it has begun. It computes the last of those, and may still write the rest."""
    failed_starts: int = 0
    """The workers in a row that were lost before they came to a clip."""


class Pool:
    """Keeps workers from one call to the next. A message takes the same time however many there are."""

    def __init__(self, workers: Workers) -> None:
        hang_seconds()  # A bad value is refused before any work.
        self._workers = workers
        self._slots: list[_Slot] = []
        self._of_worker: dict[int, _Slot] = {}
        self._under_way = 0
        self._stages: dict[str, tuple[Cached, bytes]] = {}

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def started(self) -> bool:
        return bool(self._slots)

    def add_worker(self) -> int:
        """Start a worker ahead of its first batch, and give its number."""
        self._slots.append(slot := _Slot())
        return self._start(slot)

    def _start(self, slot: _Slot) -> int:
        self._workers.start(number := next(_numbers))
        slot.worker, self._of_worker[number] = number, slot
        return number

    def run(self, backlog: Backlog, placements: Sequence[Placement]) -> Finished:
        """Yield each batch with its results. If that is cut short, the backlog has what is left."""
        stage, slots = self._pickled(backlog.stage), self._placed(placements)
        try:
            self._hand_out(backlog, stage, slots, len(slots))
            while backlog or self._under_way:
                number, message = next_message(self._workers.inbox)
                slot = self._of_worker.get(number)
                if isinstance(message, VoxprepError) and (slot or not number):
                    raise message
                if not slot:
                    continue
                if isinstance(message, WorkerLost):
                    # Before a worker is started, which raises if a cluster has no place left for it.
                    if given_up := self._lose(slot, message, backlog, slots):
                        yield given_up
                    self._hand_out(backlog, stage, slots, len(slots))
                    continue
                finished = self._receive(slot, message, backlog)
                self._hand_out(backlog, stage, [slot] if slot.is_used else [], len(slots))
                if finished:
                    yield finished
        finally:
            for slot in slots:
                if slot.attempts:
                    self._empty(slot, backlog)

    def close(self) -> None:
        self._drop(0)

    def _drop(self, first: int) -> None:
        """Stop the workers of the slots from `first` on, and give those up."""
        numbers = [slot.worker for slot in self._slots[first:] if slot.worker]
        for number in numbers:
            self._of_worker.pop(number).worker = None
        del self._slots[first:]
        self._workers.stop(numbers)

    def _pickled(self, stage: Cached) -> bytes:
        """Give the same bytes at each call, by which a worker knows the step whose model it holds."""
        if (known := self._stages.get(stage.name)) is None or known[0] is not stage:
            known = self._stages[stage.name] = stage, _pickled(stage, remote=self._workers.remote)
        return known[1]

    def _placed(self, placements: Sequence[Placement]) -> list[_Slot]:
        if self._workers.remote and len(placements) < len(self._slots):
            # A cluster has lost nodes. The workers that wait for a place on those are the ones to go.
            self._slots.sort(key=lambda slot: not slot.ready)
            self._drop(len(placements))
        self._slots += [_Slot() for _ in placements[len(self._slots) :]]
        for place, slot in enumerate(self._slots):
            slot.is_used, slot.failed_starts = place < len(placements), 0
        for slot, placement in zip(self._slots, placements, strict=False):
            slot.placement = placement
        return self._slots[: len(placements)]

    def _hand_out(self, backlog: Backlog, stage: bytes, slots: Sequence[_Slot], workers: int) -> None:
        for slot in sorted(slots, key=lambda slot: len(slot.attempts)):
            # A slot whose workers never get going is left empty, which also frees memory for the others.
            if backlog and not slot.worker and slot.failed_starts < _FAILED_STARTS:
                self._start(slot)
            if not (slot.worker and slot.ready and _has_room(slot, backlog.cost / workers)):
                continue
            if attempt := backlog.take(others_idle=not self._under_way):
                slot.attempts.append(attempt)
                self._under_way += 1
                batch = attempt.batch
                arguments = dumps((batch.tasks, batch.out, batch.tag, slot.placement))
                running = timeouts(backlog.expected_seconds(attempt), attempt.losses)
                request = BatchRequest(stage, arguments, timeouts(None, slot.failed_starts), running)
                self._workers.send(slot.worker, request)

    def _receive(self, slot: _Slot, message: Message, backlog: Backlog) -> tuple[Batch, list[Result]] | None:
        if message is WorkerEvent.READY:
            slot.ready = True
        elif message is WorkerEvent.LOADED:
            slot.begun, slot.failed_starts = slot.begun + 1, 0
        elif isinstance(message, BatchDone):
            attempt = self._take_back(slot, 0)
            slot.begun -= 1
            backlog.done(attempt, message.seconds)
            return attempt.batch, pickle.loads(message.results)
        return None

    def _lose(
        self, slot: _Slot, lost: WorkerLost, backlog: Backlog, slots: Sequence[_Slot]
    ) -> tuple[Batch, list[Result]] | None:
        suspect = self._take_back(slot, slot.begun - 1) if slot.begun else None
        slot.failed_starts += not suspect and (bool(slot.attempts) or not slot.ready)
        self._empty(slot, backlog)
        if suspect and (skip := backlog.lost(suspect, lost.ending, with_host=isinstance(lost, HostLost))):
            return suspect.batch, [skip]
        if all(other.failed_starts >= _FAILED_STARTS for other in slots):
            raise WorkersKeepDyingError(backlog.stage.name, "before they come to a clip", lost.ending)
        return None

    def _take_back(self, slot: _Slot, place: int) -> Attempt:
        self._under_way -= 1
        return slot.attempts.pop(place)

    def _empty(self, slot: _Slot, backlog: Backlog) -> None:
        if slot.worker:
            del self._of_worker[slot.worker]
            self._workers.stop([slot.worker])
        slot.worker, slot.ready, slot.begun = None, False, 0
        while slot.attempts:
            backlog.put_back(self._take_back(slot, -1))


def _has_room(slot: _Slot, share: float) -> bool:
    """A second batch spares a worker the wait, as long as each of the others has as much left to do."""
    if len(slot.attempts) != 1:
        return not slot.attempts
    return bool(slot.begun) and slot.attempts[0].cost <= share and slot.attempts[0].losses < TRIES - 1


def next_message(inbox: Inbox) -> tuple[int, Any]:
    """Wait in short spells, since Windows does not interrupt an endless wait for Ctrl-C."""
    while True:
        with suppress(Empty):
            return inbox.get(timeout=0.1)


def _pickled(stage: Cached, *, remote: bool) -> bytes:
    """Pickle a step, with its code if that is in a script, a notebook or a file that workers may lack."""
    for kind in type(stage).__mro__:
        module = sys.modules.get(kind.__module__)
        file = getattr(module, "__file__", None)
        if not (module and file) or "." in module.__name__ or hasattr(module, "__path__"):
            continue
        installed = any(Path(file).is_relative_to(sysconfig.get_path(key)) for key in ("stdlib", "purelib"))
        if not installed and (remote or not PathFinder.find_spec(module.__name__)):
            cloudpickle.register_pickle_by_value(module)
    try:
        return dumps(stage)
    except Exception as error:  # noqa: BLE001 (pickling can raise anything)
        raise VoxprepError(
            f"The {stage.name} step cannot be sent to a worker: {error}. Create models, locks and open "
            "files in its `load` method, not in its fields or in global variables."
        ) from None
