"""The VoxCPM target: trimmed and levelled WAVs, a manifest, and the config of a LoRA."""

from __future__ import annotations

import glob
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, count, groupby, islice
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np

from voxprep.blocks.sequence import Blocks
from voxprep.blocks.store import Store
from voxprep.clip import Audio, Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Task
from voxprep.engine.state import State
from voxprep.errors import UsageError, setting
from voxprep.settings import versions
from voxprep.targets.check.files import is_file
from voxprep.targets.check.findings import Audit, CheckedClip
from voxprep.targets.check.paths import Paths
from voxprep.targets.check.report import Effect
from voxprep.targets.check.sound import WavFacts
from voxprep.targets.training import Command, Schedule
from voxprep.targets.wav_list import references
from voxprep.targets.wav_list.audit import Fault, Row, YamlConfig, find_list
from voxprep.targets.wav_list.jsonl import encode_manifest, read_manifest
from voxprep.targets.wav_list.limits import Lengths
from voxprep.targets.wav_list.target import BASE, ROLES, Loudness, SpellingSettings, Trim, WavListTarget

MANIFEST, CONFIG = "train.jsonl", "train.yaml"
_EFFECTS = {"missing-audio": Effect.STOPS, "corrupt-audio": Effect.STOPS, "too-short": Effect.FLAWED}


class _Model(NamedTuple):
    hub: str
    rate: int
    tokens_per_second: float
    rank: int
    alpha: int


_MODELS = {
    "2": _Model("openbmb/VoxCPM2", 16000, 6.25, 32, 32),
    "1.5": _Model("openbmb/VoxCPM1.5", 44100, 6.25, 8, 16),
    "1": _Model("openbmb/VoxCPM-0.5B", 16000, 12.5, 8, 16),
}
_REFERENCES, _FIRST_ROWS = 8, 1000
_LONGEST_TRAIL = 0.5
_INSTRUCTION = re.compile(r"\s*[(（].*[)）]")
_INSTRUCTION_NOTE = "VoxCPM2 takes a phrase in brackets at the start for a style instruction, not for speech."


class VoxCpmSettings(SpellingSettings):
    """Make a VoxCPM training folder."""

    target = "voxcpm"
    example = "voxprep prepare voxcpm recordings/ my-voice --trainer VoxCPM"
    roles: ClassVar = {**ROLES, **BASE}

    version: Annotated[str, versions(*_MODELS)] = "2"
    loudness: Loudness = -23.0
    trim: Trim = True
    reference: references.Reference = None

    def check_together(self) -> None:
        super().check_together()
        if self.reference and self.version != "2":
            raise UsageError(f"Only VoxCPM2 trains with references. Leave out {setting('reference')}.")


class VoxCpm(WavListTarget):
    settings: VoxCpmSettings
    title = "VoxCPM"
    lengths = Lengths(1, 30, is_firm=False)
    slice_seconds = (3.0, 20.0)
    advised_minutes = 5.0
    lists, config_name = (MANIFEST,), CONFIG
    fixed = ("train_manifest", "sample_rate")
    effects = _EFFECTS

    def __init__(self, settings: VoxCpmSettings) -> None:
        self._model = _MODELS[settings.version]
        self.rate, self.base_on_hub = self._model.rate, self._model.hub
        super().__init__(settings)

    def must_keep(self, clip: Clip) -> bool:
        return references.is_named(clip, self.settings.reference, self.out / self.wavs)

    def _rows(self, kept: Blocks[Task], chosen: Task | None) -> Iterator[dict[str, Any]]:
        """Give two clips in five another of their speaker's best, so that the model can still clone."""
        # The clips are ranked in the order of their speakers, and the rows are then sorted back.
        numbers: dict[str | None, int] = {}
        speakers = np.fromiter((numbers.setdefault(t.clip.speaker, len(numbers)) for t in kept), np.int64)
        order, turns, store = speakers.argsort(kind="stable"), count(), Store()

        def by_speaker() -> Iterator[dict[str, Any]]:
            for speaker, own in groupby(kept.sorted(order.argsort().data), lambda task: task.clip.speaker):
                tasks = Blocks.of(store, own, keyed=False)
                if chosen and chosen.clip.speaker == speaker:
                    best = [chosen]
                else:
                    best = references.best(tasks, min(len(tasks) // 2 + 1, _REFERENCES))
                for number, task in enumerate(tasks):
                    others = [one for one in best if number % 5 in (1, 3) and one.clip.name != task.clip.name]
                    yield self._row(task, others[next(turns) % len(others)] if others else None)

        return Blocks.of(store, by_speaker(), keyed=False).sorted(order.data)

    def _row(self, task: Task, reference: Task | None = None) -> dict[str, Any]:
        entry = self.entry(task)
        row = {"audio": str(entry.path), "text": entry.text, "duration": entry.seconds}
        if reference:
            entry = self.entry(reference)
            row |= {"ref_audio": str(entry.path), "ref_duration": entry.seconds}
        return row

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        if self.version != "2":
            return {MANIFEST: encode_manifest(map(self._row, kept))}
        given = self.settings.reference
        chosen = references.named(kept, given, self.out / self.wavs) if given else None
        if given and not chosen:
            raise references.no_such_clip(given)
        rows = Blocks.of(Store(), self._rows(Blocks.of(Store(), kept), chosen), keyed=False)
        # `datasets` takes the columns from the first rows, so one of those must have a reference.
        first = next((number for number, row in enumerate(rows) if "ref_audio" in row), 0)
        rest = (row for number, row in enumerate(rows) if number != first)
        return {MANIFEST: encode_manifest(chain(islice(rest, min(first, _FIRST_ROWS)), [rows[first]], rest))}

    def config(self, kept: Sequence[Task]) -> dict[str, Any]:
        schedule = Schedule.fit(len(kept), batch_size=16, epochs=10, most_steps=1000)
        batch_size, model = min(schedule.batch_size, 2), self._model
        return {
            "pretrained_path": str(self.local_base()[0]),
            # `datasets` takes the path for a pattern.
            "train_manifest": glob.escape(str(self.out / MANIFEST)),
            "sample_rate": self.rate,
            # Training resumes from whatever this folder holds.
            "save_path": str(self.out / "checkpoints" / self.tag(kept)),
            "batch_size": batch_size,
            "grad_accum_steps": math.ceil(schedule.batch_size / batch_size),
            "num_iters": schedule.steps,
            "max_steps": schedule.steps,
            "warmup_steps": schedule.warmup_steps,
            "save_interval": schedule.save_steps,
            "log_interval": min(schedule.steps_per_epoch, 10),
            "learning_rate": 0.0001,
            "max_grad_norm": 1.0,
            "lora": {"enable_lm": True, "enable_dit": True, "r": model.rank, "alpha": model.alpha},
        }

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        words = ["python", "scripts/train_voxcpm_finetune.py", "--config_path", str(out / CONFIG)]
        return [*self.local_base()[1], Command(words, self.settings.trainer)]

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        if names := [task.clip.name for task in kept if self._is_instruction(task.clip.text or "")]:
            report.notes.append(f"{_INSTRUCTION_NOTE} Texts that begin so: {len(names)}, such as {names[0]}.")

    def _is_instruction(self, text: str) -> bool:
        return self.version == "2" and bool(_INSTRUCTION.match(text))

    def rows(self, audit: Audit) -> Iterator[Row]:
        if not (path := find_list(audit, MANIFEST, "train*.jsonl")):
            return
        rows, config = list(read_manifest(audit, path, "audio", "text")), self._check_config(audit)
        places = Paths(audit, path.name, [row["audio"] for row in rows])
        if 0 < (timed := sum(_number(row.get("duration")) is not None for row in rows)) < len(rows):
            message = f"Only {timed} of {len(rows)} rows have a duration, and the trainer needs all or none."
            audit.add(path.name, "wrong-duration", message, Effect.STOPS)
        batch_size = _number(config.get("batch_size")) or 1
        if 0 < len(rows) < batch_size:
            message = f"batch_size is {batch_size:g}, so the {len(rows)} clips fill no batch."
            audit.add(path.name, "bad-config", message, Effect.STOPS)
        self._most_tokens = (_number(config.get("max_batch_tokens")) or 0) // batch_size
        for row in rows:
            faults: list[Fault] = []
            reference = None if row.get("ref_audio") is None else places.find(str(row["ref_audio"]))
            if reference and not is_file(reference):
                faults.append(
                    ("bad-reference", f"Its reference {row['ref_audio']!r} is no file.", Effect.STOPS)
                )
            audio, seconds = places.find(row["audio"]), _number(row.get("duration"))
            yield Row(audio, row["text"], seconds=seconds, reference=reference, faults=faults)

    def _check_config(self, audit: Audit) -> dict[str, Any]:
        found = (path for pattern in (CONFIG, "*.yaml") for path in sorted(audit.folder.glob(pattern)))
        if not (path := audit.config or next(found, None)):
            return {}
        if not (config := YamlConfig(audit, path).values):
            return {}
        rate = config.get("sample_rate", 16000)
        if rate == _MODELS["1.5"].rate and not self.given_version:
            audit.report.version = self.version = "1.5"
            self._model = _MODELS[self.version]
        elif rate != self.rate:
            message = f"sample_rate is {rate}, and VoxCPM {self.version} takes its audio at {self.rate} Hz."
            audit.add(audit.shown(path), "bad-config", message, Effect.STOPS)
        return config

    def inspect(self, item: CheckedClip, row: Row, sound: WavFacts) -> None:
        from voxprep.stages.measure.measures import measure

        # Every word is at least a token.
        tokens = math.ceil(item.seconds * self._model.tokens_per_second) + len(row.text.split()) + 2
        if 0 < self._most_tokens < tokens:
            message = f"It takes {tokens} tokens or more, and the config allows {self._most_tokens:g} a clip."
            item.add("too-long", message, Effect.DROPPED)
        if item.audio:
            with Audio(item.audio).stream() as stream:
                trail = measure(stream)["trail"]
            if trail > _LONGEST_TRAIL:
                message = (
                    f"It ends with {trail:.2f} s of silence, and over {_LONGEST_TRAIL} s teaches no stop."
                )
                item.add("long-silence", message, Effect.FLAWED)
        if sound.rate != self._model.rate:
            item.remarks += (
                f"The trainer resamples it to {self._model.rate} Hz, but its validator refuses it.",
            )
        if self._is_instruction(row.text):
            item.remarks += (_INSTRUCTION_NOTE,)


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e9 else None
