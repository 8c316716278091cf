"""Cutting a step's work into batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from voxprep.engine.stages import Step, Task

# Core seconds: enough to fill a packed encoder, and little enough to keep a bar moving.
BATCH_SECONDS = 6.0
GPU_BATCH_SECONDS = 200.0
_MIN_BATCH_SECONDS = 0.5
_MAX_BATCH_CLIPS = 256


def units(step: Step[Any], tasks: Sequence[Task]) -> list[tuple[float, list[Task]]]:
    """The groups of tasks that must stay together, with their costs, the costliest first."""
    groups: dict[str, list[Task]] = {}
    for task in tasks:
        groups.setdefault(step.group(task.clip) or task.clip.name, []).append(task)
    return sorted(((sum(map(step.cost, group)), group) for group in groups.values()), key=lambda u: -u[0])


def batches(units: list[tuple[float, list[Task]]], limit: float, workers: int) -> Iterator[list[Task]]:
    """Batches shrink towards the end, so that the workers finish together."""
    left = sum(cost for cost, _ in units)
    batch: list[Task] = []
    filled = 0.0
    for cost, group in units:
        batch += group
        filled += cost
        share = left / (2 * workers) if workers > 1 else limit
        if filled >= min(limit, max(share, _MIN_BATCH_SECONDS)) or len(batch) >= _MAX_BATCH_CLIPS:
            yield batch
            left -= filled
            batch, filled = [], 0.0
    if batch:
        yield batch
