"""What all trainers' targets share: their options, and finding their models."""

from __future__ import annotations

from abc import ABC
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from voxprep.engine.recipe import Recipe
from voxprep.engine.report import Report
from voxprep.engine.stages import Task
from voxprep.errors import UsageError
from voxprep.models.locate import ModelFiles, ModelSpec, locate
from voxprep.text.lexicon import Lexicon

Choice = TypeVar("Choice")


@dataclass(frozen=True, slots=True)
class TargetOptions:
    """`models` maps a role to a file, folder or hub id. `own` holds the options of this target alone."""

    version: str | None = None
    trainer: Path | None = None
    models: Mapping[str, str] = field(default_factory=dict)
    lexicon: Path | None = None
    own: Mapping[str, Any] = field(default_factory=dict)


class Target(Recipe, ABC):
    """One trainer. Making one checks the options and loads nothing."""

    versions: ClassVar[tuple[str, ...]]
    default_version: ClassVar[str]
    roles: ClassVar[tuple[str, ...]]
    own_options: ClassVar[tuple[str, ...]] = ()
    needs_text: ClassVar[bool] = True

    def __init__(self, options: TargetOptions) -> None:
        self.options = options
        self.warnings: list[str] = []
        self.version = self.choose("version", options.version or self.default_version, self.versions)
        for role in options.models:
            if role not in self.roles:
                raise UsageError(f"{self.name} has no model {role!r}. Its roles are {', '.join(self.roles)}.")
        for name in options.own:
            if name not in self.own_options:
                raise UsageError(f"{self.name} has no option {name!r}.")
        if options.lexicon and not self.needs_text:
            raise UsageError(f"{self.name} reads no text, so it has no use for --lexicon.")
        if options.trainer and not options.trainer.is_dir():
            raise UsageError(f"--trainer {options.trainer}: there is no such folder.")

    def choose(self, option: str, value: object, choices: tuple[Choice, ...]) -> Choice:
        """The choice that the user means, in any letter case."""
        for choice in choices:
            if str(choice).lower() == str(value).lower():
                return choice
        raise UsageError(
            f"{self.name} has no {option} {value!r}. Give one of {', '.join(map(str, choices))}."
        )

    def given(self, *roles: str) -> str | None:
        """The user's `--model` for the first of these roles that has one."""
        return next((self.options.models[role] for role in roles if role in self.options.models), None)

    def locate(self, spec: ModelSpec, *roles: str) -> ModelFiles:
        """Find a model. `roles` are the names that `--model` may give it, if not just the spec's own."""
        return locate(spec, self.given(*roles or [spec.role]), self.options.trainer)

    def warn(self, warning: str | None) -> None:
        """Have the summary say this, if it is anything."""
        self.warnings += [warning] if warning else []

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        report.notes += self.warnings

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.load(self.options.lexicon) if self.options.lexicon else Lexicon()

    def phonemes(self, text: str, language: str) -> dict[str, Any]:
        """One line as `voxprep phonemes` prints it. Raises `ClipError` if it cannot be pronounced."""
        raise UsageError(f"{self.name} reads no text, so it has no phonemes.")


def encode_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def low_rate_notes(source_rates: Sequence[int], rate: int) -> list[str]:
    """A note if some clips were recorded at a lower rate than the trainer's."""
    if not (low := [source_rate for source_rate in source_rates if source_rate < rate]):
        return []
    return [
        f"{len(low)} of {len(source_rates)} clips were recorded below the trainer's {rate} Hz (the lowest "
        f"at {min(low)} Hz), so the voice will lack the highest frequencies."
    ]
