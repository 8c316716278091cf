"""Aligns one clip and scores how well its transcript fits. No other clip affects the result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from voxprep.models.aligner.chain import PAUSE, Chain, Doubles, HmmState, Indexes, chain_of, pauses_on
from voxprep.models.aligner.features import HOP, RATE, Features, Floats
from voxprep.models.aligner.mixtures import Mixtures
from voxprep.models.aligner.model import Aligner
from voxprep.models.aligner.sounds import CUES, FAMILY, SpokenWord
from voxprep.models.aligner.trellis import best_path, mean_lengths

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


_BOUNDARY_SCALE = np.float32(0.07)
_BOUNDARY_BAND = 32
# The cues hold for any voice and room, which the model may not.
_STRANGER_CUE_WEIGHT = np.float32(1)
_CUE_SPREAD = 0.2
# A frame that is louder or softer in all bands alike says less than a change of balance.
_LOUDNESS_DISCOUNT = 0.6


def cue_scores(cues: Floats, states: Sequence[HmmState]) -> Floats:
    """Gaussian log likelihoods, less a term that all states of a frame share."""
    expected = np.array([CUES[FAMILY[state.sound]][state.part] for state in states])
    weighted = expected @ (np.eye(3) - _LOUDNESS_DISCOUNT / 3) / _CUE_SPREAD**2
    return np.asarray(cues @ weighted.T - 0.5 * (weighted * expected).sum(axis=1), np.float32)


@dataclass(frozen=True, slots=True)
class Alignment:
    """`spans` is `[phones, 2]`, in seconds; a gap is a pause."""

    spans: Doubles
    word_fits: list[float]
    fit: float


def align(aligner: Aligner, features: Features, words: Sequence[SpokenWord], speaker: str) -> Alignment:
    """There must be frames enough for the words."""
    mixtures, frames = aligner.mixtures, normalised(aligner, features, words, speaker)
    first = match(mixtures, frames, words)
    chain = chain_of(words, pauses_on(first.chain, first.path))
    edges = _edges(chain, mixtures.scores(frames, chain.states))
    spoken = np.unique(chain.segment[~chain.is_pause])
    spans = np.column_stack([edges[spoken], edges[spoken + 1]])
    return Alignment(spans * HOP / RATE, _word_fits(first.shortfall, spans, words), first.fit)


def normalised(aligner: Aligner, features: Features, words: Sequence[SpokenWord], speaker: str) -> Floats:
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
