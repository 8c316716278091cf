"""WAV files as bytes, so that equal samples always give equal files."""

from __future__ import annotations

import io
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples

PCM16_HEADER_BYTES = 44


def encode_pcm16(samples: NDArray[np.int16], rate: int) -> bytes:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, rate, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return buffer.getvalue()


def read_pcm16(path: Path) -> Samples:
    """The samples, between -1 and 1, of a file that `encode_pcm16` made."""
    samples = np.frombuffer(path.read_bytes(), "<i2", offset=PCM16_HEADER_BYTES)
    return samples.astype(np.float32) / np.float32(32768)
