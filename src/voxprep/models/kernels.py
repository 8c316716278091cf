"""The basic layers. Matrix products go through oneDNN on x86 processors, and plain torch elsewhere."""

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
    """Whether to use oneDNN's fused operators. They are private to torch, so they are tried first.

    torch's default on x86 is MKL, which keeps its best code for Intel's processors. oneDNN goes by the
    instruction set alone.
    """
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    ones = torch.ones(2, 2)
    try:
        linear = torch.ops.mkldnn._linear_pointwise
        results = (
            linear(ones, ones, None, "gelu", [], "none"),
            linear(ones, ones, None, "hardtanh", [0.0, 1.5], ""),
            linear.binary(ones, ones, ones, None, "add"),
        )
    except (AttributeError, RuntimeError):
        return False
    return [round(float(result.mean()), 2) for result in results] == [1.95, 1.5, 3.0]


@dataclass(frozen=True)
class Linear:
    """x @ weight.T + bias over the last axis, alone or fused with what follows it.

    The weight is not repacked, so it can stay in a mapped file that all workers share.
    """

    weight: Tensor
    bias: Tensor | None = None

    @classmethod
    def read(cls, weights: Weights, name: str, outputs: int | None, inputs: int) -> Linear:
        weight = weights.get(f"{name}.weight", outputs, inputs)
        return cls(weights.place(weight), weights.place(weights.get(f"{name}.bias", len(weight))))

    def __call__(self, x: Tensor) -> Tensor:
        if self._onednn:
            return self._fused(x, "none", [], "")
        return functional.linear(x, self.weight, self.bias)

    def gelu(self, x: Tensor) -> Tensor:
        if self._onednn:
            return self._fused(x, "gelu", [], "none")
        return functional.gelu(self(x))

    def clamped(self, x: Tensor, ceiling: float) -> Tensor:
        if self._onednn:
            return self._fused(x, "hardtanh", [0.0, ceiling], "")
        return self(x).clamp_(0, ceiling)

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        if self._onednn:
            y: Tensor = torch.ops.mkldnn._linear_pointwise.binary(
                x.contiguous(), residual.contiguous(), self.weight, self.bias, "add"
            )
            return y
        return self(x).add_(residual)

    @property
    def _onednn(self) -> bool:
        return self.weight.is_cpu and self.weight.dtype == torch.float32 and onednn_works()

    def _fused(self, x: Tensor, *activation: object) -> Tensor:
        y: Tensor = torch.ops.mkldnn._linear_pointwise(x.contiguous(), self.weight, self.bias, *activation)
        return y


class Convolution:
    """A 2-D convolution of one channels-last image, [height, width, channels]."""

    def __init__(self, weight: Tensor, bias: Tensor, *, padding: int = 0, groups: int = 1) -> None:
        self._weight = weight.contiguous(memory_format=torch.channels_last)
        self._bias = bias
        self._padding = padding
        self._groups = groups

    def __call__(self, x: Tensor) -> Tensor:
        x = x.contiguous()[None].permute(0, 3, 1, 2)
        x = functional.conv2d(x, self._weight, self._bias, padding=self._padding, groups=self._groups)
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
