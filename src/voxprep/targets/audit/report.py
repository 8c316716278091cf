"""What a check found."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any


class Effect(StrEnum):
    """What a problem does to training, the worst first."""

    STOPS = "stops"
    """Training does not start, or crashes."""
    RUINED = "ruined"
    """The trainer takes the clip, but gets zeros, NaN, the wrong scale or another clip's data."""
    DROPPED = "dropped"
    """The loader or the sampler leaves the clip out."""
    FLAWED = "flawed"
    """The clip is trained on, fault and all."""
    UNUSED = "unused"
    """Training does not read the file."""


@dataclass(frozen=True, slots=True)
class Problem:
    """`name` is a clip's or a file's. `trainer` is set if only one of a target's trainers suffers."""

    name: str
    reason: str
    message: str
    effect: Effect
    trainer: str | None = None


@dataclass(slots=True)
class CheckReport:
    """Of the `usable` clips, `training` are trained on, `minutes` in all, and `validation` held out.

    If `stops` is set, that holds only once the problems that stop training are out of the way.
    `remedies` has one entry for each reason among the problems.
    """

    target: str
    folder: str
    version: str
    layout: str | None = None
    clips: int = 0
    usable: int = 0
    training: int = 0
    minutes: float = 0.0
    validation: int = 0
    stops: bool = False
    problems: list[Problem] = field(default_factory=list)
    remedies: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
