"""The Qwen3-TTS target: one voice's WAVs, and a manifest that gives them all one reference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, ClassVar, Self

from voxprep.audio import level
from voxprep.audio.wav import encode_pcm16
from voxprep.clip import Audio, Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import OTHER_VOICE, Report
from voxprep.engine.stages import Pieces, Rewrite, Stage, Task
from voxprep.engine.state import State
from voxprep.errors import ClipError, UsageError, advice, setting
from voxprep.languages import base_of
from voxprep.settings import versions
from voxprep.targets.check.files import is_file
from voxprep.targets.check.findings import Audit, cause
from voxprep.targets.check.paths import Paths
from voxprep.targets.check.report import Effect
from voxprep.targets.check.sound import read_sound
from voxprep.targets.training import Command, Schedule, Word
from voxprep.targets.wav_list import references
from voxprep.targets.wav_list.audit import Row, find_list
from voxprep.targets.wav_list.jsonl import encode_manifest, read_manifest
from voxprep.targets.wav_list.limits import Lengths, commonest
from voxprep.targets.wav_list.target import BASE, ROLES, SpellingSettings, WavListTarget

MANIFEST, WITH_CODES, REFERENCE = "train_raw.jsonl", "train_with_codes.jsonl", "reference.wav"
_RATE = 24000
_LANGUAGES = ("de", "en", "es", "fr", "it", "ja", "ko", "pt", "ru", "zh")
_REFERENCE_LENGTHS = Lengths(1, 30)
_EFFECTS = {"missing-audio": Effect.STOPS, "corrupt-audio": Effect.STOPS, "too-short": Effect.FLAWED}


class Qwen3Settings(SpellingSettings):
    """Make a Qwen3-TTS training folder, for one voice."""

    target = "qwen3-tts"
    example = "voxprep prepare qwen3-tts recordings/ my-voice --trainer Qwen3-TTS"
    roles: ClassVar = {**ROLES, **BASE}

    version: Annotated[str, versions("12Hz")] = "12Hz"
    reference: references.Reference = None


@dataclass(frozen=True)
class OneSpeaker(Rewrite):
    """Keeps the speaker of the reference, or else the one with most clips."""

    reference: str | None
    wavs: Path
    speaker: str | None = None

    def for_set(self, tasks: Iterable[Task]) -> Self:
        speakers = Counter[str | None]()
        for task in tasks:
            if self.reference and references.is_named(task.clip, self.reference, self.wavs):
                return replace(self, speaker=commonest([task.clip.speaker]))
            speakers[task.clip.speaker] += 1
        return replace(self, speaker=commonest(speakers.elements()))

    def rewrite(self, task: Task) -> Pieces:
        if task.clip.speaker != self.speaker:
            raise ClipError(
                OTHER_VOICE,
                f"Qwen3-TTS learns one voice, {self.speaker!r}, and the clip is {task.clip.speaker!r}'s."
                + advice(
                    f" To train this voice, name one of its clips with {setting('reference')}. If they are "
                    f"one person, give {setting('voice', 'any')}."
                ),
            )
        return [task.clip]


class Qwen3Tts(WavListTarget):
    settings: Qwen3Settings
    title, rate = "Qwen3-TTS", _RATE
    # A clip needs a frame of the codec.
    lengths = Lengths(0.08, 30, is_firm=False)
    slice_seconds = (2.0, 15.0)
    has_one_voice = True
    base_on_hub = "Qwen/Qwen3-TTS-12Hz-1.7B-Base"
    lists: tuple[str, ...] = (MANIFEST,)
    effects = _EFFECTS

    def begin(self, out: Path) -> None:
        super().begin(out)
        self._own_reference = b""
        if (given := self.settings.reference) and Path(given).is_absolute():
            try:
                sound = Audio(Path(given)).load_within(_REFERENCE_LENGTHS.longest, _RATE)
                _REFERENCE_LENGTHS.require(sound.length / _RATE, "a reference")
            except ClipError as error:
                raise UsageError(f"{setting('reference', given)}: {cause(error)} Give another.") from None
            assert sound.samples is not None
            self._own_reference = encode_pcm16(level.quantise(sound.samples, _RATE, None)[0], _RATE)
            self.lists = (MANIFEST, REFERENCE)

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        one = (
            []
            if self.settings.voice == "any"
            else [OneSpeaker(self.settings.reference, self.out / self.wavs)]
        )
        return [*one, *super().stages(clips)]

    def must_keep(self, clip: Clip) -> bool:
        return references.is_named(clip, self.settings.reference, self.out / self.wavs)

    def _reference(self, kept: Sequence[Task]) -> Path:
        if self._own_reference:
            return self.out / REFERENCE
        if not (given := self.settings.reference):
            return self.entry(references.best(kept, 1)[0]).path
        if not (chosen := references.named(kept, given, self.out / self.wavs)):
            raise references.no_such_clip(given)
        return self.entry(chosen).path

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        reference = str(self._reference(kept))
        rows = ({"audio": str(e.path), "text": e.text, "ref_audio": reference} for e in self.entries(kept))
        own = {REFERENCE: self._own_reference} if self._own_reference else {}
        return {MANIFEST: encode_manifest(rows), **own}

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        base, download = self.local_base()
        # The script takes one step for four batches, has no warm-up, and saves after every epoch.
        schedule = Schedule.fit(len(kept) // 4, batch_size=2, epochs=3 if len(kept) > 500 else 10)
        codes: list[Word] = ["--input_jsonl", out / MANIFEST, "--output_jsonl", out / WITH_CODES]
        train: list[Word] = [
            *("--init_model_path", base, "--train_jsonl", out / WITH_CODES),
            *("--output_model_path", out / "checkpoints", "--batch_size", schedule.batch_size),
            *("--lr", "2e-6", "--num_epochs", schedule.epochs),
            # The model looks its speakers up in lower case.
            f"--speaker_name={self.entry(kept[0]).speaker.lower()}",
        ]
        return [
            *download,
            Command(["python", "-X", "utf8", "finetuning/prepare_data.py", *codes], self.settings.trainer),
            Command(["python", "-X", "utf8", "finetuning/sft_12hz.py", *train], self.settings.trainer),
        ]

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        if kept and not report.dry_run and not self.settings.reference:
            name = self._reference(kept).name
            report.notes.append(f"The voice is taken from {name}. {setting('reference')} names another clip.")
        if others := {base_of(task.clip.language or "") for task in kept}.difference(_LANGUAGES):
            report.notes.append(
                f"Qwen3-TTS's base model has not learned {', '.join(sorted(others))}. It knows "
                f"{', '.join(_LANGUAGES)}."
            )

    def rows(self, audit: Audit) -> Iterator[Row]:
        if not (path := find_list(audit, MANIFEST, "train*.jsonl")):
            return
        rows = list(read_manifest(audit, path, "audio", "text", "ref_audio", takes_blank=False))
        places = Paths(audit, path.name, [row["audio"] for row in rows])
        _check_references(audit, path, sorted({places.find(row["ref_audio"]) for row in rows}))
        if path.name != WITH_CODES and is_file(coded := audit.folder / WITH_CODES):
            older = read_manifest(audit, coded, "audio", "text", "ref_audio", takes_blank=False)
            if [{**row, "audio_codes": None} for row in older] != [
                {**row, "audio_codes": None} for row in rows
            ]:
                audit.add(WITH_CODES, "stale-cache", f"Its rows are not those of {path.name}.", Effect.RUINED)
        if not path.read_bytes().isascii():
            audit.note(f"On Windows, the trainer reads {path.name} correctly only with PYTHONUTF8=1.")
        for row in rows:
            yield Row(places.find(row["audio"]), row["text"], reference=places.find(row["ref_audio"]))


def _check_references(audit: Audit, path: Path, files: Sequence[Path]) -> None:
    lengths = set()
    for reference in files:
        name = audit.shown(reference)
        try:
            sound = read_sound(reference)
        except ClipError as error:
            audit.add(name, "bad-reference", f"The reference cannot be used: {error.message}", Effect.STOPS)
            continue
        lengths.add(sound.samples // 256)
        if sound.rate != _RATE:
            message = f"The reference is at {sound.rate} Hz, and the trainer asserts {_RATE}."
            audit.add(name, "bad-reference", message, Effect.STOPS)
    if len(lengths) > 1:
        message = f"Its {len(files)} references differ in length, which crashes any batch of more than one."
        audit.add(path.name, "bad-reference", message, Effect.STOPS)
    elif len(files) > 1:
        audit.note(
            f"{path.name} has {len(files)} references. The saved voice is that of the first one drawn."
        )
