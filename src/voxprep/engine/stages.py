"""The three kinds of stage: a step, a rewrite and a set step.

A stage's dataclass fields are its settings. It knows neither where it runs nor where its files go, and until
it is loaded it is cheap to send to another process. Every field enters the fingerprint under its name, apart
from those with `compare=False`; a field that holds `ModelFiles` enters by the content of its files.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, cast

from typing_extensions import TypeVar

from voxprep.clip import Clip
from voxprep.errors import ClipError
from voxprep.models.placement import Placement

Value = TypeVar("Value", default=Any)
Model = TypeVar("Model", default=Any)
Data = TypeVar("Data", default=Any)
Pieces = Iterable[Clip | tuple[Clip, ClipError]]


@dataclass(frozen=True, slots=True)
class Task:
    """A clip with the results of earlier stages. `task[step]` takes a step or its class."""

    clip: Clip
    stored: Mapping[str, Any] = field(default_factory=dict)
    """The results as JSON holds them, by stage name."""

    def __getitem__(self, stage: Cached[Value] | type[Cached[Value]]) -> Value:
        return stage.decode(self.stored[stage.name])

    def __contains__(self, stage: Stage | type[Stage]) -> bool:
        """Tell whether the stage applied to the clip. In a dry run, results yet to be computed are absent."""
        return stage.name in self.stored

    def get(self, stage: Cached[Value] | type[Cached[Value]]) -> Value | None:
        return self[stage] if stage.name in self.stored else None


def results_of(stage: Cached[Value] | type[Cached[Value]], tasks: Iterable[Task]) -> Iterator[Value]:
    """Give a stage's results from the tasks that have one."""
    return (task[stage] for task in tasks if stage in task)


@dataclass(frozen=True, slots=True)
class Output(Generic[Value]):
    """A step's result together with files, whose content is given by their path in the output folder."""

    value: Value
    files: Mapping[str, bytes] = field(default_factory=dict)


class _ClassName:
    def __get__(self, _: object, owner: type) -> str:
        return owner.__name__.lower()


class Stage:
    name: ClassVar[str] = cast("str", _ClassName())
    """What the summary and the ledger call it. The default is the class's name in lower case."""

    @property
    def needs(self) -> Sequence[Stage | type[Stage]]:
        """The earlier stages whose results or files this one uses."""
        return ()

    @property
    def sees_all(self) -> bool:
        """Whether it looks at the whole set, and so waits until every clip has come this far."""
        return False


class Rewrite(Stage, ABC):
    """Turns a clip and its results into clips or skips. It is not cached, so a new limit computes nothing."""

    cuts: ClassVar[bool] = False
    """Whether it gives pieces with names of their own. They must be unique in the set."""

    @abstractmethod
    def rewrite(self, task: Task) -> Pieces:
        """Give the clips that go on, or raise `ClipError` to leave this one out.

        They inherit its results. A piece that comes with an error is left out.
        """

    def for_set(self, tasks: Iterable[Task]) -> Self:
        """Give the rewrite to use for these clips, if it depends on all of them."""
        return self

    @property
    def sees_all(self) -> bool:
        return type(self).for_set is not Rewrite.for_set

    def predict(self, clip: Clip) -> Clip:
        """Give the clip that a dry run goes on with, when the results needed are yet to be computed."""
        return clip


class Cached(Stage, Generic[Value]):
    """What steps and set steps share: their results are stored in the ledger."""

    revision: ClassVar[int] = 1
    """Raised whenever the code gives other results than before."""
    accelerated: ClassVar[bool] = False
    """Whether it runs a network on torch, and so on the chosen device."""
    takes_lossy_precision: ClassVar[bool] = False
    """Whether its network follows a `--precision` that changes results, and so enters the fingerprint."""

    threads: ClassVar[int] = 1
    """How many cores one worker keeps busy. They share its weights."""

    def memory_bytes(self) -> int:
        """Estimate what one worker needs. It bounds the size of the pool."""
        return (1500 if self.accelerated else 400) << 20

    def model_key(self) -> object:
        """Give what `load` depends on. A worker keeps its model for the next step that has the same."""
        return self

    @classmethod
    def encode(cls, value: Value) -> Any:
        """Turn a result into what JSON can hold."""
        return value

    @classmethod
    def decode(cls, stored: Any) -> Value:
        return cast("Value", stored)


class Step(Cached[Value], Generic[Value, Model]):
    """Computes a cached result for each clip.

    Write `process`, which takes one clip at a time. For a model and batches, write `load` and `run` instead.
    """

    reads_audio: ClassVar[bool] = False
    """Whether it opens `clip.audio`."""
    value_is_all: ClassVar[bool] = False
    """Whether later steps depend on its value alone, and so stand when it is recomputed to the same one."""

    def process(self, task: Task) -> Value | Output[Value]:
        """Compute one clip's result, or raise `ClipError` to leave the clip out."""
        raise NotImplementedError(f"{type(self).__name__} has neither process() nor run()")

    def load(self, placement: Placement, first: Task, out: Path) -> Model:
        """Load the model, once in each worker. `first` is any task, for results that the whole set shares."""
        return cast("Model", None)

    def run(
        self, model: Model, tasks: Sequence[Task], out: Path
    ) -> Iterable[Value | Output[Value] | ClipError]:
        """Give one outcome for each task, in order. If it raises, the remaining tasks are run one by one."""
        return each(self.process, tasks)

    def applies(self, clip: Clip) -> bool:
        return True

    def reads(self, clip: Clip, value: Value | None) -> Any:
        """Give what the result depends on in the clip besides its audio, such as its text.

        `value` is the result itself, if there is one. It lets a step name what it only found to matter while
        running, such as the lexicon's entries for the normalised text.
        """
        return None

    def files(self, clip: Clip) -> tuple[str, ...]:
        """Name the files that it may write for the clip."""
        return ()

    def cost(self, task: Task) -> float:
        """Estimate the seconds that the clip takes on one core. It sizes batches and the pool."""
        return 0.01

    def least_batch(self, threads: int) -> int:
        """Give the clips that a batch needs to keep a worker with that many threads busy."""
        return 1

    def forecast(self, count: int, operations_per_second: float) -> str | None:
        """Say how long that many clips will take on a processor of this speed, if that is long."""
        return None

    def group(self, clip: Clip) -> str | None:
        """Name the clip's group. Clips of one group always share a batch, in their order."""
        return None


def each(compute: Callable[[Task], Value], tasks: Iterable[Task]) -> Iterator[Value | ClipError]:
    """Compute the tasks one by one, and give a `ClipError` in place of the result that it prevented."""
    for task in tasks:
        try:
            yield compute(task)
        except ClipError as error:
            yield error


@dataclass(frozen=True)
class Part(Cached[Any], Generic[Data]):
    """One unit of work of an `InParts`: something of one clip, or of several. Its step reads `task[Part]`.

    `data` enters the fingerprint with the clips' audio, and so must be what JSON can hold.
    """

    key: str
    """Tells it from the other parts, and should outlast changes to them."""
    clips: Sequence[Clip]
    data: Data


@dataclass(frozen=True)
class InParts(Cached[Value], ABC):
    """Runs `step` on units of work that are not the clips, and gives each clip a result made from its parts'.

    The step's result for a part is a list with a value for each of the part's clips. Only those are stored.
    """

    step: Step = field(compare=False)

    @abstractmethod
    def applies(self, task: Task) -> bool: ...

    @abstractmethod
    def split(self, tasks: Sequence[Task]) -> Iterable[Part[Any]]: ...

    @abstractmethod
    def join(self, task: Task, values: Sequence[Any]) -> Value:
        """Make a clip's result from its values, which are in the order of the parts."""


class SetStep(Cached[list[str]], ABC):
    """Computes files from the whole set, such as an index. Its result is the list of their paths."""

    sees_all = True
    lasting: ClassVar[bool] = False
    """A lasting result is kept state: its files are made once and stay, whatever clips come and go.

    Their names must therefore tell apart the settings under which it should be made anew.
    """

    def choose(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """Pick the clips that it uses."""
        return tasks

    def reads(self, clip: Clip) -> Sequence[Any]:
        """Give what the result depends on in a chosen clip, besides its name and the results needed."""
        return ()

    @abstractmethod
    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        """Name the files that it makes from the chosen clips. `tag` is a digest of its settings."""

    @abstractmethod
    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        """Give the content of those files."""


@dataclass(frozen=True)
class BestEffort:
    """Marks stages that only add results. A clip that one of them would leave out goes on without theirs."""

    stages: Sequence[Stage]
    spares: Callable[[Clip], bool] | None = None
    """Which clips go on, if not all do."""


Stages = Sequence[Stage | BestEffort]


def flattened(stages: Stages) -> list[Stage]:
    """List the stages, and those that they hold."""
    outer = (inner for one in stages for inner in (one.stages if isinstance(one, BestEffort) else [one]))
    return [inner for one in outer for inner in ([one.step, one] if isinstance(one, InParts) else [one])]
