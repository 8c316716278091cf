"""Attention within each clip, over [rows, heads, head width] tensors that hold clips end to end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, groupby

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models import kernels

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]
Attention = Callable[[Sequence[int]], Attend]
"""Takes the lengths of a batch's clips, once for all the layers."""
Kernel = Callable[[Tensor, Tensor, Tensor, Tensor, int], Tensor]

# From this length, two oneDNN products a head beat torch's kernel.
_LONG_CLIP = 320
_QUERIES_AT_ONCE = 512
# Lengths are rounded up to this, because oneDNN compiles and keeps code for each shape that it meets.
_STEP = 16
_TRIAL_LENGTHS = (131, 70, 9, 1)
_TRIAL_TOLERANCE = 1e-2


def choose_attention(device: torch.device, dtype: torch.dtype, heads: int, head_width: int) -> Attention:
    """Choose a kernel that takes all clips in one call, if one passes a trial. Otherwise go clip by clip."""
    for kernel in variable_length_kernels(device):
        attention = partial(_all_at_once, kernel, device)
        if _passes_trial(attention, device, dtype, heads, head_width):
            return attention
    return clip_by_clip


def variable_length_kernels(device: torch.device) -> Sequence[Kernel]:
    """List the private operators behind torch's nested tensors. Not every GPU or build has them."""
    return (flash, memory_efficient) if device.type == "cuda" else ()


def flash(query: Tensor, key: Tensor, value: Tensor, starts: Tensor, longest: int) -> Tensor:
    results: Sequence[Tensor] = torch.ops.aten._flash_attention_forward(
        query, key, value, starts, starts, longest, longest, 0.0, False, False
    )
    return results[0]


def memory_efficient(query: Tensor, key: Tensor, value: Tensor, starts: Tensor, longest: int) -> Tensor:
    results: Sequence[Tensor] = torch.ops.aten._efficient_attention_forward(
        query[None], key[None], value[None], None, starts, starts, longest, longest, 0.0, 0, False
    )
    return results[0][0]


def _all_at_once(kernel: Kernel, device: torch.device, lengths: Sequence[int]) -> Attend:
    starts = kernels.upload([torch.tensor([0, *accumulate(lengths)], dtype=torch.int32)], device)
    longest = max(lengths)
    return lambda query, key, value: kernel(query, key, value, starts, longest)


def _passes_trial(
    attention: Attention, device: torch.device, dtype: torch.dtype, heads: int, head_width: int
) -> bool:
    """Say whether a kernel agrees with `clip_by_clip`, also beside a clip that is not finite."""
    shape = (3, sum(_TRIAL_LENGTHS), heads, head_width)
    inputs = torch.randn(shape, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    first, second = _TRIAL_LENGTHS[:2]
    inputs[:, first : first + second] = torch.nan
    query, key, value = inputs.to(device, dtype)
    expected = clip_by_clip(_TRIAL_LENGTHS)(query, key, value).float().cpu()
    try:
        found = attention(_TRIAL_LENGTHS)(query, key, value).float().cpu()
    except (AttributeError, RuntimeError, TypeError):
        return False
    sound = inputs[0, :, 0, 0].isfinite()
    return found.shape == expected.shape and torch.allclose(
        found[sound], expected[sound], rtol=_TRIAL_TOLERANCE, atol=_TRIAL_TOLERANCE
    )


def clip_by_clip(lengths: Sequence[int]) -> Attend:
    """Attend within one clip at a time. Neighbours of equal length share a call."""
    runs = [(length, len(list(run))) for length, run in groupby(lengths)]

    def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        attended = torch.empty_like(query)
        by_products = kernels.uses_onednn(query)
        start = 0
        for length, count in runs:
            end = start + count * length
            queries, keys, values, out = (
                rows[start:end].view(count, length, *rows.shape[1:]).transpose(1, 2)
                for rows in (query, key, value, attended)
            )
            if by_products and length >= _LONG_CLIP:
                for clip in zip(queries, keys, values, out, strict=True):
                    _head_by_head(*clip)
            else:
                out.copy_(functional.scaled_dot_product_attention(queries, keys, values))
            start = end
        return attended

    return attend


def _head_by_head(query: Tensor, key: Tensor, value: Tensor, out: Tensor) -> None:
    """Attend within a clip of [heads, length, head width]. torch's own kernel multiplies with MKL."""
    _, length, width = query.shape
    spare = -length % _STEP
    mask = functional.pad(torch.zeros(length), (0, spare), value=-torch.inf)
    padded = query.new_zeros(3, len(query), length + spare, width)
    torch.mul(query, width**-0.5, out=padded[0, :, :length])
    padded[1, :, :length], padded[2, :, :length] = key, value
    for start in range(0, length, _QUERIES_AT_ONCE):
        rows = slice(start, start + _QUERIES_AT_ONCE)
        for queries, keys, values, result in zip(padded[0, :, rows], *padded[1:], out[:, rows], strict=True):
            shares = kernels.onednn_linear(queries, keys, mask).softmax(-1)
            result.copy_(kernels.onednn_linear(shares, values.T)[: len(result)])
