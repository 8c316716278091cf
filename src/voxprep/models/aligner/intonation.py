"""A rough pitch contour for judging tone and stress, at a tenth of the cost of a pitch tracker."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxprep.audio.resample import resample
from voxprep.models.aligner.features import HOP, RATE, Floats, power_spectra

_RATE, _WINDOW, _FFT = 4000, 160, 256
_LOWEST_HZ, _HIGHEST_HZ, _BAND_HZ = 60, 550, 1250
_LAGS = np.arange(RATE // _HIGHEST_HZ, RATE // _LOWEST_HZ)
_VOICED = 0.65
# Of the clip's loud frames. Hum and murmur in the pauses stay below it.
_FLOOR = 0.01
# For each octave of a longer period, and of a period away from the clip's usual one.
_LONG_COST, _UNUSUAL_COST = 0.03, 0.25


def contour(samples: Floats, frames: int) -> Floats:
    """Give each frame's pitch, in octaves above the clip's median, and 1 where it is voiced.

    The pitch of an unvoiced frame lies between those of its voiced neighbours.
    """
    likeness, octaves = _autocorrelation(samples, frames), -np.log2(_LAGS, dtype=np.float32)
    voiced = likeness.max(axis=1) > _VOICED
    if not voiced.any():
        return np.zeros((frames, 2), np.float32)
    likeness = likeness[voiced] + _LONG_COST * octaves
    usual = np.median(octaves[likeness.argmax(axis=1)])
    pitch = octaves[(likeness - _UNUSUAL_COST * (octaves - usual) ** 2).argmax(axis=1)] - usual
    pitch = np.median(sliding_window_view(np.pad(pitch, 2, mode="edge"), 5), axis=1).clip(-1, 1)
    joined = np.interp(np.arange(frames), np.flatnonzero(voiced), pitch)
    return np.column_stack([joined, voiced]).astype(np.float32)


def _autocorrelation(samples: Floats, frames: int) -> Floats:
    """At each of `_LAGS`, of the low harmonics, and corrected for the window's own (Boersma, 1993)."""
    low, hop = resample(samples, RATE, _RATE), HOP * _RATE // RATE
    windows = sliding_window_view(np.pad(low, ((_WINDOW - hop) // 2, _WINDOW)), _WINDOW)[::hop][:frames]
    forward, inverse = _transforms()
    sums = power_spectra(windows - windows.mean(axis=1, keepdims=True), forward) @ inverse
    return np.asarray(sums[:, 1:] / (sums[:, :1] + _FLOOR * np.percentile(sums[:, 0], 95) + 1e-12))


@cache
def _transforms() -> tuple[NDArray[np.complex64], Floats]:
    """Give the matrices from a window to its low spectrum, and from that one's power to lag 0 and `_LAGS`."""
    bins, lags, taper = _BAND_HZ * _FFT // _RATE, np.append(0, _LAGS), np.hanning(_WINDOW)
    forward = np.fft.rfft(np.diag(taper), _FFT)[:, :bins]
    inverse = np.fft.irfft(np.eye(bins), _FFT * RATE // _RATE)[:, lags]
    own = np.abs(forward.sum(axis=0)) ** 2 @ inverse
    return forward.astype(np.complex64), (inverse * own[0] / own).astype(np.float32)
