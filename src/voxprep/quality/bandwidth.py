"""The frequency at which a recording's content ends."""

from __future__ import annotations

import numpy as np

from voxprep.quality.frames import BIN_HZ, Floats, decibels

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
    padded = np.pad(levels, _SMOOTHING_BINS // 2, "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING_BINS)
    levels = np.sort(windows, axis=1)[:, _SMOOTHING_BINS // 2]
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
    highest = max(levels.max() - _FLOOR_DEPTH_DB, _DITHER_DBFS - decibels(len(levels)))
    is_floor = high - low < _FLOOR_RIPPLE_DB and floor < min(highest, levels.max() - 2 * _OVER_FLOOR_DB)
    return float(max(levels.max() - _RANGE_DB, floor + _OVER_FLOOR_DB if is_floor else -np.inf))
