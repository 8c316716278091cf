"""Spells a clip's numbers for a trainer that would take digits for letters, and flags those in doubt."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any, TypedDict

from voxprep.clip import Clip
from voxprep.engine.stages import Pieces, Rewrite, Stage, Step, Task
from voxprep.text.numbers import has_digits, spell_numbers


class Numbers(TypedDict):
    written: str
    spelled: str
    doubt: str | None
    """The flag's message."""


@cache
def _rules_version() -> str:
    return version("unicode-rbnf")


@dataclass(frozen=True)
class NumberStep(Step[Numbers]):
    name = "numbers"
    revision = 2
    except_in: tuple[str, ...] = ()

    def applies(self, clip: Clip) -> bool:
        return bool(clip.language) and clip.language not in self.except_in and has_digits(clip.text or "")

    def reads(self, clip: Clip, value: Any) -> Any:
        return [clip.text, clip.language, _rules_version(), *clip.readings]

    def cost(self, task: Task) -> float:
        return 0.001

    def process(self, task: Task) -> Numbers:
        written = task.clip.text or ""
        spelled, unsure, left = spell_numbers(written, task.clip.language or "", dict(task.clip.readings))
        doubt = None
        if left:
            doubt = f"The trainer cannot read the digits of {left[0][:40]}: write out what is said."
        elif unsure:
            numeral, words = unsure[0]
            doubt = f"{numeral} was written as “{words}”, and may be said otherwise: listen to it."
        return Numbers(written=written, spelled=spelled, doubt=doubt)


@dataclass(frozen=True)
class WithNumbersSpelled(Rewrite):
    needs = (NumberStep,)

    def rewrite(self, task: Task) -> Pieces:
        numbers = task.get(NumberStep)
        return [replace(task.clip, text=numbers["spelled"]) if numbers else task.clip]


def number_stages(*except_in: str) -> list[Stage]:
    """Give the stages that go first in a target's. The trainer itself spells the languages `except_in`."""
    return [NumberStep(except_in), WithNumbersSpelled()]
