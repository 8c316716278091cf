"""Aligning one clip. The result depends on the clip and the trained aligner alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxprep.aligner.chain import Chain, Doubles, chain_of, pauses_on
from voxprep.aligner.features import HOP, RATE, Features, Floats
from voxprep.aligner.fit import SEARCH_SCALE, match
from voxprep.aligner.flat_start import cue_scores
from voxprep.aligner.model import Aligner
from voxprep.aligner.sounds import SpokenWord
from voxprep.aligner.trellis import best_path, mean_lengths

_BOUNDARY_SCALE = np.float32(0.07)
_BOUNDARY_BAND = 32
# The cues hold for any voice and room, which the model may not.
_STRANGER_CUE_WEIGHT = np.float32(1)


@dataclass(frozen=True, slots=True)
class Alignment:
    """`spans` is `[phones, 2]`, in seconds; a gap is a pause. For the fits, see `voxprep.aligner.fit`."""

    spans: Doubles
    word_fits: list[float]
    fit: float


def align(aligner: Aligner, features: Features, words: Sequence[SpokenWord], speaker: str) -> Alignment:
    """There must be frames enough for the words."""
    mixtures, frames = aligner.mixtures, _normalised(aligner, features, words, speaker)
    first = match(mixtures, frames, words)
    chain = chain_of(words, pauses_on(first.chain, first.path))
    edges = _edges(chain, mixtures.scores(frames, chain.states))
    spoken = np.unique(chain.segment[~chain.is_pause])
    spans = np.column_stack([edges[spoken], edges[spoken + 1]])
    return Alignment(spans * HOP / RATE, _word_fits(first.shortfall, spans, words), first.fit)


def _normalised(aligner: Aligner, features: Features, words: Sequence[SpokenWord], speaker: str) -> Floats:
    """A speaker who was not heard in training is learnt from this one clip, by a first alignment."""
    if speaker in aligner.voices:
        projected = features.given(aligner.colours[speaker]).cepstra @ aligner.projection
        return aligner.voices[speaker].normalise(projected)
    projected, chain = features.cepstra @ aligner.projection, chain_of(words)
    scores = aligner.mixtures.scores(aligner.average.normalise(projected), chain.states)
    path = best_path(
        chain, SEARCH_SCALE * scores + _STRANGER_CUE_WEIGHT * cue_scores(features.cues, chain.states)
    )
    centres = aligner.mixtures.centres(chain.states)[chain.state[path]]
    return aligner.average.adapted(projected, centres).normalise(projected)


def _edges(chain: Chain, scores: Floats) -> Doubles:
    """The edges of all segments, in frames.

    The best path settles where the pauses are. Each boundary is then the mean over all paths with those
    pauses, which is steadier than the best path's own and finer than a frame.
    """
    path = best_path(chain, SEARCH_SCALE * scores)
    settled = chain.with_pauses_of(path)
    return np.append(0, np.cumsum(mean_lengths(settled, _BOUNDARY_SCALE * scores, path, _BOUNDARY_BAND)))


def _word_fits(shortfall: Floats, spans: Doubles, words: Sequence[SpokenWord]) -> list[float]:
    """The mean shortfall a frame, negated. Short words are damped, since their means are noisy."""
    summed = np.append(0, np.cumsum(shortfall, dtype=np.float64))
    ends = np.cumsum([len(word.phones) for word in words])
    bounds = np.array([spans[np.append(0, ends[:-1]), 0], spans[ends - 1, 1]])
    before, after = np.interp(bounds, np.arange(len(summed)), summed)
    return [float(fit) for fit in (before - after) / (bounds[1] - bounds[0] + 10)]
