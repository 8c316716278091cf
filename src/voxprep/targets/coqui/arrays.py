"""Arrays as Coqui stores them."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def encode_array(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array))
    return buffer.getvalue()


def path_matrix(durations: Sequence[int], dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros and ones, [tokens, frames]."""
    return np.repeat(np.eye(len(durations), dtype=dtype), durations, axis=1)
