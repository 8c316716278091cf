"""The Hugging Face target: Parquet shards with the audio inside, and a dataset card."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Annotated

import yaml
from pydantic import Field

from voxprep.clip import Clip
from voxprep.engine.atomic import WORK_FOLDER
from voxprep.engine.lists import Content
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.engine.state import State
from voxprep.errors import setting
from voxprep.languages import base_of
from voxprep.settings import Option, versions
from voxprep.targets.check.findings import Audit
from voxprep.targets.check.report import Effect
from voxprep.targets.huggingface.presets import PRESETS, RATE
from voxprep.targets.huggingface.shards import ShardStep
from voxprep.targets.plain.layouts import ListEntry
from voxprep.targets.wav_list.arrow import require_pyarrow
from voxprep.targets.wav_list.audio import WavStep
from voxprep.targets.wav_list.target import SpellingSettings, WavListTarget

CARD = "README.md"


class HuggingFaceSettings(SpellingSettings):
    """Make a Parquet set for the datasets library and Unsloth's notebooks."""

    target = "huggingface"
    example = "voxprep prepare huggingface recordings/ my-voice --preset orpheus"
    hidden = ("trainer",)

    version: Annotated[str, versions("parquet")] = "parquet"
    preset: Annotated[
        str,
        Option(
            "The notebook whose limits apply.",
            "NAME",
            choices=tuple(PRESETS),
            check_help="The notebook whose limits apply.",
        ),
    ] = "none"
    shard_megabytes: Annotated[
        int,
        Option("The most audio in one Parquet file.", "MB", expects="a whole number from 1 to 1000"),
        Field(ge=1, le=1000),
    ] = 250


class HuggingFace(WavListTarget):
    settings: HuggingFaceSettings
    rate = RATE
    wavs = f"{WORK_FOLDER}/wavs"
    follows_text = True
    # The datasets library takes the path for a pattern.
    unsafe = "[*?"
    lists = (CARD,)

    def __init__(self, settings: HuggingFaceSettings) -> None:
        self.preset = preset = PRESETS[settings.preset]
        self.title, self.lengths, self.slice_seconds = preset.title, preset.lengths, preset.slice_seconds
        if settings.preset == "csm":
            self.effects = dict.fromkeys(("too-long", "text-too-long", "corrupt-audio"), Effect.STOPS)
        super().__init__(settings)
        self._shards = ShardStep(self.wavs, settings.shard_megabytes * 10**6, settings.preset == "csm")

    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        require_pyarrow(self.name)
        return [*super().stages(clips), self._shards]

    def vet(self, entry: ListEntry) -> None:
        self.preset.vet(entry.text, entry.seconds)

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        sources = self._shards.sources(kept)
        files = [{"split": "train", "path": list(self._shards.shards(kept))}]
        tag = self.tag(kept, list(sources.values()))
        header = {
            "pretty_name": self.out.name,
            "task_categories": ["text-to-speech"],
            "language": sorted({base_of(entry.language) for entry in self.entries(kept)}),
            # The datasets library would take the reports for data too. Its cache lasts until this changes.
            "configs": [{"config_name": "default", "data_files": files, "description": f"Revision {tag}"}],
        }
        minutes = sum(entry.seconds for entry in self.entries(kept)) / 60
        lines = [
            f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n",
            f"{len(kept)} clips of speech, {minutes:.1f} minutes in all, prepared with voxprep.\n",
            "| Column | Holds |\n|---|---|",
            f"| `audio` | mono 16-bit WAV at {RATE} Hz |\n| `text` | what is said |",
            "| `language` | its BCP 47 code |",
            *([f"| `source` | which of the {len(sources)} speakers says it |"] if sources else []),
            "\nNo licence is stated: that is for the owners of the recordings and the voices.\n",
        ]
        return {CARD: "\n".join(lines).encode()}

    def describe(self, kept: Sequence[Task], report: Report) -> None:
        super().describe(kept, report)
        if self._shards.numbered and (sources := self._shards.sources(kept)):
            report.notes.append(
                f"The speakers' numbers are {', '.join(f'{n} {s}' for s, n in sources.items())}."
            )
        for name, preset in PRESETS.items() if self.settings.preset == "none" else ():
            longest = preset.lengths.longest
            lengths = (task[WavStep]["samples"] / RATE for task in kept if WavStep in task)
            if preset.lengths.is_firm and (count := sum(seconds > longest for seconds in lengths)):
                report.notes.append(
                    f"Clips over the {longest:.0f} s that {preset.title} takes: {count}. For that notebook, "
                    f"give {setting('preset', name)}."
                )
        folder = json.dumps(self.out.as_posix(), ensure_ascii=False)
        report.notes += [f'To train, put this in the notebook: load_dataset({folder}, split="train")'] * bool(
            kept
        )

    def check(self, audit: Audit) -> None:
        from voxprep.targets.huggingface.check import check

        check(self, audit)
