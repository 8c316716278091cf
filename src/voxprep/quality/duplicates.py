"""Clips that hold the same recording, found by their signatures in near-linear time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.quality.frames import Floats
from voxprep.quality.signature import LENGTH, unpacked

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
