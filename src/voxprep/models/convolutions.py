"""Convolutions over time with a GELU after them, on [time, channels]."""

from __future__ import annotations

import functools
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models import kernels
from voxprep.models.kernels import Linear, onednn_linear

_USUAL_LENGTH = 512


def fastest_convolution(weight: Tensor, bias: Tensor | None, stride: int) -> Callable[[Tensor], Tensor]:
    if weight.is_cpu and (weight.shape[2], stride, weight.dtype) == (3, 2, torch.float32):
        return PairedConvolution(weight, bias)
    return TimeConvolution(weight, bias, stride=stride)


class PairedConvolution:
    """Three taps at a stride of two, in five products for two outputs instead of six (Winograd's F(2, 2)).

    With taps a, b, c and the input x2 that both outputs see, and s = (a + c) x2:

        y0 = s + a (x0 - x2) + b x1
        y1 = s + b x3 + c (x4 - x2)
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        a, b, c = weight.unbind(2)
        pack = _repack_matrix if kernels.uses_onednn(weight) and _onednn_repacks() else Tensor.contiguous
        self._shared = Linear(pack(a + c), bias)
        self._even, self._odd = (Linear(pack(torch.cat([outer, b], 1))) for outer in (a, c))

    def __call__(self, x: Tensor) -> Tensor:
        count = (len(x) - 1) // 2
        middle = x[2::4].contiguous()
        shared = self._shared(middle)
        y = x.new_empty(count, shared.shape[1])
        inputs = x.new_empty(len(middle), 2, x.shape[1])
        for out, product, outer, inner in ((y[::2], self._even, 0, 1), (y[1::2], self._odd, 4, 3)):
            if rows := len(out):
                torch.sub(x[outer::4][:rows], middle[:rows], out=inputs[:rows, 0])
                inputs[:rows, 1] = x[inner::4][:rows]
                torch.add(product(inputs[:rows].flatten(1)), shared[:rows], out=out)
        torch.ops.aten.gelu_(y)
        return y


class TimeConvolution:
    """Convolves without padding, in the type of `weight`, which is [outputs, inputs / groups, taps]."""

    def __init__(self, weight: Tensor, bias: Tensor | None, *, stride: int = 1, groups: int = 1) -> None:
        self._bias, self._stride, self._groups = bias, stride, groups
        self._dtype, self._taps = weight.dtype, weight.shape[2]
        self._onednn = kernels.uses_onednn(weight) and _onednn_repacks()
        if self._onednn:
            self._weight = _repack(weight, stride, groups)
        elif groups == 1:
            self._weight = weight.transpose(1, 2).flatten(1)
        else:
            self._weight = weight[:, :, None].contiguous(memory_format=torch.channels_last)

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self._dtype)
        if self._onednn:
            return _fused(x, self._weight, self._bias, self._stride, self._groups)
        if self._groups == 1:
            # As a product it needs no search for an algorithm, and no row can touch another.
            windows = x.unfold(0, self._taps, self._stride).transpose(1, 2).flatten(1)
            return Linear(self._weight, self._bias).gelu(windows.contiguous())
        y = functional.conv2d(_image(x), self._weight, self._bias, (1, self._stride), groups=self._groups)
        return functional.gelu(y[0, :, 0].T)


def _image(x: Tensor) -> Tensor:
    """View rows as a channels-last image with time as its width, which AVX2 runs three times as fast."""
    return x.contiguous()[None, None].permute(0, 3, 1, 2)


def _repack(weight: Tensor, stride: int, groups: int) -> Tensor:
    shape = [1, weight.shape[1] * groups, 1, _USUAL_LENGTH + weight.shape[2]]
    weight = weight[:, :, None].contiguous(memory_format=torch.channels_last)
    packed: Tensor = torch.ops.mkldnn._reorder_convolution_weight(
        weight, [0, 0], [1, stride], [1, 1], groups, shape
    )
    return packed


def _repack_matrix(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _USUAL_LENGTH)
    return packed


def _fused(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, groups: int) -> Tensor:
    y: Tensor = torch.ops.mkldnn._convolution_pointwise(
        _image(x), weight, bias, [0, 0], [1, stride], [1, 1], groups, "gelu", [], "none"
    )
    return y[0, :, 0].T


@functools.cache
def _onednn_repacks() -> bool:
    """Say whether oneDNN's repacking operators work. They are private to torch, so they are tried."""
    x, weight = torch.arange(28.0).sin().view(7, 4), torch.arange(24.0).cos().view(4, 2, 3)
    expected = functional.gelu(functional.conv1d(x.T, weight, stride=2, groups=2)).T
    try:
        convolved = _fused(x, _repack(weight, 2, 2), None, 2, 2)
        product = onednn_linear(x, _repack_matrix(x))
    except (AttributeError, RuntimeError):
        return False
    return torch.allclose(convolved, expected, atol=1e-5) and torch.allclose(product, x @ x.T, atol=1e-5)
