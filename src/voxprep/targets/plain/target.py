"""The `list` target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from voxprep.corpus.clip import Clip
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import UsageError
from voxprep.targets.plain.audio import AudioStep
from voxprep.targets.plain.layouts import LAYOUTS, Entry
from voxprep.targets.target import Target, TargetOptions, any_rate, low_rate_notes

_NO_SPEAKER = "speaker"
_QUIETEST_LUFS = -70
# The lowest rate at which voices are commonly trained.
_USUAL_RATE = 22050


class PlainList(Target):
    name = "list"
    versions = ("1",)
    default_version = "1"
    roles = ()
    own_options = ("layout", "sample_rate", "loudness", "trim")
    slice_seconds = (2.0, 15.0)

    def __init__(self, options: TargetOptions) -> None:
        super().__init__(options)
        own = options.own
        self._layout = LAYOUTS[self.choose("layout", own.get("layout", "list"), tuple(LAYOUTS))]
        self.lists = tuple(self._layout.lists)
        loudness = float(own["loudness"]) if "loudness" in own else None
        if loudness is not None and not _QUIETEST_LUFS < loudness < 0:
            raise UsageError(
                f"--loudness is in LUFS, from {_QUIETEST_LUFS} to 0, such as -23; not {loudness:g}."
            )
        rate = any_rate(own["sample_rate"]) if "sample_rate" in own else None
        self._audio = AudioStep(self._layout.wavs, rate, loudness, bool(own.get("trim")))

    def propose_name(self, clip: Clip, state: State) -> str:
        return f"{Path(clip.name).stem}.wav"

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        return [self._audio]

    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, bytes]:
        entries = [
            Entry(
                task.clip.name,
                out / self._audio.files(task.clip)[0],
                task.clip.speaker or _NO_SPEAKER,
                task.clip.language or "",
                task.clip.text or "",
                task.values["audio"]["samples"],
                task.values["audio"]["rate"],
            )
            for task in kept
        ]
        return {name: write(entries) for name, write in self._layout.lists.items()}

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        wavs = [task.values["audio"] for task in kept if "audio" in task.values]
        report.seconds = sum(wav["samples"] / wav["rate"] for wav in wavs)
        report.notes += low_rate_notes([wav["source_rate"] for wav in wavs], self._audio.rate or _USUAL_RATE)
        if len(rates := sorted({wav["rate"] for wav in wavs})) > 1:
            report.notes.append(
                f"The clips keep their rates ({', '.join(map(str, rates))} Hz). --sample-rate gives them one."
            )
        if quieter := sum(wav["quieter"] for wav in wavs):
            report.notes.append(
                f"{quieter} of {len(wavs)} clips stay below {self._audio.loudness:g} LUFS, so that their "
                "peaks do not pass -1 dBFS."
            )
        if self._layout is LAYOUTS["ljspeech"] and len({task.clip.speaker for task in kept}) > 1:
            report.notes.append("The ljspeech layout has one speaker. The other layouts keep yours apart.")
