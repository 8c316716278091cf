"""Judges whole phones, once the aligner has placed them: which sound each is, and its stress or tone.

The aligner's states see single frames, so they know neither a phone's length nor its pitch.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxprep.models.aligner.chain import Doubles, Indexes
from voxprep.models.aligner.features import Floats
from voxprep.models.aligner.model import open_arrays
from voxprep.models.aligner.sounds import Phone, SpokenWord

_PARTS, _POINTS = 3, 6
_BEFORE, _AFTER, _NEARBY = (20, 12, 5), (4, 8, 14, 22), 50
# In octaves. Larger intervals are compressed, so that creak and slips of an octave do not swamp the tones.
_SMALL_INTERVAL = 0.05
_TONES = np.array(list("123456"))
_SHRINKAGE = 0.1
# A log probability counts down to these, and a label that was never heard gets a third of that.
_LEAST_SOUND, _LEAST_ACCENT = -15.0, -6.0


class Segments(NamedTuple):
    """One row a phone. `shapes` is its spectrum over time, and `contours` the pitch and level around it.

    `beside` marks the tones of the syllables before and after it.
    """

    sounds: NDArray[np.str_]
    accents: NDArray[np.str_]
    shapes: Doubles
    contours: Doubles
    beside: NDArray[np.bool_]

    def take(self, rows: slice | NDArray[np.bool_]) -> Segments:
        return Segments._make(column[rows] for column in self)


def describe(words: Sequence[SpokenWord], spans: Indexes, frames: Floats, prosody: Floats) -> Segments:
    """`spans` has each phone's first frame and end. `prosody` has each frame's pitch, voicing and level."""
    starts, ends = spans.T[:, :, None]
    lengths = np.log(ends - starts)
    edges = np.linspace(starts[:, 0], ends[:, 0], _PARTS + 1, axis=1).astype(int)
    parts = _means(frames, edges[:, :-1], edges[:, 1:])
    points = np.linspace(starts[:, 0], ends[:, 0], _POINTS, axis=1)
    around = np.hstack([starts - _BEFORE, ends + _AFTER])
    times = np.hstack([points, around])
    pitch, voicing, level = (np.interp(times, np.arange(len(frames)), column) for column in prosody.T)
    height = pitch[:, :_POINTS].mean(axis=1, keepdims=True)
    contours = [
        np.arcsinh((pitch - height) / _SMALL_INTERVAL),
        height,
        np.arcsinh(abs(pitch[:, [_POINTS - 2]] - pitch[:, [1]]) / _SMALL_INTERVAL),
        voicing[:, :_POINTS],
        level[:, :_POINTS],
        _means(prosody, starts - _NEARBY, ends + _NEARBY)[:, 0],
        *(np.roll(lengths, shift) for shift in (-1, 0, 1)),
        np.roll(starts, -1) != ends,
    ]
    accents = np.array([_accent(phone, word) for word in words for phone in word.phones])
    return Segments(
        np.array(["".join(phone.sounds) for word in words for phone in word.phones]),
        accents,
        np.hstack([parts.reshape(len(spans), -1), lengths]),
        np.hstack(contours),
        _tones_beside(accents),
    )


def _tones_beside(accents: NDArray[np.str_]) -> NDArray[np.bool_]:
    tones = np.hstack([[""], accents[accents != ""], [""]])[:, None] == _TONES
    beside = np.zeros((len(accents), 2 * len(_TONES)), bool)
    beside[accents != ""] = np.hstack([tones[:-2], tones[2:]])
    return beside


def _accent(phone: Phone, word: SpokenWord) -> str:
    """Give a tone, a stress, or nothing. A word of one syllable is stressed or not as its sentence has it."""
    if not (mark := phone.label[-1]).isdigit():
        return ""
    if phone.label.islower():
        return mark
    if sum(other.label[-1].isdigit() for other in word.phones) < 2:
        return ""
    return "stressed" if mark == "1" else "weak"


def _means(rows: Floats, starts: Indexes, ends: Indexes) -> Doubles:
    sums = np.vstack([np.zeros(rows.shape[1]), np.cumsum(rows, axis=0, dtype=np.float64)])
    starts = starts.clip(0, len(rows) - 1)
    ends = ends.clip(starts + 1, len(rows))
    return np.asarray((sums[ends] - sums[starts]) / (ends - starts)[..., None])


class Classifier(NamedTuple):
    """Linear discriminant analysis with equal priors. The last row of `weights` is the bias."""

    labels: NDArray[np.str_]
    weights: Doubles

    @classmethod
    def fit(cls, rows: Doubles, labels: NDArray[np.str_], known: Doubles) -> Classifier:
        """`known` holds more columns, whose effect on the rows is taken off before they are judged."""
        names = np.unique(labels)
        if len(names) < 2:
            return cls(names[:0], np.zeros((rows.shape[1] + known.shape[1] + 1, 0)))
        mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
        rows, causes = (rows - mean) / spread, np.hstack([labels[:, None] == names, known]).astype(float)
        effects = np.linalg.solve(causes.T @ causes + np.eye(causes.shape[1]), causes.T @ rows)
        rest, centres = rows - causes @ effects, effects[: len(names)].T
        # Few rows leave most directions unseen, so the covariance then leans further on the diagonal.
        shrinkage = max(_SHRINKAGE, rows.shape[1] / (rows.shape[1] + len(rows)))
        covariance = (1 - shrinkage) * rest.T @ rest / len(rows) + shrinkage * np.eye(len(mean))
        weights = np.linalg.solve(covariance, centres)
        bias = -(mean / spread) @ weights - 0.5 * (centres * weights).sum(axis=0)
        return cls(names, np.vstack([weights / spread[:, None], -effects[len(names) :] @ weights, bias]))

    def scores(self, rows: Doubles, labels: NDArray[np.str_], least: float) -> Doubles:
        """Give the log probability of each row's label."""
        logits = rows @ self.weights[:-1] + self.weights[-1]
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        own = labels[:, None] == self.labels
        return np.where(own.any(axis=1), np.maximum((logits * own).sum(axis=1), least), least / 3)


class SegmentModel(NamedTuple):
    sounds: Classifier
    accents: Classifier

    @classmethod
    def fit(cls, clips: Iterable[Segments]) -> SegmentModel:
        phones = Segments._make(map(np.concatenate, zip(*clips, strict=True)))
        sounds = Classifier.fit(phones.shapes, phones.sounds, phones.shapes[:, :0])
        # Each vowel has a length and loudness of its own, and each tone bends those beside it.
        vowels = phones.take(phones.accents != "")
        known = np.hstack([vowels.sounds[:, None] == sounds.labels, vowels.beside])
        return cls(sounds, Classifier.fit(vowels.contours, vowels.accents, known))

    def scores(self, phones: Segments) -> tuple[Doubles, Doubles]:
        """Give the log probability of each phone's sound, and of each stress or tone."""
        vowels = phones.take(phones.accents != "")
        contours = np.hstack([vowels.contours, vowels.sounds[:, None] == self.sounds.labels, vowels.beside])
        return (
            self.sounds.scores(phones.shapes, phones.sounds, _LEAST_SOUND),
            self.accents.scores(contours, vowels.accents, _LEAST_ACCENT),
        )

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), *self.sounds, *self.accents)
        return buffer.getvalue()

    @classmethod
    def load(cls, path: Path) -> SegmentModel:
        with open_arrays(path) as arrays:
            return cls(*(Classifier(arrays[f"arr_{at}"], arrays[f"arr_{at + 1}"]) for at in (0, 2)))
