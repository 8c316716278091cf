"""The base class of targets, which holds their settings and finds their models."""

from __future__ import annotations

from abc import ABC
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, get_type_hints

from voxprep.blocks.sequence import Blocks, facts
from voxprep.clip import Clip
from voxprep.clips import kinds
from voxprep.engine.exporter import Exporter
from voxprep.engine.items import clips_of
from voxprep.engine.report import NOT_BEST, Report
from voxprep.engine.run import Run
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import UsageError, setting
from voxprep.models.locate import ModelFiles, ModelFinder, ModelSpec
from voxprep.settings import Settings
from voxprep.stages.coverage import missing_sounds
from voxprep.stages.language_limit import LanguageLimit
from voxprep.stages.pronounce import SpellStep
from voxprep.targets.check.findings import Audit
from voxprep.targets.training import Command, users_shell
from voxprep.targets.tuned_config import settle
from voxprep.text.lexicon import Lexicon


class Target(Exporter, ABC):
    """Exports a set for one trainer. It is built from its settings alone, and building it loads nothing.

    A subclass names its settings class by annotating `settings`.
    """

    settings: Settings
    settings_class: ClassVar[type[Settings]]
    versions: ClassVar[tuple[str, ...]]
    roles: ClassVar[tuple[str, ...]]
    needs_text: ClassVar[bool] = True
    has_one_voice: ClassVar[bool] = False
    """Whether the trainer makes a model of one voice, and so gets the main one by default."""
    slice_seconds: tuple[float, float] | None = None
    """The shortest and longest slice that suit it, if it slices and transcribes recordings without text."""
    advised_minutes: float | None = None
    """The least speech that the trainer's makers advise, if they name an amount."""

    def __init_subclass__(cls) -> None:
        cls.settings_class = declared = get_type_hints(cls)["settings"]
        cls.name, cls.roles = declared.target, tuple(declared.roles)
        cls.versions = declared.declarations()["version"].option.choices

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.models = ModelFinder(settings.trainer)
        self.version = settings.version
        self.warnings: list[str] = []
        if settings.lexicon and not self.needs_text:
            raise UsageError(f"{self.name} reads no text, so it has no use for {setting('lexicon')}.")

    @property
    def given_version(self) -> str | None:
        """The version, unless it is only the default."""
        return self.version if "version" in self.settings.model_fields_set else None

    def given(self, *roles: str) -> str | None:
        """Return the user's model for the first of these roles that has one."""
        return next((self.settings.model[role] for role in roles if role in self.settings.model), None)

    def locate(
        self, spec: ModelSpec, *roles: str, warning: Callable[[ModelFiles], str | None] | None = None
    ) -> ModelFiles:
        """Find a model, and warn if it does not suit. `roles` are its names, if not just the spec's own."""
        model = self.models.locate(spec, self.given(*roles or [spec.role]))
        if warning and model.files:
            self.warn(warning(model))
        return model

    def pieces(self) -> Sequence[Stage]:
        """Give the stages that cut each clip up, if the trainer reads pieces. Edits then apply to those."""
        return ()

    def cuts_pieces(self) -> bool:
        """Tell whether `pieces` cuts the clips, and does not just pass them on."""
        return False

    def language_limit(self) -> LanguageLimit | None:
        """Give the trainer's languages, unless it takes any. The pipeline leaves out clips in the others."""
        return None

    def must_keep(self, clip: Clip) -> bool:
        """Tell whether the settings name this clip, so that a choice of the best minutes must hold it."""
        return False

    def longest_clip(self) -> float:
        """Return the seconds up to which a clip with a transcript file stays whole by default."""
        return 30.0

    def warn(self, warning: str | None) -> None:
        """Add a warning to the summary. None is ignored."""
        self.warnings += [warning] if warning else []

    def before_naming(self, state: State) -> object:
        return self.name, self.settings.model_dump()

    def finish(self, state: State) -> None:
        for name in self.tuned_configs:
            settle(state, name)

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        report.notes += self.warnings

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        """Give the commands that start training on the kept clips, in order. It precedes `write_lists`."""
        return ()

    def conclude(self, kept: Sequence[Task], run: Run) -> None:
        report = run.report
        if advised := self.advised_minutes:
            # A choice of the best minutes falls a part of a clip short of them.
            is_full = NOT_BEST in report.causes() and (self.settings.best or 0) >= advised
            least = 60 * advised - (self.longest_clip() if is_full else 0)
            report.advised_minutes, report.enough = advised, report.seconds >= least
        if self.needs_text and "voice" in self.roles:
            languages = {clip.language or "" for clip in kinds(clips_of(kept))}
            own = {language: sounds for language in sorted(languages) if (sounds := self.sounds(language))}
            unspelled = Blocks.of(run.store, kept).view(partial(_unspelled, frozenset(own)))
            report.missing_sounds = missing_sounds(unspelled, self.lexicon, run)
            heard: defaultdict[str, set[str]] = defaultdict(set)
            for language, phone in chain.from_iterable(facts(kept, _phones)):
                heard[language].add(phone)
            for language, sounds in ((language, own[language]) for language in own if language in heard):
                report.missing_sounds[language] = sorted(
                    set(sounds.values()) - set(map(sounds.get, heard[language]))
                )
        report.next = [command.line(users_shell()) for command in self.commands(kept, run.out)]

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon.load(self.settings.lexicon) if self.settings.lexicon else Lexicon()

    def phonemes(self, text: str, language: str) -> dict[str, Any]:
        """Spell one line for `voxprep phonemes`. Raises `ClipError` if it cannot be pronounced."""
        raise UsageError(f"{self.name} has no phonemes. Name another trainer with {setting('target')}.")

    def sounds(self, language: str) -> Mapping[str, str]:
        """Map each phone of a language to its sound, without stress or tone. Marks are left out."""
        return {}

    def check(self, audit: Audit) -> None:
        """Tell `audit` what is wrong with its folder, whoever made that. Writes nothing."""
        raise UsageError(f"{self.name} has no trainer whose folders could be checked.")


def encode_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def lines_of(kept: Sequence[Task], line: Callable[[Task], str]) -> Iterator[bytes]:
    """Give a list with a line for each clip, a block at a time."""
    return facts(kept, lambda tasks: encode_lines(map(line, tasks)))


def low_rate_notes(source_rates: Iterable[int], rate: int) -> list[str]:
    """Return a note if some clips were recorded at a lower rate than the trainer's."""
    counts = Counter(source_rates)
    if not (low := Counter({own: count for own, count in counts.items() if own < rate})):
        return []
    return [
        f"{low.total()} of {counts.total()} clips were recorded below the trainer's {rate} Hz (the lowest "
        f"at {min(low)} Hz), so the voice will lack the highest frequencies."
    ]


def _unspelled(spelled: frozenset[str], kept: list[Task]) -> list[Clip]:
    """Give the clips for which the trainer has no phones of its own."""
    return [task.clip for task in kept if SpellStep not in task or task.clip.language not in spelled]


def _phones(kept: list[Task]) -> list[tuple[str, str]]:
    spelled = (task for task in kept if SpellStep in task)
    return sorted(
        {(t.clip.language or "", phone) for t in spelled for phone in t[SpellStep]["phones"].split()}
    )
