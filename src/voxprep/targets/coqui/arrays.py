"""Durations as the matrix that Coqui stores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def path_matrix(durations: Sequence[int], dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros and ones, [tokens, frames]."""
    return np.repeat(np.eye(len(durations), dtype=dtype), durations, axis=1)
