"""Packs the clips into Parquet files, with their audio inside."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from voxprep.engine.stages import SetStep, Stage, Task
from voxprep.models.placement import Placement
from voxprep.targets.huggingface.presets import RATE
from voxprep.targets.wav_list.arrow import require_pyarrow
from voxprep.targets.wav_list.audio import WavStep

# Readers hold a whole group of rows in memory.
_GROUP_ROWS = 100


@dataclass(frozen=True)
class ShardStep(SetStep):
    """`source`, the column by which the notebooks know speakers, holds numbers if it is `numbered`."""

    name = "parquet"
    wavs: str
    shard_bytes: int
    numbered: bool

    @property
    def needs(self) -> Sequence[type[Stage]]:
        return (WavStep,)

    def shards(self, tasks: Sequence[Task]) -> dict[str, slice]:
        """Give the places of each file's clips."""
        starts, room = [], 0
        for place, task in enumerate(tasks):
            if (size := 2 * task[WavStep]["samples"]) > room:
                starts.append(place)
                room = self.shard_bytes
            room -= size
        spans = enumerate(pairwise([*starts, len(tasks)]))
        return {f"data/train-{n:05}-of-{len(starts):05}.parquet": slice(*span) for n, span in spans}

    def sources(self, tasks: Sequence[Task]) -> dict[str | None, str]:
        """Give each speaker's `source`. One voice has none, since Orpheus would put it before every text."""
        speakers = list(dict.fromkeys(task.clip.speaker for task in tasks))
        names = (str(n) if self.numbered else name or "speaker" for n, name in enumerate(speakers))
        return dict(zip(speakers, names, strict=True)) if len(speakers) > 1 else {}

    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        return tuple(self.shards(tasks))

    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        return _Shards(tasks, self.shards(tasks), self.sources(tasks), out / self.wavs)


class _Shards(Mapping[str, bytes]):
    """Makes each file when it is asked for, so that only one is in memory."""

    def __init__(
        self, tasks: Sequence[Task], shards: dict[str, slice], sources: dict[str | None, str], wavs: Path
    ) -> None:
        self._tasks, self._shards, self._sources, self._wavs = tasks, shards, sources, wavs

    def __iter__(self) -> Iterator[str]:
        return iter(self._shards)

    def __len__(self) -> int:
        return len(self._shards)

    def __getitem__(self, name: str) -> bytes:
        pyarrow = require_pyarrow("huggingface")
        clips = [task.clip for task in self._tasks[self._shards[name]]]
        texts = {"text": [clip.text for clip in clips], "language": [clip.language for clip in clips]}
        if self._sources:
            texts["source"] = [self._sources[clip.speaker] for clip in clips]
        audio = [{"bytes": (self._wavs / clip.name).read_bytes(), "path": clip.name} for clip in clips]
        # Without this, the datasets library gives the audio as bytes.
        features = {"audio": {"_type": "Audio", "sampling_rate": RATE}}
        features |= {column: {"_type": "Value", "dtype": "string"} for column in texts}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        table, file = (
            pyarrow.table({"audio": audio, **texts}, metadata=metadata),
            pyarrow.BufferOutputStream(),
        )
        pyarrow.parquet.write_table(table, file, row_group_size=_GROUP_ROWS, use_dictionary=False)
        return bytes(file.getvalue())
