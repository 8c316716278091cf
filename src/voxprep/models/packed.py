"""The post-norm transformer that HuBERT and BERT share, over clips laid end to end without padding."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models.kernels import LayerNorm, Linear
from voxprep.models.weights import Weights

# Rows in one batch. On a CPU more would only push the activations out of the cache.
CPU_ROWS = 1024
GPU_ROWS = 16384


class LayerNames(NamedTuple):
    """What a family of checkpoints calls the parts of a layer; {} is the layer's number."""

    query: str
    key: str
    value: str
    merge: str
    attention_norm: str
    expand: str
    contract: str
    final_norm: str


class Layer:
    def __init__(self, weights: Weights, names: LayerNames, width: int, heads: int, eps: float) -> None:
        if heads < 1 or width % heads:
            raise weights.error(f"{heads} attention heads do not divide its width of {width}")
        self._heads = heads
        self._projections = [Linear.read(weights, name, width, width) for name in names[:3]]
        self._merge = Linear.read(weights, names.merge, width, width)
        self._attention_norm = LayerNorm.read(weights, names.attention_norm, width, eps)
        self._expand = Linear.read(weights, names.expand, None, width)
        self._contract = Linear.read(weights, names.contract, width, len(self._expand.weight))
        self._final_norm = LayerNorm.read(weights, names.final_norm, width, eps)

    def __call__(self, x: Tensor, lengths: Sequence[int]) -> Tensor:
        x = self._attention_norm(self._merge.plus(self._attend(x, lengths), x))
        return self._final_norm(self._contract.plus(self._expand.gelu(x), x))

    def _attend(self, x: Tensor, lengths: Sequence[int]) -> Tensor:
        """Attention within each clip. Neighbours of equal length share a call."""
        projected = [projection(x) for projection in self._projections]
        attended = torch.empty_like(x)
        start = 0
        for length, run in groupby(lengths):
            count = len(list(run))
            end = start + count * length
            query, key, value, out = (
                rows[start:end].view(count, length, self._heads, -1).transpose(1, 2)
                for rows in (*projected, attended)
            )
            out.copy_(functional.scaled_dot_product_attention(query, key, value))
            start = end
        return attended


class PackedEncoder:
    """The first `depth` layers of a checkpoint. Later ones are never read."""

    def __init__(
        self, weights: Weights, names: LayerNames, *, depth: int, width: int, heads: int, eps: float
    ) -> None:
        self._budget = CPU_ROWS if weights.device.type == "cpu" else GPU_ROWS
        self._layers = [
            Layer(weights, LayerNames(*(name.format(i) for name in names)), width, heads, eps)
            for i in range(depth)
        ]

    def __call__(self, lengths: Sequence[int], embed: Callable[[list[int]], Tensor]) -> list[Tensor]:
        """Encode clips of these lengths. `embed` gives the input rows of some clips, end to end."""
        results: dict[int, Tensor] = {}
        for batch in batches(lengths, self._budget):
            sizes = [lengths[i] for i in batch]
            x = embed(batch)
            for layer in self._layers:
                x = layer(x, sizes)
            results.update(zip(batch, torch.split(x.cpu(), sizes), strict=True))
        return [results[i] for i in range(len(lengths))]


def batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices, longest clip first, in groups of about `budget` rows. A clip is never split."""
    left = sum(lengths)
    batch: list[int] = []
    rows = 0
    for i in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        # A small remainder joins the last batch: on its own it would cost a pass over all the weights.
        if batch and rows + lengths[i] > budget and rows + left > budget * 1.25:
            yield batch
            batch, rows = [], 0
        batch.append(i)
        rows += lengths[i]
        left -= lengths[i]
    if batch:
        yield batch


def depth_of(layer: int, layers: int, weights: Weights) -> int:
    """How many layers must run to give `hidden_states[layer]`."""
    if not -layers - 1 <= layer <= layers:
        raise weights.error(f"it has {layers} layers, too few for hidden state {layer}")
    return layer % (layers + 1)
