"""ERes2NetV2, the speaker network of GPT-SoVITS's Pro versions, up to its fused feature map.

Maps are channels-last with time first, [frames, bands, channels], so a stretch of time is contiguous.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from voxprep.errors import ClipError
from voxprep.models import fbank
from voxprep.models.kernels import Convolution
from voxprep.models.placement import Placement
from voxprep.models.precision import Guarded
from voxprep.models.weights import Weights

_EXPECTED = "an ERes2NetV2 speaker checkpoint"
_CEILING = 20.0
_NORM_EPS = 1e-5
# Frames that a stage takes at once, which bounds the memory of a long clip.
WINDOW_FRAMES = 512


class SpeakerEncoder:
    def __init__(self, path: Path, placement: Placement) -> None:
        self._network: Guarded[Tensor] = Guarded(_Network, Weights.read(path, _EXPECTED), placement)

    def encode(self, wave_32k: NDArray[np.float32]) -> Tensor:
        """The speaker vector of one clip with samples in -1..1: 20480 values from the stock checkpoint."""
        if len(wave_32k) < 2 * fbank.WINDOW - 1:
            raise ClipError("too-short", "The speaker model needs 25 ms of audio. Use a longer clip.")
        wave = torch.from_numpy(np.array(wave_32k, dtype=np.float32))
        return self._network([fbank.log_mel(fbank.halve_rate(wave))])[0]


def _convolution(
    weights: Weights,
    name: str,
    norm: str | None,
    shape: tuple[int | None, int, int],
    *,
    stride: int = 1,
    ceiling: float | None = None,
) -> Convolution:
    """A convolution of `shape` (outputs, inputs, kernel) with the batch norm after it folded in."""
    outputs, inputs, kernel = shape
    weight = weights.get(f"{name}.weight", outputs, inputs, kernel, kernel).transpose(2, 3)
    bias = weights.get(f"{name}.bias", len(weight)) if f"{name}.bias" in weights else torch.zeros(len(weight))
    if norm:
        gain, shift, mean, variance = (
            weights.get(f"{norm}.{part}", len(weight))
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / (variance + _NORM_EPS).sqrt()
        weight, bias = weight * scale[:, None, None, None], (bias - mean) * scale + shift
    return Convolution(
        weights.place(weight.contiguous()),
        weights.place(bias),
        stride=stride,
        padding=kernel // 2,
        ceiling=ceiling,
    )


def _outputs(weights: Weights, name: str) -> int:
    return len(weights.get(f"{name}.weight", None, None, None, None))


class _Fusion:
    """A learnt, pointwise blend of two maps."""

    def __init__(self, weights: Weights, name: str, channels: int) -> None:
        at = f"{name}.local_att"
        narrow = _outputs(weights, f"{at}.0")
        self._squeeze = _convolution(weights, f"{at}.0", f"{at}.1", (narrow, 2 * channels, 1))
        self._gate = _convolution(weights, f"{at}.3", f"{at}.4", (channels, narrow, 1))

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        gate = self._gate(functional.silu(self._squeeze(torch.cat([a, b], -1)), inplace=True)).tanh_()
        return (a + b).addcmul_(gate, a - b)


class _Block:
    def __init__(self, weights: Weights, at: str, inputs: int, *, fused: bool) -> None:
        self.reach = splits = max(weights.count(f"{at}.convs.{{}}.weight"), 1)
        self._split = width = _outputs(weights, f"{at}.convs.0")
        self.outputs = _outputs(weights, f"{at}.conv3")
        self._narrow = _convolution(
            weights, f"{at}.conv1", f"{at}.bn1", (splits * width, inputs, 1), ceiling=_CEILING
        )
        self._convolutions = [
            _convolution(weights, f"{at}.convs.{i}", f"{at}.bns.{i}", (width, width, 3), ceiling=_CEILING)
            for i in range(splits)
        ]
        self._merges: list[Callable[[Tensor, Tensor], Tensor]] = [
            _Fusion(weights, f"{at}.fuse_models.{i}", width) if fused else torch.add
            for i in range(splits - 1)
        ]
        self._widen = _convolution(weights, f"{at}.conv3", f"{at}.bn3", (self.outputs, splits * width, 1))
        self._shortcut = None
        if inputs != self.outputs or f"{at}.shortcut.0.weight" in weights:
            shape = (self.outputs, inputs, 1)
            self._shortcut = _convolution(weights, f"{at}.shortcut.0", f"{at}.shortcut.1", shape)

    def __call__(self, x: Tensor) -> Tensor:
        first, *others = self._narrow(x).split(self._split, -1)
        parts = [self._convolutions[0](first)]
        for convolution, merge, split in zip(self._convolutions[1:], self._merges, others, strict=True):
            parts.append(convolution(merge(parts[-1], split)))
        residual = self._shortcut(x) if self._shortcut else x
        return self._widen(torch.cat(parts, -1)).add_(residual).clamp_(0, _CEILING)


class _Network:
    def __init__(self, weights: Weights) -> None:
        self._place = weights.place
        channels = _outputs(weights, "conv1")
        self._stem = _convolution(weights, "conv1", "bn1", (channels, 1, 3), ceiling=float("inf"))
        self._stages: list[list[_Block]] = []
        for stage in range(1, 5):
            self._stages.append([])
            for i in range(max(weights.count(f"layer{stage}.{{}}.conv1.weight"), 1)):
                self._stages[-1].append(_Block(weights, f"layer{stage}.{i}", channels, fused=stage > 2))
                channels = self._stages[-1][-1].outputs
        shape = (channels, self._stages[2][-1].outputs, 3)
        self._downsample = _convolution(weights, "layer3_ds", None, shape, stride=2)
        self._fusion = _Fusion(weights, "fuse34", channels)

    def __call__(self, clips: Sequence[Tensor]) -> list[Tensor]:
        return [self._encode(self._place(mel)[..., None]) for mel in clips]

    def _encode(self, x: Tensor) -> Tensor:
        x = self._stem(x)
        for i, stage in enumerate(self._stages):
            third = x
            x = x[::2, ::2].contiguous() if i else x
            for block in stage:
                x = block(x)
        return self._fusion(x, self._downsample(third)).float().mean(0).T.flatten()
