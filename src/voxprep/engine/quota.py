"""A stage that lets only so many clips on, and replaces those that a later stage leaves out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count

from voxprep.blocks.sequence import Block, Blocks
from voxprep.engine.items import Item, kept_of, tasks_of
from voxprep.engine.stages import Rewrite, Stage, Stages, Task, flattened
from voxprep.errors import ClipError


class Quota(Stage, ABC):
    """The later stages work on the chosen clips alone, so the rest cost them nothing."""

    sees_all = True

    @abstractmethod
    def choose(self, tasks: Sequence[Task]) -> Callable[[Sequence[int]], Sequence[int]]:
        """Give a function that names the tasks to try next, given those that have passed so far."""

    @abstractmethod
    def error(self) -> ClipError:
        """Say why a clip that was never tried is left out."""


def fill(
    quota: Quota, items: Blocks[Item], later: Stages, through: Callable[[Stages, Blocks[Item]], Blocks[Item]]
) -> Blocks[Item]:
    """Take the chosen items through the later stages, and leave out those that were never tried.

    The choice is settled before the first stage that looks at the whole set.
    """
    settled = next(
        (i for i, one in enumerate(later) if any(map(_needs_the_choice, flattened([one])))), len(later)
    )
    going, error = kept_of(items), quota.error()
    more, tried = quota.choose(tasks_of(going)), dict[int, Item]()
    passed: list[int] = []
    while chosen := sorted(more(passed)):
        own = Blocks.of(items.store, (going[place] for place in chosen), keyed=False)
        tried.update(zip(chosen, through(later[:settled], own), strict=True))
        passed += [place for place in chosen if not tried[place].error]
    places, blocks = count(), []
    for block in items.blocks:
        outcomes = [
            i if i.error else tried.get(next(places)) or replace(i, error=error) for i in block.load()
        ]
        blocks.append(Block.of(items.store, outcomes, beside=block.key and ""))
    return through(later[settled:], Blocks(items.store, blocks))


def _needs_the_choice(stage: Stage) -> bool:
    return stage.sees_all or (isinstance(stage, Rewrite) and stage.cuts)
