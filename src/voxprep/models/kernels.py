"""Linear layers and convolutions, through oneDNN on x86 processors and plain torch elsewhere."""

from __future__ import annotations

import functools
import platform
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models.weights import Weights


@functools.cache
def onednn_works() -> bool:
    """Whether oneDNN's fused operators are worth using here. They are private to torch, so try them."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    ones = torch.ones(2, 2)
    image = torch.ones(1, 2, 2, 2).contiguous(memory_format=torch.channels_last)
    geometry = ([0, 0], [1, 1], [1, 1], 1)
    try:
        ops = torch.ops.mkldnn
        kernel = ops._reorder_convolution_weight(image, *geometry, list(image.shape))
        results = (
            ops._linear_pointwise(ones, ones, None, "gelu", [], "none"),
            ops._linear_pointwise.binary(ones, ones, ones, None, "add"),
            ops._convolution_pointwise(image, kernel, None, *geometry, "hardtanh", [0.0, 5.0], ""),
        )
    except (AttributeError, RuntimeError):
        return False
    return [round(float(result.mean()), 2) for result in results] == [1.95, 3.0, 5.0]


def _suits_onednn(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and onednn_works()


@dataclass(frozen=True)
class Linear:
    """x @ weight.T + bias, for x of [rows, inputs]."""

    weight: Tensor
    bias: Tensor | None = None

    @classmethod
    def read(cls, weights: Weights, name: str, outputs: int | None, inputs: int) -> Linear:
        weight = weights.get(f"{name}.weight", outputs, inputs)
        return cls(weights.place(weight), weights.place(weights.get(f"{name}.bias", len(weight))))

    def __call__(self, x: Tensor) -> Tensor:
        if _suits_onednn(self.weight):
            return self._fused(x, "none", [], "")
        return functional.linear(x, self.weight, self.bias)

    def gelu(self, x: Tensor) -> Tensor:
        if _suits_onednn(self.weight):
            return self._fused(x, "gelu", [], "none")
        return functional.gelu(self(x))

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        if _suits_onednn(self.weight):
            y: Tensor = torch.ops.mkldnn._linear_pointwise.binary(x, residual, self.weight, self.bias, "add")
            return y
        return self(x).add_(residual)

    def _fused(self, x: Tensor, *activation: object) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, *activation)
        return y


class Convolution:
    """A 2-D convolution of one channels-last image [height, width, channels], clamped to 0..`ceiling`."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        *,
        stride: int = 1,
        padding: int = 0,
        groups: int = 1,
        ceiling: float | None = None,
    ) -> None:
        self._geometry = ([padding] * 2, [stride] * 2, [1, 1], groups)
        self._bias = bias
        self._ceiling = ceiling
        self._onednn = _suits_onednn(weight)
        if self._onednn:
            typical = [1, weight.shape[1] * groups, 256, 20]
            self._weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *self._geometry, typical)
        else:
            self._weight = weight.contiguous(memory_format=torch.channels_last)

    def __call__(self, x: Tensor) -> Tensor:
        x = x.contiguous()[None].permute(0, 3, 1, 2)
        if self._onednn:
            clamp = ("none", []) if self._ceiling is None else ("hardtanh", [0.0, self._ceiling])
            x = torch.ops.mkldnn._convolution_pointwise(
                x, self._weight, self._bias, *self._geometry, *clamp, ""
            )
        else:
            padding, stride, dilation, groups = self._geometry
            x = functional.conv2d(x, self._weight, self._bias, stride, padding, dilation, groups)
            if self._ceiling is not None:
                x.clamp_(0.0, self._ceiling)
        return x[0].permute(1, 2, 0)


@dataclass(frozen=True)
class LayerNorm:
    weight: Tensor
    bias: Tensor
    eps: float

    @classmethod
    def read(cls, weights: Weights, name: str, width: int, eps: float) -> LayerNorm:
        weight, bias = (weights.place(weights.get(f"{name}.{part}", width)) for part in ("weight", "bias"))
        return cls(weight, bias, eps)

    def __call__(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)
