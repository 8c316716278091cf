"""Half precision, with float32 as the second try."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

import torch
from torch import Tensor

from voxprep.models.placement import Placement
from voxprep.models.weights import Weights

Item = TypeVar("Item")
Network = Callable[[Sequence[Item]], list[Tensor]]


class Guarded(Generic[Item]):
    """Runs a network in the placement's precision, and redoes in float32 what overflows in float16.

    Results are float32 CPU tensors that own their storage. They may still hold non-finite values.
    """

    def __init__(
        self, build: Callable[[Weights], Network[Item]], weights: Weights, placement: Placement
    ) -> None:
        self._half = placement.half
        self._network = build(weights.on(placement.device, torch.float16 if self._half else torch.float32))
        self._build_exact = partial(build, weights.on(placement.device, torch.float32))
        self._exact: Network[Item] | None = None

    def __call__(self, items: Sequence[Item]) -> list[Tensor]:
        results = _run(self._network, items)
        failed = [i for i, result in enumerate(results) if self._half and not result.isfinite().all()]
        if failed:
            self._exact = self._exact or self._build_exact()
            for i, result in zip(failed, _run(self._exact, [items[i] for i in failed]), strict=True):
                results[i] = result
        return results


def _run(network: Network[Item], items: Sequence[Item]) -> list[Tensor]:
    # Not inference_mode, under which DirectML fails.
    with torch.no_grad():
        results = network(items)
    # Copied, so that callers get no view of a batch.
    return [result.to("cpu", torch.float32, copy=True) for result in results]
