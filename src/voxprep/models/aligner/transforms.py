"""Learned feature transforms: one that tells the states apart, and one for each voice."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from voxprep.models.aligner.chain import Doubles, Indexes
from voxprep.models.aligner.features import Floats

_VOICE_PRIOR_FRAMES = 500
_ROTATION_ROUNDS = 10


def by_label(frames: Floats, labels: Indexes) -> dict[int, Floats]:
    """Give the frames of each label, in their order."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    return dict(zip(names.tolist(), np.split(frames[order], starts)[1:], strict=True))


def discriminant(frames: Floats, labels: Indexes) -> Doubles:
    """A matrix after which frames vary about their state's mean by 1 on each axis.

    It finds the directions that separate the states (linear discriminant analysis), and turns them
    to suit diagonal Gaussians (a semi-tied covariance).
    """
    width = frames.shape[1]
    groups = [rows.astype(np.float64) for rows in by_label(frames, labels).values()]
    counts = np.array([len(group) for group in groups])
    scatters = np.array([(centred := group - group.mean(axis=0)).T @ centred for group in groups])
    within = scatters.sum(axis=0) / len(frames)
    trust = len(frames) / (len(frames) + 5 * width)
    within = trust * within + (1 - trust) * np.diag(np.diag(within)) + 1e-6 * np.eye(width)
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    means = np.array([group.mean(axis=0) for group in groups]) - frames.mean(axis=0)
    _, directions = np.linalg.eigh(whiten.T @ (means.T * counts) @ means @ whiten)
    projection = whiten @ directions[:, ::-1]
    covariances = (projection.T @ scatters @ projection + width * np.eye(width)) / (counts + width)[
        :, None, None
    ]
    return np.asarray(projection @ _rotation(covariances, counts).T)


def _rotation(covariances: Doubles, counts: Indexes) -> Doubles:
    """The rows under which the covariances are most nearly diagonal, by Gales's row-wise updates."""
    rotation = np.eye(covariances.shape[1])
    for _ in range(_ROTATION_ROUNDS):
        variances = ((rotation @ covariances) * rotation).sum(axis=2)
        weighted = np.tensordot(counts[:, None] / variances, covariances, axes=(0, 0))
        for row, matrix in enumerate(weighted):
            direction = np.linalg.solve(matrix, np.linalg.inv(rotation)[:, row])
            rotation[row] = direction / np.linalg.norm(direction)
    return rotation


class Voice(NamedTuple):
    """Means, over frames with a 1 appended, of each frame times itself and times its state's centre.

    They can be averaged, and they settle the affine map that brings the frames to the model.
    """

    with_itself: Doubles
    with_centres: Doubles

    @classmethod
    def of(cls, frames: Floats, centres: Doubles) -> Voice:
        extended = np.column_stack([frames, np.ones(len(frames))])
        return cls(extended.T @ extended / len(frames), extended.T @ centres / len(frames))

    def adapted(self, frames: Floats, centres: Doubles) -> Voice:
        """This voice moved towards the one heard in `frames`: the more of them, the further."""
        share = len(frames) / (len(frames) + _VOICE_PRIOR_FRAMES)
        pairs = zip(self, Voice.of(frames, centres), strict=True)
        return Voice(*((1 - share) * mine + share * heard for mine, heard in pairs))

    def normalise(self, frames: Floats) -> Floats:
        """Apply the likeliest map (constrained MLLR). With unit variances it has a closed form."""
        mean, centre = self.with_itself[-1, :-1], self.with_centres[-1]
        covariance = self.with_itself[:-1, :-1] - np.outer(mean, mean) + 1e-4 * np.eye(len(mean))
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        left, values, right = np.linalg.svd(whiten.T @ (self.with_centres[:-1] - np.outer(mean, centre)))
        matrix = whiten @ (left * (values + np.sqrt(values**2 + 4)) / 2) @ right
        return np.asarray(frames @ matrix.astype(np.float32) + (centre - mean @ matrix), np.float32)
