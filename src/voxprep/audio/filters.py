"""Filtering a stream of blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from voxprep.audio.decode import Samples

_NEGLIGIBLE = 1e-100


def high_pass(blocks: Iterable[Samples], rate: int, cutoff_hz: float, order: int) -> Iterator[Samples]:
    """A Butterworth filter in one forward pass, as if over the whole recording at once."""
    from scipy import signal

    sections = signal.butter(order, cutoff_hz, "highpass", fs=rate, output="sos")
    state = np.zeros((len(sections), 2))
    for block in filter(len, blocks):
        filtered, state = signal.sosfilt(sections, block, zi=state)
        # In digital silence the state would sink to denormal numbers, which processors are slow at.
        state[np.abs(state) < _NEGLIGIBLE] = 0
        yield filtered.astype(np.float32)
