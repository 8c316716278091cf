"""The settings that all targets share, and how a setting is declared.

A setting is one field with an `Option`. The command line, the Python keywords, `voxprep.toml` and the
reference page are all made from the fields.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from voxprep.clip import Hints
from voxprep.errors import UsageError, setting
from voxprep.languages import require_language
from voxprep.readers.files import absolute
from voxprep.readers.forms import FORMS

Choice = TypeVar("Choice")
FIT = "fit"
"""The model location that asks for a model fitted on the corpus."""
VOICE_CHOICE = re.compile(r"main|all|any|[1-9][0-9]{0,8}(,[1-9][0-9]{0,8})*")
"""The values of `voice` that are no path."""
LISTENING_ROLES = {
    "turns": "pyannote's segmentation, for changes of speaker and overlap",
    "voice": "CAM++, which tells voices apart",
    "music": "CLAP, which hears music behind speech",
    "denoise": "DeepFilterNet3's archive",
    "vocals": "HT Demucs, which separates the vocals of songs",
}
_KINDS = {int: "a whole number", float: "a number", Path: "a path", str: "text", tuple: "a list of texts"}


@dataclass(frozen=True)
class Option:
    """Describes a setting to users. Without a `group`, it is listed under its target's name."""

    help: str
    metavar: str = ""
    group: str = ""
    choices: tuple[str, ...] = ()
    """The values that it takes, in any letter case."""
    expects: str = ""
    """Says what a valid value is, for the error: "a number from 1 to 5"."""
    check_help: str = ""
    """Its help in `voxprep check`, which takes only the settings that have one."""


@dataclass(frozen=True)
class Declaration:
    """One setting, as the front ends see it. `kind` is its type, without None and without item types."""

    name: str
    kind: type
    default: object
    option: Option

    @property
    def help(self) -> str:
        """The help, followed by the choices and the default."""
        choices = self.option.choices
        default = "on" if self.default is True else self.default
        listed = f" One of {', '.join(choices)}." if len(choices) > 1 else ""
        return self.option.help + listed + (f" The default is {default}." if default else "")


class Declared(BaseModel):
    """A frozen group of settings. A wrong name or value raises `UsageError`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )
    target: ClassVar[str] = "voxprep"
    hidden: ClassVar[tuple[str, ...]] = ()
    """The shared settings that mean nothing to this target. Help and the reference leave them out."""

    def __init__(self, **values: object) -> None:
        for name in values:
            if name not in type(self).model_fields:
                raise UsageError(no_such_option(self.target, name, type(self).model_fields))
        try:
            super().__init__(**{name: value for name, value in values.items() if value not in (None, "")})
        except ValidationError as error:
            problem = error.errors()[0]
            if isinstance(cause := problem.get("ctx", {}).get("error"), UsageError):
                raise cause from None
            name = str(problem["loc"][0])
            raise self._wrong_value(name, values[name]) from None
        self.check_together()

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Make the settings from values that are not yet checked."""
        return cls(**values)

    def check_together(self) -> None:
        """Raise `UsageError` if the values, each valid alone, do not go together."""

    @classmethod
    def declarations(cls) -> dict[str, Declaration]:
        """Describe every setting, by name."""
        found = {}
        for name, field in cls.model_fields.items():
            kind: Any = field.annotation
            kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
            option = next(item for item in field.metadata if isinstance(item, Option))
            found[name] = Declaration(name, get_origin(kind) or kind or str, field.default, option)
        return found

    @classmethod
    def choose(cls, what: str, value: object, choices: Sequence[Choice]) -> Choice:
        """Return the choice that the user means, in any letter case."""
        for choice in choices:
            if str(choice).lower() == str(value).lower():
                return choice
        raise UsageError(f"{cls.target} has no {what} {value!r}. Give one of {', '.join(map(str, choices))}.")

    @classmethod
    def _wrong_value(cls, name: str, value: object) -> UsageError:
        declared = cls.declarations()[name]
        if declared.kind is bool:
            return UsageError(f"{cls.target} has no {name} setting {value!r}. Give one of True, False.")
        expected = declared.option.expects or _KINDS.get(declared.kind, "of another type")
        return UsageError(f"{setting(name)} is {expected}, not {value!r}.")

    @field_validator("*", mode="before")
    @classmethod
    def _read(cls, value: object, info: ValidationInfo) -> object:
        declared = cls.declarations()[str(info.field_name)]
        if declared.option.choices:
            return cls.choose(declared.name.replace("_", " "), value, declared.option.choices)
        if isinstance(value, bool) and declared.kind is not bool:
            raise ValueError
        if declared.kind is Path and isinstance(value, str | os.PathLike):
            return absolute(Path(value))
        return (value,) if declared.kind is tuple and isinstance(value, str) else value


def no_such_option(owner: str, name: str, names: Iterable[str]) -> str:
    """Word the error for an unknown name, with the nearest known one."""
    nearest = get_close_matches(name.lower().replace("-", "_"), list(names), 1)
    return f"{owner} has no option {name!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else "")


def model_roles(models: object) -> dict[str, str | None]:
    """Read models given as a mapping or as `ROLE=WHERE` strings. None clears a role."""
    if isinstance(models, Mapping) and all(isinstance(w, str | os.PathLike | None) for w in models.values()):
        return {role: os.fspath(where) if where else None for role, where in models.items()}
    roles: dict[str, str | None] = {}
    for entry in (
        [models] if isinstance(models, str | Mapping) or not isinstance(models, Iterable) else models
    ):
        role, _, where = entry.partition("=") if isinstance(entry, str) else ("", "", "")
        if not where:
            raise UsageError(
                f"{setting('model')} takes ROLE=WHERE, such as speech=models/hubert, not {entry!r}."
            )
        roles[role] = where
    return roles


def versions(*choices: str) -> Option:
    """Declare a trainer's versions."""
    check_help = "The trainer's version or variant. The default suits the folder."
    return Option("The trainer's version or variant.", "V", "Trainer", choices, check_help=check_help)


def any_rate(help: str) -> Option:
    """Declare the sample rate of a target that takes any."""
    return Option(help, "HZ", expects="a number of Hz from 8000 to 96000")


RATE_RANGE = Field(ge=8000, le=96000)


class Settings(Declared):
    """The settings that every target has. They change results, and are saved with the set."""

    roles: ClassVar[Mapping[str, str]] = {}
    """What each of the target's models is, by role."""
    example: ClassVar[str] = ""
    """A typical command, for the help."""

    language: Annotated[
        str | None,
        Option("A code or name, such as en, pt-BR or German, where the input does not say.", "CODE", "Input"),
    ] = None
    speaker: Annotated[str | None, Option("The speaker, where the input does not say.", "NAME", "Input")] = (
        None
    )
    audio_dir: Annotated[Path | None, Option("Where the listed recordings are.", "DIR", "Input")] = None
    encoding: Annotated[
        str | None,
        Option("The input's encoding, such as gbk, if it is not detected correctly.", "NAME", "Input"),
    ] = None
    format: Annotated[
        str | None,
        Option(f"The input's form, if it is not detected correctly: {', '.join(FORMS)}.", "FORM", "Input"),
    ] = None
    track: Annotated[
        int | None,
        Option(
            "The sound track, from 1. The default is the one in the text's language, or the file's default.",
            "N",
            "Input",
            expects="a whole number from 1",
        ),
        Field(ge=1),
    ] = None
    channel: Annotated[
        str | None,
        Option(
            "The channel, from 1, or mix for the mean of all. The default goes by what they hold.",
            "N",
            "Input",
            expects="a whole number from 1, or mix",
        ),
        Field(pattern=r"^([1-9][0-9]{0,3}|mix)$"),
    ] = None
    transcribe: Annotated[
        bool, Option("Transcribe the clips that lack text, where others have it.", group="Input")
    ] = False
    lexicon: Annotated[Path | None, Option("Your own pronunciations.", "FILE", "Input")] = None

    version: Annotated[str, versions("1")] = "1"
    trainer: Annotated[
        Path | None,
        Option(
            "An install of the trainer, to take weights from.",
            "DIR",
            "Trainer",
            check_help="The install, where the lists' relative paths start.",
        ),
    ] = None
    model: Annotated[
        dict[str, str],
        Option(
            "A folder, file or hub id for one model.",
            "ROLE=WHERE",
            "Models",
            check_help="A model for the audit: turns, voice, music or denoise.",
        ),
    ] = {}
    precision: Annotated[
        str,
        Option("auto (float16 on CUDA), float32, float16, or bf16 on CPUs that have it.", "KIND", "Models"),
    ] = "auto"

    voice: Annotated[
        str | None,
        Option(
            "main, all, any (no telling apart), numbers such as 2 or 1,3, or a recording of the voice. The "
            "default is main for a trainer of one voice, and else all.",
            "WHICH",
            "Quality",
        ),
    ] = None
    voice_name: Annotated[
        tuple[str, ...],
        Option("Name a voice, as in 2=Mei. Voices that have one name are merged.", "N=NAME", "Quality"),
    ] = ()
    clean: Annotated[
        str | None,
        Option(
            "Which clips to denoise, or vocals for songs. The default is auto where voxprep cuts the clips.",
            "WHEN",
            "Quality",
            ("auto", "off", "always", "vocals"),
        ),
    ] = None
    audit: Annotated[
        bool,
        Option(
            "Also check each clip's voice and background, rate it with DNSMOS, and fit its transcript.",
            group="Quality",
            check_help="Also listen for other voices, music, noise and reverberation.",
        ),
    ] = False
    require: Annotated[
        tuple[str, ...], Option('Skip clips that fail a limit such as "snr>=20".', "LIMIT", "Quality")
    ] = ()
    best: Annotated[
        float | None,
        Option(
            "Keep only this much of the best speech, by the measures and by coverage of sounds.",
            "MINUTES",
            "Quality",
            expects="a number of minutes above 0",
        ),
        Field(gt=0),
    ] = None
    max_skipped: Annotated[
        float,
        Option("Fail if a larger share is skipped.", "FRACTION", "Quality", expects="a fraction from 0 to 1"),
        Field(ge=0, le=1),
    ] = 0.5

    @field_validator("language")
    @classmethod
    def _language_code(cls, code: str) -> str:
        return require_language(code)

    @field_validator("speaker")
    @classmethod
    def _speaker_name(cls, name: str) -> str:
        if re.search(r"[|\x00-\x1f\x85\u2028\u2029]", name):
            raise UsageError(f"{setting('speaker')} takes a name with no | or line break, not {name!r}.")
        return name

    @field_validator("voice", mode="before")
    @classmethod
    def _voice_choice(cls, voice: object) -> str:
        """Give a word or a number in one spelling, and make a sample's path absolute."""
        text = os.fspath(voice) if isinstance(voice, os.PathLike) else str(voice).strip()
        if not isinstance(voice, os.PathLike) and VOICE_CHOICE.fullmatch(text.lower()):
            return text.lower()
        if not os.path.isfile(path := absolute(Path(text))):  # noqa: PTH113 (Path's raises)
            raise UsageError(
                f"{setting('voice')} is main, all, any, a number from 1 or a recording, and there is no file "
                f"{text!r}."
            )
        return path.as_posix()

    @field_validator("voice_name")
    @classmethod
    def _voice_names(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        for entry in entries:
            if not re.fullmatch(r"[1-9][0-9]{0,8}= *[^|\s][^|\x00-\x1f]*", entry):
                raise UsageError(f"{setting('voice_name')} takes N=NAME, with no | in it, not {entry!r}.")
        return entries

    @field_validator("model", mode="before")
    @classmethod
    def _model_places(cls, models: object) -> dict[str, str]:
        """Make local paths absolute. What is no file or folder is a hub id."""
        places = {role: where for role, where in model_roles(models).items() if where}
        for role, where in places.items():
            if where != FIT and os.path.exists(path := absolute(Path(where))):  # noqa: PTH110 (Path's raises)
                places[role] = str(path)
        return places

    def check_together(self) -> None:
        for role in self.model if type(self) is not Settings else ():
            if role not in self.roles:
                raise UsageError(
                    f"{self.target} has no model {role!r}. Its roles are {', '.join(self.roles)}."
                )
        for name in ("voice", "voice_name", "clean") if "voice" not in self.roles else ():
            if getattr(self, name) and type(self) is not Settings:
                raise UsageError(f"{self.target} takes recordings as they are, so it has no {setting(name)}.")
        if self.trainer and not self.trainer.is_dir():
            raise UsageError(f"{setting('trainer', self.trainer)}: there is no such folder.")

    def hints(self, *, needs_text: bool) -> Hints:
        """Collect what reading the input needs to know."""
        return Hints(
            language=self.language,
            speaker=self.speaker,
            audio_dir=self.audio_dir,
            encoding=self.encoding,
            needs_text=needs_text,
            transcribe=self.transcribe,
            format=self.format,
        )


class SlicingSettings(Settings):
    """The settings of a target that slices and transcribes recordings without text."""

    roles: ClassVar[Mapping[str, str]] = {
        "asr": "Whisper, Parakeet or SenseVoice, for recordings without text",
        "proof": "a small Whisper, which finds a wrong word in a given text",
    }

    min_seconds: Annotated[
        float | None, Option("The shortest slice. The default suits the trainer.", "S", "Slicing")
    ] = None
    max_seconds: Annotated[
        float | None, Option("The longest slice. The default suits the trainer.", "S", "Slicing")
    ] = None


class RunOptions(Declared):
    """How to run. These options apply to one run, and no file may hold them."""

    settings: Annotated[
        Path | None, Option("A voxprep.toml to start from. Options win over it.", "FILE", "Saved settings")
    ] = None
    reset: Annotated[bool, Option("Forget OUT's saved settings.", group="Saved settings")] = False
    device: Annotated[str, Option("auto, cpu, mps, cuda or cuda:0,1.", "DEVICE", "Running")] = "auto"
    workers: Annotated[
        int | None, Option("Worker processes. The default suits the machine.", "N", "Running")
    ] = None
    ray: Annotated[
        str | None,
        Option("Run on a Ray cluster: auto, local, or its head's HOST:PORT.", "ADDRESS", "Running"),
    ] = None
    dry_run: Annotated[bool, Option("Say what would be computed, and why.", group="Running")] = False
    overwrite: Annotated[
        bool, Option("Replace files in the way that voxprep did not write.", group="Running")
    ] = False
    prune: Annotated[bool, Option("Allow the run to remove most of a finished set.", group="Running")] = False
    refit: Annotated[bool, Option("Fit anew a model that was fitted on the corpus.", group="Running")] = False


class CheckOptions(Declared):
    """The options of `check` that are no setting of a target."""

    config: Annotated[Path | None, Option("The training config, if not in FOLDER.", "FILE", "Trainer")] = None
    workers: Annotated[int | None, Option("Threads that read files.", "N", "Running")] = None
