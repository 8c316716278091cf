"""The Coqui target: WAVs, two lists and a config, with mels and durations if they are asked for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import OutputError, UsageError, setting
from voxprep.settings import LISTENING_ROLES, RATE_RANGE, Option, any_rate, versions
from voxprep.stages.align import alignment_stages, describe_alignment
from voxprep.stages.language_limit import LanguageLimit
from voxprep.stages.numbers import NumberStep, number_stages
from voxprep.stages.pronounce import require_text
from voxprep.stages.sounding import spell_any
from voxprep.targets.align.aligning import CheckpointSettings
from voxprep.targets.check.findings import Audit
from voxprep.targets.coqui import layout, token_sets
from voxprep.targets.coqui.attention_steps import PhoneAttention, VitsAttention
from voxprep.targets.coqui.audio_steps import Analysis, CoquiLimits, MelStep, WavStep
from voxprep.targets.coqui.checkpoint import Checkpoint, token_notes
from voxprep.targets.coqui.languages import PHONEMIZERS
from voxprep.targets.coqui.layout import FORMATS
from voxprep.targets.coqui.token_steps import CoquiTokens
from voxprep.targets.coqui.training_config import fixed_settings, schedule, training_config
from voxprep.targets.streams import stream_lines
from voxprep.targets.target import Target
from voxprep.targets.training import Command
from voxprep.targets.training_wav import describe_wavs
from voxprep.targets.tuned_config import TunedConfig, encode_json
from voxprep.targets.validation import SplitClip, Validation

_DEFAULT_RATE = 22050
_NO_SPEAKER = "coqui"
_GPUS = "CUDA_VISIBLE_DEVICES"
_WITH_PHONEMES = LanguageLimit("Coqui with phonemes", tuple(sorted(PHONEMIZERS)))
_VALIDATION = Validation(one_in=100, most=256)
_BATCH_NOTE = (
    "In a batch of more than one clip, Coqui's loader gives clips each other's durations, with no error. "
    f"Keep both batch sizes in {layout.CONFIG} at 1, or mend the loader as docs/coqui.md says."
)


class CoquiSettings(CheckpointSettings):
    """Make a Coqui TTS training folder."""

    target = "coqui"
    example = "voxprep prepare coqui voices.list my-set --durations"
    roles: ClassVar = {
        **CheckpointSettings.roles,
        "vits": "a VITS checkpoint to take the durations from",
        **LISTENING_ROLES,
    }

    version: Annotated[str, versions("0.28")] = "0.28"
    layout: Annotated[
        str,
        Option(
            "The form of the lists. Only coqui keeps speakers apart.",
            "NAME",
            choices=FORMATS,
            check_help="The folder's layout, if it is not detected correctly.",
        ),
    ] = "coqui"
    sample_rate: Annotated[
        int | None, any_rate("The rate of the WAVs. The default is 22050, or the checkpoint's."), RATE_RANGE
    ] = None
    mels: Annotated[bool, Option("Also write mel spectrograms.")] = False
    durations: Annotated[bool, Option("Also write FastSpeech's durations, from the vits model if given.")] = (
        False
    )
    phonemes: Annotated[bool, Option("Have Coqui train on phonemes, and not on characters.")] = False

    def check_together(self) -> None:
        super().check_together()
        if self.phonemes and self.durations:
            raise UsageError(
                f"{setting('durations', True)} has tokens of its own. Drop {setting('phonemes', True)}."
            )
        vits = setting("model", {"vits": ""})
        if "vits" in self.model and not self.durations:
            raise UsageError(f"{vits} serves only for durations. Add {setting('durations', True)}.")
        if "vits" not in self.model and (self.config or self.phoneme_cache):
            raise UsageError(f"{setting('config')} and {setting('phoneme_cache')} go with {vits}.")


class Coqui(Target):
    settings: CoquiSettings
    slice_seconds = (1.5, 10.0)
    tuned_configs = (layout.CONFIG,)

    def __init__(self, settings: CoquiSettings) -> None:
        super().__init__(settings)
        vits = self.given("vits")
        self._format, self._rate = settings.layout, settings.sample_rate
        self._mels, self._durations = settings.mels, settings.durations
        self._checkpoint = Checkpoint(vits, settings.config, settings.phoneme_cache) if vits else None
        self._built_in = self._durations and not vits
        self.lists = (layout.TRAIN_LIST, layout.VALIDATION_LIST, layout.CONFIG)
        self.lists += (layout.ATTENTION_LIST,) if self._durations else ()
        self.lists += (layout.PHONE_TABLE,) if self._built_in else ()

    def begin(self, out: Path) -> None:
        if self._durations and "|" in str(out):
            raise OutputError(f"Coqui cannot read durations from a path with a | in it. Rename {out}.")
        if self.settings.lexicon and not self._built_in:
            raise UsageError(
                f"coqui uses {setting('lexicon')} only for {setting('durations')} with no checkpoint."
            )
        self._tuned = TunedConfig(out, self.name, layout.CONFIG)
        self._fixed = fixed_settings(
            self._tuned.present, mels=self._mels, durations=self._durations, phonemes=self.settings.phonemes
        )
        self.warnings += self._tuned.notes(self._fixed)

    def propose_name(self, clip: Clip) -> str:
        return layout.item_name(clip.name)

    def language_limit(self) -> LanguageLimit | None:
        return _WITH_PHONEMES if self.settings.phonemes else None

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        require_text(clips, self.name, ())
        self._analysis = Analysis(self._rate or _DEFAULT_RATE)
        if not self._durations:
            aligning = self._text_stages({clip.language or "" for clip in clips})
        elif self._checkpoint:
            aligning = self._vits_stages(self._checkpoint, clips)
        else:
            aligning = [*alignment_stages(clips, self.lexicon), PhoneAttention(self._analysis)]
        limits = CoquiLimits(self._analysis, self._durations)
        mels = [MelStep(self._analysis)] if self._mels else []
        return [WavStep(self._analysis.rate), limits, *aligning, *mels]

    def _text_stages(self, languages: set[str]) -> list[Stage]:
        if self.settings.phonemes and len(spoken := languages & PHONEMIZERS.keys()) > 1:
            raise UsageError(
                f"{setting('phonemes', True)} takes one language, and the clips are in "
                f"{', '.join(sorted(spoken))}. Make a set of each."
            )
        # Only the cleaners of an English set spell numbers well.
        return number_stages("en") if languages == {"en"} else number_stages()

    def _vits_stages(self, checkpoint: Checkpoint, clips: Sequence[Clip]) -> list[Stage]:
        """The set takes the checkpoint's frames, unless the user names another rate."""
        tokens, vits = checkpoint.steps(clips, self.models)
        cache = False
        if isinstance(tokens, CoquiTokens):
            # Only in the cleaner's own language do all versions of Coqui clean alike.
            tokens = replace(tokens, by_language=False)
            cache = bool(tokens.config.values.get("use_phonemes"))
        self._tokens, settings = tokens, vits.settings
        self._analysis = Analysis(
            self._rate or settings.encoder_rate, settings.fft_size, settings.window, settings.hop
        )
        frame_seconds = settings.hop / settings.encoder_rate
        return [tokens, vits, VitsAttention(self._analysis, tokens.vocabulary, frame_seconds, cache)]

    def phonemes(self, text: str, language: str) -> dict[str, Any]:
        """Spell a line as a model trained on the built-in aligner reads it. Punctuation is a pause."""
        value = spell_any(text, language, self.lexicon)
        words = [
            [phone[0] for phone in phones] + [token_sets.PAUSE] * before_mark
            for _, _, phones, before_mark in value["words"]
        ]
        phones = [phone for word in words for phone in word]
        return {"norm_text": value["norm_text"], "phones": phones, "word2ph": list(map(len, words))}

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        # A config that was never fitted to its set may be in use, and keeps its cleaner and its schedule.
        fitted = state.table("fitted")
        fitted.update({} if self._tuned.present else {layout.CONFIG: True})
        if self._checkpoint:
            tokens = token_sets.checkpoint_tokens(self._tokens, out)
        elif self.settings.phonemes:
            tokens = token_sets.phonemised(kept, out)
        elif self._built_in:
            tokens = token_sets.phones(kept, state)
        else:
            tokens = token_sets.transcripts(kept, state, bool(fitted))

        def rows(tasks: Iterable[Task]) -> Iterator[bytes]:
            entries = (
                layout.CoquiEntry(
                    task.clip.name, self._speaker(task.clip), _as_written(task), tokens.text(task)
                )
                for task in tasks
            )
            return layout.metadata(entries, self._format)

        held = _VALIDATION.names(
            (SplitClip(task.clip.name, self._speaker(task.clip)) for task in kept), state
        )
        config = training_config(
            out,
            self._format,
            self._analysis,
            tokens,
            sentence=tokens.text(kept[0]),
            speakers=len({self._speaker(task.clip) for task in kept}),
            durations=self._durations,
        )
        config |= schedule(len(kept) - len(held), durations=self._durations) if fitted else {}
        lists: dict[str, Content] = {
            layout.TRAIN_LIST: rows(task for task in kept if task.clip.name not in held),
            # Coqui fails on an empty list.
            layout.VALIDATION_LIST: rows([task for task in kept if task.clip.name in held] or kept[:1]),
            layout.CONFIG: self._tuned.encode(config, self._fixed, state),
            layout.ATTENTION_LIST: stream_lines(
                layout.attention_row(out, task.clip.name, self._format) for task in kept
            ),
            layout.PHONE_TABLE: encode_json(tokens.phones),
        }
        return {name: lists[name] for name in self.lists}

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        # Coqui stops if it sees several GPUs.
        gpu = {} if _GPUS in os.environ else {_GPUS: 0}
        return [
            Command(["python", "-m", "TTS.bin.train_tts", "--config_path", out / layout.CONFIG], None, gpu)
        ]

    def _speaker(self, clip: Clip) -> str:
        return clip.speaker if clip.speaker and self._format == "coqui" else _NO_SPEAKER

    def check(self, audit: Audit) -> None:
        from voxprep.targets.coqui.check import check

        check(audit, self._format if "layout" in self.settings.model_fields_set else None)

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        if self._built_in:
            describe_alignment(kept, report)
        describe_wavs(kept, WavStep, self._analysis.rate, report)
        report.notes += token_notes(kept) if self._checkpoint else []
        if self._format == "ljspeech" and len({task.clip.speaker for task in kept}) > 1:
            report.notes.append(
                f"The ljspeech layout has one speaker. {setting('layout', 'coqui')} keeps yours apart."
            )
        if kept and len({self._speaker(task.clip) for task in kept}) == len(kept):
            report.notes.append("No speaker has a clip to spare, so the validation clip is also trained on.")
        if self._durations:
            report.notes.append(_BATCH_NOTE)


def _as_written(task: Task) -> str:
    return task[NumberStep]["written"] if NumberStep in task else task.clip.text or ""
