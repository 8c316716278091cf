"""Aligning one clip. The result depends on the clip and the trained aligner alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxprep.aligner.chain import Chain, Doubles, chain_of, pauses_on
from voxprep.aligner.features import HOP, RATE, Features, Floats
from voxprep.aligner.fit import SEARCH_SCALE, match
from voxprep.aligner.model import Aligner
from voxprep.aligner.sounds import SpokenWord
from voxprep.aligner.trellis import best_path, mean_lengths

_BOUNDARY_SCALE = np.float32(0.1)
_BOUNDARY_BAND = 32


@dataclass(frozen=True, slots=True)
class Alignment:
    """`spans` is `[phones, 2]`, in seconds; a gap is a pause. For the fits, see `voxprep.aligner.fit`."""

    spans: Doubles
    word_fits: list[float]
    fit: float


def align(aligner: Aligner, features: Features, words: Sequence[SpokenWord], speaker: str) -> Alignment:
    """There must be frames enough for the words."""
    mixtures, voice = aligner.mixtures, aligner.voices.get(speaker, aligner.average)
    projected = features.cepstra @ aligner.projection
    frames = voice.normalise(projected)
    # Judged before adapting to the clip, which would bend the sound towards a wrong transcript.
    first = match(mixtures, frames, words)
    if speaker not in aligner.voices:
        centres = mixtures.centres(first.chain.states)[first.chain.state[first.path]]
        frames = voice.adapted(projected, centres).normalise(projected)
    chain = chain_of(words, pauses_on(first.chain, first.path))
    edges = _edges(chain, mixtures.scores(frames, chain.states))
    spoken = np.unique(chain.segment[~chain.is_pause])
    spans = np.column_stack([edges[spoken], edges[spoken + 1]])
    return Alignment(spans * HOP / RATE, _word_fits(first.shortfall, spans, words), first.fit)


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
