"""The distribution of one measure, in round bins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxprep.quality.scales import Scale

_MOST_BINS = 24


@dataclass(frozen=True, slots=True)
class Histogram:
    scale: Scale
    counts: list[int]
    edges: list[str]
    median: str


def histogram(values: Sequence[float], scale: Scale) -> Histogram:
    numbers = np.asarray(values, np.float64)
    least = max((numbers.max() - numbers.min()) / _MOST_BINS, 10.0**-scale.digits)
    power = 10.0 ** math.floor(math.log10(least))
    width = next(step * power for step in (1, 2, 5, 10) if step * power >= least)
    # The nudge keeps a value that lies on an edge from falling just below it.
    bins = np.floor(numbers / width + 1e-9).astype(np.int64)
    counts = np.bincount(bins - bins.min())
    edges = [f"{(bins.min() + i) * width:,.6g}" for i in range(len(counts) + 1)]
    return Histogram(scale, counts.tolist(), edges, f"{np.median(numbers):,.{scale.digits}f}")
