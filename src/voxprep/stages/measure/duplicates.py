"""Finds clips that hold the same recording, by signatures that survive another codec, rate or level."""

from __future__ import annotations

import math
import string
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.stages.measure.frames import BIN_HZ, Floats

# Within the telephone band, which every codec and rate keeps.
_EDGES = np.array([200, 500, 1000, 2000, 3400]) // BIN_HZ
_CELLS, _RIPPLES = 16, 28
# Every other bin of these is kept, smoothed so that it does not matter where the frames fall.
_RIPPLE = slice(2, 2 + 2 * _RIPPLES + 7)
_SMOOTHING = (1, 4, 6, 4, 1)
# The cells end within an even sound, whose edges would otherwise make all long recordings alike.
_REACH = 1.5
# Frames under this share of the loud ones' level have no mass.
_FLOOR = 0.15
_FEWEST_FRAMES = 5
_ALPHABET = np.frombuffer((string.digits + string.ascii_letters + "-_").encode(), np.uint8)
_VALUES = np.zeros(256, np.uint8)
_VALUES[_ALPHABET] = np.arange(64)
_MIDDLE, _STEPS_PER_DEVIATION = 31.5, 9
_STEPS_PER_LOG = 256
LENGTH = 2 + (len(_EDGES) - 1) * _CELLS + _RIPPLES


def outline(power: Samples) -> tuple[Samples, Floats] | None:
    """What a signature needs of `[frames, bins]`: each frame's bands, and the sum of the low bins."""
    if power.shape[1] <= _EDGES[-1]:
        return None
    bands = np.add.reduceat(power[:, : _EDGES[-1]], _EDGES[:-1], axis=1)
    return bands, power[:, _RIPPLE].sum(axis=0, dtype=np.float64)


def signature(outlines: Sequence[tuple[Samples, Floats]]) -> str | None:
    if not outlines:
        return None
    bands = np.concatenate([bands for bands, _ in outlines])
    total = bands.sum(axis=1, dtype=np.float64)
    if not total.any():
        return None
    level = np.sqrt(total)
    mass = np.maximum(level - _FLOOR * (total * level).sum() / total.sum(), 0)
    if np.count_nonzero(mass) < _FEWEST_FRAMES:
        return None
    times, whole = np.arange(len(mass), dtype=np.float64), mass.sum()
    times -= (times * mass).sum() / whole
    spread = math.sqrt((times**2 * mass).sum() / whole)
    cells = _cells(np.sqrt(bands), (times / (spread * _REACH) + 1) / 2 * (_CELLS - 1))
    # On arrays this small, `mean` and `clip` cost three times what their arithmetic does.
    cells /= cells.sum(axis=1, keepdims=True) / _CELLS + 1e-30
    course = np.sqrt(cells)
    course -= course.sum(axis=1, keepdims=True) / _CELLS
    course -= 0.5 * course.sum(axis=0) / len(course)
    low = np.convolve(reduce(np.add, (low for _, low in outlines)), _SMOOTHING, "valid")[::2]
    logs = np.log(low + 1e-3 * low.max() + 1e-30)
    ripple = logs[1:-1] - (logs[:-2] + logs[2:]) / 2
    shape = np.concatenate([_standard(course.ravel()), _standard(ripple - ripple.sum() / _RIPPLES)])
    size = min(max(round(math.log(spread) * _STEPS_PER_LOG), 0), 64 * 64 - 1)
    steps = np.concatenate([divmod(size, 64), np.rint(shape * _STEPS_PER_DEVIATION + _MIDDLE).astype(int)])
    return _ALPHABET.take(steps, mode="clip").tobytes().decode()


def _cells(levels: Floats, places: Floats) -> Floats:
    """`[bands, cells]`. Each frame is shared between the two cells nearest to its place."""
    places = np.minimum(np.maximum(places + 1, 0), _CELLS + 1)
    left = places.astype(np.intp)
    share = places - left
    size = levels.shape[1] * (_CELLS + 3)
    slots = (left + np.arange(0, size, _CELLS + 3)[:, None]).ravel()
    cells = np.zeros(size)
    cells += np.bincount(slots, (levels.T * (1 - share)).ravel(), size)
    cells += np.bincount(slots + 1, (levels.T * share).ravel(), size)
    return cells.reshape(-1, _CELLS + 3)[:, 1 : _CELLS + 1]


def _standard(values: Floats) -> Floats:
    return values / (math.sqrt((values**2).sum() / len(values)) + 1e-12)


def unpacked(signatures: Sequence[str]) -> tuple[Floats, Samples]:
    """The logarithm of each one's spread in time, and its shape as a vector of length 1."""
    letters = np.frombuffer("".join(signatures).encode("ascii", "replace"), np.uint8)
    values = _VALUES[letters].reshape(-1, LENGTH)
    shapes = values[:, 2:].astype(np.float32)
    shapes -= _MIDDLE
    shapes /= np.sqrt(np.einsum("ij,ij->i", shapes, shapes))[:, None]
    return (values[:, 0] * 64.0 + values[:, 1]) / _STEPS_PER_LOG, shapes


Indexes = NDArray[np.intp]

_LEAST_SIMILARITY = 0.97
_SPREAD_TOLERANCE = 0.03
# A pair at that similarity shares a key in one table of four, so 24 tables miss under one in 1,000.
_TABLES, _BITS = 24, 16
_NEIGHBOURS = 2
_PAIRS_AT_ONCE = 1 << 14


def find_duplicates(measures: Sequence[Mapping[str, Any]]) -> dict[int, int]:
    """The index of each copy, and that of the first clip with the same recording."""
    firsts: dict[str, int] = {}
    same = {
        index: firsts.setdefault(signature, index)
        for index, clip in enumerate(measures)
        if isinstance(signature := clip.get("signature"), str) and len(signature) == LENGTH
    }
    if len(firsts) > 1:
        indexes = np.fromiter(firsts.values(), np.intp)
        originals = np.arange(len(measures))
        originals[indexes] = indexes[_groups(*unpacked(list(firsts)))]
        same = dict(zip(same, originals[list(same.values())].tolist(), strict=True))
    return {index: original for index, original in same.items() if index != original}


def _groups(spreads: Floats, shapes: Samples) -> Indexes:
    """For each signature, the first that it is linked to by a chain of matches."""
    groups = np.arange(len(shapes))
    for left, right in _candidates(spreads, shapes):
        unsettled = (np.abs(spreads[left] - spreads[right]) <= _SPREAD_TOLERANCE) & (
            groups[left] != groups[right]
        )
        left, right = left[unsettled], right[unsettled]
        alike = np.einsum("ij,ij->i", shapes[left], shapes[right]) >= _LEAST_SIMILARITY
        groups = _joined(groups, left[alike], right[alike])
    return groups


def _candidates(spreads: Floats, shapes: Samples) -> Iterator[tuple[Indexes, Indexes]]:
    """Pairs that lie on the same side of a few random planes, and next to each other by spread."""
    random = np.random.default_rng(0)
    by_spread = np.argsort(spreads, kind="stable")
    powers = 2 ** np.arange(_BITS, dtype=np.float32)
    for _ in range(_TABLES):
        planes = random.standard_normal((shapes.shape[1], _BITS), np.float32)
        keys = ((shapes @ planes > 0) @ powers).astype(np.uint16)
        order = by_spread[np.argsort(keys[by_spread], kind="stable")]
        keys = keys[order]
        for lag in range(1, _NEIGHBOURS + 1):
            places = np.flatnonzero(keys[lag:] == keys[:-lag])
            for first in range(0, len(places), _PAIRS_AT_ONCE):
                some = places[first : first + _PAIRS_AT_ONCE]
                yield order[some], order[some + lag]


def _joined(groups: Indexes, left: Indexes, right: Indexes) -> Indexes:
    while (groups[left] != groups[right]).any():
        ones, others = groups[left], groups[right]
        np.minimum.at(groups, np.maximum(ones, others), np.minimum(ones, others))
        while ((further := groups[groups]) != groups).any():
            groups = further
    return groups
