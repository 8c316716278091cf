"""Where RVC cuts a recording: at its pauses, and then into overlapping windows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.spans import Span
from voxprep.errors import ClipError

HOP_SECONDS = 0.015
OVERLAP_SECONDS = 0.3
_SILENCE_DB = -42
_WINDOW_HOPS = 4
# In hops: a pause worth a cut, the least time between two cuts, and the most silence left beside speech.
_MIN_PAUSE, _MIN_STRETCH, _MAX_KEPT = 27, 100, 33


def stretches(energies: NDArray[np.float64], hop: int, length: int) -> list[Span]:
    """The spans between long pauses, from the energy of each hop. Raises `ClipError` if all is pause."""
    # Frame k is centred on the start of hop k.
    power = np.convolve(energies, np.ones(_WINDOW_HOPS))[1 : len(energies) + 1] / (_WINDOW_HOPS * hop)
    silent = power < 10 ** (_SILENCE_DB / 10)
    if silent.all():
        raise ClipError(
            "too-quiet",
            f"Its loudest moment is {10 * np.log10(power.max()):.1f} dB, and the slicer takes all below "
            f"{_SILENCE_DB} dB for silence. Amplify the recording.",
        )

    def quietest(first: int, stop: int) -> int:
        return first + int(power[first:stop].argmin())

    frames, begin, found = len(power), 0, []
    pauses = np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2)
    for first, stop in pauses.tolist():
        long, trailing = stop - first >= _MIN_PAUSE, stop == frames
        if long and (trailing or stop - begin >= _MIN_STRETCH) and first > 0:
            found.append((begin, quietest(first, min(first + _MAX_KEPT + 1, stop))))
        elif first > 0 or stop <= _MAX_KEPT:
            continue
        begin = frames if trailing else quietest(max(stop - _MAX_KEPT, first), stop)
    found.append((begin, frames))
    return [(first * hop, min(stop * hop, length)) for first, stop in found if first * hop < length]


def windows(stretch: Span, rate: int, seconds: float) -> Iterator[Span]:
    """Windows that cover the stretch. The last takes all that remains, up to one overlap more."""
    first, end = stretch
    for number in count():
        # The trainers truncate this product as it stands, so a start may be a sample early.
        start = first + int(rate * (seconds - OVERLAP_SECONDS) * number)
        if end - start <= (seconds + OVERLAP_SECONDS) * rate:
            yield start, end
            return
        yield start, start + int(seconds * rate)
