"""The XTTS target: WAVs, two lists, and a script that starts Coqui's fine-tuning recipe on them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import ClipError, ModelNotFoundError, setting
from voxprep.models.locate import ModelSpec
from voxprep.readers.scripts import language_of_all
from voxprep.settings import Option, versions
from voxprep.stages.language_limit import LanguageLimit
from voxprep.stages.numbers import number_stages
from voxprep.targets.check.files import TrainerConfig
from voxprep.targets.check.findings import Audit, cause
from voxprep.targets.check.report import Effect
from voxprep.targets.coqui import layout
from voxprep.targets.coqui.check.lists import read_lines
from voxprep.targets.plain.layouts import ListEntry
from voxprep.targets.training import Command, Schedule
from voxprep.targets.validation import SplitClip, Validation
from voxprep.targets.wav_list.audit import Row, find_list
from voxprep.targets.wav_list.limits import Lengths
from voxprep.targets.wav_list.target import ROLES, WavListSettings, WavListTarget
from voxprep.targets.xtts.text import Tokeniser

TRAIN_LIST, EVAL_LIST, CONFIG, SCRIPT = "metadata_train.csv", "metadata_eval.csv", "train.json", "train.py"
_RATE, _MOST_SAMPLES = 22050, 255995
_LANGUAGES = LanguageLimit("XTTS", tuple("ar cs de en es fr hi hu it ja ko nl pl pt ru tr zh-cn".split()))  # noqa: SIM905
_SPELLED = (*(code for code in _LANGUAGES.codes if code != "hi"), "zh", "pt-BR", "es-419", "fr-BE", "fr-CH")
"""The languages whose numbers XTTS spells by itself."""
_VOCABULARY = ModelSpec("vocabulary", "coqui/XTTS-v2/vocab.json")
_VALIDATION = Validation(one_in=20, most=256)
_TRAIN = f'''"""Fine-tunes XTTS v2 on this set, with the settings in {CONFIG}."""

import json
from pathlib import Path

from TTS.demos.xtts_ft_demo.utils.gpt_train import train_gpt

if __name__ == "__main__":
    train_gpt(**json.loads(Path(__file__).with_name("{CONFIG}").read_bytes()))
'''
_EFFECTS = {"empty-text": Effect.DROPPED}


class XttsSettings(WavListSettings):
    """Make an XTTS v2 training folder."""

    target = "xtts"
    example = "voxprep prepare xtts recordings/ my-voice --language fr"
    roles: ClassVar = {**ROLES, "vocabulary": "the checkpoint's vocab.json"}

    language: Annotated[
        str | None,
        Option(
            "One of XTTS's 17 languages, where the input does not say.",
            "CODE",
            "Input",
            check_help="The language that XTTS will be given.",
        ),
    ] = None
    version: Annotated[str, versions("2")] = "2"


class Xtts(WavListTarget):
    settings: XttsSettings
    title, rate = "XTTS", _RATE
    lengths = Lengths(0.5, _MOST_SAMPLES / _RATE)
    slice_seconds = (3.0, 11.0)
    advised_minutes = 2.0
    has_one_language = True
    # It takes the path for a pattern when it saves its best model.
    unsafe = "[*?"
    lists = (TRAIN_LIST, EVAL_LIST, SCRIPT)
    config_name, fixed = CONFIG, ("language", "train_csv", "eval_csv")
    effects = _EFFECTS
    _tokeniser: Tokeniser | None = None

    def language_limit(self) -> LanguageLimit:
        return _LANGUAGES

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        self._load_vocabulary()
        return super().stages(clips)

    def spelling(self) -> Sequence[Stage]:
        return number_stages(*_SPELLED)

    def _load_vocabulary(self) -> None:
        if not self._tokeniser and (found := self.locate(_VOCABULARY)).files:
            self._tokeniser = Tokeniser(found.path)

    def vet(self, entry: ListEntry) -> None:
        if self._tokeniser and entry.language:
            self._tokeniser.vet(entry.text, _LANGUAGES.code_of(entry.language))

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        held = _VALIDATION.names((SplitClip(e.name, e.speaker) for e in self.entries(kept)), state)
        # The trainer fails on an empty list.
        validation = [task for task in kept if task.clip.name in held] or kept[:1]
        return {
            TRAIN_LIST: _list(entry for entry in self.entries(kept) if entry.name not in held),
            EVAL_LIST: _list(self.entries(validation)),
            SCRIPT: _TRAIN.encode(),
        }

    def config(self, kept: Sequence[Task]) -> dict[str, Any]:
        schedule = Schedule.fit(len(kept), batch_size=4, epochs=10)
        return {
            "language": _LANGUAGES.code_of(kept[0].clip.language or ""),
            "num_epochs": schedule.epochs,
            "batch_size": schedule.batch_size,
            "grad_acumm": 1,
            "train_csv": str(self.out / TRAIN_LIST),
            "eval_csv": str(self.out / EVAL_LIST),
            "output_path": str(self.out),
        }

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        return [Command(["python", out / SCRIPT])]

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        if kept and (code := kept[0].clip.language) in ("ja", "zh"):
            report.notes.append(
                f'Without pip install "coqui-tts[{code}]", XTTS loses every clip of this set.'
            )
        if kept and len({task.clip.speaker for task in kept}) == len(kept):
            report.notes.append("No speaker has a clip to spare, so the validation clip is also trained on.")

    def rows(self, audit: Audit) -> Iterator[Row]:
        if not (training := find_list(audit, TRAIN_LIST)):
            return
        lists = {training: False}
        if held := find_list(audit, EVAL_LIST, layout.VALIDATION_LIST):
            lists[held] = True
        lines = [
            (line, lists[path])
            for path in lists
            for line in read_lines(audit, "coqui", path.parent, path.name)
        ]
        language = self._language(audit, [line.text for line, _ in lines])
        for line, held_out in lines:
            audio, faults = audit.folder.joinpath(*line.audio), [line.fault] if line.fault else []
            yield Row(audio, line.text, line.speaker, language, held_out, faults=faults)

    def _language(self, audit: Audit, texts: Sequence[str]) -> str:
        """Find the language that the texts are checked in, and load the vocabulary for it."""
        configured = TrainerConfig(audit, audit.config or audit.folder / CONFIG).get("language", "")
        if not (language := self.settings.language or configured or language_of_all(texts)):
            audit.note(
                f"The texts were not checked, since their language is not known. Give {setting('language')}."
            )
            return ""
        try:
            _LANGUAGES.code_of(language)
        except ClipError as error:
            audit.blocked = True
            audit.add(audit.folder.name, error.reason, cause(error), Effect.STOPS)
            return ""
        try:
            self._load_vocabulary()
        except ModelNotFoundError as error:
            if self.given("vocabulary"):
                raise
            audit.note(f"The texts were not checked. {error.message}")
        return language

    def check(self, audit: Audit) -> None:
        super().check(audit)
        for name, held_out in ((TRAIN_LIST, False), (EVAL_LIST, True)):
            if not audit.blocked and not any(i.is_sound() for i in audit.items if i.held_out == held_out):
                reason = "no-validation" if held_out else "no-clips"
                audit.add(name, reason, "XTTS can use none of its clips.", Effect.STOPS)


def _list(entries: Iterable[ListEntry]) -> Iterator[bytes]:
    return layout.metadata((layout.CoquiEntry(e.id, e.speaker, e.text, e.text) for e in entries), "coqui")
