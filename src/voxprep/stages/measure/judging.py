"""Flags a set's clips a block at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from voxprep.blocks.sequence import Blocks, facts
from voxprep.blocks.store import Memo, Store
from voxprep.engine.stages import Task
from voxprep.stages.measure.flags import Flag, judge
from voxprep.stages.measure.norms import Measured, Norms, Summary, norms_of, summarise
from voxprep.stages.measure.steps import measures_of


def measured(task: Task) -> Measured:
    return Measured(task.clip.name, task.clip.speaker, task.clip.language, measures_of(task))


def _summary(tasks: list[Task]) -> Summary:
    return summarise(list(map(measured, tasks)))


def norms_by_block(tasks: Blocks[Task]) -> Iterator[Norms]:
    return norms_of(
        lambda: facts(tasks, _summary),
        lambda: map(measured, tasks),
        lambda inputs: Memo(tasks.store, "copies", lambda: inputs),
    )


def judged(tasks: Sequence[Task]) -> Iterator[tuple[Task, Measured, list[Flag]]]:
    """Give each clip with its measures and its flags."""
    blocks = Blocks.of(Store(), tasks)
    for block, norms in zip(blocks.blocks, norms_by_block(blocks), strict=True):
        own = list(map(measured, block.load()))
        yield from zip(block.load(), own, judge(own, norms), strict=True)
