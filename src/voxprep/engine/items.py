"""A clip on its way through the stages, and views of a set of them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from voxprep.blocks.sequence import Blocks
from voxprep.clip import Clip
from voxprep.engine.atomic import WORK_FOLDER
from voxprep.engine.ledger import UNKNOWN, Result
from voxprep.engine.stages import Task
from voxprep.errors import ClipError


class _Values(Mapping[str, Any]):
    """The known values of some results, parsed when asked for. It is sent to a worker as a plain dict."""

    __slots__ = ("_names", "_results")

    def __init__(self, results: Mapping[str, Result], names: Collection[str]) -> None:
        self._results, self._names = results, names

    def __contains__(self, name: Any) -> bool:
        return name in self._names and name in self._results and self._results[name].is_known

    def __getitem__(self, name: str) -> Any:
        if name not in self._names or (value := self._results[name].value) is UNKNOWN:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._results)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(slots=True)
class Item:
    """`recording` is the digest of the file that the clip came from."""

    clip: Clip
    recording: str = ""
    results: dict[str, Result] = field(default_factory=dict)
    whole: Clip | None = None
    """The clip that it is a piece of."""
    error: ClipError | None = None
    """Why it is left out."""
    may_rejoin: bool = False
    """Whether the error came from a stage of a `BestEffort` that is not yet over."""

    def task(self, names: Collection[str] | None = None) -> Task:
        """Give the clip with the results of the named stages, or of all."""
        return Task(self.clip, _Values(self.results, self.results if names is None else names))

    def knows(self, names: Collection[str]) -> bool:
        """Tell whether these results have values, as in a dry run they may not."""
        return all(self.results[name].is_known for name in names if name in self.results)

    def copy(self) -> Item:
        return Item(self.clip, self.recording, dict(self.results), self.whole, self.error, self.may_rejoin)

    def __reduce__(self) -> tuple[Any, ...]:
        return Item, (self.clip, self.recording, self.results, self.whole, self.error, self.may_rejoin)


def files_of(items: Iterable[Item]) -> Iterator[tuple[str, list[Any]]]:
    """Give the files that are wanted for these items, each with the fields of its `Stamp`.

    A clip's changed audio is still measured for the review page when the clip is left out.
    """
    for item in items:
        for result in item.results.values():
            for entry in result.stamps().items():
                if not item.error or entry[0].startswith(f"{WORK_FOLDER}/"):
                    yield entry


def kept_of(items: Blocks[Item]) -> Blocks[Item]:
    return _part(items, True)


def left_out_of(items: Blocks[Item]) -> Blocks[Item]:
    return _part(items, False)


def _part(items: Blocks[Item], kept: bool) -> Blocks[Item]:
    sizes = [block.fact(_sizes)[kept] for block in items.blocks]
    parts = zip(items.blocks, sizes, strict=True)
    return Blocks(items.store, (block.view(partial(_only, kept), size) for block, size in parts if size))


def _sizes(items: list[Item]) -> tuple[int, int]:
    kept = sum(not item.error for item in items)
    return len(items) - kept, kept


def _only(kept: bool, items: list[Item]) -> list[Item]:
    return [item for item in items if kept == (not item.error)]


def tasks_of(items: Blocks[Item], names: Collection[str] | None = None) -> Blocks[Task]:
    """Give each clip with the results of the named stages, or of all."""
    return Blocks(items.store, (block.view(partial(_tasks, names), len(block)) for block in items.blocks))


def _tasks(names: Collection[str] | None, items: list[Item]) -> list[Task]:
    return [item.task(names) for item in items]


def clips_of(tasks: Sequence[Task]) -> Sequence[Clip]:
    return tasks.view(_clips) if isinstance(tasks, Blocks) else [task.clip for task in tasks]


def _clips(tasks: list[Task]) -> list[Clip]:
    return [task.clip for task in tasks]
