"""The F5-TTS target: WAVs, an Arrow table of tokens, their durations, and the checkpoint's vocabulary."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated, ClassVar

from voxprep.clip import Clip
from voxprep.engine.atomic import WORK_FOLDER
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import OutputError, setting
from voxprep.models.locate import ModelSpec
from voxprep.settings import versions
from voxprep.targets.check.findings import Audit
from voxprep.targets.check.report import Effect
from voxprep.targets.f5_tts.pinyin import PinyinStep, pinyin_in
from voxprep.targets.f5_tts.table import stream_table
from voxprep.targets.f5_tts.text import FRAMES_PER_SECOND, load_vocabulary, narrowed, tokenise, vet_tokens
from voxprep.targets.streams import digest_of_array, stream_array
from voxprep.targets.target import encode_lines
from voxprep.targets.training import Command, Schedule, Word
from voxprep.targets.wav_list.arrow import require_pyarrow
from voxprep.targets.wav_list.limits import Lengths
from voxprep.targets.wav_list.target import BASE, ROLES, SpellingSettings, WavListTarget

TABLE, DURATIONS, VOCABULARY, SCRIPT = "raw.arrow", "duration.json", "vocab.txt", "register.py"
CHECKPOINT_VOCABULARY = ModelSpec(
    "vocabulary",
    "SWivid/F5-TTS/F5TTS_v1_Base/vocab.txt",
    ("src/f5_tts/infer/examples/vocab.txt", "f5_tts/infer/examples/vocab.txt", "infer/examples/vocab.txt"),
)
_BATCH_FRAMES, _BATCH_CLIPS = 3200, 64
_LEAST_BATCHES, _EPOCHS = 8, 100
_SUFFIX = "_pinyin"
_HAN = re.compile("[\u4e00-\u9fff]")
_REGISTER = f'''"""Copies this set's tables to where F5-TTS looks for a set of the given name."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path

root = Path(str(files("f5_tts").joinpath("../.."))).resolve()
folder = root / "data" / (sys.argv[1] + "{_SUFFIX}")
folder.mkdir(parents=True, exist_ok=True)
for name in {(TABLE, DURATIONS, VOCABULARY)}:
    shutil.copyfile(Path(__file__).with_name(name), folder / name)
print("Checkpoints will be in", root / "ckpts" / sys.argv[1])
'''
_EFFECTS = {"missing-audio": Effect.STOPS, "corrupt-audio": Effect.STOPS}


class F5Settings(SpellingSettings):
    """Make an F5-TTS training folder."""

    target = "f5-tts"
    example = "voxprep prepare f5-tts recordings/ my-voice"
    roles: ClassVar = {**ROLES, **BASE, "vocabulary": "the vocab.txt of that checkpoint"}

    version: Annotated[str, versions("F5TTS_v1_Base", "F5TTS_Base", "E2TTS_Base")] = "F5TTS_v1_Base"


class F5Tts(WavListTarget):
    settings: F5Settings
    title, rate = "F5-TTS", 24000
    lengths = Lengths(0.3, 30)
    slice_seconds = (3.0, 15.0)
    lists = (TABLE, DURATIONS, VOCABULARY, SCRIPT)
    effects = _EFFECTS
    lexicon_use = "sets Mandarin pinyin, and in other languages only helps to hear the words"
    _tokens: Sequence[str] = ()
    """The vocabulary. It is empty in a check, and in a dry run that would download it."""

    def begin(self, out: Path) -> None:
        super().begin(out)
        require_pyarrow(self.name)
        if (out / "raw" / "state.json").exists():
            raise OutputError(f"F5-TTS would read {out / 'raw'} in place of this set. Move that folder away.")
        if self.given("vocabulary") and not self.given("base"):
            self.warn(
                "A vocabulary fits its own checkpoint alone. Unless this is the base model's, name the "
                f"checkpoint with {setting('model', {'base': 'FILE'})}."
            )

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        if not self._tokens and (found := self.locate(CHECKPOINT_VOCABULARY)).files:
            self._tokens = load_vocabulary(found.path)
            self._known = frozenset(self._tokens)
        return super().stages(clips)

    def spelling(self) -> Sequence[Stage]:
        return [*super().spelling(), PinyinStep(self.lexicon, self.settings.spell_numbers, self._tokens)]

    def _tokenise(self, task: Task) -> list[str]:
        return tokenise(narrowed(task.clip.text or "", self._known), pinyin_in(task))

    def vet_task(self, task: Task) -> None:
        super().vet_task(task)
        if self._tokens:
            vet_tokens(self._tokenise(task), self._known, self.entry(task).seconds)

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        rows = ((str(e.path), self._tokenise(task), e.seconds) for task in kept for e in [self.entry(task)])
        return {
            TABLE: stream_table(rows, self.out / WORK_FOLDER),
            DURATIONS: chain([b'{"duration": '], stream_array(e.seconds for e in self.entries(kept)), [b"}"]),
            VOCABULARY: encode_lines(self._tokens),
            SCRIPT: _REGISTER.encode(),
        }

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        frames = sorted(entry.seconds * FRAMES_PER_SECOND for entry in self.entries(kept))
        # A clip that is longer than a batch would be in none.
        size = math.ceil(max(frames[-1], min(sum(frames) / _LEAST_BATCHES, _BATCH_FRAMES)))
        schedule = Schedule(size, _EPOCHS, _count_batches(frames, size))
        # F5-TTS resumes from the checkpoints of a set with the same name.
        pinyin = digest_of_array(map(pinyin_in, kept))
        name = f"{out.name}-{self.tag(kept, self._tokens, pinyin)}"
        register = [Command(["python", out / SCRIPT, name])]
        if (
            out.parent.name == "data"
            and out.name.endswith(_SUFFIX)
            and (out.parents[1] / "src/f5_tts").is_dir()
        ):
            name, register = out.name.removesuffix(_SUFFIX), []
        base = self.given("base")
        words: list[Word] = [
            *("f5-tts_finetune-cli", "--exp_name", self.version, f"--dataset_name={name}"),
            *("--tokenizer", "pinyin", "--finetune", *(["--pretrain", base] if base else [])),
            *("--batch_size_per_gpu", size, "--epochs", schedule.epochs),
            *("--num_warmup_updates", schedule.warmup_steps, "--save_per_updates", schedule.save_steps),
            *("--last_per_updates", min(schedule.save_steps, 5000)),
        ]
        return [*register, Command(words)]

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        if count := sum(
            t.clip.language in ("ja", "yue") and bool(_HAN.search(t.clip.text or "")) for t in kept
        ):
            report.notes.append(
                f"F5-TTS gives Chinese characters their Mandarin readings, in training and in speaking. "
                f"{count} Japanese or Cantonese clips hold some."
            )

    def check(self, audit: Audit) -> None:
        from voxprep.targets.f5_tts.check import check

        check(self, audit)


def _count_batches(frames: Sequence[float], size: int) -> int:
    """Count the batches that the sampler fills with these clips, which are in order of length."""
    batches, room, clips = 0, 0.0, 0
    for length in frames:
        if length > room or clips == _BATCH_CLIPS:
            batches, room, clips = batches + 1, size, 0
        room, clips = room - length, clips + 1
    return batches
