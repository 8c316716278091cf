"""How much arithmetic HuBERT-base needs, and how fast this processor can multiply matrices."""

from __future__ import annotations

import timeit
from collections.abc import Iterable

_WIDTH, _LAYERS, _CHANNELS = 768, 12, 512
# Each convolution's taps, input channels, and outputs for one frame.
_CONVOLUTIONS = (
    (10, 1, 64),
    *((3, _CHANNELS, n) for n in (32, 16, 8, 4)),
    (2, _CHANNELS, 2),
    (2, _CHANNELS, 1),
)
_POSITION_TAPS, _POSITION_GROUPS = 128, 16


def hubert_operations(lengths: Iterable[int]) -> int:
    """Count the multiplications and additions of the plain network, for clips of so many frames."""
    products = sum(taps * inputs * _CHANNELS * outputs for taps, inputs, outputs in _CONVOLUTIONS)
    products += _CHANNELS * _WIDTH + _POSITION_TAPS * _WIDTH**2 // _POSITION_GROUPS + _LAYERS * 12 * _WIDTH**2
    return sum(2 * frames * (products + _LAYERS * 2 * _WIDTH * frames) for frames in lengths)


def matrix_peak() -> float:
    """Time a large float32 product on all cores, and give the best library's operations a second."""
    import torch

    from voxprep.models.kernels import Linear

    x = torch.randn(2048, 2048)
    ways = (lambda: x @ x, lambda: Linear(x)(x), lambda: x.numpy() @ x.numpy())
    return 2 * len(x) ** 3 / min(min(timeit.repeat(way, number=1, repeat=6)) for way in ways)
