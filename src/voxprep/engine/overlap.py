"""Reading and writing on threads while a network runs. Neither changes a result."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, TypeVar

from voxprep.models.placement import Placement

Item = TypeVar("Item")
Value = TypeVar("Value")
Wave = TypeVar("Wave", bound=Sized)

_MAX_READERS = 8
_ITEMS_AHEAD = 64
_GROUP_SAMPLES = 300 * 16000  # Enough to fill a GPU.
_MAX_UNWRITTEN_BYTES = 128 << 20
_readers = ContextVar("readers", default=0)


@contextmanager
def reading_for(placement: Placement) -> Iterator[None]:
    """Lend a step the cores that its network leaves idle, which on a CPU is none."""
    token = _readers.set(0 if placement.device == "cpu" else min(placement.threads, _MAX_READERS))
    try:
        yield
    finally:
        _readers.reset(token)


def read_ahead(read: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """`map(read, items)`. Beside a GPU, threads read the next items while the step works on this one."""
    if not _readers.get() or len(items) < 2:
        yield from map(read, items)
        return
    threads = ThreadPoolExecutor(_readers.get())
    try:
        reads = (threads.submit(read, item) for item in items)
        window = deque(islice(reads, _ITEMS_AHEAD))
        while window:
            yield window.popleft().result()
            window.extend(islice(reads, 1))
    finally:
        threads.shutdown(cancel_futures=True)


def encode_ahead(
    read: Callable[[Item], Wave], encode: Callable[[list[Wave]], Iterable[Value]], items: Sequence[Item]
) -> Iterator[Value]:
    """`encode` of all the items' waves. A GPU takes them in parts, each read while it has the one before."""
    waves: list[Wave] = []
    samples = 0
    for wave in read_ahead(read, items):
        waves.append(wave)
        samples += len(wave)
        if samples >= _GROUP_SAMPLES and _readers.get():
            yield from encode(waves)
            waves, samples = [], 0
    if waves:
        yield from encode(waves)


def finished(value: Value) -> Future[Value]:
    future: Future[Value] = Future()
    future.set_result(value)
    return future


class Writer:
    """Writes in order on one thread, and holds the step back when too much is waiting."""

    def __init__(self) -> None:
        self._thread: ThreadPoolExecutor | None = None
        self._unwritten: deque[tuple[Future[Any], int]] = deque()
        self._bytes = 0

    def submit(self, write: Callable[[], Value], size: int) -> Future[Value]:
        """Raises the error of an earlier write, so that a full disk stops the step at once."""
        while self._unwritten and (self._unwritten[0][0].done() or self._bytes + size > _MAX_UNWRITTEN_BYTES):
            earlier, its_size = self._unwritten.popleft()
            self._bytes -= its_size
            earlier.result()
        self._thread = self._thread or ThreadPoolExecutor(1)
        future = self._thread.submit(write)
        self._unwritten.append((future, size))
        self._bytes += size
        return future

    def gather(self, writes: Sequence[Future[Value]]) -> Future[list[Value]]:
        """Done after all that was submitted before."""

        def results() -> list[Value]:
            return [write.result() for write in writes]

        return self._thread.submit(results) if self._thread else finished(results())

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown(cancel_futures=True)
        self._thread, self._bytes = None, 0
        self._unwritten.clear()
