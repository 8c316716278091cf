"""Clipping: samples piled up at a ceiling, wherever that ceiling lies."""

from __future__ import annotations

import numpy as np

from voxprep.audio.decode import Samples
from voxprep.quality.frames import Piece

_FLAT = 0.001


def clipped_samples(piece: Piece) -> int:
    return _at_ceiling(piece.samples, float(piece.highs.max())) + _at_ceiling(
        -piece.samples, -float(piece.lows.min())
    )


def _at_ceiling(samples: Samples, top: float) -> int:
    if top <= 0:
        return 0
    places = np.flatnonzero(samples >= top * (1 - _FLAT))
    return len(places) if np.count_nonzero(np.diff(places) == 1) >= 3 else 0
