"""Trains the aligner, from a flat start on transcripts that have no timings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from voxprep.models.aligner.chain import PAUSE, Chain, Doubles, HmmState, Indexes, chain_of, pauses_on
from voxprep.models.aligner.decode import SEARCH_SCALE, cue_scores, match
from voxprep.models.aligner.features import HOP, RATE, Features, Floats
from voxprep.models.aligner.mixtures import Mixtures, grown_mixtures, moments, single_gaussians
from voxprep.models.aligner.model import Aligner
from voxprep.models.aligner.sounds import SpokenWord
from voxprep.models.aligner.transforms import Voice, by_label, discriminant
from voxprep.models.aligner.trellis import best_path, occupancy

# The weight of the model in each round, and the links that are weighed around the best path. A model
# that is trusted early keeps its first mistakes.
_ANNEALING = ((0.03, 200), (0.04, 200), (0.05, 96), (0.07, 96), (0.1, 64), (0.1, 64), (0.15, 64), (0.2, 64))
_FIRST_BAND = 400
# The searches leave the interpreter free about two thirds of the time. Sums are added in the clips' order.
_THREADS = 2
# The cues stay in at a lower weight, so that no state drifts into its neighbour's sound.
_FIRST_CUE_WEIGHT, _CUE_WEIGHT = 0.5, 0.3


def flat_start(examples: Sequence[Example]) -> Mixtures:
    """One Gaussian a state, over the cepstra."""
    features, chains = [e.features for e in examples], [chain_of(e.words) for e in examples]
    mixtures = _round(features, chains, None, 0.0, _FIRST_BAND)
    for weight, band in _ANNEALING:
        mixtures = _round(features, chains, mixtures, weight, band)
    return mixtures


def _round(
    features: Sequence[Features], chains: Sequence[Chain], model: Mixtures | None, weight: float, band: int
) -> Mixtures:
    def summed_moments(own: Features, chain: Chain) -> Doubles:
        scores = cue_scores(own.cues, chain.states) * np.float32(_CUE_WEIGHT if model else _FIRST_CUE_WEIGHT)
        if model:
            scores += np.float32(weight) * model.scores(own.cepstra, chain.states)
        return occupancy(chain, scores, best_path(chain, scores), band).T @ moments(own.cepstra)

    sums: dict[HmmState, Doubles] = defaultdict(lambda: np.zeros(1))
    with ThreadPoolExecutor(_THREADS) as threads:
        for chain, rows in zip(chains, threads.map(summed_moments, features, chains), strict=True):
            for state, summed in zip(chain.states, rows, strict=True):
                sums[state] = sums[state] + summed
    return single_gaussians(sums)


# The most Gaussians a state may have in each round.
_ROUNDS, _QUICK_ROUNDS = (1, 2, 4, 8), (2, 8)
_QUICK_START_FRAMES = 60 * RATE // HOP
# Clips that a model has not seen fit it by 0.5 or more, and by about 0 if it learnt from wrong transcripts.
_TRIAL_CLIPS, _LEAST_TRIAL_FIT = 8, 0.3
# With fewer clips, a low fit says too little to leave one out.
_FEWEST_TO_SIFT = 8
# Shares of the median fit. To leave a right clip out of training costs less than to call it suspect.
_SIFTED_SHARE, _SUSPECT_SHARE = 0.7, 0.33
# How long a word takes to die away, and how far ahead of itself it shows in the features.
_FADE_FRAMES, _ONSET_FRAMES = 5, 5


@dataclass(frozen=True, slots=True)
class Example:
    features: Features
    words: Sequence[SpokenWord]
    speaker: str
    doubted: Sequence[int] = ()
    """The numbers of the phones that may have been said otherwise. The model learns nothing from them."""


def train(examples: Sequence[Example]) -> Aligner:
    """Each example must have frames enough for its words."""
    examples, colours = _in_usual_colours(examples)
    mixtures = flat_start(examples)
    if len(examples) >= _FEWEST_TO_SIFT:
        # A model that learnt from a wrong transcript would go on to vouch for it.
        fits = [match(mixtures, e.features.cepstra, e.words).fit for e in examples]
        median = float(np.median(fits))
        limit = min(_SIFTED_SHARE * median, median)
        examples = list(compress(examples, (fit >= limit for fit in fits)))
    aligner, frames = _refined(mixtures, examples, colours, _ROUNDS)
    fits = [match(aligner.mixtures, f, e.words).fit for f, e in zip(frames, examples, strict=True)]
    return replace(aligner, suspect_below=_SUSPECT_SHARE * float(np.median(fits)))


def train_quickly(examples: Sequence[Example]) -> Aligner | None:
    """Train an aligner that only has to tell sounds apart. Give None if most transcripts are wrong."""
    examples, colours = _in_usual_colours(examples)
    ends = np.cumsum([len(example.features.cepstra) for example in examples])
    seen = min(int(np.searchsorted(ends, _QUICK_START_FRAMES)) + 1, len(examples) * 4 // 5)
    mixtures = flat_start(examples[:seen])
    fits = [match(mixtures, e.features.cepstra, e.words).fit for e in examples[seen:][:_TRIAL_CLIPS]]
    if np.median(fits) < _LEAST_TRIAL_FIT:
        return None
    return _refined(mixtures, examples, colours, _QUICK_ROUNDS)[0]


def _refined(
    mixtures: Mixtures, examples: Sequence[Example], colours: Mapping[str, Floats], rounds: Sequence[int]
) -> tuple[Aligner, list[Floats]]:
    """Learn the transforms and grow the mixtures. Give each example's frames after the transforms too."""
    frames = [example.features.cepstra for example in examples]
    chains = [chain_of(example.words) for example in examples]
    for most in rounds:
        paths = [
            best_path(c, SEARCH_SCALE * mixtures.scores(f, c.states))
            for f, c in zip(frames, chains, strict=True)
        ]
        chains = [chain_of(e.words, pauses_on(c, p)) for e, c, p in zip(examples, chains, paths, strict=True)]
        states, labels = _labels(chains, paths)
        projection, average, voices, frames = _transforms(examples, _without_context(states)[labels])
        doubted = [np.isin(c.phone[p], e.doubted) for e, c, p in zip(examples, chains, paths, strict=True)]
        mixtures = grown_mixtures(_by_state(np.vstack(frames), states, labels, np.concatenate(doubted)), most)
    colours = {speaker: colours[speaker] for speaker in voices}
    return Aligner(projection, mixtures, average, voices, colours, 0.0, len(labels) * HOP / RATE), frames


def _in_usual_colours(examples: Sequence[Example]) -> tuple[list[Example], dict[str, Floats]]:
    """Lean each example on its speaker's usual colour, and give those too."""
    heard: dict[str, list[Features]] = {}
    for example in examples:
        heard.setdefault(example.speaker, []).append(example.features)
    colours = {
        speaker: np.average([f.colour for f in clips], 0, [f.spoken for f in clips]).astype(np.float32)
        for speaker, clips in heard.items()
    }
    return [replace(e, features=e.features.given(colours[e.speaker])) for e in examples], colours


def _labels(chains: Sequence[Chain], paths: Sequence[Indexes]) -> tuple[list[HmmState], Indexes]:
    """All states, and the index of one for each frame of the examples, end to end."""
    numbers: dict[HmmState, int] = {}
    labels = [
        np.array([numbers.setdefault(state, len(numbers)) for state in chain.states])[chain.state[path]]
        for chain, path in zip(chains, paths, strict=True)
    ]
    return list(numbers), np.concatenate(labels)


def _by_state(
    frames: Floats, states: Sequence[HmmState], labels: Indexes, doubted: NDArray[np.bool_]
) -> dict[HmmState, Floats]:
    """The ends of pauses are left out. A pause that learnt from them would come to eat into the words."""
    paused = labels == states.index(PAUSE)
    near_speech = np.convolve(~paused, np.ones(_ONSET_FRAMES + 1 + _FADE_FRAMES))[_ONSET_FRAMES:][
        : len(paused)
    ]
    used = (~paused | (near_speech == 0)) & ~doubted
    return {states[label]: rows for label, rows in by_label(frames[used], labels[used]).items()}


def _without_context(states: Sequence[HmmState]) -> Indexes:
    numbers: dict[tuple[str, int], int] = {}
    return np.array([numbers.setdefault((state.sound, state.part), len(numbers)) for state in states])


def _transforms(
    examples: Sequence[Example], labels: Indexes
) -> tuple[Floats, Voice, dict[str, Voice], list[Floats]]:
    """The projection, the average voice, each speaker's, and each example's frames after both."""
    cepstra = np.vstack([example.features.cepstra for example in examples])
    projection = discriminant(cepstra, labels).astype(np.float32)
    projected = cepstra @ projection
    means = np.zeros((labels.max() + 1, projected.shape[1]))
    for label, rows in by_label(projected, labels).items():
        means[label] = rows.mean(axis=0)
    centres = means[labels]
    average = Voice.of(projected, centres)
    speakers = list(dict.fromkeys(example.speaker for example in examples))
    lengths = [len(example.features.cepstra) for example in examples]
    spoken_by = np.repeat([speakers.index(example.speaker) for example in examples], lengths)
    voices = {}
    for number, speaker in enumerate(speakers):
        own = spoken_by == number
        voices[speaker] = average.adapted(projected[own], centres[own])
        projected[own] = voices[speaker].normalise(projected[own])
    return projection, average, voices, np.split(projected, np.cumsum(lengths)[:-1])
