"""`--require`: limits on the measures. They are parsed by a pattern, and never evaluated."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from voxprep.clip import Clip
from voxprep.engine.stages import Pieces, Rewrite, Task
from voxprep.errors import ClipError, UsageError, setting
from voxprep.stages.align import AlignStep
from voxprep.stages.measure.duplicates import duplicates_in, joined_signatures
from voxprep.stages.measure.scales import MEASURES
from voxprep.stages.measure.steps import MeasureStep, MosStep, measures_of

UNMET = "requirement"
DUPLICATE = "duplicate"
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_SPELLINGS = {"≥": ">=", "≤": "<=", "=": "=="}
_FORM = re.compile(
    r"\s*([a-z_-]+)\s*([<>=!]=|[<>=≥≤])\s*([-+]?(?:\d{1,9}\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(%?)\s*",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Requirement:
    measure: str
    comparison: str
    limit: float

    def __str__(self) -> str:
        return f"{self.measure}{self.comparison}{self.limit:g}"

    def holds(self, value: float) -> bool:
        return _COMPARISONS[self.comparison](value, self.limit)


def parse_requirements(texts: Iterable[str]) -> list[Requirement]:
    """Each string holds one requirement, or several with commas between them."""
    # Windows' cmd leaves single quotes in place.
    return [_parse(part) for text in texts for part in text.strip("'\"").split(",")]


def _parse(text: str) -> Requirement:
    if not (match := _FORM.fullmatch(text)):
        raise UsageError(
            f"{setting('require')} takes a measure, a comparison and a number, "
            f'such as "snr>=20", not {text[:80]!r}. '
            "Put it in double quotes, or the shell takes > for a redirection."
        )
    measure = match[1].lower().replace("-", "_")
    if measure not in (*MEASURES, DUPLICATE):
        raise UsageError(
            f"{setting('require')} has no measure {match[1]!r}. The measures are {', '.join(MEASURES)} and "
            f"{DUPLICATE}."
        )
    if match[4] and measure != "clipping":
        raise UsageError(
            f"{setting('require', [text.strip()])}: only clipping is a share that can be given in %."
        )
    limit = float(match[3]) / (100 if match[4] else 1)
    requirement = Requirement(measure, _SPELLINGS.get(match[2], match[2]), limit)
    if measure == DUPLICATE and (requirement.holds(1) or not requirement.holds(0)):
        raise UsageError(f"To leave duplicates out, give {setting('require', [DUPLICATE + '==0'])}.")
    return requirement


@dataclass(frozen=True)
class Required(Rewrite):
    """`spared` tells the clips that the user keeps whatever their measures."""

    needs = (MeasureStep, MosStep, AlignStep)
    requirements: Sequence[Requirement]
    spared: Callable[[Clip], bool] = field(compare=False)

    def rewrite(self, task: Task) -> Pieces:
        if self.spared(task.clip):
            return [task.clip]
        measures = measures_of(task)
        for requirement in self.requirements:
            value = measures.get(requirement.measure)
            if value is None or not requirement.holds(value):
                unit = MEASURES[requirement.measure].unit
                found = "could not be measured" if value is None else f"is {value:g} {unit}".rstrip()
                raise ClipError(
                    UNMET,
                    f"Its {requirement.measure} {found}, and {setting('require')} asks for {requirement}. "
                    "Ease the limit, or keep the clip in voxprep review.",
                )
        return [task.clip]


@dataclass(frozen=True)
class Unrepeated(Rewrite):
    """Of clips with the same sound, the first stays."""

    needs = (MeasureStep,)
    spared: Callable[[Clip], bool] = field(compare=False)
    originals: Mapping[str, str] = field(default_factory=dict, compare=False)

    def for_set(self, tasks: Iterable[Task]) -> Self:
        names, signatures = [], bytearray()
        for task in (task for task in tasks if MeasureStep in task):
            names.append(task.clip.name)
            signatures += joined_signatures([task[MeasureStep]])
        return replace(self, originals={names[c]: names[o] for c, o in duplicates_in(signatures).items()})

    def rewrite(self, task: Task) -> Pieces:
        if (original := self.originals.get(task.clip.name)) and not self.spared(task.clip):
            raise ClipError(
                UNMET,
                f"It has the same sound as {original}, and {setting('require')} asks for {DUPLICATE}==0. "
                "To have both, keep the clip in voxprep review.",
            )
        return [task.clip]
