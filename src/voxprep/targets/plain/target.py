"""The `list` target, which writes each clip as a mono 16-bit WAV."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from voxprep.audio import level
from voxprep.audio.wav import encode_pcm16
from voxprep.blocks.sequence import facts
from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Output, Stage, Step, Task, results_of
from voxprep.engine.state import State
from voxprep.errors import ClipError, setting
from voxprep.settings import LISTENING_ROLES, RATE_RANGE, Option, SlicingSettings, any_rate
from voxprep.targets.plain.layouts import LAYOUTS, ListEntry
from voxprep.targets.target import Target, low_rate_notes
from voxprep.targets.training_wav import WavInfo

_MAX_SECONDS = 600


class ListedWav(WavInfo):
    rate: int
    quieter: bool
    """Whether it fell short of the loudness that was asked for."""


@dataclass(frozen=True)
class PlainAudioStep(Step[ListedWav]):
    """With no `rate`, a clip keeps its own."""

    name = "audio"
    reads_audio = True
    folder: str
    rate: int | None
    loudness: float | None
    trim: bool

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (f"{self.folder}/{clip.name}",)

    def process(self, task: Task) -> Output[ListedWav]:
        sound = task.clip.audio.load_within(_MAX_SECONDS, self.rate)
        rate = self.rate or sound.source_rate
        if sound.samples is None:
            raise ClipError(
                "too-long",
                f"The clip lasts {sound.length / rate:.0f} s, and the limit is {_MAX_SECONDS} s. To have it "
                "cut, put its text in a .txt file beside it, and give the folder as the input.",
            )
        samples = level.trim(sound.samples, rate) if self.trim else sound.samples
        quantised, quieter = level.quantise(samples, rate, self.loudness)
        wav = encode_pcm16(quantised, rate)
        value = ListedWav(samples=len(samples), rate=rate, source_rate=sound.source_rate, quieter=quieter)
        return Output(value, {self.files(task.clip)[0]: wav})


_NO_SPEAKER = "speaker"
# The lowest rate at which voices are commonly trained.
_USUAL_RATE = 22050


class ListSettings(SlicingSettings):
    """Make plain clips and a list of their text, for any other trainer."""

    target = "list"
    example = "voxprep prepare list recordings/ clips/ --loudness -23 --trim"
    roles: ClassVar = {**SlicingSettings.roles, **LISTENING_ROLES}
    hidden = ("version", "trainer")

    layout: Annotated[str, Option("The form of the list.", "NAME", choices=tuple(LAYOUTS))] = "list"
    sample_rate: Annotated[
        int | None, any_rate("Resample to this rate. By default each clip keeps its own."), RATE_RANGE
    ] = None
    loudness: Annotated[
        float | None,
        Option(
            "Bring each clip to this loudness, such as -23.",
            "LUFS",
            expects="in LUFS, from -70 to 0, such as -23",
        ),
        Field(gt=-70, lt=0),
    ] = None
    trim: Annotated[bool, Option("Cut the silence at each clip's ends.")] = False


class PlainList(Target):
    settings: ListSettings
    slice_seconds = (2.0, 15.0)

    def __init__(self, settings: ListSettings) -> None:
        super().__init__(settings)
        self._layout = LAYOUTS[settings.layout]
        self.lists = tuple(self._layout.lists)
        self._audio = PlainAudioStep(
            self._layout.wavs, settings.sample_rate, settings.loudness, settings.trim
        )

    def propose_name(self, clip: Clip) -> str:
        return f"{Path(clip.name).stem}.wav"

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        return [self._audio]

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, Content]:
        lists = self._layout.lists.items()
        return {name: facts(kept, partial(_part_of_list, write, self._audio, out)) for name, write in lists}

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        samples, source_rates = Counter[int](), Counter[int]()
        speakers, quieter = set(), 0
        for block in facts(kept, _summed):
            for (rate, source_rate, is_quieter, speaker), (count, length) in block.items():
                samples[rate] += length
                source_rates[source_rate] += count
                quieter += count * is_quieter
                speakers.add(speaker)
        report.seconds = sum(length / rate for rate, length in samples.items())
        report.notes += low_rate_notes(source_rates, self._audio.rate or _USUAL_RATE)
        if len(samples) > 1:
            note = f"The clips keep their rates ({', '.join(map(str, sorted(samples)))} Hz)."
            report.notes.append(f"{note} {setting('sample_rate')} gives them one.")
        if quieter:
            report.notes.append(
                f"{quieter} of {source_rates.total()} clips stay below {self._audio.loudness:g} LUFS, so "
                "that their peaks do not pass -1 dBFS."
            )
        if self._layout is LAYOUTS["ljspeech"] and len(speakers) > 1:
            report.notes.append("The ljspeech layout has one speaker. The other layouts keep yours apart.")


def _part_of_list(
    write: Callable[[Sequence[ListEntry]], bytes], audio: PlainAudioStep, out: Path, kept: list[Task]
) -> bytes:
    entries = [
        ListEntry(
            task.clip.name,
            out / audio.files(task.clip)[0],
            task.clip.speaker or _NO_SPEAKER,
            task.clip.language or "",
            task.clip.text or "",
            wav["samples"],
            wav["rate"],
        )
        for task, wav in zip(kept, results_of(audio, kept), strict=True)
    ]
    return write(entries)


def _summed(kept: list[Task]) -> dict[tuple[int, int, bool, str | None], tuple[int, int]]:
    """Count the clips and their samples, by rate, source's rate, whether they are quieter, and speaker."""
    sums: dict[tuple[int, int, bool, str | None], tuple[int, int]] = {}
    for task in kept:
        if wav := task.get(PlainAudioStep):
            key = wav["rate"], wav["source_rate"], wav["quieter"], task.clip.speaker
            count, length = sums.get(key, (0, 0))
            sums[key] = count + 1, length + wav["samples"]
    return sums
