"""Measure and set loudness, and trim the silence at a clip's ends."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.blocks import hop_energies
from voxprep.audio.decode import Samples

_GATE_SECONDS = 0.4
_CEILING = 10 ** (-1 / 20)
_HOP_SECONDS = 0.02
_SILENCE_DB = 40
# Breaths and the ends of soft consonants lie under the threshold.
_MARGIN_SECONDS = 0.15


def loudness(samples: Samples, rate: int) -> float:
    """Measure integrated loudness in LUFS, by ITU-R BS.1770; minus infinity if all is below the gate."""
    import pyloudnorm

    repeats = math.floor(_GATE_SECONDS * rate / len(samples)) + 1
    with np.errstate(divide="ignore"):
        return float(pyloudnorm.Meter(rate).integrated_loudness(np.tile(samples.astype(np.float64), repeats)))


def quantise(samples: Samples, rate: int, lufs: float | None) -> tuple[NDArray[np.int16], bool]:
    """Give 16-bit samples that never wrap, and whether a peak of -1 dBFS kept them below `lufs`."""
    # Full scale is 1 below zero, and one step less above it.
    gain, quieter = 1 / max(1.0, -samples.min(), samples.max() * 32768 / 32767), False
    if lufs is not None:
        wanted = 10 ** ((lufs - loudness(samples, rate)) / 20)
        gain = min(wanted, _CEILING / float(np.abs(samples).max())) if math.isfinite(wanted) else gain
        quieter = bool(gain < wanted)
    return np.rint(samples * (float(gain) * 32768)).astype(np.int16), quieter


def trim(samples: Samples, rate: int) -> Samples:
    """Cut off the ends that are 40 dB below the loudest moment, but for a margin."""
    hop, margin = round(rate * _HOP_SECONDS), round(rate * _MARGIN_SECONDS)
    energies, _, _ = hop_energies([samples - samples.mean()], hop)
    loud = np.flatnonzero(energies >= energies.max() * 10 ** (-_SILENCE_DB / 10))
    return samples[max(loud[0] * hop - margin, 0) : (loud[-1] + 1) * hop + margin]
