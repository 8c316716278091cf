"""Mono float32 WAV files as bytes. libsndfile would stamp each with the time of writing."""

from __future__ import annotations

import struct

from voxprep.audio.decode import Samples

_HEADER = struct.Struct("<4sI4s 4sIHHIIHHH 4sII 4sI")
_IEEE_FLOAT = 3


def float_wav_bytes(samples: int) -> int:
    """The size of the file that holds that many samples."""
    return _HEADER.size + 4 * samples


def encode_float_wav(samples: Samples, rate: int) -> bytes:
    count = len(samples)
    header = _HEADER.pack(
        *(b"RIFF", float_wav_bytes(count) - 8, b"WAVE"),
        *(b"fmt ", 18, _IEEE_FLOAT, 1, rate, 4 * rate, 4, 32, 0),
        *(b"fact", 4, count),
        *(b"data", 4 * count),
    )
    return header + samples.astype("<f4", copy=False).tobytes()
