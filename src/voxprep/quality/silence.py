"""Where a recording sounds: the silence at its ends, and the time between them less the pauses."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from voxprep.quality.frames import Floats

# Shares of the power of the loud frames. A breath is over the first, and under the second.
_SOUND_SHARE, _SPEECH_SHARE, _SURE_SHARE = 0.001, 0.01, 0.25
_OVER_NOISE = 4
# Anything shorter than 80 ms is a click, and a gap of up to 0.2 s is part of speaking.
_SHORTEST_SOUND_FRAMES, _LONGEST_GAP_FRAMES = 4, 10


def sounding_frames(energies: Floats, noise: float) -> tuple[int, int, int]:
    """The frames at which sound starts and ends, and how many are speech. Some energy must be positive."""
    loud = float(np.square(energies, dtype=np.float64).sum() / energies.sum(dtype=np.float64))
    clear = min(noise * _OVER_NOISE, loud * _SURE_SHARE)
    sounds = _runs(energies >= max(loud * _SOUND_SHARE, clear))
    starts, ends = _runs(energies >= max(loud * _SPEECH_SHARE, clear)).T
    gaps = np.minimum(starts[1:] - ends[:-1], _LONGEST_GAP_FRAMES)
    return int(sounds[0, 0]), int(sounds[-1, 1]), int((ends - starts).sum() + gaps.sum())


def _runs(marks: NDArray[np.bool_]) -> NDArray[np.intp]:
    runs = np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)
    lasting = runs[:, 1] - runs[:, 0] >= _SHORTEST_SOUND_FRAMES
    return runs[lasting] if lasting.any() else runs
