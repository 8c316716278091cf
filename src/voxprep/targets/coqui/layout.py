"""The files of a Coqui training folder, and the rows of its lists."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxprep.targets.streams import stream_csv, stream_lines

FORMATS = ("coqui", "ljspeech")
DATASET = "voxprep"
CONFIG = "config.json"
TRAIN_LIST = "metadata_train.csv"
VALIDATION_LIST = "metadata_val.csv"
ATTENTION_LIST = "metadata_attn_mask.txt"
RUNS = "runs"
PHONE_TABLE = "phones.json"
PHONEME_CACHE = "phoneme_cache"
# The phoneme cache spells a name in base64, and that must fit in 255 bytes with room for a tag.
_LONGEST_NAME = 150


class CoquiEntry(NamedTuple):
    """`text` is what Coqui tokenises, and `transcript` what the input said."""

    name: str
    speaker: str
    transcript: str
    text: str


def item_name(file_name: str) -> str:
    return Path(file_name).stem.encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore")


def wav(name: str) -> str:
    return f"wavs/{name}.wav"


def mel(name: str) -> str:
    return f"mel/{name}.npy"


def attention(name: str) -> str:
    return f"attention/{name}_attn.npy"


def key(name: str) -> str:
    return f"{DATASET}#wavs{os.sep}{name}"


def metadata(entries: Iterable[CoquiEntry], format: str) -> Iterator[bytes]:
    if format == "ljspeech":
        return stream_lines(f"{entry.name}|{entry.transcript}|{entry.text}" for entry in entries)
    # Coqui parses this format as CSV, where a bare quotation mark would swallow the rows after it.
    rows = ([wav(entry.name), entry.text, entry.speaker] for entry in entries)
    return stream_csv(chain([["audio_file", "text", "speaker_name"]], rows))


def attention_row(out: Path, name: str, format: str) -> str:
    """Coqui looks the WAV up as a string, and on Windows its `coqui` format keeps the list's slash."""
    path = f"{out / 'wavs'}/{name}.wav" if format == "coqui" else out / wav(name)
    return f"{path}|{out / attention(name)}"


def path_matrix(durations: Sequence[int], dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros and ones, [tokens, frames]."""
    return np.repeat(np.eye(len(durations), dtype=dtype), durations, axis=1)
