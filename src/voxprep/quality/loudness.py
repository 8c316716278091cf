"""Integrated loudness by ITU-R BS.1770, from short-time spectra."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from voxprep.audio.decode import Samples
from voxprep.quality.frames import BIN_HZ, HOP_SECONDS, Floats, decibels, hop_of

# The standard's shelf and high-pass filters, as numerator and denominator at 48 kHz.
_RATE = 48000
_FILTERS = (
    ((1.53512485958697, -2.69169618940638, 1.19839281085285), (1.0, -1.69065929318241, 0.73248077421585)),
    ((1.0, -2.0, 1.0), (1.0, -1.99004745483398, 0.99007225036621)),
)
_OFFSET_DB = -0.691
_BLOCK_FRAMES, _STEP_FRAMES = round(0.4 / HOP_SECONDS), round(0.1 / HOP_SECONDS)
_ABSOLUTE_GATE = 10 ** ((-70 - _OFFSET_DB) / 10)
_RELATIVE_GATE = 0.1


@lru_cache(maxsize=8)
def k_weights(rate: int) -> Samples:
    """The power gain of K-weighting at each bin."""
    hertz = np.minimum(np.arange(hop_of(rate) + 1) * BIN_HZ, _RATE / 2)
    turn = np.exp(2j * np.pi * hertz / _RATE)
    gains = [np.abs(np.polyval(above, turn) / np.polyval(below, turn)) ** 2 for above, below in _FILTERS]
    weights: Samples = np.prod(gains, axis=0).astype(np.float32)
    return weights


def integrated(weighted: Floats) -> float | None:
    """LUFS from each frame's K-weighted power. None if all of it is below the gate."""
    size = min(_BLOCK_FRAMES, len(weighted))
    blocks = np.convolve(weighted, np.full(size, 1 / size), "valid")[::_STEP_FRAMES]
    blocks = blocks[blocks > _ABSOLUTE_GATE]
    if not len(blocks):
        return None
    return _OFFSET_DB + decibels(blocks[blocks > _RELATIVE_GATE * blocks.mean()].mean())
