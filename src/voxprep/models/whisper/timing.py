"""Finds when each token was said, from the heads of the cross-attention that follow the speech."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from voxprep.audio.decode import Samples
from voxprep.models.recognisers import RATE
from voxprep.models.whisper.network import FRAME, Memory

# Whisper attends to a word a little before it begins.
_EARLY = 0.07


def attention(queries: Tensor, memory: Memory, heads: Sequence[tuple[int, int]], frames: int) -> Samples:
    """Tell how much each token belongs to each frame. `queries` are `[tokens, layers, heads, width]`."""
    total = np.zeros((len(queries), frames), np.float32)
    for layer, head in heads:
        keys = memory.keys[layer][0, head, :frames].float()
        weights = (queries[:, layer, head].float() @ keys.T / keys.shape[1] ** 0.5).softmax(-1)
        total += ((weights - weights.mean(0)) / (weights.std(0, correction=0) + 1e-9)).cpu().numpy()
    return total


def start_times(belonging: Samples) -> list[float]:
    """Give the second at which each row begins, on the best path that takes the rows in order."""
    sums = np.pad(belonging.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
    # For each row and first frame, the best score of the rows before, less what the row gains before it.
    entries, best = [], sums[0]
    for row in sums[1:]:
        entries.append(best - row)
        best = np.maximum.accumulate(entries[-1]) + row
    starts = [belonging.shape[1]]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return [frame * FRAME / RATE + _EARLY for frame in (0, *starts[:0:-1])]
