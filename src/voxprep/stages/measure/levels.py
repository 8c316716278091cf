"""Measures loudness by ITU-R BS.1770, bandwidth, and the silence in and around a clip."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.stages.measure.frames import BIN_HZ, HOP_SECONDS, Floats, decibels, hop_of, windows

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


# A median over 525 Hz passes over a whine.
_SMOOTHING_BINS = 21
_RANGE_DB = 65
# Rounding and dither leave a flat floor, which in a quiet clip lies within that range.
_FLOOR_SHARE, _FLOOR_DEPTH_DB, _FLOOR_RIPPLE_DB, _OVER_FLOOR_DB = 0.2, 50, 3, 5
_DITHER_DBFS = -93
_CLIFF_BINS, _CLIFF_DB = 400 // BIN_HZ, 16
# Voices fade by up to 5 dB a kilohertz, and twice that in the treble. What falls faster is a filter's skirt.
_TREBLE_BIN = 8000 // BIN_HZ
_STEEPEST_DB_PER_BIN = 5 * BIN_HZ / 1000
_LONGEST_SKIRT = 0.55


def bandwidth(spectrum: Floats) -> float:
    """Hertz, from the mean power in each bin: where the spectrum dies, or the knee of the slope to there."""
    levels = 10 * np.log10(spectrum + 1e-12 * spectrum.max())
    half = _SMOOTHING_BINS // 2
    mirrored = np.concatenate([levels[half:0:-1], levels, levels[-2 : -2 - half : -1]])
    levels = np.sort(windows(mirrored, len(levels), _SMOOTHING_BINS, 1), axis=1)[:, half]
    dead = _dead_level(levels)
    end = int(np.flatnonzero(levels > dead)[-1])
    if end == len(levels) - 1:
        return end * BIN_HZ
    foot = max(end - _CLIFF_BINS, 0)
    start = foot if levels[foot] > dead + _CLIFF_DB else int(end * (1 - _LONGEST_SKIRT))
    skirt = levels[start : end + 1]
    bins = np.arange(start, end + 1)
    knee = int(np.argmax(skirt + _STEEPEST_DB_PER_BIN * (bins + np.maximum(bins - _TREBLE_BIN, 0))))
    # Like a filter's cutoff, the edge is a little way down from the knee.
    return (start + int(np.flatnonzero(skirt >= skirt[knee] - 3)[-1])) * BIN_HZ


def _dead_level(levels: Floats) -> float:
    top = np.sort(levels[int(len(levels) * (1 - _FLOOR_SHARE)) :])
    low, floor, high = top[len(top) // 10], top[len(top) // 2], top[-1 - len(top) // 10]
    peak = levels.max()
    highest = max(peak - _FLOOR_DEPTH_DB, _DITHER_DBFS - decibels(len(levels)))
    is_floor = high - low < _FLOOR_RIPPLE_DB and floor < min(highest, peak - 2 * _OVER_FLOOR_DB)
    return float(max(peak - _RANGE_DB, floor + _OVER_FLOOR_DB if is_floor else -np.inf))


# Shares of the power of the loud frames. A breath is over the first, and under the second.
_SOUND_SHARE, _SPEECH_SHARE, _SURE_SHARE = 0.001, 0.01, 0.25
_OVER_NOISE = 4
# Anything shorter than 80 ms is a click, and a gap of up to 0.2 s is part of speaking.
_SHORTEST_SOUND_FRAMES, _LONGEST_GAP_FRAMES = 4, 10


def sounding_frames(energies: Floats, noise: float) -> tuple[int, int, int, int]:
    """The frames at which sound starts and ends, how many are speech, and how many its longest pause has.

    Some energy must be positive.
    """
    loud = float(np.square(energies, dtype=np.float64).sum() / energies.sum(dtype=np.float64))
    clear = min(noise * _OVER_NOISE, loud * _SURE_SHARE)
    sounds = _runs(energies >= max(loud * _SOUND_SHARE, clear))
    speech = _runs(energies >= max(loud * _SPEECH_SHARE, clear))
    pauses = [start - end for (_, end), (start, _) in pairwise(speech)]
    spoken = sum(end - start for start, end in speech) + sum(min(p, _LONGEST_GAP_FRAMES) for p in pauses)
    return sounds[0][0], sounds[-1][1], spoken, max(pauses, default=0)


def _runs(marks: NDArray[np.bool_]) -> list[tuple[int, int]]:
    runs = [run.span() for run in re.finditer(rb"\x01+", marks.tobytes())]
    return [(start, end) for start, end in runs if end - start >= _SHORTEST_SOUND_FRAMES] or runs
