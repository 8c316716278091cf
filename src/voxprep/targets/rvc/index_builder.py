"""Build a faiss index in a process: `build`'s arguments come as JSON on stdin, and it goes to stdout."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxprep.engine.orphans import die_with_parent

SEED = 0
CLUSTERING_ROUNDS = 5


def read_rows(paths: Sequence[str], counts: Sequence[int], most: int) -> NDArray[np.float32]:
    """Read all the files' rows, or a random `most` of them. Only those are ever in memory."""
    starts = np.cumsum([0, *counts])
    total = int(starts[-1])
    chosen = np.sort(np.random.default_rng(SEED).choice(total, min(total, most), replace=False))
    bounds = np.searchsorted(chosen, starts)
    rows = np.empty((len(chosen), np.load(paths[0]).shape[1]), np.float32)
    for path, start, first, stop in zip(paths, starts, bounds, bounds[1:], strict=False):
        if first < stop:
            rows[first:stop] = np.load(path)[chosen[first:stop] - start]
    return rows


def build(
    paths: Sequence[str], counts: Sequence[int], most_rows: int, centres: int, lists: int, threads: int
) -> Any:
    """Build an IVF index of the rows, or of their k-means centres if there are over `most_rows`."""
    import faiss

    faiss.omp_set_num_threads(threads)
    rows = read_rows(paths, counts, most_rows)
    width = rows.shape[1]
    if sum(counts) > most_rows:
        kmeans = faiss.Kmeans(width, centres, niter=CLUSTERING_ROUNDS, seed=SEED, min_points_per_centroid=1)
        kmeans.train(rows)
        rows = np.asarray(kmeans.centroids)
    index = faiss.index_factory(width, f"IVF{lists},Flat")
    index.train(rows)
    index.add(rows)
    return index


if __name__ == "__main__":
    import faiss

    die_with_parent()
    sys.stdout.buffer.write(faiss.serialize_index(build(**json.load(sys.stdin.buffer))).data)
