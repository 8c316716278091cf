"""Parts a long job into rounds, each of which takes some blocks through all the steps."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta

from voxprep.engine.report import Progress

MOST_CLIPS = 16_000
"""The clips of a round, which are all that the driver holds. A large cluster gets more."""
_CLIPS_OF_A_WORKER, _MOST_ON_A_CLUSTER = 200, 100_000
# Each round loads every model again.
_SECONDS = 300
_LEAST_NOTED_SECONDS = 30


def rounds(sizes: Sequence[float], progress: Progress, workers: Callable[[], int]) -> Iterator[range]:
    """Give the blocks of each round, and say after it how long the rest will take.

    The first is one block, so that finished clips appear early. The second ends within a tenth of the job.
    """
    start, done, total, room = 0, 0.0, sum(sizes), 0.0
    while start < len(sizes):
        end, filled = start + 1, sizes[start]
        while end < len(sizes) and filled + sizes[end] <= room:
            end, filled = end + 1, filled + sizes[end]
        began = time.monotonic()
        yield range(start, end)
        pace = max(filled, 1) / max(time.monotonic() - began, 1e-3)
        done += filled
        most = min(max(MOST_CLIPS, _CLIPS_OF_A_WORKER * workers()), _MOST_ON_A_CLUSTER)
        room = min(most, max(pace * _SECONDS, _CLIPS_OF_A_WORKER * workers()))
        if not start and total / 10 >= 2 * done:
            # The first round waited for workers to start, so its pace says too little.
            room = min(room, total / 10 - done)
        elif (left := (total - done) / pace) >= _LEAST_NOTED_SECONDS:
            rest = timedelta(seconds=round(left))
            progress.note(
                f"{done / total:.0%} of the clips are through these steps; the rest should take {rest}."
            )
        start = end
