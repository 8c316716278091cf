"""What commands cost, together with every process that they start."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

import psutil

_SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Command:
    arguments: Sequence[object]
    folder: Path | None = None
    environment: Mapping[str, object] = field(default_factory=dict)
    output: IO[bytes] | None = None


class Cost(NamedTuple):
    """Seconds, and peak megabytes. A page that n processes share counts once in `pss`, n times in `rss`."""

    wall: float
    cpu: float
    pss: float
    rss: float

    @classmethod
    def in_turn(cls, costs: Iterable[Cost]) -> Cost:
        walls, cpus, psses, rsses = zip(*costs, strict=True)
        return cls(sum(walls), sum(cpus), max(psses), max(rsses))


def run(commands: Sequence[Command], *, watch_memory: bool) -> Cost:
    """Run the commands side by side. Watching memory slows them, so take times from a run without it."""
    with tempfile.TemporaryFile() as log:
        cpu, start = _children_cpu(), time.perf_counter()
        processes = [
            subprocess.Popen(
                [str(argument) for argument in command.arguments],
                cwd=command.folder,
                env=os.environ | {name: str(value) for name, value in command.environment.items()},
                stdin=subprocess.DEVNULL,
                stdout=command.output or log,
                stderr=log,
            )
            for command in commands
        ]
        pss = rss = 0.0
        while watch_memory and any(process.poll() is None for process in processes):
            pss, rss = map(max, (pss, rss), _memory())
            time.sleep(_SAMPLE_SECONDS)
        statuses = [process.wait() for process in processes]
        cost = Cost(time.perf_counter() - start, _children_cpu() - cpu, pss, rss)
        if any(statuses):
            log.seek(0)
            words = " ".join(map(str, commands[0].arguments))
            raise SystemExit(f"{words} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    return cost


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _memory() -> tuple[float, float]:
    pss = rss = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            memory = process.memory_full_info()
            pss, rss = pss + memory.pss, rss + memory.rss
    return pss / 2**20, rss / 2**20
