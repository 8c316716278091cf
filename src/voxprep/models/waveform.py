"""HuBERT's convolutions, which turn samples into frames, for a whole batch at once and tile by tile.

The clips lie end to end, each filled up to a whole number of blocks. A block is the samples between
two frames, so a clip's frames fall where they would on its own. Those that reach beyond it are dropped.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor

from voxprep.models.convolutions import fastest_convolution
from voxprep.models.kernels import Linear, upload
from voxprep.models.weights import Weights

# On a CPU a tile stays in the cache. On a GPU it is a share of the batch, and so shrinks with the budget.
CPU_TILE_FRAMES = 64
_GPU_TILES = 8
_GPU_LEAST_TILE_FRAMES = 256
_NORM_EPS = 1e-5


def reach(kernels: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """Count how many samples one frame sees, and how many lie between two frames."""
    field = hop = 1
    for kernel, stride in zip(kernels, strides, strict=True):
        field += (kernel - 1) * hop
        hop *= stride
    return field, hop


class WaveformConvolutions:
    def __init__(self, weights: Weights, kernels: Sequence[int], strides: Sequence[int]) -> None:
        prefix = "feature_extractor.conv_layers"
        self._device, self._dtype = weights.device, weights.coarse().dtype
        # Apple's GPUs have no float64.
        self._exact_device = self._device if self._device.type == "cuda" else torch.device("cpu")
        self._field, self._hop = reach(kernels, strides)
        self._taps, self._stride = kernels[0], strides[0]
        # The same two numbers, counted in the first layer's windows.
        self._windows_seen, self._windows_a_block = reach(kernels[1:], strides[1:])

        def exact(name: str, *shape: int | None) -> Tensor:
            return weights.get(f"{prefix}.0.{name}", *shape).to(self._exact_device, torch.float64)

        # The first layer's bias, if it has one, cancels in the norm.
        self._filters = exact("conv.weight", None, 1, self._taps)[:, 0]
        self.channels = len(self._filters)
        self._gain = exact("layer_norm.weight", self.channels)
        self._shift = exact("layer_norm.bias", self.channels).float().to(self._device)
        self._layers = []
        take = weights.coarse().take
        for i in range(1, len(kernels)):
            name = f"{prefix}.{i}.conv"
            weight = take(f"{name}.weight", None, self.channels, kernels[i])
            self.channels = len(weight)
            bias = take(f"{name}.bias", len(weight)) if f"{name}.bias" in weights else None
            self._layers.append(fastest_convolution(weight, bias, strides[i]))

    def frames(self, samples: int) -> int:
        return (samples - self._field) // self._hop + 1

    def __call__(self, waves: Sequence[Tensor]) -> Tensor:
        """Return [frames, channels], end to end, for clips that are given as float32 on the CPU."""
        blocks = [-(-len(wave) // self._hop) for wave in waves]
        starts = [0, *accumulate(blocks)]
        windows, filters = self._normalised(waves, blocks)
        edges = [start * self._windows_a_block for start in starts]
        total = starts[-2] + self.frames(len(waves[-1]))
        on_cpu = self._device.type == "cpu"
        tile = CPU_TILE_FRAMES if on_cpu else max(-(-total // _GPU_TILES), _GPU_LEAST_TILE_FRAMES)
        tiles = []
        for frame in range(0, total, tile):
            end = (min(frame + tile, total) - 1) * self._windows_a_block + self._windows_seen
            x = self._first_layer(windows, filters, edges, frame * self._windows_a_block, end)
            for layer in self._layers:
                x = layer(x)
            tiles.append(x)
        frames = torch.cat(tiles)
        return torch.cat([frames[starts[i] :][: self.frames(len(wave))] for i, wave in enumerate(waves)])

    def _first_layer(
        self, windows: Tensor, filters: Tensor, edges: list[int], start: int, end: int
    ) -> Tensor:
        """The windows from `start` to `end`, each through its own clip's filters.

        It is computed in float32: the samples and the folded filters can both leave float16's range.
        """
        parts = [
            Linear(filters[clip], self._shift).gelu(
                windows[max(start, edges[clip]) : min(end, edges[clip + 1])]
            )
            for clip in range(bisect_right(edges, start) - 1, bisect_left(edges, end))
        ]
        if len(parts) == 1:
            return parts[0].to(self._dtype)
        return torch.cat([part.to(self._dtype) for part in parts])

    def _normalised(self, waves: Sequence[Tensor], blocks: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The first layer's windows less their clip's mean, and each clip's filters with the norm in them.

        The norm needs each channel's variance over the whole clip. For filter w that is w'Cw, with C
        the covariance of the input windows, so the layer's huge output never has to exist at once.
        A high-pass filter makes that a small difference of large terms, hence float64.
        """
        device, width = self._exact_device, self._windows_a_block
        zeros = torch.zeros(self._hop + self._taps)
        parts = [part for wave in waves for part in (wave, zeros[: -len(wave) % self._hop])]
        samples = upload([*parts, zeros[: self._taps]], device)
        windows = samples.unfold(0, self._taps, self._stride)[: sum(blocks) * width].double()
        windows = windows.reshape(-1, width, self._taps)

        counts = [(len(wave) - self._taps) // self._stride + 1 for wave in waves]
        owners = upload([torch.arange(len(waves)).repeat_interleave(torch.tensor(blocks))], device)
        left = [count - width * torch.arange(size) for count, size in zip(counts, blocks, strict=True)]
        beyond = (torch.arange(width, device=device) >= upload(left, device)[:, None])[..., None]
        lengths = upload([torch.tensor(blocks)], device)
        divisors = upload([torch.tensor(counts)], device)[:, None]

        def mean(sums: Tensor) -> Tensor:
            # On CUDA, `index_add_` adds in another order each time.
            return torch.segment_reduce(sums, "sum", lengths=lengths, unsafe=True) / divisors

        windows.masked_fill_(beyond, 0)
        windows.sub_(mean(windows.sum(1))[owners, None]).masked_fill_(beyond, 0)
        covariance = mean((windows.mT @ windows).flatten(1)).view(-1, self._taps, self._taps)
        variance = ((self._filters @ covariance) * self._filters).sum(2).clamp(min=0)
        filters = self._filters * (self._gain / (variance + _NORM_EPS).sqrt())[..., None]
        return windows.flatten(0, 1).float().to(self._device), filters.float().to(self._device)
