"""A stage that lets only so many clips on, and replaces those that a later stage leaves out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from voxprep.engine.plan import Item
from voxprep.engine.stages import Rewrite, SetStep, Stage, Stages, Task, flattened
from voxprep.errors import ClipError


class Quota(Stage, ABC):
    """The later stages work on the chosen clips alone, so the rest cost them nothing."""

    @abstractmethod
    def choose(self, tasks: Sequence[Task]) -> Callable[[Sequence[int]], Sequence[int]]:
        """Give a function that names the tasks to try next, given those that have passed so far."""

    @abstractmethod
    def error(self) -> ClipError:
        """Say why a clip that was never tried is left out."""


def fill(
    quota: Quota, items: list[Item], later: Stages, through: Callable[[Stages, list[Item]], list[Item]]
) -> tuple[list[Item], list[Item]]:
    """Take the chosen items through the later stages. Give those that pass, and those never tried.

    The choice is settled before the first stage that looks at the whole set.
    """
    settled = next((i for i, one in enumerate(later) if any(map(_sees_all, flattened([one])))), len(later))
    places = {id(item): place for place, item in enumerate(items)}
    more, tried = quota.choose([item.task() for item in items]), set[int]()
    passed: list[int] = []
    while chosen := sorted(more(passed)):
        tried.update(chosen)
        passed += [places[id(item)] for item in through(later[:settled], [items[place] for place in chosen])]
    untried = [item for place, item in enumerate(items) if place not in tried]
    return through(later[settled:], [items[place] for place in sorted(passed)]), untried


def _sees_all(stage: Stage) -> bool:
    if isinstance(stage, Rewrite):
        return stage.cuts or type(stage).for_set is not Rewrite.for_set
    return isinstance(stage, SetStep)
