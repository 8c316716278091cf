"""The level of steady noise. Speech leaves every band empty now and then, so no pause is needed."""

from __future__ import annotations

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.stages.measure.frames import BIN_HZ, DITHER_SPAN, HOP_SECONDS, Floats, FrameBlock

_EDGES_HZ = (50, 100, 175, 250, 350, 500, 750, 1000, 1400, 2000, 2800, 4000, 5600, 8000, 11000, 16000, 24000)
FIRST_BIN = _EDGES_HZ[0] // BIN_HZ
_QUANTILE = 0.04
_DITHER_SHARE = 1e-3
# The window makes neighbouring bins alike, so a band holds fewer independent values than bins.
_INDEPENDENT_SHARE = 0.7
_LOW_BANDS, _REFERENCE_BANDS = _EDGES_HZ.index(500), _EDGES_HZ.index(1400)
_LONGEST_VOICED_FRAMES = 3 / HOP_SECONDS
WORD_SECONDS, _WORD_BANDS = 1, _EDGES_HZ.index(4000)
_LEEWAY = 1.5


def live_frames(piece: FrameBlock) -> NDArray[np.bool_]:
    """The frames that touch no digital silence, which says nothing of the noise in a recording."""
    spans = piece.highs - piece.lows
    live: NDArray[np.bool_] = spans > min(DITHER_SPAN, _DITHER_SHARE * spans.max())
    # A hop beside silence, or at an end, may be partly silent. Two frames cover it.
    padded = np.concatenate([[False, False], live, [False]])
    inner: NDArray[np.bool_] = padded[:-3] & padded[1:-2] & padded[2:-1] & padded[3:]
    return inner if inner.any() else live


def noise_power(power: Samples) -> float:
    """The mean square of the noise in `[frames, bins]`."""
    starts, widths, middles, bias = _bands(power.shape[1])
    bands = np.add.reduceat(power, starts, axis=1)
    rank = int(_QUANTILE * len(bands))
    floors = np.minimum(np.partition(bands, rank, axis=0)[rank] / bias, bands.mean(axis=0)).tolist()
    if len(floors) > _REFERENCE_BANDS:

        def cap(band: int, exponent: float, reference: int = _REFERENCE_BANDS) -> None:
            """Allow what the bands above do, if power goes as one over frequency to `exponent`."""
            density = min(
                floors[above] / widths[above] * (middles[above] / middles[band]) ** exponent
                for above in range(band + 1, min(reference, len(floors)))
            )
            floors[band] = min(floors[band], _LEEWAY * density * widths[band])

        if len(bands) < WORD_SECONDS / HOP_SECONDS:
            # A word that is trimmed to its edges may fill every band up to its third formant.
            for band in reversed(range(1, min(_WORD_BANDS, len(floors)) - 1)):
                cap(band, 1.5, _WORD_BANDS)
        elif len(bands) < _LONGEST_VOICED_FRAMES:
            # One voice may fill its low bands throughout. Noise seldom rises faster towards them than brown.
            for band in reversed(range(1, _LOW_BANDS)):
                cap(band, 2)
        # Rumble, which is hardly heard, counts only as far as pink noise would have it.
        cap(0, 1)
    return math.fsum(floors)


@lru_cache(maxsize=8)
def _bands(bins: int) -> tuple[NDArray[np.intp], list[int], list[float], Floats]:
    """Each band's first bin, width and middle, and the quantile of Gaussian noise there over its mean."""
    starts = np.array([hertz // BIN_HZ for hertz in _EDGES_HZ if hertz // BIN_HZ < bins - 2] or [0])
    widths = np.diff(starts, append=bins)
    spread = 1 / (9 * (_INDEPENDENT_SHARE * (widths - 1) + 1))
    # Wilson and Hilferty's approximation of the chi-squared distribution.
    bias = (1 - spread + NormalDist().inv_cdf(_QUANTILE) * np.sqrt(spread)) ** 3
    return starts, widths.tolist(), (starts + (widths - 1) / 2).tolist(), bias
