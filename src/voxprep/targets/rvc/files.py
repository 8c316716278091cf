"""A piece's length, and its 16 kHz copy."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from voxprep.audio.decode import Samples, open_stream
from voxprep.corpus.clip import Clip
from voxprep.errors import ClipError
from voxprep.targets.rvc.layout import MODEL_RATE

_USUAL_SECONDS = 3.7


def seconds(clip: Clip) -> float:
    """A piece's length. A clip that is not cut yet counts as one usual piece."""
    return _USUAL_SECONDS if clip.start is None or clip.end is None else clip.end - clip.start


def read_16k(path: Path) -> Samples:
    """Any 16 kHz recording, as the mean of its channels."""
    with open_stream(path) as stream:
        if stream.rate != MODEL_RATE:
            raise ClipError(
                "wrong-rate",
                f"{path.name} is at {stream.rate} Hz instead of {MODEL_RATE}. Slice the recordings again.",
            )
        return np.concatenate([np.zeros(0, np.float32), *stream.blocks])
