"""The limits that `prepare` skips clips by, and that `check` holds anyone's folder against."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from voxprep.engine.stages import Pieces, Rewrite, Stage, Task
from voxprep.errors import ClipError, advice, setting

_MOST_NAMED = 12


@dataclass(frozen=True)
class Lengths:
    """The seconds that a clip may last."""

    shortest: float
    longest: float
    is_firm: bool = True
    """Whether the trainer loses a longer clip. Otherwise it only needs more memory, and the user decides."""

    def require(self, seconds: float, trainer: str) -> None:
        lasts = f"The clip lasts {seconds:.2f} s, and"
        if seconds < self.shortest:
            raise ClipError(
                "too-short",
                f"{lasts} {trainer} needs at least {self.shortest:.3g} s. Join it to a neighbour.",
            )
        if seconds <= self.longest:
            return
        remedy = "To have it cut, put its text in a .txt file beside it, and give the folder as the input"
        if self.is_firm:
            raise ClipError("too-long", f"{lasts} {trainer} takes at most {self.longest:.4g} s. {remedy}.")
        raise ClipError(
            "too-long",
            f"{lasts} the limit is {self.longest:g} s, since the longest clip decides the memory that "
            f"{trainer} needs. {remedy}{advice(', or raise ' + setting('max_seconds'))}.",
        )


@dataclass(frozen=True)
class Vetted(Rewrite):
    """Leaves out the clips for which `vet` raises `ClipError`."""

    vet: Callable[[Task], None] = field(compare=False)
    steps: tuple[Stage, ...]
    """Those whose results `vet` reads."""

    @property
    def needs(self) -> Sequence[Stage]:
        return self.steps

    def rewrite(self, task: Task) -> Pieces:
        self.vet(task)
        return [task.clip]


@dataclass(frozen=True)
class OneLanguage(Rewrite):
    """Keeps the language that most clips have, for a trainer that takes one for the whole list."""

    trainer: str
    language: str | None = None

    def for_set(self, tasks: Iterable[Task]) -> Self:
        return replace(self, language=commonest(task.clip.language for task in tasks))

    def rewrite(self, task: Task) -> Pieces:
        if task.clip.language != self.language:
            raise ClipError(
                "other-language",
                f"The clip is in {task.clip.language!r}, and {self.trainer} reads the whole set as "
                f"{self.language!r}, which most clips are in. Prepare a set for each language.",
            )
        return [task.clip]


def commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default=None)


def refuse_characters(characters: Iterable[str], fate: str, remedy: str = "") -> None:
    """Raise if there are any. `fate` says what becomes of them, and holds {} for their names."""
    if found := tuple(dict.fromkeys(characters)):
        names = (f"{c!r} (U+{ord(c):04X})" if len(c) == 1 else repr(c) for c in found[:_MOST_NAMED])
        more = f" and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
        message = f"{fate.format(', '.join(names) + more)}. Write the text with other characters{remedy}."
        raise ClipError("unknown-symbol", message, found)
