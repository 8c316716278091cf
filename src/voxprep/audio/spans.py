"""Measuring and cutting a stream of blocks in bounded memory. Spans are in samples."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples

Span = tuple[int, int]


def cut(blocks: Iterable[Samples], spans: Iterable[Span]) -> Iterator[Samples]:
    """The samples of each span. Spans may overlap, and must come in the order of their starts."""
    stream = iter(blocks)
    held, held_end = np.zeros(0, np.float32), 0
    for start, end in spans:
        while held_end < end:
            if (block := next(stream, None)) is None:
                raise EOFError(f"the recording ends after {held_end} of {end} samples")
            wanted = held[len(held) - max(held_end - start, 0) :]
            held, held_end = np.concatenate([wanted, block]), held_end + len(block)
        first = len(held) - (held_end - start)
        yield held[first : first + end - start]


def hop_energies(blocks: Iterable[Samples], hop: int) -> tuple[NDArray[np.float64], int, float]:
    """The sum of squares of each whole hop and then of the rest, the number of samples, and their peak."""
    energies = []
    rest, length, peak = np.zeros(0), 0, 0.0
    for block in blocks:
        length += len(block)
        peak = max(peak, float(np.abs(block).max(initial=0)))
        squares = np.concatenate([rest, np.square(block, dtype=np.float64)])
        whole, rest = np.split(squares, [len(squares) // hop * hop])
        energies.append(whole.reshape(-1, hop).sum(1))
    return np.concatenate([*energies, [rest.sum()]]), length, peak
