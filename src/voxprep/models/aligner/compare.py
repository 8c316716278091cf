"""Weighs a clip's audio against transcripts that differ in a few phones."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from voxprep.models.aligner import features, intonation
from voxprep.models.aligner.chain import Chain, Doubles, HmmState, Indexes, chain_of, pauses_on
from voxprep.models.aligner.decode import SEARCH_SCALE, normalised
from voxprep.models.aligner.features import Features, Floats
from voxprep.models.aligner.model import Aligner
from voxprep.models.aligner.segments import SegmentModel, Segments, describe
from voxprep.models.aligner.sounds import SpokenWord
from voxprep.models.aligner.train import Example, train_quickly
from voxprep.models.aligner.trellis import best_path

# A frame that no state of the transcript explains, such as a breath or creak, must not outweigh the rest.
_WORST_FRAME = 7.0
_NEARBY_PHONES = 3


class Speech(NamedTuple):
    """A clip's features, with each frame's pitch, voicing and level."""

    features: Features
    prosody: Floats
    speaker: str

    @classmethod
    def of(cls, samples: Floats, speaker: str) -> Speech:
        found = features.extract(samples)
        pitch = intonation.contour(samples, len(found.cepstra))
        return cls(found, np.column_stack([pitch, found.cepstra[:, 0]]), speaker)


class Lesson(NamedTuple):
    """A clip to learn from. `doubted` numbers the phones that may have been said otherwise."""

    speech: Speech
    words: Sequence[SpokenWord]
    doubted: Sequence[int]


class Models(NamedTuple):
    aligner: Aligner
    segments: SegmentModel

    @classmethod
    def train(cls, lessons: Sequence[Lesson]) -> Models | None:
        """Give None if the transcripts are not those of the clips, of which there must be several."""
        examples = [Example(s.features, words, s.speaker, doubted) for s, words, doubted in lessons]
        if not (aligner := train_quickly(examples)):
            return None
        phones = ((Listening(aligner, s).follow(words).segments, doubted) for s, words, doubted in lessons)
        sure = (own.take(~np.isin(range(len(own.sounds)), doubted)) for own, doubted in phones)
        return cls(aligner, SegmentModel.fit(sure))

    @classmethod
    def load(cls, aligner: Path, segments: Path) -> Models:
        return cls(Aligner.load(aligner), SegmentModel.load(segments))


class Followed(NamedTuple):
    """A transcript's best path: each frame's score and phone, and what each phone sounds like."""

    words: Sequence[SpokenWord]
    scores: Floats
    phone: Indexes
    segments: Segments


class Listening:
    """Follows transcripts through one clip. There must be frames enough for each."""

    def __init__(self, aligner: Aligner, speech: Speech) -> None:
        self._aligner, self._speech = aligner, speech
        self._columns: dict[HmmState, Floats] = {}

    def follow(self, words: Sequence[SpokenWord]) -> Followed:
        """A first pass settles the pauses."""
        if not self._columns:
            mixtures = self._aligner.mixtures
            self._frames = normalised(self._aligner, self._speech.features, words, self._speech.speaker)
            self._best = mixtures.scores(self._frames, mixtures.plain_states()).max(axis=1, keepdims=True)
        chain = chain_of(words)
        chain = chain_of(words, pauses_on(chain, best_path(chain, SEARCH_SCALE * self._scores(chain))))
        scores = self._scores(chain)
        path = best_path(chain, SEARCH_SCALE * scores)
        phone = chain.phone[path]
        _, starts, lengths = (a[int(phone.min() < 0) :] for a in np.unique(phone, True, return_counts=True))
        segments = describe(
            words, np.column_stack([starts, starts + lengths]), self._frames, self._speech.prosody
        )
        return Followed(words, scores[np.arange(len(path)), chain.state[path]], phone, segments)

    def _scores(self, chain: Chain) -> Floats:
        if new := [state for state in chain.states if state not in self._columns]:
            scores = np.maximum(self._aligner.mixtures.scores(self._frames, new) - self._best, -_WORST_FRAME)
            self._columns.update(zip(new, scores.T.copy(), strict=True))
        return np.array([self._columns[state] for state in chain.states]).T.copy()


class Evidence(NamedTuple):
    """How much better another transcript fits than the first, as three log likelihood ratios."""

    frames: float
    sounds: float
    accents: float
    misfit: float
    """How much better any state fits a frame than the other transcript does, near where the two differ."""


def differing(words: Sequence[SpokenWord], others: Sequence[SpokenWord]) -> range:
    """Give the numbers of the phones of `words`, from the first to the last that `others` lacks."""
    ours, theirs = ([phone for word in line for phone in word.phones] for line in (words, others))
    start = Prefix.similarity(ours, theirs)
    return range(start, len(ours) - Postfix.similarity(ours[start:], theirs[start:]))


def weigh(model: SegmentModel, first: Followed, other: Followed) -> Evidence:
    ours, theirs = differing(first.words, other.words), differing(other.words, first.words)
    before, after = (
        model.scores(line.segments.take(slice(span.start, span.stop)))
        for line, span in ((first, ours), (other, theirs))
    )
    nearby = np.isin(other.phone, range(max(theirs.start - _NEARBY_PHONES, 0), theirs.stop + _NEARBY_PHONES))
    gain = float(other.scores.sum(dtype=float) - first.scores.sum(dtype=float))
    sounds, accents = map(_gain, before, after)
    return Evidence(gain, sounds, accents, -float(other.scores[nearby].mean()))


def _gain(before: Doubles, after: Doubles) -> float:
    """Compare the means, so that a reading gains nothing by having fewer phones."""
    count = min(len(before), len(after))
    return float(count * (after.mean() - before.mean())) if count else 0.0
