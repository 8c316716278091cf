"""Making sure that Ctrl-C arrives, and only once."""

from __future__ import annotations

import _thread
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Timer

_AGAIN_SECONDS = 0.1
_TIDYING_SECONDS = 3


@contextmanager
def heeding_interrupts() -> Iterator[Callable[[], None]]:
    """Raise again an interrupt that was swallowed: soon, or as soon as the yielded function is called.

    A decoder reads through callbacks, takes an interrupt in one for the end of the file, and goes on
    with half a recording.
    """
    swallowed: list[Timer] = []

    def hook(unraisable: sys.UnraisableHookArgs) -> None:
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            swallowed.append(Timer(_AGAIN_SECONDS, _thread.interrupt_main))
            swallowed[-1].start()
        else:
            before(unraisable)

    def check() -> None:
        if swallowed:
            raise KeyboardInterrupt

    before, sys.unraisablehook = sys.unraisablehook, hook
    try:
        yield check
    except Exception:
        check()
        raise
    finally:
        if sys.unraisablehook is hook:
            sys.unraisablehook = before
        for timer in swallowed:
            timer.cancel()


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """For a command: take SIGTERM for Ctrl-C, and let no echo of either cut the tidying up short."""
    last: float | None = None

    def interrupt(*_: object) -> None:
        nonlocal last
        if last is None or sys.exception() is None or time.monotonic() - last > _TIDYING_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        with heeding_interrupts():
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler if last is None else signal.SIG_IGN)
