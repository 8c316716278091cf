"""A convolution over time with a GELU after it, on [time, channels]."""

from __future__ import annotations

import functools

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models import kernels
from voxprep.models.kernels import Linear

_USUAL_LENGTH = 512


class TimeConvolution:
    """`weight` is [outputs, inputs / groups, taps]. There is no padding. The result has the weight's type."""

    def __init__(self, weight: Tensor, bias: Tensor | None, *, stride: int = 1, groups: int = 1) -> None:
        self._bias, self._stride, self._groups = bias, stride, groups
        self._dtype, self._taps = weight.dtype, weight.shape[2]
        self._onednn = kernels.uses_onednn(weight) and _onednn_convolves()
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
    """Channels last, with time as the width: as the height it takes three times as long with AVX2."""
    return x.contiguous()[None, None].permute(0, 3, 1, 2)


def _repack(weight: Tensor, stride: int, groups: int) -> Tensor:
    shape = [1, weight.shape[1] * groups, 1, _USUAL_LENGTH + weight.shape[2]]
    weight = weight[:, :, None].contiguous(memory_format=torch.channels_last)
    packed: Tensor = torch.ops.mkldnn._reorder_convolution_weight(
        weight, [0, 0], [1, stride], [1, 1], groups, shape
    )
    return packed


def _fused(x: Tensor, weight: Tensor, bias: Tensor | None, stride: int, groups: int) -> Tensor:
    y: Tensor = torch.ops.mkldnn._convolution_pointwise(
        _image(x), weight, bias, [0, 0], [1, stride], [1, 1], groups, "gelu", [], "none"
    )
    return y[0, :, 0].T


@functools.cache
def _onednn_convolves() -> bool:
    """These operators are private to torch, so they are tried first."""
    x, weight = torch.arange(28.0).sin().view(7, 4), torch.arange(24.0).cos().view(4, 2, 3)
    expected = functional.gelu(functional.conv1d(x.T, weight, stride=2, groups=2)).T
    try:
        return torch.allclose(_fused(x, _repack(weight, 2, 2), None, 2, 2), expected, atol=1e-5)
    except (AttributeError, RuntimeError):
        return False
