"""Copies between the host and a device. With CUDA they use pinned memory, and the host does not wait."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor


def upload(parts: Sequence[Tensor], device: torch.device) -> Tensor:
    """One-dimensional CPU tensors, end to end on the device."""
    if device.type != "cuda":
        return torch.cat(list(parts)).to(device)
    # torch keeps pinned blocks for reuse, and hands none out again before its copy has ended.
    with torch.cuda.device(device):
        pinned = torch.empty(sum(map(len, parts)), dtype=parts[0].dtype, pin_memory=True)
        return torch.cat(list(parts), out=pinned).to(device, non_blocking=True)


class Download:
    """Starts copying rows to the host, so that the device can be given its next batch meanwhile."""

    def __init__(self, rows: Tensor) -> None:
        self._arrival = None
        if rows.is_cuda:
            with torch.cuda.device(rows.device):
                self._rows = torch.empty(rows.shape, dtype=rows.dtype, pin_memory=True)
                self._rows.copy_(rows, non_blocking=True)
                self._arrival = torch.cuda.current_stream().record_event()
        else:
            self._rows = rows.cpu()

    def split(self, sizes: Sequence[int]) -> list[Tensor]:
        """Wait for the rows, and give each clip a float32 copy of its own."""
        if self._arrival is not None:
            self._arrival.synchronize()
        return [part.to(torch.float32, copy=True) for part in torch.split(self._rows, list(sizes))]
