"""The Piper target: WAVs, one list, and the config that its training command takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import regex

from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Task
from voxprep.engine.state import State
from voxprep.errors import ClipError
from voxprep.settings import Option, versions
from voxprep.stages.language_limit import LanguageLimit
from voxprep.targets.check.files import is_file, malformed, names_in
from voxprep.targets.check.findings import Audit
from voxprep.targets.check.paths import Paths
from voxprep.targets.check.report import Effect
from voxprep.targets.plain.layouts import ListEntry
from voxprep.targets.streams import stream_csv
from voxprep.targets.training import Command, Schedule
from voxprep.targets.wav_list.audit import Fault, Row, YamlConfig, csv_rows, find_list
from voxprep.targets.wav_list.limits import Lengths, refuse_characters
from voxprep.targets.wav_list.target import BASE, ROLES, WavListSettings, WavListTarget
from voxprep.text.espeak import VOICES

LIST, CONFIG = "metadata.csv", "train.yaml"
_RATE, _HOP, _SEGMENT = 22050, 256, 8192
_BASE = (
    "https://huggingface.co/datasets/rhasspy/piper-checkpoints/resolve/main/en/en_US/ljspeech/medium/"
    "lj-med_1000.ckpt"
)
_DOWNLOAD = "import sys, torch; torch.hub.download_url_to_file(*sys.argv[1:])"
# Piper finds a voice by its file's name, and has a later espeak-ng than most trainers.
_VOICES = VOICES | {code: code for code in ("fo", "fr", "ja", "mn", "th")}
_LANGUAGES = LanguageLimit("Piper", tuple(sorted(_VOICES)))
# Piper has readers of its own for these languages.
_PHONEME_TYPES = {"zh": "pinyin", "ja": "japanese", "he": "hebrew", "th": "thai"}
_NOT_HAN = regex.compile(r"[\p{L}--\p{Han}]", regex.V1)
_CACHE_NAME_LENGTH = 50
# It is named for the content of the audio, whenever that was written.
_OWN_CACHE = re.compile(r"/cache/[0-9a-f]{8}$")
_EFFECTS = {
    "corrupt-audio": Effect.STOPS,
    "too-short": Effect.STOPS,
    "text-too-long": Effect.RUINED,
    "unknown-symbol": Effect.FLAWED,
}


class PiperSettings(WavListSettings):
    """Make a Piper training folder, for one speaker or several."""

    target = "piper"
    example = "voxprep prepare piper recordings/ my-voice --language de"
    roles: ClassVar = {**ROLES, **BASE}

    version: Annotated[str, versions("1.8")] = "1.8"
    espeak_voice: Annotated[
        str | None, Option("espeak-ng's voice, such as en-gb-x-rp. The default suits the language.", "NAME")
    ] = None


class Piper(WavListTarget):
    settings: PiperSettings
    title, rate = "Piper", _RATE
    lengths = Lengths(_SEGMENT / _RATE, 30, is_firm=False)
    slice_seconds = (1.5, 10.0)
    has_one_language = True
    lists, config_name = (LIST,), CONFIG
    fixed = (
        *(f"data.{name}" for name in ("csv_path", "audio_dir", "cache_dir", "espeak_voice", "phoneme_type")),
        *("model.sample_rate", "model.num_speakers"),
    )
    effects = _EFFECTS

    def language_limit(self) -> LanguageLimit | None:
        return None if self.settings.espeak_voice else _LANGUAGES

    def vet(self, entry: ListEntry) -> None:
        # A phoneme and its blank take a frame each, and no spelling has more than two letters to a phoneme.
        if (letters := sum(map(str.isalpha, entry.text))) > (most := int(entry.seconds * _RATE / _HOP)):
            raise ClipError(
                "text-too-long",
                f"The text has {letters} letters, and Piper can align at most {most} with "
                f"{entry.seconds:.2f} s. Check that the text is this clip's.",
            )
        if entry.language == "zh" and not self.settings.espeak_voice:
            refuse_characters(_NOT_HAN.findall(entry.text), "Piper's Mandarin reader leaves out {}")

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        several = _speakers(self.entries(kept)) > 1
        rows = ([e.name, e.speaker, e.text] if several else [e.name, e.text] for e in self.entries(kept))
        return {LIST: stream_csv(rows)}

    def config(self, kept: Sequence[Task]) -> dict[str, Any]:
        language, out = self.entry(kept[0]).language, self.out
        voice = self.settings.espeak_voice or _VOICES[_LANGUAGES.code_of(language)]
        phonemes = "espeak" if self.settings.espeak_voice else _PHONEME_TYPES.get(language, "espeak")
        schedule = Schedule.fit(len(kept), batch_size=16, epochs=1000, most_steps=100_000)
        saving = {"every_n_epochs": schedule.save_epochs, "save_top_k": -1, "save_on_train_epoch_end": True}
        return {
            "data": {
                "voice_name": out.name,
                "csv_path": str(out / LIST),
                "audio_dir": str(out / self.wavs),
                # An entry of the cache is known by its row and the start of its text alone.
                "cache_dir": str(out / "cache" / self.tag(kept, voice, phonemes)),
                "config_path": str(out / "config.json"),
                "espeak_voice": voice,
                "phoneme_type": phonemes,
                "batch_size": schedule.batch_size,
                # Validation downloads a model that rates the voice, and stops training if it cannot.
                "validation_split": 0.0,
                "num_test_examples": 0,
            },
            "model": {
                "sample_rate": _RATE,
                "num_speakers": _speakers(self.entries(kept)),
                "warmstart_ckpt": self.given("base") or str(out / Path(_BASE).name),
            },
            "trainer": {
                "default_root_dir": str(out),
                "max_epochs": schedule.epochs,
                "callbacks": [
                    {"class_path": "lightning.pytorch.callbacks.ModelCheckpoint", "init_args": saving}
                ],
                "log_every_n_steps": min(schedule.steps_per_epoch, 50),
            },
        }

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        train = Command(["python", "-m", "piper.train", "fit", "--config", out / CONFIG])
        if self.given("base") or (base := out / Path(_BASE).name).exists():
            return [train]
        return [Command(["python", "-c", _DOWNLOAD, _BASE, base]), train]

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        if kept and not self.settings.espeak_voice and (code := kept[0].clip.language) in ("zh", "ja", "th"):
            report.notes.append(f'For this language, Piper needs: pip install "piper-tts[{code}]"')

    def rows(self, audit: Audit) -> Iterator[Row]:
        config = YamlConfig(audit, audit.config or audit.folder / CONFIG)
        written = config.get("data.csv_path", LIST)
        named = Paths(audit, config.path.name, [written]).find(written) if written != LIST else None
        if not (path := named if named and is_file(named) else find_list(audit, LIST, "metadata*.csv")):
            return
        listed = list(csv_rows(audit, path, Effect.DROPPED))
        speakers = config.get("model.num_speakers", 1) if config.values else None
        names = [fields[0] for _, fields, _ in listed if fields][:20]
        places = [
            audit.folder / name for name in ("wavs", "wav", "audio", config.get("data.audio_dir", ""), "")
        ]
        folder = max(places, key=lambda place: sum(is_file(_audio(place, name)) for name in names))
        cache = _Cache(audit, config.get("data.cache_dir", ""))
        for place, (number, fields, faults) in enumerate(listed, 1):
            if len(fields) < (3 if (speakers or 1) > 1 else 2):
                malformed(audit, path, number, "has too few fields" if fields else "is blank")
                continue
            audio = _audio(folder, fields[0])
            speaker = fields[1] if len(fields) > 2 and fields[1] != fields[-1] else ""
            yield Row(audio, fields[-1], speaker, faults=[*faults, *cache.faults(place, audio, fields[-1])])
        _check_speakers(audit, path, [fields for _, fields, _ in listed], speakers)
        _check_phonemes(audit, config, [fields[-1] for _, fields, _ in listed if fields])
        held = int(len(listed) * _share(config.raw("data.validation_split")))
        if listed and not held and not config.raw("trainer.callbacks"):
            message = f"Of {len(listed)} clips none is held out, and Piper saves only after validation."
            audit.add(path.name, "no-validation", message, Effect.FLAWED)


def _speakers(entries: Iterable[ListEntry]) -> int:
    return len({entry.speaker for entry in entries})


def _share(split: object) -> float:
    return split if isinstance(split, int | float) and 0 <= split <= 1 else 0.1


def _audio(folder: Path, name: str) -> Path:
    return folder / name if is_file(folder / name) or name.endswith(".wav") else folder / f"{name}.wav"


def _check_speakers(audit: Audit, path: Path, rows: Sequence[list[str]], configured: int | None) -> None:
    """`configured` is None if there is no config."""
    named = [fields[1] for fields in rows if len(fields) > 2]
    # The middle of LJSpeech's three columns is a text, which no two rows share.
    if (count := len(set(named))) == 1 or count == len(named):
        return
    if configured is None:
        audit.note(f"{path.name} has {count} speakers. Without --model.num_speakers {count}, they merge.")
    elif count > configured:
        message = f"The list has {count} speakers, and model.num_speakers is {configured}."
        audit.add(path.name, "bad-speaker", message, Effect.RUINED if configured == 1 else Effect.STOPS)


def _check_phonemes(audit: Audit, config: YamlConfig, texts: Sequence[str]) -> None:
    for kind, what, letters in (("text", "IPA", "[ˈˌ]"), ("japanese", "Japanese", "[ぁ-ゖ]")):
        if 2 * sum(bool(re.search(letters, text)) for text in texts) > len(texts):
            message = f"Most texts are {what}, which espeak-ng misreads. They need data.phoneme_type {kind}."
            if not config.values:
                audit.note(message)
            elif config.get("data.phoneme_type", "espeak") == "espeak":
                audit.add(audit.shown(config.path), "bad-config", message, Effect.RUINED)


def _is_later(path: Path, other: Path) -> bool:
    return is_file(path) and path.stat().st_mtime > other.stat().st_mtime


class _Cache:
    """The entries that an earlier training left, in the config's cache or else in any folder of the set."""

    def __init__(self, audit: Audit, configured: str) -> None:
        found = {path.parent for path in audit.folder.glob("*/*.audio.pt")}
        self._entries: dict[str, list[Path]] = {}
        for folder in [audit.folder / configured] if configured else sorted(found):
            for name in names_in(folder):
                if name.endswith(".audio.pt"):
                    self._entries.setdefault(name.partition("_")[0], []).append(folder / name)

    def faults(self, row: int, audio: Path, text: str) -> Iterator[Fault]:
        for entry in self._entries.get(str(row), ()):
            key = entry.name.removesuffix(".audio.pt")
            if not is_file(note := entry.with_name(f"{key}.txt")):
                continue
            if (cached := note.read_text("utf-8", "replace")) != text:
                start = re.sub(r"^\d+_(\d+_)?", "", key)
                if len(key) == _CACHE_NAME_LENGTH and re.sub(r'[\\/:*?"<>|]', "", text).startswith(start):
                    yield "stale-cache", f"Piper's cache has the older text {cached[:200]!r}.", Effect.RUINED
            elif not _OWN_CACHE.search(entry.parent.as_posix()) and _is_later(audio, entry):
                yield "stale-cache", "The audio changed after Piper cached it.", Effect.RUINED
