"""Track pitch with other packages. Each gives Hz every 10 ms of 16 kHz audio, and 0 if unvoiced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples

Hertz = NDArray[np.float64]

RATE = 16000
HOP = 160
LOWEST_HZ, HIGHEST_HZ = 50, 1100


class Tracker(Protocol):
    def track(self, wave: Samples) -> Hertz: ...

    def track_all(self, waves: Sequence[Samples]) -> list[Hertz]:
        return list(map(self.track, waves))


class Praat(Tracker):
    """Tracks by autocorrelation. Praat leaves out both ends, so zeros make up samples // 160 values."""

    def track(self, wave: Samples) -> Hertz:
        import parselmouth

        pitch = parselmouth.Sound(wave, RATE).to_pitch_ac(
            time_step=HOP / RATE, voicing_threshold=0.6, pitch_floor=LOWEST_HZ, pitch_ceiling=HIGHEST_HZ
        )
        hertz: Hertz = pitch.selected_array["frequency"]
        missing = len(wave) // HOP - len(hertz)
        return np.pad(hertz, (missing - missing // 2, missing // 2))


class SwiftF0(Tracker):
    """Tracks with SwiftF0, whose frames of 16 ms are interpolated to samples // 160 + 1 values."""

    _VOICED = 0.5

    def __init__(self, threads: int) -> None:
        import swift_f0

        self._detector = swift_f0.SwiftF0(threads=threads, spin=False)

    def track(self, wave: Samples) -> Hertz:
        found = self._detector.detect(wave, RATE, fmin=LOWEST_HZ, fmax=HIGHEST_HZ)
        times = np.arange(len(wave) // HOP + 1) * (HOP / RATE)
        # The pitch of an unvoiced frame is arbitrary, so it must not pull on its voiced neighbour.
        weights = (found.confidence >= self._VOICED).astype(np.float64)
        confidence, weight, octaves = (
            np.interp(times, found.timestamps, values)
            for values in (found.confidence, weights, weights * np.log2(found.pitch_hz))
        )
        voiced = confidence >= self._VOICED
        hertz = np.zeros(len(times))
        hertz[voiced] = np.exp2(octaves[voiced] / weight[voiced])
        return hertz
