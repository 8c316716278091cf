"""Telling a worker that hangs from one that is slow.

The clock on the wall cannot tell them apart, so a worker is judged by the processor time that it gets
between two signs of life, and only over the time in which the driver itself was awake to watch.
"""

from __future__ import annotations

import math
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from voxprep.errors import UsageError

VARIABLE = "VOXPREP_HANG_SECONDS"
_LOOK_SECONDS = 0.25
_LONGEST_GAP_SECONDS = 2.0  # A longer one means that the driver was busy, stopped or suspended.
_IDLE_SHARE = 0.01  # of a core: waiting in a loop takes less, and any work takes more
_TRICKLE_SHARE = 0.1  # Time asleep counts this much as work, so that no trickle goes on for ever.
_TIMES_THE_ESTIMATE = 20


@dataclass(frozen=True)
class Patience:
    """The seconds that a worker may be stopped, idle or at work without a sign of life."""

    stopped: float = 10.0
    idle: float = 60.0
    busy: float = 120.0

    @classmethod
    def of(cls, expected_seconds: float | None, setbacks: int, chosen: float | None) -> Patience:
        """`expected_seconds` is None while a model loads. Each earlier setback doubles the limits."""
        base = cls()
        if chosen is not None:
            base = cls(chosen, chosen, chosen)
        if expected_seconds is None:
            base = cls(base.stopped, max(base.idle, 600), max(base.busy, 1800))
        elif chosen is None:
            base = cls(busy=base.busy + _TIMES_THE_ESTIMATE * expected_seconds)
        growth = 2**setbacks
        return cls(base.stopped * growth, base.idle * growth, base.busy * growth)


def chosen_limit() -> float | None:
    if not (given := os.environ.get(VARIABLE)):
        return None
    with suppress(ValueError):
        if float(given) >= 0:
            return float(given) or math.inf
    raise UsageError(f"{VARIABLE} is a number of seconds, or 0 for no limit, not {given!r}.")


class Look(NamedTuple):
    """A process with its descendants. `held_up` says that one of them waits for a core or a disk."""

    cpu_seconds: float
    stopped: bool = False
    held_up: bool = False


def look_at(pid: int, *, family: bool) -> Look:
    seconds, states = 0.0, []
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in [process, *(process.children(recursive=True) if family else ())]:
            with suppress(psutil.Error), member.oneshot():
                seconds += sum(member.cpu_times()[:4])
                states.append(member.status())
    # Other systems call a sleeping process running.
    held_up = sys.platform == "linux" and bool({psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP} & {*states})
    return Look(seconds, states[:1] == [psutil.STATUS_STOPPED], held_up)


class Watch:
    """What one worker has done since its last sign of life."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._looked = time.monotonic()
        self._cpu: float | None = None
        self._family = False
        self._stopped = self._idle = self._idle_cpu = self._busy = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() - self._looked >= _LOOK_SECONDS

    def look(self, patience: Patience) -> str | None:
        gap = time.monotonic() - self._looked
        self._looked += gap
        # Finding descendants means reading every process, so it waits until this one seems idle.
        self._family |= self._idle >= _LOOK_SECONDS
        return self.judge(look_at(self._pid, family=self._family), gap, patience)

    def judge(self, look: Look, gap_seconds: float, patience: Patience) -> str | None:
        """How the worker hangs, if it does."""
        seconds = min(gap_seconds, _LONGEST_GAP_SECONDS)
        # At most one core's worth, since threads that spin while they wait for each other do no more work.
        cpu = 0.0 if self._cpu is None else min(max(look.cpu_seconds - self._cpu, 0), seconds)
        self._cpu = look.cpu_seconds
        self._stopped = self._stopped + seconds if look.stopped and not cpu else 0
        self._busy += cpu if look.held_up else max(cpu, _TRICKLE_SHARE * seconds)
        self._idle += 0 if look.held_up else seconds
        self._idle_cpu += cpu
        if self._idle_cpu > _IDLE_SHARE * patience.idle:
            self._idle = self._idle_cpu = 0
        if self._stopped > patience.stopped:
            return f"was stopped for {self._stopped:.0f} s"
        if self._idle > patience.idle:
            return f"hung, idle for {self._idle:.0f} s"
        if self._busy > patience.busy:
            return f"hung, busy for {self._busy:.0f} s with no result"
        return None
