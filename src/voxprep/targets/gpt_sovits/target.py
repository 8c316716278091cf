"""The GPT-SoVITS target: which steps a version needs, its lists and its configs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar

from voxprep.clip import Clip
from voxprep.clips import kinds
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.settings import LISTENING_ROLES, SlicingSettings, versions
from voxprep.stages.language_limit import LanguageLimit
from voxprep.stages.pronounce import guessed_words, require_text
from voxprep.targets.check.findings import Audit
from voxprep.targets.gpt_sovits import layout, pretrained, spelling
from voxprep.targets.gpt_sovits.audio_steps import HubertStep, SovitsAudioStep, SpeakerStep
from voxprep.targets.gpt_sovits.limits import GptSovitsLimits, max_seconds
from voxprep.targets.gpt_sovits.text_steps import SovitsBertStep, SovitsPhonemeStep
from voxprep.targets.gpt_sovits.token_steps import FitCodebook, SemanticTokenStep
from voxprep.targets.gpt_sovits.training import Training
from voxprep.targets.target import Target, encode_lines, lines_of
from voxprep.targets.training import Command
from voxprep.targets.training_wav import describe_wavs


class GptSovitsSettings(SlicingSettings):
    """Make a GPT-SoVITS experiment folder."""

    target = "gpt-sovits"
    example = "voxprep prepare gpt-sovits my.list GPT-SoVITS/logs/my-voice --trainer GPT-SoVITS"
    roles: ClassVar = {
        "speech": "HuBERT",
        "bert": "the Chinese BERT",
        "bert-zh": "the same, and wins over bert",
        "codebook": "the version's SoVITS checkpoint, or the word fit to fit one on the corpus",
        "speaker": "the speaker encoder of v2Pro and v2ProPlus",
        **SlicingSettings.roles,
        **LISTENING_ROLES,
    }

    version: Annotated[str, versions(*pretrained.CODEBOOKS)] = "v2Pro"


class GptSovits(Target):
    settings: GptSovitsSettings
    has_one_voice = True
    slice_seconds = (2.0, 12.0)
    advised_minutes = 1.0
    tuned_configs = (layout.SOVITS_CONFIG, layout.GPT_CONFIG)
    lists = (layout.TEXT_LIST, layout.TOKEN_LIST, *tuned_configs)

    def begin(self, out: Path) -> None:
        is_fitted = FitCodebook.made(self.given("codebook"))
        self._training = Training(out, self.name, self.settings.trainer, self.version, from_scratch=is_fitted)
        self.folders = (layout.BERT_FOLDER, *self._training.folders())
        self.warnings += self._training.notes()

    def propose_name(self, clip: Clip) -> str:
        return layout.item_name(clip.name)

    def language_limit(self) -> LanguageLimit:
        return LanguageLimit(f"GPT-SoVITS {self.version}", spelling.languages(self.version))

    def longest_clip(self) -> float:
        return max_seconds(self.version)

    def must_be_absent(self, clip: Clip) -> Sequence[str]:
        return () if clip.language == "zh" else (layout.bert(clip.name),)

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        require_text(kinds(clips), self.name, spelling.languages(self.version))
        stages: list[Stage] = [self._phoneme_step, SovitsAudioStep(), GptSovitsLimits(self.version)]
        speech = self.locate(pretrained.SPEECH, warning=pretrained.speech_warning)
        if any(clip.language == "zh" for clip in kinds(clips)):
            bert = self.locate(pretrained.BERT, "bert-zh", "bert", warning=pretrained.bert_warning)
            stages.append(SovitsBertStep(bert))
        if self.given("codebook") == "fit":
            stages += [HubertStep(speech), FitCodebook(speech), SemanticTokenStep(None)]
        else:
            codebook = self.locate(pretrained.CODEBOOKS[self.version])
            stages += [HubertStep(speech, codebook), SemanticTokenStep(codebook)]
        if "Pro" in self.version:
            stages.append(SpeakerStep(self.locate(pretrained.SPEAKER)))
        return stages

    @cached_property
    def _phoneme_step(self) -> SovitsPhonemeStep:
        if self.version == "v1":
            return SovitsPhonemeStep(self.lexicon, "v1", None)
        return SovitsPhonemeStep(self.lexicon, "v2", pretrained.g2pw(self.settings.trainer))

    def phonemes(self, text: str, language: str) -> dict[str, Any]:
        value = self._phoneme_step.spell(text, language)
        return {
            "norm_text": value["norm_text"],
            "phones": value["phones"].split(),
            "word2ph": value["word2ph"],
        }

    def sounds(self, language: str) -> Mapping[str, str]:
        return spelling.sounds(language, self.version)

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        tokens = chain([encode_lines([layout.TOKEN_HEADER])], lines_of(kept, _token_row))
        configs = self._training.encode(len(kept), state)
        return {layout.TEXT_LIST: lines_of(kept, _text_row), layout.TOKEN_LIST: tokens, **configs}

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        return self._training.commands()

    def check(self, audit: Audit) -> None:
        from voxprep.targets.gpt_sovits.check import check

        check(audit, version_given=bool(self.given_version))

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        describe_wavs(kept, SovitsAudioStep, layout.RATE, report)
        report.guessed = guessed_words(kept, SovitsPhonemeStep)
        if kept and self.given("codebook") == "fit" and (fitted := kept[0].get(FitCodebook)):
            report.models["codebook"] = str(Path(report.out, fitted[0]))
            report.notes.append(
                "The tokens come from a codebook fitted on this corpus. They serve for training a "
                "text-to-semantic model from scratch; the pretrained checkpoints do not understand them."
            )


def _text_row(task: Task) -> str:
    spelled = task[SovitsPhonemeStep]
    return layout.text_row(task.clip.name, spelled["phones"], spelled["word2ph"], spelled["norm_text"])


def _token_row(task: Task) -> str:
    return layout.token_row(task.clip.name, task[SemanticTokenStep])
