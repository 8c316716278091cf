"""The level of steady noise. Speech leaves every band empty now and then, so no pause is needed."""

from __future__ import annotations

from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.quality.frames import BIN_HZ, Floats, Piece

_EDGES_HZ = (0, 75, 175, 300, 500, 750, 1000, 1400, 2000, 2800, 4000, 5600, 8000, 11000, 16000, 24000)
_QUANTILE = 0.1
# Dither spans two steps of 16-bit audio.
_DITHER_SPAN = 2.5 / 32768
_DITHER_SHARE = 1e-3
# The window makes neighbouring bins alike, so a band holds fewer independent values than bins.
_INDEPENDENT_SHARE = 0.65


def live_frames(piece: Piece) -> NDArray[np.bool_]:
    """The frames that touch no digital silence, which says nothing of the noise in a recording."""
    spans = piece.highs - piece.lows
    live: NDArray[np.bool_] = spans > min(_DITHER_SPAN, _DITHER_SHARE * spans.max())
    inner = live.copy()
    inner[1:] &= live[:-1]
    return inner if inner.any() else live


def noise_power(power: Samples) -> float:
    """The mean square of the noise in `[frames, bins]`."""
    starts, bias = _bands(power.shape[1])
    bands = np.add.reduceat(power, starts, axis=1)
    rank = int(_QUANTILE * len(bands))
    floors = np.partition(bands, rank, axis=0)[rank] / bias
    return float(np.minimum(floors, bands.mean(axis=0)).sum())


@lru_cache(maxsize=8)
def _bands(bins: int) -> tuple[NDArray[np.intp], Floats]:
    """Each band's first bin, and the quantile of Gaussian noise there as a share of its mean."""
    starts = np.array([hertz // BIN_HZ for hertz in _EDGES_HZ if hertz // BIN_HZ < max(bins - 2, 1)])
    spread = 1 / (9 * np.maximum(_INDEPENDENT_SHARE * np.diff(starts, append=bins), 1))
    # Wilson and Hilferty's approximation of the chi-squared distribution.
    return starts, (1 - spread + NormalDist().inv_cdf(_QUANTILE) * np.sqrt(spread)) ** 3
