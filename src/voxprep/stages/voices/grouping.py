"""Groups voice vectors by speaker, in a time that grows with their number times that of the speakers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.intp]

SAME_VOICE = 0.58
"""The least `likeness` of one person's speech. Two people stay below it, and two days of one well above."""
# A vector of this many seconds holds as much of the words as of the voice.
_NOISE_SECONDS = 1.0
_PROOF_SECONDS, _UNLIKE = 6.0, 0.45
_BLOCK = 256


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def _scaled(vectors: Floats, seconds: Floats) -> Floats:
    """Lengthen unit vectors by what the lack of speech takes from their cosines."""
    return np.asarray(unit(vectors) * np.sqrt(1 + _NOISE_SECONDS / seconds)[:, None], np.float32)


def likeness(one: Floats, one_seconds: Floats, other: Floats, other_seconds: Floats) -> Floats:
    """Estimate the cosine that each pair of vectors would have if both were made from much speech."""
    return np.asarray(_scaled(one, one_seconds) @ _scaled(other, other_seconds).T)


def likeness_by_blocks(
    one: Floats, one_seconds: Floats, other: Floats, other_seconds: Floats
) -> Iterator[tuple[int, Floats]]:
    """Give the rows of `likeness` a few at a time, with the number of the first."""
    columns = _scaled(other, other_seconds).T
    for first in range(0, len(one), _BLOCK):
        block = slice(first, first + _BLOCK)
        yield first, _scaled(one[block], one_seconds[block]) @ columns


def pooled(vectors: Floats, seconds: Floats, labels: Labels) -> tuple[Floats, Floats]:
    """Give each group's mean vector and its seconds."""
    weights = np.bincount(labels, seconds).astype(float)
    sums = np.zeros((len(weights), vectors.shape[1]), np.float32)
    np.add.at(sums, labels, vectors * seconds[:, None].astype(np.float32))
    return sums / np.maximum(weights, 1e-9)[:, None].astype(np.float32), weights


class Groups(NamedTuple):
    """Each vector's group, and each group's mean vector and seconds."""

    labels: Labels
    means: Floats
    seconds: Floats

    def joined(self, places: Labels) -> Groups:
        """Join the groups that have the same place, and number them in the order of the places."""
        places = np.unique(places, return_inverse=True)[1]
        return Groups(places[self.labels], *pooled(self.means, self.seconds, places))


def group(vectors: Iterable[Floats], seconds: Floats) -> Groups:
    """Number the voices of one or more vectors from 0, the one with most seconds first."""
    groups = _gathered(iter(vectors), seconds)
    # Groups that began apart may have grown alike.
    largest = np.argsort(-groups.seconds, kind="stable")[:_BLOCK]
    places = np.arange(len(groups.seconds)) + _BLOCK
    places[largest] = _merged(groups.means[largest], groups.seconds[largest])
    groups = groups.joined(places)
    totals = np.bincount(groups.labels, seconds)
    return groups.joined(np.argsort(np.argsort(-totals, kind="stable")))


def _gathered(vectors: Iterator[Floats], seconds: Floats) -> Groups:
    """Group a block at a time, and add its groups to the earlier ones. Only the groups' vectors are held."""
    labels, count = np.zeros(len(seconds), np.intp), 0
    for first in range(0, len(seconds), _BLOCK):
        block, own = np.stack(list(islice(vectors, _BLOCK))), seconds[first : first + _BLOCK]
        inner = _merged(block, own)
        new, new_weights = pooled(block, own, inner)
        if not first:
            sums, scaled, weights = new[:0], new[:0], new_weights[:0]
        if count + len(new) > len(sums):
            room = (0, count // 2 + len(new))
            sums, scaled = (np.pad(rows, (room, (0, 0))) for rows in (sums, scaled))
            weights = np.pad(weights, room)
        alike = _scaled(new, new_weights) @ scaled[:count].T
        is_new = alike.max(1, initial=0) < SAME_VOICE
        places = np.where(is_new, np.cumsum(is_new) - 1 + count, alike.argmax(1) if count else 0)
        labels[first : first + _BLOCK] = places[inner]
        count += int(is_new.sum())
        np.add.at(sums, places, new * new_weights[:, None].astype(np.float32))
        np.add.at(weights, places, new_weights)
        scaled[places] = _scaled(sums[places], weights[places])
    return Groups(labels, np.divide(sums[:count], weights[:count, None], dtype=np.float32), weights[:count])


def group_recordings(vectors: Iterable[Floats], seconds: Floats) -> Groups:
    """Group the voices of many recordings. A few words make a new voice only if unlike all others."""
    _, means, weights = groups = group(vectors, seconds)
    known = max(int((weights >= _PROOF_SECONDS).sum()), 1)
    places = np.arange(len(weights))
    for first, alike in likeness_by_blocks(means[known:], weights[known:], means[:known], weights[:known]):
        own = places[known + first :][: len(alike)]
        own[:] = np.where(alike.max(1) >= _UNLIKE, alike.argmax(1), own)
    return groups.joined(places)


def _merged(vectors: Floats, seconds: Floats) -> Labels:
    """Join the two groups that are most alike, for as long as any two are one voice."""
    sums, weights, labels = vectors * seconds[:, None], seconds.astype(float), np.arange(len(vectors))
    scaled = _scaled(sums, weights)
    alike = scaled @ scaled.T
    np.fill_diagonal(alike, -np.inf)
    while alike.flat[best := int(alike.argmax())] >= SAME_VOICE:
        one, other = divmod(best, len(alike))
        sums[one] += sums[other]
        weights[one] += weights[other]
        labels[labels == other] = one
        scaled[one] = _scaled(sums[[one]], weights[[one]])[0]
        row = scaled @ scaled[one]
        alike[one] = alike[:, one] = np.where(alike[one] > -np.inf, row, -np.inf)
        alike[other] = alike[:, other] = -np.inf
    return np.unique(labels, return_inverse=True)[1]
