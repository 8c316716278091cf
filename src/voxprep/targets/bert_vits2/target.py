"""The Bert-VITS2 target: which steps a version needs, its lists and its config."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from voxprep.clip import Clip
from voxprep.clips import kinds
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import setting
from voxprep.models.locate import ModelLayout
from voxprep.settings import LISTENING_ROLES, SlicingSettings, versions
from voxprep.stages.language_limit import LanguageLimit
from voxprep.stages.pronounce import guessed_words, require_text
from voxprep.targets.bert_input import bert_input
from voxprep.targets.bert_vits2 import layout, limits, spelling, training, variants
from voxprep.targets.bert_vits2.audio import VitsAudioStep
from voxprep.targets.bert_vits2.bert import BERT_STEPS, VitsBertStep
from voxprep.targets.bert_vits2.config import Config
from voxprep.targets.bert_vits2.emotion import CLAP, ClapStep
from voxprep.targets.bert_vits2.phonemes import VitsPhonemeStep, with_ends
from voxprep.targets.check.findings import Audit
from voxprep.targets.streams import stream_lines
from voxprep.targets.target import Target
from voxprep.targets.training import Command
from voxprep.targets.training_wav import describe_wavs
from voxprep.targets.validation import SplitClip, Validation

if TYPE_CHECKING:
    from voxprep.models.tokenizer import Tokenizer

# Four of each language is the trainer's own number. With three languages that is its limit of twelve.
VALIDATION = Validation(one_in=5, most=4)
_DEFAULT_SPEAKER = "speaker"
_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "spm.model")
_STAND_IN_TOKEN = re.compile(r"[^\W\d_]+|\S")


class BertVits2Settings(SlicingSettings):
    """Make a Bert-VITS2 data folder."""

    target = "bert-vits2"
    example = "voxprep prepare bert-vits2 mei.list Bert-VITS2/data/mei --trainer Bert-VITS2"
    roles: ClassVar = {
        "bert": "the BERT of each language that has no role of its own given",
        "bert-zh": "the Chinese BERT",
        "bert-en": "the English BERT",
        "bert-ja": "the Japanese BERT",
        "clap": "CLAP, for every version but 2.3",
        **SlicingSettings.roles,
        **LISTENING_ROLES,
    }

    version: Annotated[str, versions(*variants.VARIANTS)] = "2.3"


class BertVits2(Target):
    settings: BertVits2Settings
    slice_seconds = (2.0, 10.0)
    lists = (layout.CLEANED_LIST, layout.TRAIN_LIST, layout.VALIDATION_LIST, layout.CONFIG)
    tuned_configs = (layout.CONFIG,)
    folders = (training.MODELS,)

    @property
    def _variant(self) -> variants.Variant:
        return variants.VARIANTS[self.version]

    def begin(self, out: Path) -> None:
        trainer = self.settings.trainer
        self._folder = layout.listed_folder(out, trainer)
        self._config = Config(out, self.name, trainer, self.version)
        self.warnings += self._config.notes
        if not any((out / training.MODELS).glob("G_*.pth")):
            self.warn(f"To fine-tune, put the pretrained checkpoints in the set's {training.MODELS} folder.")
        if trainer:
            self.warn(variants.install_warning(trainer, self.version))

    def propose_name(self, clip: Clip) -> str:
        return layout.item_name(clip.name)

    def language_limit(self) -> LanguageLimit:
        return LanguageLimit(f"Bert-VITS2 {self.version}", tuple(self._variant.berts))

    def longest_clip(self) -> float:
        # Less a hundredth, for the header that the sampler counts in.
        return limits.longest_seconds(self._config.data) - 0.01

    def derived(self, path: str) -> Sequence[str]:
        return layout.caches(path)

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        require_text((clip for clip in kinds(clips) if not clip.given), self.name, self._variant.berts)
        data = self._config.data
        audio = VitsAudioStep(data.sampling_rate, limits.longest_seconds(data))
        stages: list[Stage] = [self._phoneme_step, audio, limits.BertVits2Limits(data)]
        languages = {clip.language for clip in kinds(clips)}
        for language, bert in self._variant.berts.items():
            if language in languages:
                model = self.locate(bert.spec, bert.spec.role, "bert", warning=bert.warning)
                stages.append(BERT_STEPS[language](model, bert.normalised, data.add_blank))
        if suffix := self._variant.emotion:
            stages.append(ClapStep(self.locate(CLAP, warning=variants.clap_warning), suffix))
        return stages

    @cached_property
    def _phoneme_step(self) -> VitsPhonemeStep:
        g2pw = variants.g2pw(self.settings.trainer) if self.version == "extra-fix" else None
        return VitsPhonemeStep(self.lexicon, self.version, g2pw)

    def phonemes(self, text: str, language: str) -> dict[str, Any]:
        spelled = self._phoneme_step.spell(text, language)
        if language != "en":
            counts = spelled.phones_per_character()
        elif self._english_tokenizer:
            counts = bert_input(self._english_tokenizer, spelled.text, spelled.groups).phones
        else:
            counts = spelled.phones_per_token([m.span() for m in _STAND_IN_TOKEN.finditer(spelled.text)])
        phones, tones = with_ends(spelled)
        return {"norm_text": spelled.norm_text, "phones": phones, "tones": tones, "word2ph": [1, *counts, 1]}

    @cached_property
    def _english_tokenizer(self) -> Tokenizer | None:
        """Load the user's or the install's tokenizer, which needs no weights. The hub is not asked."""
        spec, trainer = self._variant.berts["en"].spec, self.settings.trainer
        installed = trainer and any((trainer / spec.in_trainer[0] / n).is_file() for n in _TOKENIZER_FILES)
        if not (installed or self.given(spec.role, "bert")):
            self.warn(
                "English word2ph has one entry per run of letters and per other character. The trainer has "
                f"one per token: give its tokenizer with {setting('model', {spec.role: 'FOLDER'})} or "
                f"{setting('trainer', 'DIR')}."
            )
            return None
        from voxprep.models.tokenizer import Tokenizer

        files = ModelLayout((_TOKENIZER_FILES,), ("tokenizer_config.json",))
        return Tokenizer(self.locate(replace(spec, layout=files), spec.role, "bert").path)

    def sounds(self, language: str) -> Mapping[str, str]:
        return spelling.sounds(language)

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        held = VALIDATION.names(_members(kept), state)
        speakers = state.numbers("speakers", (_speaker(task.clip) for task in kept))

        def rows(is_held: bool | None) -> Iterator[bytes]:
            return stream_lines(self._row(t) for t in kept if is_held in (None, t.clip.name in held))

        return {
            layout.CLEANED_LIST: rows(None),
            layout.TRAIN_LIST: rows(False),
            layout.VALIDATION_LIST: rows(True),
            layout.CONFIG: self._config.encode(self._folder, speakers, len(kept) - len(held), state),
        }

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        return training.commands(self._folder, self.settings.trainer)

    def _row(self, task: Task) -> str:
        clip, spelled = task.clip, task[VitsPhonemeStep]
        return layout.row(
            str(self._folder / layout.wav(clip.name)),
            _speaker(clip),
            str(clip.language),
            spelled["norm_text"],
            spelled["phones"],
            spelled["tones"],
            task[_bert_of(task)],
        )

    def check(self, audit: Audit) -> None:
        from voxprep.targets.bert_vits2.check import check

        check(audit, self.given_version)

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        describe_wavs(kept, VitsAudioStep, self._config.data.sampling_rate, report)
        report.guessed = guessed_words(kept, VitsPhonemeStep)
        report.notes += self._notes(kept)

    def _notes(self, kept: Sequence[Task]) -> Iterator[str]:
        if kept and not VALIDATION.is_possible(_members(kept)):
            yield (
                f"{layout.VALIDATION_LIST} is empty, so training will log no samples. Holding a clip out "
                "takes at least 2 of its speaker and 2 of its language."
            )
        crowded, mixed = [], []
        for task in kept:
            if VitsPhonemeStep in task and VitsAudioStep in task and _bert_of(task) in task:
                crowded += [task.clip.name] if limits.is_crowded(task, self._config.data) else []
                mixed += [task.clip.name] if self.version == "2.3" and _stops_generator(task) else []
        if crowded:
            yield (
                f"{_some(crowded)} more phones and blanks than spectrogram frames, so the trainer cannot "
                "align them. Check that each text is its recording's."
            )
        if mixed:
            yield (
                f"{_some(mixed)} BERT tokens that are not single characters, as English inside Chinese is. "
                "The loader reads them, but the trainer's bert_gen.py stops on them. Do not run it."
            )


def _speaker(clip: Clip) -> str:
    return clip.speaker or _DEFAULT_SPEAKER


def _bert_of(task: Task) -> type[VitsBertStep]:
    return BERT_STEPS[task.clip.language or ""]


def _members(kept: Sequence[Task]) -> Iterator[SplitClip]:
    return (SplitClip(task.clip.name, _speaker(task.clip), str(task.clip.language)) for task in kept)


def _stops_generator(task: Task) -> bool:
    word2ph, text = task[_bert_of(task)], task[VitsPhonemeStep]["norm_text"]
    return task.clip.language != "en" and len(word2ph) != len(text) + 2


def _some(names: Sequence[str]) -> str:
    return f"{names[0]} has" if len(names) == 1 else f"{names[0]} and {len(names) - 1} more have"
