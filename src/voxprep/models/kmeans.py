"""Seeded k-means."""

from __future__ import annotations

import torch
from torch import Tensor

from voxprep.models.kernels import Linear

_ROUNDS = 25
# Stop when a round lowers the squared error by less than this share.
_TOLERANCE = 1e-3
_ROWS_AT_ONCE = 2048
# The start is chosen among this many points for each centre, as it takes one pass over them per centre.
_START_POINTS = 8


def nearest(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """For each point, the index of the closest centre and the squared distance to it."""
    score = Linear(centres, centres.square().sum(1) / -2)
    indices, distances = [], []
    for part in torch.split(points, _ROWS_AT_ONCE):
        best, index = score(part).max(1)
        indices.append(index)
        distances.append((part.square().sum(1) - 2 * best).clamp(min=0))
    return torch.cat(indices), torch.cat(distances)


def kmeans(points: Tensor, size: int, seed: int) -> Tensor:
    """Up to `size` centres, each the nearest to some point; fewer if the points are not distinct enough."""
    centres = _start(points, size, torch.Generator().manual_seed(seed))
    previous = float("inf")
    for _ in range(_ROUNDS):
        index, distances = nearest(points, centres)
        counts = index.bincount(minlength=len(centres))
        error = float(distances.sum())
        if counts.all() and error >= previous * (1 - _TOLERANCE):
            return centres
        previous = error
        centres = torch.zeros_like(centres).index_add_(0, index, points) / counts.clamp(min=1)[:, None]
        empty = counts == 0
        centres[empty] = points[distances.topk(int(empty.sum())).indices]
    return centres[nearest(points, centres)[0].bincount(minlength=len(centres)) > 0]


def _start(points: Tensor, size: int, generator: torch.Generator) -> Tensor:
    """k-means++: each centre is a point, drawn with odds of its squared distance from those before it."""
    sample = points[torch.randperm(len(points), generator=generator)[: size * _START_POINTS]]
    norms = sample.square().sum(1)
    distances = torch.full_like(norms, torch.inf)
    chosen = [0]
    while len(chosen) < size:
        last = chosen[-1]
        new = norms + norms[last] - 2 * (sample @ sample[last])
        # What rounding leaves of the distance between equal points must not count as a distance.
        distances = distances.minimum(new.where(new > 1e-5 * norms, 0))
        if not distances.any():
            break
        chosen.append(int(torch.multinomial(distances, 1, generator=generator)))
    return sample[chosen]
