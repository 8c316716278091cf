"""A rough pitch contour for judging tone and stress, at a tenth of the cost of a pitch tracker."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxprep.models.aligner.features import HOP, RATE, Floats

_WINDOW, _FFT = 640, 1024
_LOWEST_HZ, _HIGHEST_HZ, _BAND_HZ = 60, 550, 1250
_VOICED = 0.65
# Of the clip's loud frames. Hum and murmur in the pauses stay below it.
_FLOOR = 0.01
# For each octave of a longer period, and of a period away from the clip's usual one.
_LONG_COST, _UNUSUAL_COST = 0.03, 0.25


def contour(samples: Floats, frames: int) -> Floats:
    """Give each frame's pitch, in octaves above the clip's median, and 1 where it is voiced.

    The pitch of an unvoiced frame lies between those of its voiced neighbours.
    """
    lags = np.arange(RATE // _HIGHEST_HZ, RATE // _LOWEST_HZ)
    likeness, octaves = _autocorrelation(samples, frames)[:, lags], -np.log2(lags)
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
    """Of the low harmonics, corrected for the window's own (Boersma, 1993)."""
    windows = sliding_window_view(np.pad(samples, ((_WINDOW - HOP) // 2, _WINDOW)), _WINDOW)[::HOP][:frames]
    taper = np.hanning(_WINDOW).astype(np.float32)
    spectra = np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * taper, _FFT)
    sums = np.fft.irfft(np.abs(spectra[:, : _BAND_HZ * _FFT // RATE]) ** 2, _FFT)[:, : _WINDOW // 2]
    own = np.fft.irfft(np.abs(np.fft.rfft(taper, _FFT)) ** 2)[: _WINDOW // 2]
    power = sums[:, :1] + _FLOOR * np.percentile(sums[:, 0], 95) + 1e-12
    return np.asarray(sums / power / (own / own[0]), np.float32)
