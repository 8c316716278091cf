"""Weighs a clip's audio against transcripts that differ in a few phones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from voxprep.models.aligner.chain import Chain, HmmState, Indexes, chain_of, pauses_on
from voxprep.models.aligner.decode import SEARCH_SCALE, normalised
from voxprep.models.aligner.features import Features, Floats
from voxprep.models.aligner.model import Aligner
from voxprep.models.aligner.sounds import SpokenWord
from voxprep.models.aligner.trellis import best_path

# A frame that no state of the transcript explains, such as a breath or creak, must not outweigh the rest.
_WORST_FRAME = 7.0
_NEARBY_PHONES = 3


class Evidence(NamedTuple):
    gain: float
    """How much better the other transcript fits than the first, as a log likelihood summed over frames."""
    misfit: float
    """How much better any state fits a frame than the other transcript does, near where the two differ."""


class Comparison:
    """One clip with its first transcript. There must be frames enough for each transcript."""

    def __init__(
        self, aligner: Aligner, features: Features, words: Sequence[SpokenWord], speaker: str
    ) -> None:
        self._mixtures = aligner.mixtures
        self._frames = normalised(aligner, features, words, speaker)
        plain = self._mixtures.plain_states()
        self._best = self._mixtures.scores(self._frames, plain).max(axis=1, keepdims=True)
        self._columns: dict[HmmState, Floats] = {}
        self._first = _sounds(words)
        self._score = float(self._follow(words)[2].sum())

    def against(self, words: Sequence[SpokenWord]) -> Evidence:
        chain, path, scores = self._follow(words)
        other = _sounds(words)
        start = Prefix.similarity(self._first, other)
        end = len(other) - Postfix.similarity(self._first, other)
        # The phone at each link. A pause counts to the phone before it.
        phone = np.cumsum(np.diff(chain.segment, prepend=-1).astype(bool) & ~chain.is_pause)[path] - 1
        nearby = (min(start, end) - _NEARBY_PHONES <= phone) & (phone < max(start, end) + _NEARBY_PHONES)
        misfit = -scores[nearby & ~chain.is_pause[path]].mean()
        return Evidence(float(scores.sum()) - self._score, float(misfit))

    def _follow(self, words: Sequence[SpokenWord]) -> tuple[Chain, Indexes, Floats]:
        """Give the best path and each frame's score on it. A first pass settles the pauses."""
        chain = chain_of(words)
        chain = chain_of(words, pauses_on(chain, best_path(chain, SEARCH_SCALE * self._scores(chain))))
        scores = self._scores(chain)
        path = best_path(chain, SEARCH_SCALE * scores)
        return chain, path, scores[np.arange(len(path)), chain.state[path]]

    def _scores(self, chain: Chain) -> Floats:
        if new := [state for state in chain.states if state not in self._columns]:
            scores = np.maximum(self._mixtures.scores(self._frames, new) - self._best, -_WORST_FRAME)
            self._columns.update(zip(new, scores.T, strict=True))
        return np.column_stack([self._columns[state] for state in chain.states])


def _sounds(words: Sequence[SpokenWord]) -> list[tuple[str, ...]]:
    return [phone.sounds for word in words for phone in word.phones]
