"""The frequency at which a recording's content ends."""

from __future__ import annotations

import numpy as np

from voxprep.quality.frames import BIN_HZ, Floats


def bandwidth(spectrum: Floats) -> float:
    smooth = np.convolve(spectrum, np.ones(5), "same")
    return float(np.flatnonzero(smooth >= smooth.max() * 1e-6)[-1] * BIN_HZ)
