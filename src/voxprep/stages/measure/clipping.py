"""Clipping: samples piled up at a ceiling, wherever it lies. Unclipped, they thin out towards the peak."""

from __future__ import annotations

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.stages.measure.frames import DITHER_SPAN, FrameBlock, hop_of

_FLAT_SHARE, _WIDEST_FLAT_SHARE = 0.001, 0.02
_FEWEST_FLAT = 4
# A sine lingers at its crest, where a slice holds 2.4 times the samples of the next.
_FLAT_RATIO = 3
# Resampling or a codec makes a flat top ripple. Its samples are then counted in cells of 0.75%.
_CELL = 0.0075
# The crests of one vowel pile up too, though loosely. So a wide pile must be found in this many hops.
_PILES = {4: 1, 8: 8}
_DEEPEST_PILE, _CELLS_BELOW = 80, 16
_NEAR = np.float32(np.exp(-_CELL * (_DEEPEST_PILE + max(_PILES) + _CELLS_BELOW)))
_LEAST_FILLED = 0.8
_PILE_RATIO = 1.5
_PILE_DEVIATIONS = 4.0
# A pile with no more than this over the cells below cannot reach those deviations.
_FEWEST_PILED = _PILE_DEVIATIONS**2
# A level that many samples pass is no ceiling.
_MOST_ABOVE = 1.5
# Above this rate neighbouring samples of speech are no further evidence.
_INDEPENDENT_RATE = 16000


def clipped_samples(piece: FrameBlock, rate: int) -> float:
    """Each polarity has a ceiling of its own."""
    count, high, low = 0.0, piece.highs.max(), piece.lows.min()
    for top in (high, low) if low < 0 < high else ():
        (near,) = (piece.samples > top * _NEAR if top > 0 else piece.samples < top * _NEAR).nonzero()
        depths = -np.log(piece.samples[near] / top)
        count += _flat(depths, abs(float(top))) or _rippled(depths, near // hop_of(rate), rate)
    return count


def _flat(depths: Samples, top: float) -> int:
    """`depths` say how far under the top each sample lies, as a logarithm."""
    width = min(max(_FLAT_SHARE, DITHER_SPAN / top), _WIDEST_FLAT_SHARE)
    rest = depths[depths > width]
    count = len(depths) - len(rest)
    if count < _FEWEST_FLAT:
        return 0
    # The next slice starts at the next level in use, since 8-bit audio has gaps between its levels.
    below = np.count_nonzero(rest <= rest.min() + width) if len(rest) else 0
    return count if count > _FLAT_RATIO * below else 0


def _rippled(depths: Samples, hops: NDArray[np.intp], rate: int) -> float:
    """`hops` say when each sample is."""
    oversampling = max(rate / _INDEPENDENT_RATE, 1)
    if len(depths) < _PILE_DEVIATIONS**2 * oversampling:
        return 0.0
    cell_of = (depths / _CELL).astype(np.intp)
    cells = np.bincount(cell_of, minlength=_DEEPEST_PILE + 3 * _CELLS_BELOW)
    # Ripples overshoot their ceiling. What is densest at the very top is a steady tone.
    if cells[0] >= max(cells[1:_CELLS_BELOW].max(), _PILE_DEVIATIONS**2):
        return 0.0
    # The gaps between the levels of 8-bit audio would pass for piles.
    if np.count_nonzero(cells[_DEEPEST_PILE:][:_CELLS_BELOW]) < _LEAST_FILLED * _CELLS_BELOW:
        return 0.0
    above = np.zeros(len(cells) + 1, np.intp)
    cells.cumsum(out=above[1:])
    best, count = _PILE_DEVIATIONS, 0.0
    for width, fewest_hops in _PILES.items():
        sums = above[width:] - above[:-width]
        piles = sums[:_DEEPEST_PILE]
        slices = (sums[at : at + _DEEPEST_PILE] for at in range(width, _CELLS_BELOW + 1, width))
        below = reduce(np.maximum, slices)
        if (piles - below).max() <= _FEWEST_PILED:
            continue
        deviations = (piles - below) / np.sqrt((piles + below + 4) * oversampling)
        deviations[(piles < _PILE_RATIO * below) | (above[:_DEEPEST_PILE] > _MOST_ABOVE * piles)] = 0
        at = int(deviations.argmax())
        if deviations[at] > best and len(set(hops[(cell_of >= at) & (cell_of < at + width)])) >= fewest_hops:
            best, count = deviations[at], float(above[at + width] - below[at] / 2)
    return count
