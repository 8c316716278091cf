"""Reads an ordinary 16-bit WAV file directly. For a short clip, libsndfile's set-up costs more than that."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from mmap import mmap
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxprep.audio import completeness
from voxprep.audio.stream import BLOCK_FRAMES, Block

_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_MOST_CHANNELS, _HIGHEST_RATE = 2, 384_000


class Pcm(NamedTuple):
    rate: int
    channels: int
    frames: int


def find_pcm(data: mmap) -> Pcm | None:
    """Describe a file that holds the usual header of 44 bytes, samples, and nothing else."""
    if (size := len(data) - _HEADER.size) <= 0:
        return None
    header = _HEADER.unpack_from(data)
    channels, rate = header[5:7]
    width = 2 * channels
    usual = (
        b"RIFF",
        len(data) - 8,
        b"WAVEfmt ",
        16,
        1,
        channels,
        rate,
        rate * width,
        width,
        16,
        b"data",
        size,
    )
    if header != usual or not 0 < channels <= _MOST_CHANNELS or not 0 < rate <= _HIGHEST_RATE or size % width:
        return None
    return Pcm(rate, channels, size // width)


def read_pcm(path: Path, pcm: Pcm, start: float) -> Iterator[Block]:
    """Read from the second `start` to the end."""
    first, width = min(round(start * pcm.rate), pcm.frames), 2 * pcm.channels
    yield Block(pcm.rate, start=first / pcm.rate)
    with path.open("rb") as file:
        file.seek(_HEADER.size + first * width)
        for at in range(first, pcm.frames, BLOCK_FRAMES):
            size = min(pcm.frames - at, BLOCK_FRAMES) * width
            if len(data := file.read(size)) < size:
                raise completeness.cut_off()
            samples = np.frombuffer(data, "<i2").astype(np.float32)
            samples *= np.float32(1 / 32768)
            yield Block(pcm.rate, samples.reshape(-1, pcm.channels).T)
