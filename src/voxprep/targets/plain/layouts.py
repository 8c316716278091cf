"""The ways of listing clips, one function each."""

from __future__ import annotations

import gzip
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from voxprep.targets.target import encode_lines


class ListEntry(NamedTuple):
    """`name` is the WAV's, and `path` its absolute path."""

    name: str
    path: Path
    speaker: str
    language: str
    text: str
    samples: int
    rate: int

    @property
    def id(self) -> str:
        return self.name.removesuffix(".wav")

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    @property
    def labels(self) -> dict[str, str]:
        return {"text": self.text, "speaker": self.speaker, "language": self.language}


@dataclass(frozen=True)
class ListLayout:
    """`lists` gives the writer of each list. What it makes of each block of clips is joined."""

    lists: dict[str, Callable[[Sequence[ListEntry]], bytes]]
    wavs: str = "wavs"


def _json_lines(rows: Iterable[dict[str, Any]]) -> bytes:
    return encode_lines(json.dumps(row, ensure_ascii=False) for row in rows)


def _gzipped(rows: Iterable[dict[str, Any]]) -> bytes:
    """In ASCII, since Lhotse reads with the system's encoding."""
    return gzip.compress(encode_lines(map(json.dumps, rows)), mtime=0)


def _list(entries: Sequence[ListEntry]) -> bytes:
    return encode_lines(f"wavs/{e.name}|{e.speaker}|{e.language.upper()}|{e.text}" for e in entries)


def _ljspeech(entries: Sequence[ListEntry]) -> bytes:
    return encode_lines(f"{e.id}|{e.text}|{e.text}" for e in entries)


def _audiofolder(entries: Sequence[ListEntry]) -> bytes:
    return _json_lines({"file_name": f"wavs/{e.name}", **e.labels} for e in entries)


def _nemo(entries: Sequence[ListEntry]) -> bytes:
    return _json_lines({"audio_filepath": str(e.path), "duration": e.seconds, **e.labels} for e in entries)


def _recordings(entries: Sequence[ListEntry]) -> bytes:
    return _gzipped(
        {
            "id": e.id,
            "sources": [{"type": "file", "channels": [0], "source": str(e.path)}],
            "sampling_rate": e.rate,
            "num_samples": e.samples,
            "duration": e.seconds,
            "channel_ids": [0],
        }
        for e in entries
    )


def _supervisions(entries: Sequence[ListEntry]) -> bytes:
    return _gzipped(
        {"id": e.id, "recording_id": e.id, "start": 0.0, "duration": e.seconds, "channel": 0, **e.labels}
        for e in entries
    )


LAYOUTS = {
    "list": ListLayout({"clips.list": _list}),
    "ljspeech": ListLayout({"metadata.csv": _ljspeech}),
    # JSON keeps a text such as NA a string. Without a split folder, a clip named test.wav would make a split.
    "audiofolder": ListLayout({"train/metadata.jsonl": _audiofolder}, wavs="train/wavs"),
    "nemo": ListLayout({"manifest.jsonl": _nemo}),
    "lhotse": ListLayout({"recordings.jsonl.gz": _recordings, "supervisions.jsonl.gz": _supervisions}),
}
