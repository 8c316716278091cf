"""GPT-SoVITS's levels, in its own order of float32 operations, so that the WAVs are identical."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.audio.resample import resample
from voxprep.errors import ClipError
from voxprep.targets.gpt_sovits.layout import RATE

_MAX_PEAK = 2.2
_HUBERT_SCALE = 1145.14
_HUBERT_RATE = 16000


def _level(samples: Samples, scale: float) -> Samples:
    """Half the clip as it is, and half the clip normalised to a peak of 0.95."""
    peak = np.abs(samples).max()
    if peak > _MAX_PEAK:
        raise ClipError(
            "too-loud",
            f"The clip peaks at {peak:.2f} times full scale, and GPT-SoVITS takes at most {_MAX_PEAK}. "
            "Export it at a lower level.",
        )
    levelled: Samples = samples / peak * np.float32(0.95 * 0.5 * scale) + np.float32(0.5 * scale) * samples
    return levelled


def training_audio(samples: Samples) -> NDArray[np.int16]:
    """Truncated toward zero. A clip that would wrap around, as it does in the trainer, is turned down."""
    levelled = _level(samples, 32768)
    if levelled.max() >= 32768 or levelled.min() <= -32769:
        levelled *= 32767 / np.abs(levelled).max()
    return levelled.astype(np.int16)


def hubert_input(samples: Samples) -> Samples:
    return resample(_level(samples, _HUBERT_SCALE), RATE, _HUBERT_RATE)
