"""Finds clips that hold the same recording, by signatures that survive another codec, rate or level."""

from __future__ import annotations

import math
import string
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.blocks.index import hashes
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
_CENTRED = (_VALUES - _MIDDLE).astype(np.float32)
_Letters = NDArray[np.uint8]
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


def _spreads(letters: _Letters) -> Floats:
    """Give the logarithm of each signature's spread in time."""
    return (_VALUES[letters[:, 0]] * 64.0 + _VALUES[letters[:, 1]]) / _STEPS_PER_LOG


def _shapes(letters: _Letters) -> Samples:
    """Give each signature's shape as a vector of length 1."""
    shapes: Samples = _CENTRED[letters[:, 2:]]
    shapes /= np.sqrt(np.einsum("ij,ij->i", shapes, shapes))[:, None]
    return shapes


Indexes = NDArray[np.intp]

_LEAST_SIMILARITY = 0.97
_SPREAD_TOLERANCE = 0.03
# A pair at that similarity shares a key in one table of four, so 24 tables miss under one in 1,000.
_TABLES, _BITS = 24, 16
_NEIGHBOURS = 2
# Of all 384 planes, 30 lie between such a pair, give or take 5.
_MOST_PLANES_BETWEEN = 64
_PAIRS_AT_ONCE = 1 << 14


def joined_signatures(measures: Iterable[Mapping[str, Any]]) -> bytes:
    """Give `LENGTH` bytes for each clip, which are zeros if it has no signature."""
    signatures = (clip.get("signature") for clip in measures)
    whole = (own if isinstance(own, str) and len(own) == LENGTH else "\0" * LENGTH for own in signatures)
    return "".join(whole).encode("ascii", "replace")


def duplicates_in(signatures: bytes | bytearray) -> dict[int, int]:
    """Give the index of each copy, and that of the first clip with the same recording.

    Chains of matches count. It takes about 150 bytes a clip besides the signatures.
    """
    letters = np.frombuffer(signatures, np.uint8).reshape(-1, LENGTH)
    signed = np.flatnonzero(letters[:, 0])
    _, firsts, same = np.unique(hashes(letters[row].tobytes() for row in signed), True, True)
    groups = np.arange(len(letters))
    groups[signed] = signed[firsts[same]]
    spreads = _spreads(letters)
    for left, right in _candidates(letters, spreads, signed[np.sort(firsts)]):
        unsettled = groups[left] != groups[right]
        left, right = left[unsettled], right[unsettled]
        alike = np.einsum("ij,ij->i", _shapes(letters[left]), _shapes(letters[right])) >= _LEAST_SIMILARITY
        groups = _joined(groups, left[alike], right[alike])
    copies = np.flatnonzero(groups != np.arange(len(groups)))
    return dict(zip(copies.tolist(), groups[copies].tolist(), strict=True))


def _candidates(letters: _Letters, spreads: Floats, rows: Indexes) -> Iterator[tuple[Indexes, Indexes]]:
    """Pairs that lie on the same side of a few random planes, and next to each other by spread."""
    random = np.random.default_rng(0)
    planes = np.hstack([random.standard_normal((LENGTH - 2, _BITS), np.float32) for _ in range(_TABLES)])
    rows = rows[np.argsort(spreads[rows], kind="stable")]
    sides = np.empty((len(rows), _TABLES), np.uint16)
    for first in range(0, len(rows), _PAIRS_AT_ONCE):
        some = slice(first, first + _PAIRS_AT_ONCE)
        sides[some] = np.packbits(_CENTRED[letters[rows[some], 2:]] @ planes > 0, 1, "little").view("<u2")
    for keys in sides.T:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        for lag in range(1, _NEIGHBOURS + 1):
            places = np.flatnonzero(keys[lag:] == keys[:-lag])
            for first in range(0, len(places), _PAIRS_AT_ONCE):
                left, right = (order[places[first : first + _PAIRS_AT_ONCE] + shift] for shift in (0, lag))
                apart = np.bitwise_count(sides[left] ^ sides[right]).sum(axis=1)
                left, right = rows[left], rows[right]
                near = (apart <= _MOST_PLANES_BETWEEN) & (
                    abs(spreads[left] - spreads[right]) <= _SPREAD_TOLERANCE
                )
                yield left[near], right[near]


def _joined(groups: Indexes, left: Indexes, right: Indexes) -> Indexes:
    while (groups[left] != groups[right]).any():
        ones, others = groups[left], groups[right]
        np.minimum.at(groups, np.maximum(ones, others), np.minimum(ones, others))
        while ((further := groups[groups]) != groups).any():
            groups = further
    return groups
