"""Samples of a set for fitting a model. They take one pass, and do not depend on the order of the clips."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

from voxprep.engine.stages import Task

_SPARE = 4096


def shuffled(task: Task) -> bytes:
    """Give a key that puts clips in an order which looks random, and is the same in every run."""
    return hashlib.sha256(task.clip.name.encode()).digest()


def sample(
    tasks: Iterable[Task], size: Callable[[Task], float], most: float, key: Callable[[Task], Any] = shuffled
) -> list[Task]:
    """Give the first tasks in the order of `key`, as long as their sizes add up to `most` at most."""
    held: list[tuple[Any, float, Task]] = []
    # The lowest key that is known not to fit.
    bound, room = None, _SPARE

    def trim() -> None:
        nonlocal bound, room
        held.sort(key=lambda entry: entry[0])
        fitting = sum(total <= most for total in accumulate(own for _, own, _ in held))
        bound = held[fitting][0] if fitting < len(held) else bound
        del held[fitting:]
        room = fitting + _SPARE

    for task in tasks:
        rank = key(task)
        if bound is None or rank < bound:
            held.append((rank, size(task), task))
            if len(held) >= room:
                trim()
    trim()
    return [task for _, _, task in held]
