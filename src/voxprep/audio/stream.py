"""The types that the decoders share."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxprep.errors import ClipError

Samples = NDArray[np.float32]
Seconds = tuple[float, float | None]
"""A span's start and end. No end is the recording's own."""
Quirk = Literal["joined", "mended", "gaps", "clock", "rates", "unfinished"]
"""What is irregular: several parts, a misstated end, gaps, false timestamps, several rates, a broken end."""
BLOCK_FRAMES = 1 << 18


class Block(NamedTuple):
    """Samples as `[channels, frames]`. A decoder's first block has none, and says when the others start."""

    rate: int
    samples: Samples = np.zeros((1, 0), np.float32)
    start: float = 0.0


def corrupt(cause: str) -> ClipError:
    return ClipError("corrupt-audio", f"The file cannot be decoded ({cause}). Copy or export it again.")
