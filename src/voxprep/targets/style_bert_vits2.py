"""The Style-Bert-VITS2 target: raw/ and esd.list, from which the trainer makes phonemes and features."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import regex

from voxprep.audio.wav import PCM16_HEADER_BYTES
from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import ClipError, OutputError
from voxprep.settings import Option, versions
from voxprep.stages.language_limit import LanguageLimit
from voxprep.stages.pronounce import require_text
from voxprep.targets.check.files import bar_rows, is_file, wrong_fields
from voxprep.targets.check.findings import Audit, CheckedClip
from voxprep.targets.check.report import Effect
from voxprep.targets.check.sound import PCM16, WavFacts, expect_mono_at, read_sound
from voxprep.targets.plain.layouts import ListEntry
from voxprep.targets.streams import stream_lines
from voxprep.targets.training import Command, Schedule, Word
from voxprep.targets.wav_list.audit import Fault, Row, find_list
from voxprep.targets.wav_list.limits import Lengths, refuse_characters
from voxprep.targets.wav_list.target import WavListSettings, WavListTarget

LIST = "esd.list"
_RATE = 44100
_CODES = {"ja": "JP", "en": "EN", "zh": "ZH"}
_LANGUAGES = {code: language for language, code in _CODES.items()}
_UNREAD = {
    "ja": regex.compile(r"[\p{L}--[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff々A-Za-z\p{Greek}]]", regex.V1),
    "zh": regex.compile(r"[\p{L}--[\u4e00-\u9fa5]]", regex.V1),
    "en": regex.compile(r"[\p{L}--\p{Latin}]", regex.V1),
}
"""The letters that the trainer removes from a text, although they are spoken."""
_JAPANESE, _KANJI = regex.compile(r"[\p{Han}\u3041-\u30ff]{1,100}"), regex.compile(r"\p{Han}")
_FIRST_RARE = "弌".encode("shift_jis")
_CACHES = (".wav", ".wav.npy", ".bert.pt", ".spec.pt", ".mel.pt")
_COPY = (
    "import shutil, sys; "
    "shutil.copytree(*sys.argv[1:], ignore=shutil.ignore_patterns('.*'), dirs_exist_ok=True)"
)
_EFFECTS = {
    "duplicate": Effect.DROPPED,
    "empty-text": Effect.RUINED,
    "unknown-symbol": Effect.FLAWED,
    "unpronounceable": Effect.STOPS,
}


def _seconds(frames: int) -> float:
    """Give the length from which the sampler, which goes by a file's size, counts so many frames."""
    return (frames * 512 - PCM16_HEADER_BYTES // 2 - 0.5) / _RATE


def _unreadable_kanji(text: str) -> str:
    """The trainer's dictionary has the common kanji of Shift JIS, some of its rare ones, and few others."""
    from voxprep.text.japanese.openjtalk import analyse

    morphemes = (morpheme for run in _JAPANESE.findall(text) for morpheme in analyse(run))
    unknown = "".join(morpheme.text for morpheme in morphemes if morpheme.guessed or not morpheme.kana)
    codes = {kanji: kanji.encode("shift_jis", "ignore") for kanji in _KANJI.findall(text)}
    return "".join(k for k, code in codes.items() if not code or (code >= _FIRST_RARE and k in unknown))


class StyleBertVits2Settings(WavListSettings):
    """Make a Style-Bert-VITS2 training folder."""

    target = "style-bert-vits2"
    example = "voxprep prepare style-bert-vits2 recordings/ Style-Bert-VITS2/Data/my-voice"

    version: Annotated[str, versions("2.7")] = "2.7"
    jp_extra: Annotated[bool, Option("Train the JP-Extra model if every clip is Japanese.")] = True


class StyleBertVits2(WavListTarget):
    settings: StyleBertVits2Settings
    title, rate = "Style-Bert-VITS2", _RATE
    lengths = Lengths(_seconds(33), _seconds(1001))
    slice_seconds = (2.0, 11.0)
    advised_minutes = 10.0
    wavs = "raw"
    # The trainer keeps a clip's BERT features as long as their length fits.
    follows_text = True
    lists = (LIST,)
    effects = _EFFECTS

    def language_limit(self) -> LanguageLimit:
        return LanguageLimit(self.title, tuple(_CODES))

    def begin(self, out: Path) -> None:
        if ".wav" in out.name:
            raise OutputError(f"Style-Bert-VITS2 cannot read a folder with .wav in its name. Rename {out}.")
        super().begin(out)

    def propose_name(self, clip: Clip) -> str:
        return f"{Path(clip.name).stem.replace('.wav', '_wav')}.wav"

    def derived(self, path: str) -> Sequence[str]:
        folder, _, name = path.partition("/")
        return [f"wavs/{name.removesuffix('.wav')}{end}" for end in _CACHES] if folder == self.wavs else ()

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        require_text(clips, self.name, ["ja"])
        return super().stages(clips)

    def vet(self, entry: ListEntry) -> None:
        if entry.language not in _UNREAD:
            return
        text = unicodedata.normalize("NFKC", entry.text) if entry.language == "ja" else entry.text
        refuse_characters(_UNREAD[entry.language].findall(text), "Style-Bert-VITS2 leaves {} out of the text")
        if entry.language == "ja" and (unread := _unreadable_kanji(text)):
            raise ClipError(
                "unpronounceable",
                f"OpenJTalk has no reading for {unread!r}, which stops the trainer. Write the word in kana.",
                tuple(unread),
            )

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        lines = (
            f"{e.name}|{e.speaker.replace('|', '_')}|{_CODES[e.language]}|{e.text}"
            for e in self.entries(kept)
        )
        return {LIST: stream_lines(lines)}

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        trainer, name, copy = self.settings.trainer, out.name, []
        if out.parent.name == "Data" and is_file(out.parents[1] / "preprocess_all.py"):
            trainer = out.parents[1]
        else:
            # A new name keeps the features of an older set out.
            name = f"{name}-{self.tag(kept)}"
            copy = [Command(["python", "-c", _COPY, out, f"Data/{name}"], trainer)]
        extra = self.settings.jp_extra and all(task.clip.language == "ja" for task in kept)
        schedule = Schedule.fit(len(kept), batch_size=2, epochs=100)
        prepare: list[Word] = [
            *("python", "preprocess_all.py", f"--model_name={name}", "--batch_size", schedule.batch_size),
            *("--epochs", schedule.epochs, "--save_every_steps", schedule.save_steps),
            *(["--use_jp_extra"] if extra else []),
        ]
        train = ["python", "train_ms_jp_extra.py" if extra else "train_ms.py"]
        return [*copy, Command(prepare, trainer), Command(train, trainer)]

    def rows(self, audit: Audit) -> Iterator[Row]:
        if not (path := find_list(audit, LIST)):
            return
        if ".wav" in audit.folder.name:
            audit.add(audit.folder.name, "bad-name", "The folder's name holds .wav.", Effect.STOPS)
        self._folder, names = audit.folder, set()
        for number, fields in bar_rows(audit, path):
            if len(fields) != 4:
                wrong_fields(audit, path, number, fields, 4)
                continue
            name, speaker, code, text = fields
            faults: list[Fault] = []
            if code not in _LANGUAGES:
                message = f"Its language is {code!r}, and the trainer takes {', '.join(_LANGUAGES)}."
                faults.append(("unsupported-language", message, Effect.STOPS))
            if not name.endswith(".wav"):
                message = "Its row must end in .wav, as the file will once the trainer has resampled it."
                faults.append(("bad-name", message, Effect.DROPPED))
            elif name.count(".wav") > 1:
                faults.append(("bad-name", "Its path holds .wav twice.", Effect.FLAWED))
            if code == "JP":
                # OpenJTalk must be started before the threads that examine the clips.
                _unreadable_kanji("あ")
            names.add(f"wavs/{name}.npy".replace("\\", "/"))
            yield Row(self._raw(name), text, speaker, _LANGUAGES.get(code, ""), faults=faults)
        for vector in sorted(audit.folder.glob("wavs/**/*.npy")):
            if (shown := audit.shown(vector)) not in names:
                audit.add(shown, "stale-cache", "No row has it, but it joins the mean style.", Effect.FLAWED)

    def _raw(self, name: str) -> Path:
        """Find the recording that becomes wavs/NAME. It may have any format, or be gone by now."""
        raw = self._folder / self.wavs / name
        others = (
            raw.with_suffix(suffix) for suffix in (".flac", ".mp3", ".ogg", ".opus", ".m4a") if raw.name
        )
        return next(filter(is_file, (raw, *others, self._folder / "wavs" / name)), raw)

    def inspect(self, item: CheckedClip, row: Row, sound: WavFacts) -> None:
        raw = self._folder / self.wavs
        copy = row.audio
        if copy.is_relative_to(raw):
            copy = self._folder / "wavs" / copy.relative_to(raw).with_suffix(".wav")
        if not is_file(copy):
            return
        with item.failing(Effect.STOPS):
            resampled = sound if copy == row.audio else read_sound(copy)
            if expect_mono_at(item, resampled, _RATE, Effect.STOPS) and resampled.format != PCM16:
                message = f"Its copy in wavs is {resampled.format}, so the sampler misjudges its length."
                item.add("wrong-format", message, Effect.RUINED)
