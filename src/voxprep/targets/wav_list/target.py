"""The base of these targets. A subclass states its trainer's limits, lists, configs and commands."""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, ClassVar
from unicodedata import category

from pydantic import Field

from voxprep.clip import Clip
from voxprep.clips import kinds
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import OutputError, UsageError, setting
from voxprep.settings import LISTENING_ROLES, Option, SlicingSettings
from voxprep.stages.numbers import number_stages
from voxprep.stages.pronounce import require_text
from voxprep.targets.check.findings import Audit, CheckedClip
from voxprep.targets.check.report import Effect
from voxprep.targets.check.sound import WavFacts
from voxprep.targets.plain.layouts import ListEntry
from voxprep.targets.streams import digest_of_array
from voxprep.targets.target import Target
from voxprep.targets.training import Command
from voxprep.targets.training_wav import describe_wavs
from voxprep.targets.tuned_config import TunedConfig
from voxprep.targets.wav_list.audio import MAX_SECONDS, WavStep
from voxprep.targets.wav_list.audit import Row, check_rows
from voxprep.targets.wav_list.limits import Lengths, OneLanguage, Vetted

ROLES = {**SlicingSettings.roles, **LISTENING_ROLES}
BASE = {"base": "the checkpoint that training starts from"}
Loudness = Annotated[
    float | None,
    Option("Bring each clip to this loudness.", "LUFS", expects="in LUFS, from -70 to 0, such as -23"),
    Field(gt=-70, lt=0),
]
Trim = Annotated[bool, Option("Cut the silence at each clip's ends to 0.25 s.")]
_NO_SPEAKER = "speaker"


class WavListSettings(SlicingSettings):
    roles: ClassVar = ROLES

    loudness: Loudness = None
    trim: Trim = False


class SpellingSettings(WavListSettings):
    """The settings of a target whose trainer does not spell numbers."""

    spell_numbers: Annotated[bool, Option("Write numbers in words.")] = True


class WavListTarget(Target):
    settings: WavListSettings
    title: str
    """The trainer's name in messages."""
    rate: int
    lengths: Lengths
    lists: tuple[str, ...]
    has_one_language: ClassVar[bool] = False
    unsafe: ClassVar[str] = ""
    """The characters that the trainer fails on in the set's path."""
    lexicon_use: ClassVar[str] = "only helps to hear the words"
    base_on_hub: str = ""
    """The hub id of the usual base model, if the commands can take one."""
    wavs: ClassVar[str] = "wavs"
    follows_text: ClassVar[bool] = False
    """See `WavStep.follows_text`."""
    config_name: ClassVar[str] = ""
    """The trainer's config, if it takes one. The user's changes to it are kept."""
    fixed: ClassVar[tuple[str, ...]] = ()
    """The settings in the config that follow from the set, and that the user therefore cannot change."""
    effects: Mapping[str, Effect] = MappingProxyType({})
    """What a clip's problem does to training, by its reason, if the clip is not just dropped."""

    def __init__(self, settings: WavListSettings) -> None:
        super().__init__(settings)
        self.tuned_configs = (self.config_name,) if self.config_name else ()
        self.lists += self.tuned_configs
        if (asked := settings.max_seconds or 0) > self.lengths.longest:
            if asked > (most := self.lengths.longest if self.lengths.is_firm else MAX_SECONDS):
                raise UsageError(
                    f"A clip for {self.title} lasts at most {most:.4g} s, so {setting('max_seconds')} cannot "
                    f"be {asked:g}. Lower it."
                )
            self.lengths = replace(self.lengths, longest=asked)
        self.audio = WavStep(self.wavs, self.rate, settings.loudness, settings.trim, self.follows_text)

    def vet(self, entry: ListEntry) -> None:
        """Raise `ClipError` if the trainer would lose or spoil a clip of a good length."""

    @abstractmethod
    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        """Give the content of `lists`, apart from the config."""

    def config(self, kept: Sequence[Task]) -> dict[str, Any]:
        """Give the config as it is without the user's changes."""
        raise NotImplementedError

    def rows(self, audit: Audit) -> Iterable[Row]:
        """Read the lists of anyone's folder as the trainer does, and report what is wrong with them."""
        raise NotImplementedError

    def inspect(self, item: CheckedClip, row: Row, sound: WavFacts) -> None:
        """Report those faults of a clip in anyone's folder that `prepare` mends, and so need not vet."""

    def begin(self, out: Path) -> None:
        self.out = out
        # A surrogate stands for a byte of the name that is not UTF-8.
        unsafe = (c for c in str(out).removeprefix(out.anchor) if c in self.unsafe or category(c) == "Cs")
        if found := next(unsafe, None):
            raise OutputError(
                f"{self.name} cannot train from a path with {found!r} in it. Choose another than {out}."
            )
        if self.settings.lexicon:
            self.warnings.append(
                f"{self.title} pronounces by itself, so {setting('lexicon')} {self.lexicon_use}."
            )
        if (base := self.given("base")) and not os.path.exists(base) and not self._is_hub_id(base):  # noqa: PTH110
            raise UsageError(f"{setting('model', {'base': base})}: there is no such file or folder.")
        if self.config_name:
            self._tuned = TunedConfig(out, self.name, self.config_name, in_ascii=True)
            self.warnings += self._tuned.notes(self.fixed)

    def _is_hub_id(self, base: str) -> bool:
        return bool(self.base_on_hub and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", base))

    def longest_clip(self) -> float:
        return self.lengths.longest

    def propose_name(self, clip: Clip) -> str:
        return f"{Path(clip.name).stem}.wav"

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        require_text(kinds(clips), self.name, ())
        one = [OneLanguage(self.title)] if self.has_one_language else []
        steps = (*self.spelling(), self.audio)
        return [*one, *steps, Vetted(self.vet_task, steps)]

    def spelling(self) -> Sequence[Stage]:
        """Give the stages that write numbers in words, where the trainer does not."""
        wanted = isinstance(self.settings, SpellingSettings) and self.settings.spell_numbers
        return number_stages() if wanted else ()

    def vet_task(self, task: Task) -> None:
        entry = self.entry(task)
        self.vet_length(entry)
        self.vet(entry)

    def vet_length(self, entry: ListEntry) -> None:
        self.lengths.require(entry.seconds, self.title)

    def entry(self, task: Task) -> ListEntry:
        clip = task.clip
        path, speaker = self.out / self.wavs / clip.name, clip.speaker or _NO_SPEAKER
        samples = task[WavStep]["samples"]
        return ListEntry(clip.name, path, speaker, clip.language or "", clip.text or "", samples, self.rate)

    def entries(self, kept: Sequence[Task]) -> Iterator[ListEntry]:
        return map(self.entry, kept)

    def tag(self, kept: Sequence[Task], *also: object) -> str:
        """Digest the set and its base model, to name the folders where a trainer would find older work."""
        clips = (
            [t.clip.name, t.clip.speaker, t.clip.language, t.clip.text, t[WavStep]["digest"]] for t in kept
        )
        return digest_of_array(clips, self.version, self.given("base"), *also)[:8]

    def local_base(self) -> tuple[Path, list[Command]]:
        """Give the folder of the base model, and the command that downloads it if it is a hub id."""
        where = self.given("base") or self.base_on_hub
        if Path(where).is_absolute():
            return Path(where), []
        folder = self.out / "base" / where.rpartition("/")[2]
        return folder, [Command(["hf", "download", where, "--local-dir", folder])]

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        lists = self.files(kept, state)
        if self.config_name:
            lists[self.config_name] = self._tuned.encode(self.config(kept), self.fixed, state)
        return lists

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        describe_wavs(kept, WavStep, self.rate, report)

    def check(self, audit: Audit) -> None:
        check_rows(self, audit, list(self.rows(audit)))
