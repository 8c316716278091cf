"""Batches of inputs that have one length, for networks whose results padding would change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from voxprep.models.kernels import HostCopy, upload


def by_length(
    network: Callable[[Tensor], Tensor],
    inputs: Sequence[Tensor],
    batch_size: Callable[[int], int],
    device: torch.device,
) -> list[Tensor]:
    """Run the network on stacks of the inputs, and return a float32 CPU tensor for each.

    On CUDA, a short batch is filled up with copies. cuDNN makes a plan for each shape, which takes longer
    than the batch, and another plan would round a clip's numbers differently.
    """
    groups = defaultdict(list)
    for row, one in enumerate(inputs):
        groups[len(one)].append(row)
    started = []
    for length, rows in groups.items():
        size = batch_size(length)
        for batch in (rows[first : first + size] for first in range(0, len(rows), size)):
            filled = batch + batch[:1] * (size - len(batch)) if device.type == "cuda" else batch
            stack = upload([inputs[row].flatten() for row in filled], device)
            outputs = network(stack.view(len(filled), *inputs[batch[0]].shape))
            started.append((batch, HostCopy(outputs[: len(batch)])))
    results = {
        row: result[0]
        for batch, copy in started
        for row, result in zip(batch, copy.split([1] * len(batch)), strict=True)
    }
    return [results[row] for row in range(len(inputs))]
