"""What all trainers' targets share: their options, and finding their models."""

from __future__ import annotations

from abc import ABC
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from voxprep.corpus.clip import Clip
from voxprep.engine.recipe import Recipe
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import UsageError
from voxprep.models.locate import ModelFiles, ModelSpec, locate
from voxprep.targets.audit.findings import Audit
from voxprep.targets.tuned_config import settle
from voxprep.text.lexicon import Lexicon

Choice = TypeVar("Choice")
_LOWEST_RATE, _HIGHEST_RATE = 8000, 96000


@dataclass(frozen=True, slots=True)
class TargetOptions:
    """`models` maps a role to a file, folder or hub id. `own` holds the options of this target alone."""

    version: str | None = None
    trainer: Path | None = None
    models: Mapping[str, str] = field(default_factory=dict)
    lexicon: Path | None = None
    own: Mapping[str, Any] = field(default_factory=dict)
    transcribe: bool = False


class Target(Recipe, ABC):
    """One trainer. Making one checks the options and loads nothing."""

    versions: ClassVar[tuple[str, ...]]
    default_version: ClassVar[str]
    roles: ClassVar[tuple[str, ...]]
    own_options: ClassVar[tuple[str, ...]] = ()
    needs_text: ClassVar[bool] = True
    slice_seconds: tuple[float, float] | None = None
    """The shortest and longest slice that suit it, if it slices and transcribes recordings without text."""

    def __init__(self, options: TargetOptions) -> None:
        self.options = options
        self.warnings: list[str] = []
        self.version = self.choose("version", options.version or self.default_version, self.versions)
        roles, own_options = self.roles, self.own_options
        if self.slice_seconds:
            roles, own_options = (*roles, "asr"), (*own_options, "min_seconds", "max_seconds")
        for role in options.models:
            if role not in roles:
                raise UsageError(f"{self.name} has no model {role!r}. Its roles are {', '.join(roles)}.")
        for name in options.own:
            if name not in own_options:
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

    def switch(self, option: str, *, default: bool) -> bool:
        return self.choose(f"{option} setting", self.options.own.get(option, default), (True, False))

    def given(self, *roles: str) -> str | None:
        """The user's `--model` for the first of these roles that has one."""
        return next((self.options.models[role] for role in roles if role in self.options.models), None)

    def locate(self, spec: ModelSpec, *roles: str) -> ModelFiles:
        """Find a model. `roles` are the names that `--model` may give it, if not just the spec's own."""
        return locate(spec, self.given(*roles or [spec.role]), self.options.trainer)

    def intake(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        if not self.slice_seconds:
            return ()
        from voxprep.steps.intake import IntakeSettings, intake_stages

        usual_min, usual_max = self.slice_seconds
        longest = float(self.options.own.get("max_seconds", usual_max))
        shortest = float(self.options.own.get("min_seconds", min(usual_min, longest / 3)))
        whole = longest if "max_seconds" in self.options.own else self.longest_clip()
        return intake_stages(clips, IntakeSettings(shortest, longest, whole, self.locate))

    def longest_clip(self) -> float:
        """The seconds up to which a clip with a transcript file is not cut, unless the user sets a limit."""
        return 30.0

    def warn(self, warning: str | None) -> None:
        """Have the summary say this, if it is anything."""
        self.warnings += [warning] if warning else []

    def finish(self, state: State) -> None:
        for name in self.tuned_configs:
            settle(state, name)

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        report.notes += self.warnings

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.load(self.options.lexicon) if self.options.lexicon else Lexicon()

    def phonemes(self, text: str, language: str) -> dict[str, Any]:
        """One line as `voxprep phonemes` prints it. Raises `ClipError` if it cannot be pronounced."""
        raise UsageError(f"{self.name} has no phonemes. Name another trainer with --target.")

    def sounds(self, language: str) -> Mapping[str, str]:
        """The sound that each of its phones for the language is, without stress or tone. Marks have none."""
        return {}

    def check(self, audit: Audit) -> None:
        """Tell `audit` what is wrong with its folder, whoever made that. Writes nothing."""
        raise UsageError(f"{self.name} has no trainer whose folders could be checked.")


def any_rate(given: object) -> int:
    """The `--sample-rate` of a target that takes any."""
    if not (str(given).isdecimal() and _LOWEST_RATE <= int(str(given)) <= _HIGHEST_RATE):
        raise UsageError(
            f"--sample-rate is a number of Hz from {_LOWEST_RATE} to {_HIGHEST_RATE}, not {given!r}."
        )
    return int(str(given))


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
