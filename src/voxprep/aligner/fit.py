"""How well a transcript fits its audio.

The likelihood of the transcript means little alone, since it varies with the voice and the room. So it
is placed on a scale from decoys, which are the same phones in the wrong places, to the best state at
every frame.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from voxprep.aligner.chain import PAUSE, Chain, Indexes, chain_of
from voxprep.aligner.features import Floats
from voxprep.aligner.mixtures import Mixtures
from voxprep.aligner.sounds import SpokenWord
from voxprep.aligner.trellis import best_path

# Neighbouring frames overlap and are far from independent, so their likelihoods are scaled down.
SEARCH_SCALE = np.float32(0.3)
# Near its ends a clip may hold a click, a gasp or a scrap of the next, which is no fault of the transcript.
_EDGE_FRAMES, _EDGE_NOISE_COST = 50, 6.0


class Match(NamedTuple):
    """The best path of a transcript. `shortfall` is, for each frame, how much better another state is."""

    chain: Chain
    path: Indexes
    shortfall: Floats
    fit: float


def match(mixtures: Mixtures, frames: Floats, words: Sequence[SpokenWord]) -> Match:
    chain = chain_of(words)
    states = list(dict.fromkeys([*chain.states, *mixtures.plain_states()]))
    columns = {state: column for column, state in enumerate(states)}
    scores = mixtures.scores(frames, states)
    scores -= scores.max(axis=1, keepdims=True)
    for edge in (scores[:_EDGE_FRAMES], scores[-_EDGE_FRAMES:]):
        edge[:, columns[PAUSE]] = np.maximum(edge[:, columns[PAUSE]], -_EDGE_NOISE_COST)

    def follow(chain: Chain) -> tuple[Indexes, Floats]:
        own = scores.take([columns[state] for state in chain.states], axis=1)
        path = best_path(chain, SEARCH_SCALE * own)
        return path, -own[np.arange(len(path)), chain.state[path]]

    path, shortfall = follow(chain)
    decoy = np.mean([follow(chain_of(decoy))[1].sum() for decoy in _decoys(words)])
    return Match(chain, path, shortfall, float(1 - shortfall.sum() / max(decoy, 1e-3)))


def _decoys(words: Sequence[SpokenWord]) -> Iterator[list[SpokenWord]]:
    """The phones backwards and rotated, which keeps the rhythm of the language."""
    phones = [phone for word in words for phone in word.phones]
    third = len(phones) // 3
    for order, turn in ((phones[::-1], 0), (phones, third), (phones[::-1], 2 * third)):
        turned = iter(order[turn:] + order[:turn])
        yield [word._replace(phones=tuple(islice(turned, len(word.phones)))) for word in words]
