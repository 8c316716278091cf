"""Coarser precisions, and the float32 network that stands behind each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.errors import ModelError
from voxprep.models.placement import Placement
from voxprep.models.processor import require_bfloat16
from voxprep.models.weights import Weights

Item = TypeVar("Item")
Network = Callable[[Sequence[Item]], list[Tensor]]

LEAST_COSINE = 0.999
CHECKED_ROWS = 400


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
        # A float32 sum of finite float16 values is finite.
        failed = [i for i, result in enumerate(results) if self._half and not result.sum().isfinite()]
        if failed:
            self._exact = self._exact or self._build_exact()
            for i, result in zip(failed, _run(self._exact, [items[i] for i in failed]), strict=True):
                results[i] = result
        return results


class Audited:
    """Runs a network partly in bfloat16, and stops the run if its first results stray from float32's.

    The clips to compare are chosen by content, and the bfloat16 results are returned for them too.
    So no result depends on whether its clip came first.
    """

    def __init__(self, build: Callable[[Weights], Network[Tensor]], weights: Weights) -> None:
        self._path = weights.path
        self._network = build(weights.with_lossy(torch.bfloat16))
        self._exact: Network[Tensor] | None = build(weights)
        self._cosines = torch.empty(0)

    def __call__(self, items: Sequence[Tensor]) -> list[Tensor]:
        results = _run(self._network, items)
        if self._exact:
            self._compare(self._exact, items, results)
        return results

    def _compare(self, exact: Network[Tensor], items: Sequence[Tensor], results: Sequence[Tensor]) -> None:
        chosen, rows = [], len(self._cosines)
        for i in sorted(range(len(items)), key=lambda i: (-len(items[i]), items[i].numpy().tobytes())):
            if rows < CHECKED_ROWS:
                chosen.append(i)
                rows += len(results[i])
        cosines = [self._cosines]
        for i, expected in zip(chosen, _run(exact, [items[i] for i in chosen]), strict=True):
            # What float32 cannot compute either is the clip's fault.
            if expected.isfinite().all():
                cosines.append(functional.cosine_similarity(results[i], expected, dim=-1).nan_to_num(0))
        seen = torch.cat(cosines)
        if len(seen) and (cosine := float(seen.mean())) < LEAST_COSINE:
            raise ModelError(
                f"{self._path} loses too much with --precision bf16: on the first clips its features have "
                f"a mean cosine of {cosine:.5f} with float32's, and {LEAST_COSINE} is needed. "
                "Leave --precision out."
            )
        self._cosines = seen
        if len(seen) >= CHECKED_ROWS:
            self._exact = None


def encoder_network(
    build: Callable[[Weights], Network[Tensor]], weights: Weights, placement: Placement, *, may_be_lossy: bool
) -> Network[Tensor]:
    """HuBERT or BERT in the placement's precision, on weights that workers share."""
    if placement.lossy:
        require_bfloat16(placement.device)
    if placement.device == "cpu" and not placement.half:
        weights = weights.shared()
    if placement.lossy and may_be_lossy:
        return Audited(build, weights)
    return Guarded(build, weights, placement)


def _run(network: Network[Item], items: Sequence[Item]) -> list[Tensor]:
    # Not inference_mode, under which DirectML fails.
    with torch.no_grad():
        results = network(items)
    results = [result.to("cpu", torch.float32) for result in results]
    # Callers get no view of a batch.
    return [x if x.untyped_storage().nbytes() == x.nbytes else x.clone() for x in results]
