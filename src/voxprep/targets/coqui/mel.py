"""The mel spectrogram of Coqui's `AudioProcessor`, with its default scaling."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples

BANDS = 80
_FLOOR = 1e-8
_REFERENCE_DB, _RANGE_DB, _LIMIT = 20, 100, 4
# Slaney's scale is linear up to the knee and logarithmic above it.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000, 15, np.log(6.4) / 27


class Analysis(NamedTuple):
    rate: int
    fft_size: int = 1024
    window: int = 1024
    hop: int = 256

    def frames(self, samples: int) -> int:
        """Frames are centred, so there is one more than VITS has."""
        return samples // self.hop + 1


def mel_spectrogram(samples: Samples, analysis: Analysis) -> NDArray[np.float32]:
    """[bands, frames], from -4 to 4."""
    size, spare = analysis.fft_size, analysis.fft_size - analysis.window
    window = np.pad(np.hanning(analysis.window + 1)[:-1], (spare // 2, spare - spare // 2))
    padded = np.pad(samples, size // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[:: analysis.hop]
    mel = _filters(analysis.rate, size) @ np.abs(np.fft.rfft(frames * window)).T
    decibels = 20 * np.log10(np.maximum(mel, _FLOOR)) - _REFERENCE_DB
    scaled: NDArray[np.float64] = (2 * decibels / _RANGE_DB + 1).clip(-1, 1) * _LIMIT
    return scaled.astype(np.float32)


@cache
def _filters(rate: int, fft_size: int) -> NDArray[np.float64]:
    """[bands, FFT bins]: triangles of equal area, up to half the rate."""
    mels = np.linspace(0, _KNEE_MEL + np.log(rate / 2 / _KNEE_HZ) / _LOG_STEP, BANDS + 2)
    edges = _KNEE_HZ * np.where(mels < _KNEE_MEL, mels / _KNEE_MEL, np.exp(_LOG_STEP * (mels - _KNEE_MEL)))
    bins = np.fft.rfftfreq(fft_size, 1 / rate)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(bins, three, [0, 2 / (three[2] - three[0]), 0]) for three in corners])
