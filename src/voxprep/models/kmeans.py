"""Cluster points with faiss's k-means.

Run as a program, this module is faiss's process, so it must not import torch at the top.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

from voxprep.errors import VoxprepError, setting
from voxprep.models.faiss_process import run_module

if TYPE_CHECKING:
    from torch import Tensor

_ROUNDS = 10
_ROWS_AT_ONCE = 2048


def nearest(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Find each point's closest centre. Return its index and the squared distance to it."""
    import torch

    from voxprep.models.kernels import Linear

    score = Linear(centres, centres.square().sum(1) / -2)
    indices, distances = [], []
    for part in torch.split(points, _ROWS_AT_ONCE):
        best, index = score(part).max(1)
        indices.append(index)
        distances.append((part.square().sum(1) - 2 * best).clamp(min=0))
    return torch.cat(indices), torch.cat(distances)


def lloyd(points: Tensor, size: int, rounds: int, seed: int) -> Tensor:
    """Find `size` centres on the points' device, from a random start. It gives the same ones every time."""
    import torch

    centres = points[torch.randperm(len(points), generator=torch.Generator().manual_seed(seed))[:size]]
    for _ in range(rounds):
        owners, order = nearest(points, centres)[0].sort(stable=True)
        counts = owners.bincount(minlength=size)
        means = torch.segment_reduce(points[order], "mean", lengths=counts)
        centres = torch.where(counts[:, None] > 0, means, centres)
    return centres


def kmeans(points: Tensor, size: int, seed: int) -> Tensor:
    """Find up to `size` centres of float32 points. A centre that is nearest to no point is left out."""
    import torch

    width, request = points.shape[1], points.contiguous().numpy().data.cast("B")
    try:
        found = run_module(__name__, request, width, size, seed, torch.get_num_threads())
    except ChildProcessError as error:
        raise VoxprepError(
            f"The codebook cannot be fitted ({error}). Run again, or use "
            f"{setting('model', {'codebook': 'FILE'})}."
        ) from None
    centres = torch.tensor(np.frombuffer(found, np.float32)).view(-1, width)
    return centres[torch.unique(nearest(points, centres)[0])]


def _main(width: int, size: int, seed: int, threads: int) -> None:
    import faiss

    faiss.omp_set_num_threads(threads)
    # This approximates k-means++. From faiss's default, a random start, small clusters are often missed.
    start = faiss.ClusteringInitMethod_AFK_MC2
    model = faiss.Kmeans(width, size, niter=_ROUNDS, seed=seed, init_method=start, min_points_per_centroid=1)
    model.train(np.frombuffer(sys.stdin.buffer.read(), np.float32).reshape(-1, width))
    sys.stdout.buffer.write(np.asarray(model.centroids).data)


if __name__ == "__main__":
    _main(*map(int, sys.argv[1:]))
