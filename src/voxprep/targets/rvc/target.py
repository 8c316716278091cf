"""The RVC target: its steps, its speaker ids, its list and its configuration."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import InputError, OutputError, setting
from voxprep.models.locate import ModelFiles
from voxprep.readers.files import STATE_FOLDER
from voxprep.targets.check.findings import Audit
from voxprep.targets.rvc import config, index, pitch, pretrained, training
from voxprep.targets.rvc.audio_steps import Decoding, FindPieces, IntoPieces, PieceAudioStep, seconds
from voxprep.targets.rvc.features import MUTE, FeatureStep, MuteStep
from voxprep.targets.rvc.layout import APPLIO, CONFIG, FILE_LIST, MODEL_INFO, Folders, installed_in, stem
from voxprep.targets.rvc.limits import SamplerLimits
from voxprep.targets.rvc.settings import RvcSettings
from voxprep.targets.streams import stream_lines
from voxprep.targets.target import Target, low_rate_notes
from voxprep.targets.training import Command
from voxprep.targets.tuned_config import TunedConfig, encode_json

_MUTE_ROWS = 2
# Three batches of eight.
_APPLIO_FEW_PIECES = 24
# What ends a field or a row of the list, or cannot be written as UTF-8.
_BREAKS_LIST = re.compile(r"[|\n-\r\x1c-\x1e\x85\u2028\u2029\ud800-\udfff]")


class Rvc(Target):
    settings: RvcSettings
    needs_text = False
    has_one_voice = True
    advised_minutes = 10.0
    tuned_configs = (CONFIG,)

    def __init__(self, settings: RvcSettings) -> None:
        super().__init__(settings)
        self._layout, self._rate = settings.chosen_layout, settings.sample_rate
        self._folders = self._layout.folders
        self._applio = self._layout is APPLIO
        self._decoding = Decoding(self._rate, self._layout.resampling, settings.high_pass)
        self.lists = (FILE_LIST, CONFIG, MODEL_INFO) if self._applio else (FILE_LIST, CONFIG)
        self._base_config = self._template() or config.built_in(self._layout, self.version, self._rate)
        self._speakers: list[str] = []
        self._ids: dict[str, int] = {}
        self._index_pattern: tuple[str, ...] = ()
        self._trainers_indexes: list[str] = []

    def _template(self) -> dict[str, Any] | None:
        if not (trainer := self.settings.trainer):
            return None
        if (installed := installed_in(trainer)) and installed is not self._layout:
            self.warn(f"{trainer} is {installed.title}, and this set is for {self._layout.title}.")
            return None
        path = trainer / config.template_path(self._layout, self.version, self._rate)
        if path.is_file():
            return config.read_template(path, self._rate)
        self.warn(f"There is no {path}, so {CONFIG} holds {self._layout.title}'s stock settings.")
        return None

    def begin(self, out: Path) -> None:
        if ".wav" in str(out):
            raise OutputError(
                f"{out} has '.wav' in its path, and the trainer finds its spectrogram caches by replacing "
                "that text. Choose another output folder."
            )
        if breaking := _BREAKS_LIST.search(str(out)):
            raise OutputError(
                f"The output folder has {breaking[0]!r} in its path, which {FILE_LIST} cannot hold. "
                "Choose another output folder."
            )
        self._tuned = TunedConfig(out, self.name, CONFIG, config.SECTIONS)
        self._fixed = config.fixed(self._tuned, self._rate)
        merged = self._tuned.merged(self._base_config, self._fixed)
        self._segment = config.segment(merged, out / CONFIG, config.shape(self.version, self._rate).segment)
        self.warnings += self._tuned.notes(self._fixed)
        self._index_pattern = index.file_pattern(self._layout, out.name, self.version)
        if not self.settings.index:
            self._trainers_indexes = index.present_indexes(out, self._index_pattern)
        elif "trained" in out.name:
            self.warn("The trainer passes over an index with 'trained' in its name. Copy it to another name.")

    def pieces(self) -> Sequence[Stage]:
        return [FindPieces(self._decoding, self.settings.chosen_piece_seconds), IntoPieces(self._rate)]

    def cuts_pieces(self) -> bool:
        return self.settings.slice

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        self._speakers = list(dict.fromkeys(map(_speaker, clips)))
        refuse_too_many(len(self._speakers))
        settings, folders, rate = self.settings, self._folders, self._rate
        pitch_step = self._pitch_step()
        audio = PieceAudioStep(self._decoding, settings.level, folders)
        features = FeatureStep(self._speech, self.version, folders, may_scale=not self._applio)
        mute = MuteStep(self._speech, self.version, folders.under(MUTE), rate)
        # The mute clip exposes a wrong speech model before hours of RMVPE. With a quick tracker the features
        # lead: the rest then uses their workers, and no library of its own adds to their peak memory.
        slow = isinstance(pitch_step, pitch.RmvpeStep)
        stages = [
            SamplerLimits(self._layout, rate, self._segment),
            *((mute, audio, pitch_step, features) if slow else (audio, features, pitch_step, mute)),
            index.IndexStep(folders, self.version, self._index_pattern) if settings.index else None,
        ]
        return [stage for stage in stages if stage]

    @cached_property
    def _speech(self) -> ModelFiles:
        return self.locate(
            pretrained.SPEECH[self._layout], warning=partial(pretrained.speech_warning, layout=self._layout)
        )

    def _pitch_step(self) -> pitch.PitchStep | None:
        shared = self._folders, self._layout.fills_unvoiced
        match self.settings.pitch:
            case "rmvpe":
                return pitch.RmvpeStep(*shared, self.locate(pretrained.PITCH[self._layout]), self._applio)
            case "pm":
                return pitch.PraatStep(*shared, pitch.parselmouth_release())
            case "swiftf0":
                return pitch.SwiftF0Step(*shared, metadata.version("swift-f0"))
        return None

    def before_naming(self, state: State) -> object:
        """Applio reads the speaker's id from the name, so the ids are settled here."""
        self._ids = assign_ids(self._speakers, state, by_name=self._applio) if self._speakers else {}
        return [super().before_naming(state), self._ids, self._applio]

    def propose_name(self, clip: Clip) -> str:
        return f"{self._ids[_speaker(clip)]}_{stem(clip.name)}" if self._applio else stem(clip.name)

    def derived(self, path: str) -> Sequence[str]:
        if path.endswith(".wav"):
            return (f"{path.removesuffix('.wav')}.spec.pt",)
        is_feature = path == self._folders.feature(Path(path).stem, self.version)
        return self._trainers_indexes if is_feature else ()

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        # Filled and unfilled pitch files look alike.
        unvoiced = "filled" if self._layout.fills_unvoiced else "zero"
        state.table("set").update(
            {"layout": self._layout.name, "pitch": self.settings.pitch, "unvoiced": unvoiced}
        )
        lists: dict[str, Content] = {
            FILE_LIST: stream_lines(self._rows(kept, out.as_posix())),
            CONFIG: self._tuned.encode(self._base_config, self._fixed, state),
        }
        return lists | ({MODEL_INFO: encode_json(self._model_info(kept))} if self._applio else {})

    def _kept_ids(self, kept: Sequence[Task]) -> dict[str, int]:
        return {speaker: self._ids[speaker] for speaker in (_speaker(task.clip) for task in kept)}

    def _rows(self, kept: Sequence[Task], root: str) -> Iterator[str]:
        def row(folders: Folders, name: str, speaker_id: int) -> str:
            files = [folders.wav(name), folders.feature(name, self.version)]
            files += folders.pitch(name) if self.settings.pitch != "none" else ()
            return "|".join([*(f"{root}/{file}" for file in files), str(speaker_id)])

        for task in kept:
            yield row(self._folders, task.clip.name, self._ids[_speaker(task.clip)])
        for speaker_id in self._kept_ids(kept).values():
            yield from [row(self._folders.under(MUTE), MUTE, speaker_id)] * _MUTE_ROWS

    def _model_info(self, kept: Sequence[Task]) -> dict[str, Any]:
        total = sum(seconds(task.clip) for task in kept)
        minutes, rest = divmod(int(total), 60)
        return {
            "total_dataset_duration": f"{minutes // 60:02}:{minutes % 60:02}:{rest:02}",
            "total_seconds": round(total, 3),
            "embedder_model": pretrained.embedder_name(self._speech),
            # It sizes the speaker embedding, so it must reach past any gap in the ids.
            "speakers_id": max(self._kept_ids(kept).values()) + 1,
        }

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        return training.commands(self.settings, out, len(kept))

    def check(self, audit: Audit) -> None:
        from voxprep.targets.rvc.check import check

        check(audit, self.settings.layout, self.given_version)

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        ids = self._kept_ids(kept)
        self.warn(ids_note(ids))
        if any(ids.values()) and not self._applio:
            self.warn(
                f"RVC's web UI rewrites {FILE_LIST} with one speaker id for all rows. To keep these ids, "
                "start training from the command line."
            )
        if self._applio and 0 < len(kept) < _APPLIO_FEW_PIECES and not report.dry_run:
            self.warn("Applio stops on fewer than 3 batches. With so few pieces, choose a small batch size.")
        trainer = self.settings.trainer
        if self._applio and trainer and not (trainer / training.APPLIO_SETTINGS).exists():
            self.warn(
                f"Applio saves no voice model without {trainer / training.APPLIO_SETTINGS}. The commands "
                "that start training make it, and so does its UI."
            )
        super().describe(kept, report)
        rates, report.seconds = Counter[int](), 0
        for task in (task for task in kept if FindPieces in task):
            report.seconds += seconds(task.clip)
            rates[task[FindPieces]["source_rate"]] += 1
        report.notes += low_rate_notes(rates, self._rate)


def _speaker(clip: Clip) -> str:
    return clip.speaker or ""


MOST_SPEAKERS = 109
"""The rows of the speaker embedding, in the configurations and the pretrained checkpoints."""
_SHOWN = 12


def refuse_too_many(count: int, counted: str = "The input has") -> None:
    if count > MOST_SPEAKERS:
        raise InputError(
            f"{counted} {count} speakers, and the trainer has ids for {MOST_SPEAKERS}. Prepare fewer in a "
            f"new folder. Each subfolder of recordings is a speaker, unless {setting('speaker', 'NAME')} "
            "makes them one."
        )


def assign_ids(speakers: Sequence[str], state: State, *, by_name: bool) -> dict[str, int]:
    """A newcomer gets the lowest free id or, with `by_name`, the free one that its name spells."""
    table = state.table("speakers")
    if len(table) == len(speakers) == 1 and speakers[0] not in table:
        # A lone voice takes its folder's name. Renaming that must not move it off the usual id, 0.
        table.remove(list(table))
    newcomers = [speaker for speaker in speakers if speaker not in table]
    refuse_too_many(len(table) + len(newcomers), "With those that it held before, the output folder has")
    free = sorted(set(range(MOST_SPEAKERS)) - set(table.values()))
    new = {}
    for speaker in newcomers:
        if by_name and re.fullmatch(r"[0-9]{1,9}", speaker) and int(speaker) in free:
            new[speaker] = free.pop(free.index(int(speaker)))
    new |= zip([speaker for speaker in newcomers if speaker not in new], free, strict=False)
    table.update(new)
    return {speaker: table[speaker] for speaker in speakers}


def ids_note(ids: Mapping[str, int]) -> str | None:
    if set(ids.values()) <= {0}:
        return None
    named = [f"{ids[speaker]} {speaker or '(unnamed)'}" for speaker in sorted(ids, key=ids.__getitem__)]
    more = f" and {len(named) - _SHOWN} more in {STATE_FOLDER}/speakers.jsonl" if len(named) > _SHOWN else ""
    return f"Speaker ids: {', '.join(named[:_SHOWN])}{more}."
