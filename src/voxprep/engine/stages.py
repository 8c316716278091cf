"""What a target is made of. Stages are frozen dataclasses: their fields are their settings.

A stage knows neither where it runs nor where its files go, and until it is loaded it is cheap to
send to another process. Every field enters the fingerprint, apart from those with `compare=False`;
a field that holds `ModelFiles` enters by the content of its files.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from voxprep.corpus.clip import Clip
from voxprep.errors import ClipError
from voxprep.models.placement import Placement

Model = TypeVar("Model")


@dataclass(frozen=True, slots=True)
class Task:
    """A clip, with the values that earlier stages gave it, by stage name."""

    clip: Clip
    values: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Made:
    """A small value that JSON can hold, and the content of files by their path in the output folder."""

    value: Any = None
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    name: ClassVar[str]

    def needs(self) -> tuple[str, ...]:
        """The earlier stages whose values or files this one uses. Those that did not apply are absent."""
        return ()


@dataclass(frozen=True)
class Limit(Stage, ABC):
    """Leaves clips out by their values. It is cheap and never stored, so a new limit recomputes nothing."""

    @abstractmethod
    def check(self, task: Task) -> None:
        """Raise `ClipError`, with the value and the limit, to leave the clip out."""

    def for_set(self, tasks: Iterable[Task]) -> Self:
        """The limit to check these clips with, if it depends on all of them."""
        return self


@dataclass(frozen=True)
class Amend(Stage, ABC):
    """Changes a clip, but not its name or its recording."""

    @abstractmethod
    def amend(self, clip: Clip) -> Clip: ...


@dataclass(frozen=True)
class Aside(Stage):
    """Stages that only add values. A clip that one of them would leave out goes on without theirs."""

    name = "aside"
    stages: Sequence[Stage]
    spares: Callable[[Clip], bool] | None = field(default=None, compare=False)
    """Which clips go on, if not all do."""


def flattened(stages: Iterable[Stage]) -> list[Stage]:
    return [inner for stage in stages for inner in (stage.stages if isinstance(stage, Aside) else [stage])]


@dataclass(frozen=True)
class Computation(Stage):
    """A stage whose results are stored."""

    revision: ClassVar[int] = 1
    """Raised whenever the code gives other results than before."""
    accelerated: ClassVar[bool] = False
    """Whether it runs a network on torch, and so on the chosen device."""
    takes_lossy_precision: ClassVar[bool] = False
    """Whether its network follows a `--precision` that changes results, and so enters the fingerprint."""

    def memory_bytes(self) -> int:
        """Roughly what one worker needs. It bounds the size of the pool."""
        return (1500 if self.accelerated else 400) << 20


@dataclass(frozen=True)
class Step(Computation, ABC, Generic[Model]):
    """Computes something for each clip, in batches, with a model that is loaded once per worker."""

    reads_audio: ClassVar[bool] = False
    """Whether it opens the clip's recording."""

    def applies(self, clip: Clip) -> bool:
        return True

    def reads(self, clip: Clip, value: Any) -> Any:
        """What the result depends on in the clip besides its audio, such as its text.

        `value` is the result's own value, or None if there is none. It lets a step name what it only
        found to matter while running, such as the lexicon's entries for the normalised text.
        """
        return None

    def files(self, clip: Clip) -> tuple[str, ...]:
        """The files that it may make for the clip."""
        return ()

    def cost(self, task: Task) -> float:
        """Roughly the seconds that the clip takes on one core. It sizes batches and the pool."""
        return 0.01

    def group(self, clip: Clip) -> str | None:
        """Clips with the same group always share a batch, in their order."""
        return None

    @abstractmethod
    def load(self, placement: Placement, first: Task, out: Path) -> Model:
        """`first` is any one of the tasks to come, for the values that the whole set shares."""

    @abstractmethod
    def run(self, model: Model, tasks: Sequence[Task], out: Path) -> Iterable[Made | ClipError]:
        """One outcome per task, in order. If it raises, the remaining tasks are run one by one."""


@dataclass(frozen=True)
class PlainStep(Step[None]):
    """A step with no model, which takes the clips one at a time."""

    def load(self, placement: Placement, first: Task, out: Path) -> None:
        return None

    def run(self, model: None, tasks: Sequence[Task], out: Path) -> Iterator[Made | ClipError]:
        for task in tasks:
            try:
                yield self.make(task, out)
            except ClipError as error:
                yield error

    @abstractmethod
    def make(self, task: Task, out: Path) -> Made: ...


@dataclass(frozen=True)
class Split(Stage, ABC):
    """Replaces each clip by pieces, from its values. The pieces inherit those values."""

    @abstractmethod
    def pieces(self, task: Task) -> Iterable[Clip | tuple[Clip, ClipError]]:
        """The pieces, whose names must be unique in the whole set. One with an error is left out."""


@dataclass(frozen=True)
class SetStep(Computation, ABC):
    """Computes one result from the whole set, such as an index. Later stages may need it like any other."""

    lasting: ClassVar[bool] = False
    """A lasting result is kept state: its files are made once and stay, whatever clips come and go.

    Their names must therefore tell apart the settings under which it should be made anew.
    """

    def choose(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """The clips that it uses."""
        return tasks

    @abstractmethod
    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        """The files that it makes from the chosen clips. `tag` is a digest of its settings and models."""

    @abstractmethod
    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        """The content of those files. The stage's value is the list of their paths."""
