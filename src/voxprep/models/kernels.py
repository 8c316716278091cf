"""Provides the basic layers and copies, each by the fastest way that the device has.

Matrix products go through oneDNN where there is AVX-512, and CUDA's copies through pinned memory.
"""

from __future__ import annotations

import functools
import platform
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models.weights import Weights


@functools.cache
def onednn_works() -> bool:
    """Say whether oneDNN's operators can be used. They are private to torch, so they are tried first."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    ones = torch.ones(2, 2)
    try:
        results = (onednn_linear(ones, ones), onednn_linear(ones, ones, ceiling=1.5))
    except (AttributeError, RuntimeError):
        return False
    return [float(result.mean()) for result in results] == [2.0, 1.5]


def has_avx512() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def uses_onednn(tensor: Tensor) -> bool:
    """Say whether this tensor's products go through oneDNN.

    torch's default on x86 is MKL, which keeps its AVX-512 code for Intel's processors. With AVX2 alone it is
    a fifth faster than oneDNN.
    """
    if not (tensor.is_cpu and has_avx512() and onednn_works()):
        return False
    return tensor.dtype == torch.float32 or (tensor.dtype == torch.bfloat16 and _onednn_has_bfloat16())


@functools.cache
def _onednn_has_bfloat16() -> bool:
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def onednn_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, ceiling: float | None = None
) -> Tensor:
    """x @ weight.T + bias, clamped between 0 and the ceiling if there is one."""
    activation = ("none", [], "") if ceiling is None else ("hardtanh", [0.0, ceiling], "")
    y: Tensor = torch.ops.mkldnn._linear_pointwise.default(x.contiguous(), weight, bias, *activation)
    return y


@dataclass(frozen=True)
class Linear:
    """x @ weight.T + bias over the last axis, in the weight's type, alone or with what follows it.

    The weight is not repacked, so it can stay in a mapped file that all workers share. GELUs and residuals
    are not fused in: that gains nothing.
    """

    weight: Tensor
    bias: Tensor | None = None

    @classmethod
    def read(cls, weights: Weights, name: str, outputs: int | None, inputs: int) -> Linear:
        weight = weights.take(f"{name}.weight", outputs, inputs)
        return cls(weight, weights.take(f"{name}.bias", len(weight)))

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype)
        if uses_onednn(self.weight):
            return onednn_linear(x, self.weight, self.bias)
        return functional.linear(x, self.weight, self.bias)

    def gelu(self, x: Tensor) -> Tensor:
        y = self(x)
        if not (y.is_cpu or y.is_cuda):
            return functional.gelu(y)
        torch.ops.aten.gelu_(y)
        return y

    def clamped(self, x: Tensor, ceiling: float) -> Tensor:
        if uses_onednn(self.weight):
            return onednn_linear(x, self.weight, self.bias, ceiling)
        return self(x).clamp_(0, ceiling)

    def plus(self, x: Tensor, residual: Tensor) -> Tensor:
        """The sum has the residual's type."""
        return self(x).to(residual.dtype).add_(residual)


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
        weight, bias = (weights.take(f"{name}.{part}", width) for part in ("weight", "bias"))
        return cls(weight, bias, eps)

    def __call__(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


def upload(parts: Sequence[Tensor], device: torch.device) -> Tensor:
    """Join one-dimensional CPU tensors on the device. With CUDA the host does not wait for the copy."""
    if device.type != "cuda":
        return torch.cat(list(parts)).to(device)
    # torch keeps pinned blocks for reuse, and hands none out again before its copy has ended.
    with torch.cuda.device(device):
        pinned = torch.empty(sum(map(len, parts)), dtype=parts[0].dtype, pin_memory=True)
        return torch.cat(list(parts), out=pinned).to(device, non_blocking=True)


class HostCopy:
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
