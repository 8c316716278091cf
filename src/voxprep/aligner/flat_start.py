"""The first model, from transcripts with no timings: annealed forward-backward, guided by band levels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voxprep.aligner.chain import Chain, Doubles, State
from voxprep.aligner.features import Features, Floats
from voxprep.aligner.mixtures import Mixtures, moments, single_gaussians
from voxprep.aligner.sounds import CUES, FAMILY
from voxprep.aligner.trellis import best_path, occupancy

# The weight of the model in each round, and the links that are weighed around the best path. A model
# that is trusted early keeps its first mistakes.
_ROUNDS = ((0.03, 200), (0.04, 200), (0.05, 96), (0.07, 96), (0.1, 64), (0.1, 64), (0.15, 64), (0.2, 64))
_FIRST_BAND = 400
# The cues stay in at a lower weight, so that no state drifts into its neighbour's sound.
_FIRST_CUE_WEIGHT, _CUE_WEIGHT = 0.5, 0.3
_CUE_SPREAD = 0.2
# A frame that is louder or softer in all bands alike says less than a change of balance.
_LOUDNESS_DISCOUNT = 0.6


def flat_start(features: Sequence[Features], chains: Sequence[Chain]) -> Mixtures:
    """One Gaussian a state, over the cepstra."""
    mixtures = _round(features, chains, None, 0.0, _FIRST_BAND)
    for weight, band in _ROUNDS:
        mixtures = _round(features, chains, mixtures, weight, band)
    return mixtures


def _round(
    features: Sequence[Features], chains: Sequence[Chain], model: Mixtures | None, weight: float, band: int
) -> Mixtures:
    sums: dict[State, Doubles] = defaultdict(lambda: np.zeros(1))
    for (cepstra, cues, *_), chain in zip(features, chains, strict=True):
        scores = cue_scores(cues, chain.states) * np.float32(_CUE_WEIGHT if model else _FIRST_CUE_WEIGHT)
        if model:
            scores += np.float32(weight) * model.scores(cepstra, chain.states)
        shares = occupancy(chain, scores, best_path(chain, scores), band)
        for state, summed in zip(chain.states, shares.T @ moments(cepstra), strict=True):
            sums[state] = sums[state] + summed
    return single_gaussians(sums)


def cue_scores(cues: Floats, states: Sequence[State]) -> Floats:
    """Gaussian log likelihoods, less a term that all states of a frame share."""
    expected = np.array([CUES[FAMILY[state.sound]][state.part] for state in states])
    weighted = expected @ (np.eye(3) - _LOUDNESS_DISCOUNT / 3) / _CUE_SPREAD**2
    return np.asarray(cues @ weighted.T - 0.5 * (weighted * expected).sum(axis=1), np.float32)
