"""What the engine needs to know of a target."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.run import Run
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State


class Exporter(ABC):
    """How to turn clips into one kind of folder. All paths are relative to it, with forward slashes.

    The sequences that it is given may be millions long, and are read from the disk at each pass.
    """

    name: str
    lists: tuple[str, ...] = ()
    """The files that `write_lists` makes."""
    tuned_configs: tuple[str, ...] = ()
    """The lists into which `write_lists` itself carries the user's changes."""
    folders: tuple[str, ...] = ()
    """Folders that the trainer wants even when they are empty."""

    def begin(self, out: Path) -> None:  # noqa: B027 (most trainers can use any folder)
        """Called before all else, and writes nothing. Raises if the trainer could not use this folder."""

    def before_naming(self, state: State) -> object:
        """Give all that `propose_name` and `must_be_absent` depend on besides the clip."""
        return self

    @abstractmethod
    def propose_name(self, clip: Clip) -> str:
        """The name that the clip should have if no other clip has it."""

    @abstractmethod
    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        """The stages for these clips, in order. Raises if a model or an extra that they need is missing."""

    @abstractmethod
    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        """The content of the lists, for the kept clips in input order."""

    def finish(self, state: State) -> None:  # noqa: B027 (most targets have nothing to note)
        """Called once the lists are on the disk."""

    @abstractmethod
    def describe(self, kept: Sequence[Task], report: Report) -> None:
        """Add to the report what only the target knows: the seconds kept, and notes."""

    def conclude(self, kept: Sequence[Task], run: Run) -> None:  # noqa: B027 (it takes a trainer)
        """Say whether the set is enough, and how to start training. It follows `describe`."""

    def must_be_absent(self, clip: Clip) -> Sequence[str]:
        """Files that no step makes for this clip, and that the trainer would take for its own."""
        return ()

    def derived(self, path: str) -> Sequence[str]:
        """The caches that the trainer makes from one of our files. They go when it changes or goes."""
        return ()
