"""Cepstra for the acoustic model, and the coarse band levels that training starts from."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

RATE = 16000
HOP = 160
"""Frame `i` stands for the samples from `i * HOP` to `(i + 1) * HOP`, and its window is centred on them."""
_WINDOW, _FFT, _BANDS, _CEPSTRA = 320, 512, 32, 13
_CUE_BANDS_HZ = ((80, 400), (500, 3000), (3500, 7600))
_BLOCK_FRAMES = 2000
# Of the clip's loud frames. It makes digital silence look like a quiet room.
_FLOOR = 1e-9
_REACH = 2
_COLOUR_PRIOR_FRAMES = 300
_NEARBY_FRAMES, _LEAST_SPAN = 60, 0.6


class Features(NamedTuple):
    """One row a frame. `cepstra` holds their slopes and curvatures too.

    `colour` is the mean of the `spoken` frames of speech, which was taken off the cepstra.
    """

    cepstra: Floats
    cues: Floats
    colour: Floats
    spoken: int

    def given(self, usual_colour: Floats) -> Features:
        """Lean on the speaker's usual colour. A short clip's own says more of its words than of the voice."""
        offset = (self.colour - usual_colour) * _COLOUR_PRIOR_FRAMES / (self.spoken + _COLOUR_PRIOR_FRAMES)
        cepstra = self.cepstra.copy()
        # The first is the gain, which may differ from clip to clip.
        cepstra[:, 1:_CEPSTRA] += offset[1:]
        return self._replace(cepstra=cepstra)


def extract(samples: Floats) -> Features:
    """The features of mono audio at `RATE`. They do not depend on its gain."""
    power = _band_powers(samples)
    loud = np.percentile(power[:, :_BANDS].sum(axis=1), 95)
    levels = np.log(power + _FLOOR * loud + 1e-12)
    cepstra = levels[:, :_BANDS] @ _cosines()
    # Pauses are left out of the mean, since their share differs from clip to clip.
    quiet, high = np.percentile(cepstra[:, 0], [5, 95])
    speech = cepstra[cepstra[:, 0] >= quiet + 0.3 * (high - quiet)]
    colour = speech.mean(axis=0)
    slopes = _slopes(cepstra)
    stacked = np.hstack([cepstra - colour, slopes, _slopes(slopes)]).astype(np.float32)
    return Features(stacked, _cues(levels[:, _BANDS:]), colour, len(speech))


def _cues(levels: Floats) -> Floats:
    """From 0 for the clip's quietest frames to 1 for the loudest nearby, since a voice may drop."""
    low, top = np.percentile(levels, [2, 98], axis=0)
    padded = np.pad(levels, ((_NEARBY_FRAMES, _NEARBY_FRAMES), (0, 0)), mode="edge")
    # The maximum of shifted copies is far quicker than that of a window around each frame.
    nearby = sliding_window_view(padded, levels.shape).max(axis=(0, 1))
    span = np.clip(nearby - low, _LEAST_SPAN * (top - low), top - low)
    return np.asarray((levels - low) / np.maximum(span, 1.0), np.float32)


def _band_powers(samples: Floats) -> Floats:
    margin = (_WINDOW - HOP) // 2
    emphasised = np.append(samples[:1], samples[1:] - np.float32(0.97) * samples[:-1])
    windows = sliding_window_view(np.pad(emphasised, margin, mode="reflect"), _WINDOW)[::HOP]
    blocks = (windows[start : start + _BLOCK_FRAMES] for start in range(0, len(windows), _BLOCK_FRAMES))
    return np.vstack([power_spectra(block, _transform()) @ _filters() for block in blocks])


def power_spectra(windows: Floats, transform: NDArray[np.complex64]) -> Floats:
    """`transform` has the spectrum of each sample of a window. For short windows this outruns an FFT."""
    spectra = np.ascontiguousarray(windows, np.float32) @ transform.view(np.float32)
    return np.asarray(np.abs(spectra.view(np.complex64)) ** 2)


@cache
def _transform() -> NDArray[np.complex64]:
    return np.fft.rfft(np.diag(np.hamming(_WINDOW)), _FFT).astype(np.complex64)


@cache
def _filters() -> Floats:
    """Mel triangles, then the cue bands."""
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    corners = np.geomspace(700 + 40, 700 + 7600, _BANDS + 2) - 700
    mel = [np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(_BANDS)]
    cues = [(low <= hertz) & (hertz <= high) for low, high in _CUE_BANDS_HZ]
    return np.array(mel + cues, np.float32).T


@cache
def _cosines() -> Floats:
    angles = np.outer(np.arange(_BANDS) + 0.5, np.arange(_CEPSTRA)) * np.pi / _BANDS
    return np.asarray(np.cos(angles) * np.sqrt(2 / _BANDS), np.float32)


def _slopes(rows: Floats) -> Floats:
    ramp = np.arange(-_REACH, _REACH + 1, dtype=np.float32)
    padded = np.pad(rows, ((_REACH, _REACH), (0, 0)), mode="edge")
    return np.asarray(sliding_window_view(padded, len(ramp), axis=0) @ (ramp / (ramp @ ramp)))
