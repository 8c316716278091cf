"""Short-time spectra on one grid of seconds and hertz, whatever the sample rate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples

Floats = NDArray[np.floating]

HOP_SECONDS = 0.02
BIN_HZ = 25
DITHER_SPAN = 2.5 / 32768
"""Dither spans two steps of 16-bit audio."""
_HOPS_PER_PIECE = 1000
# A damaged file of floats can hold numbers whose squares overflow.
_LARGEST = 1e12
# Frames are transformed a few at a time, so that they stay in the processor's cache.
_SAMPLES_PER_TRANSFORM = 1 << 15


class FrameBlock(NamedTuple):
    """Up to 30 s of a recording. Frame `i` covers hops `i - 1` and `i`."""

    samples: Samples
    lows: Samples
    """The lowest sample of each hop."""
    highs: Samples
    power: Samples
    """`[frames, bins]`. A frame's bins add up to its mean square."""


def hop_of(rate: int) -> int:
    return max(round(rate * HOP_SECONDS), 1)


def pieces(blocks: Iterable[Samples], rate: int) -> Iterator[FrameBlock]:
    """The same pieces however the samples were divided into blocks."""
    hop = hop_of(rate)
    before = None
    for samples in _regrouped(blocks, hop * _HOPS_PER_PIECE):
        starts = np.arange(0, len(samples), hop)
        lows, highs = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
        if lows.min() < -_LARGEST or highs.max() > _LARGEST:
            samples, lows, highs = (np.clip(part, -_LARGEST, _LARGEST) for part in (samples, lows, highs))
        offset = samples.mean()
        padded = np.zeros((len(starts) + 1) * hop, np.float32)
        if before is not None:
            padded[:hop] = before - offset
        np.subtract(samples, offset, out=padded[hop : hop + len(samples)])
        before = samples[-hop:]
        yield FrameBlock(samples, lows, highs, _power(padded.reshape(-1, hop)))


def _regrouped(blocks: Iterable[Samples], size: int) -> Iterator[Samples]:
    """Runs of `size` samples. A remainder under half of that joins the last."""
    held: list[Samples] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        while count >= size + size // 2:
            joined = held[0] if len(held) == 1 else np.concatenate(held)
            yield joined[:size]
            held, count = [joined[size:]], count - size
    if count:
        yield np.concatenate(held, dtype=np.float32)


def _power(hops: Samples) -> Samples:
    count, hop = len(hops) - 1, hops.shape[1]
    window, step = _window(hop), max(_SAMPLES_PER_TRANSFORM // (2 * hop), 1)
    frames = windows(hops, count, 2 * hop, hop)
    power = np.empty((count, hop + 1), np.float32)
    for first in range(0, count, step):
        spectra = np.fft.rfft(frames[first : first + step] * window, norm="forward")
        np.square(np.abs(spectra), out=power[first : first + step])
    power[:, ::hop] /= 2
    return power


def windows(values: Floats, count: int, size: int, step: int) -> Floats:
    """View contiguous values as `[count, size]`, at a twentieth of the cost of `sliding_window_view`."""
    return np.ndarray((count, size), values.dtype, values, strides=(step * values.itemsize, values.itemsize))


@lru_cache(maxsize=8)
def _window(hop: int) -> Samples:
    """The Vorbis window: it leaks little, and at half overlap every sample's energy counts once."""
    rising = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop))
    window: Samples = (2 * np.sin(np.pi / 2 * rising**2)).astype(np.float32)
    return window


def decibels(power: float) -> float:
    return 10 * float(np.log10(max(power, 1e-30)))
