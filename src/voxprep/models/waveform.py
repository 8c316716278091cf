"""HuBERT's convolutions, which turn samples into frames, as matrix products over cache-sized tiles."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from voxprep.models.kernels import Linear
from voxprep.models.weights import Weights

CPU_TILE_FRAMES = 64
GPU_TILE_FRAMES = 2048
_NORM_EPS = 1e-5
_STATISTICS_ROWS = 1 << 14


def reach(kernels: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """How many samples one frame sees, and how many lie between two frames."""
    field = hop = 1
    for kernel, stride in zip(kernels, strides, strict=True):
        field += (kernel - 1) * hop
        hop *= stride
    return field, hop


class WaveformConvolutions:
    def __init__(self, weights: Weights, kernels: Sequence[int], strides: Sequence[int]) -> None:
        prefix = "feature_extractor.conv_layers"
        self._device, self._dtype = weights.device, weights.dtype
        self._tile = CPU_TILE_FRAMES if weights.device.type == "cpu" else GPU_TILE_FRAMES
        self._field, self._hop = reach(kernels, strides)
        self._stride = strides[0]
        # The first layer's bias, if it has one, cancels in the norm.
        self._filters = weights.get(f"{prefix}.0.conv.weight", None, 1, kernels[0])[:, 0].double()
        self.channels = len(self._filters)
        self._gain = weights.get(f"{prefix}.0.layer_norm.weight", self.channels).double()
        self._shift = weights.get(f"{prefix}.0.layer_norm.bias", self.channels).double()
        self._layers = []
        for i in range(1, len(kernels)):
            name = f"{prefix}.{i}.conv"
            weight = weights.get(f"{name}.weight", None, self.channels, kernels[i])
            self.channels = len(weight)
            bias = (
                weights.place(weights.get(f"{name}.bias", len(weight))) if f"{name}.bias" in weights else None
            )
            linear = Linear(weights.place(weight.transpose(1, 2).flatten(1)), bias)
            self._layers.append((linear, kernels[i], strides[i]))

    def frames(self, samples: int) -> int:
        return (samples - self._field) // self._hop + 1

    def __call__(self, wave: Tensor) -> Tensor:
        """[frames, channels] for one clip, given as float32 on the CPU."""
        first, mean = self._normalised_filters(wave)
        wave = wave.to(self._device)
        span = (self._tile - 1) * self._hop + self._field
        tiles = []
        for frame in range(0, self.frames(len(wave)), self._tile):
            windows = wave[frame * self._hop :][:span].unfold(0, len(mean), self._stride)
            # Still float32: the samples and the folded filters can both leave float16's range.
            x = first.gelu(windows - mean).to(self._dtype)
            for linear, kernel, stride in self._layers:
                x = linear.gelu(x.unfold(0, kernel, stride).transpose(1, 2).flatten(1).contiguous())
            tiles.append(x)
        return torch.cat(tiles)

    def _normalised_filters(self, wave: Tensor) -> tuple[Linear, Tensor]:
        """The first layer with this clip's norm folded in, and the mean window to subtract from its input.

        The norm needs each channel's variance over the whole clip. For filter w that is w'Cw, with C
        the covariance of the input windows, so the layer's huge output never has to exist at once.
        A high-pass filter makes that a small difference of large terms, hence float64.
        """
        windows = wave.unfold(0, self._filters.shape[1], self._stride)
        origin = wave.mean().double()
        total = torch.zeros(windows.shape[1], dtype=torch.float64)
        products = torch.outer(total, total)
        for part in torch.split(windows, _STATISTICS_ROWS):
            centred = part.double() - origin
            total += centred.sum(0)
            products += centred.T @ centred
        mean = total / len(windows)
        covariance = products / len(windows) - torch.outer(mean, mean)
        variance = ((self._filters @ covariance) * self._filters).sum(1).clamp(min=0)
        folded = self._filters * (self._gain / (variance + _NORM_EPS).sqrt())[:, None]
        # The bias makes up for what float32 rounds off a large offset.
        offset = (mean + origin).float()
        bias = self._shift + folded @ (offset.double() - origin - mean)
        return Linear(folded.float().to(self._device), bias.float().to(self._device)), offset.to(self._device)
