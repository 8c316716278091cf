"""Chooses a network's device and precision, by checking its results against the CPU's in float32."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.errors import ModelError, setting
from voxprep.models.placement import DeviceWarning, Placement, avoids_half, free_memory, require_bfloat16
from voxprep.models.weights import Weights

Item = TypeVar("Item")
Model = TypeVar("Model")
Network = Callable[[Sequence[Item]], list[Tensor]]

LEAST_COSINE = 0.999
CHECKED_ROWS = 400
_MOST_RELATIVE_ERROR = 0.02


@contextmanager
def cuda_settings() -> Iterator[None]:
    """Turn off two of torch's defaults for CUDA, while a network runs.

    TF32 computes float32 with float16's ten bits. cuDNN's attention compiles for each new length.
    """
    backends: Any = torch.backends
    kinds = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul
    before = [kind.fp32_precision for kind in kinds]
    attention = backends.cuda.cudnn_sdp_enabled()
    for kind in kinds:
        kind.fp32_precision = "ieee"
    backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        backends.cuda.enable_cudnn_sdp(attention)
        for kind, precision in zip(kinds, before, strict=True):
            kind.fp32_precision = precision


def load_checked(
    build: Callable[[Weights], Model],
    trial: Callable[[Model], Sequence[Tensor]],
    weights: Weights,
    placement: Placement,
) -> tuple[Model, Placement]:
    """Build a model where it gives the CPU's results, and return it with that placement.

    `trial` runs the model on a short input. If an accelerator raises or differs, float32 is tried and
    then the CPU, with a `DeviceWarning`.
    """

    def build_on(place: Placement) -> Model:
        return build(weights.on(place.device, torch.float16 if place.half else torch.float32))

    if placement.device == "cpu":
        return build_on(placement), placement
    # The CPU goes first, so that a damaged checkpoint is not blamed on the device.
    on_cpu = replace(placement, device="cpu", half=False)
    model = build_on(on_cpu)
    expected = _run(trial, model)

    def attempt(place: Placement) -> Model:
        if place.half and avoids_half(place.device):
            raise ValueError("the trainers avoid float16 on this card")
        with cuda_settings():
            candidate = build_on(place)
        _require_close(_run(trial, candidate), expected)
        return candidate

    used, faults = on_cpu, []
    for place in dict.fromkeys([placement, replace(placement, half=False)]):
        try:
            model, used = attempt(place), place
            break
        except Exception as error:  # noqa: BLE001 (drivers fail in any way)
            cause = str(error).strip().partition("\n")[0][:120].rstrip(".") or type(error).__name__
            faults.append(f"{place} ({cause})")
        free_memory(place)
    if faults:
        message = f"{weights.path} ran on {used} instead of {' or '.join(faults)}."
        warnings.warn(DeviceWarning(message, used), stacklevel=2)
    return model, used


def _require_close(results: Sequence[Tensor], references: Sequence[Tensor]) -> None:
    for result, reference in zip(results, references, strict=True):
        finite = reference.isfinite()
        error = (result[finite].double() - reference[finite]).norm()
        if not error <= _MOST_RELATIVE_ERROR * reference[finite].double().norm():
            raise ValueError("its result for a trial input differs from the CPU's")


def trial_wave(samples: int, rate: int) -> Tensor:
    """Make a rising buzz over faint noise, which is enough like a voice to try a network with."""
    time = torch.arange(samples) / rate
    phase = 2 * torch.pi * (120 + 30 * time) * time
    buzz = torch.stack([torch.sin(k * phase) / k for k in range(1, 20)]).sum(0)
    noise = torch.randn(samples, generator=torch.Generator().manual_seed(0))
    return buzz * (0.2 + 0.1 * torch.sin(20 * time)) + 0.01 * noise


class Guarded(Generic[Item]):
    """Runs a network where it passes a trial on `sample`, and redoes in float32 what overflows in float16.

    Without a sample, the trial waits for the first item. `placement` is then where it really runs.
    Results are float32 CPU tensors that own their storage. They may still hold non-finite values.
    """

    def __init__(
        self,
        build: Callable[[Weights], Network[Item]],
        weights: Weights,
        placement: Placement,
        sample: Sequence[Item] = (),
    ) -> None:
        self._build, self._weights, self._sample, self.placement = build, weights, sample, placement
        self._network: Network[Item] | None = None
        self._exact: Network[Item] | None = None
        if sample or placement.device == "cpu":
            self._network, self.placement = self._load(placement)

    def _load(self, placement: Placement) -> tuple[Network[Item], Placement]:
        return load_checked(self._build, lambda network: network(self._sample), self._weights, placement)

    def __call__(self, items: Sequence[Item]) -> list[Tensor]:
        if not items:
            return []
        if self._network is None:
            self._sample = items[:1]
            self._network, self.placement = self._load(self.placement)
        results = _run(self._network, items)
        # A float32 sum of finite float16 values is finite.
        failed = [i for i, x in enumerate(results) if self.placement.half and not x.sum().isfinite()]
        if failed:
            self._exact = self._exact or self._load(replace(self.placement, half=False))[0]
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
                f"{self._path} loses too much with {setting('precision', 'bf16')}: on the first clips its "
                f"features have a mean cosine of {cosine:.5f} with float32's, and {LEAST_COSINE} is needed. "
                f"Leave {setting('precision')} out."
            )
        self._cosines = seen
        if len(seen) >= CHECKED_ROWS:
            self._exact = None


def encoder_network(
    build: Callable[[Weights], Network[Tensor]],
    weights: Weights,
    placement: Placement,
    sample: Sequence[Tensor],
    *,
    may_be_lossy: bool,
) -> Network[Tensor]:
    """Load HuBERT or BERT in the placement's precision, on weights that workers share."""
    if placement.lossy:
        require_bfloat16(placement.device)
    if placement.device == "cpu" and not placement.half:
        weights = weights.shared()
    if placement.lossy and may_be_lossy:
        return Audited(build, weights)
    return Guarded(build, weights, placement, sample)


def _run(network: Callable[[Item], Sequence[Tensor]], inputs: Item) -> list[Tensor]:
    with torch.no_grad(), cuda_settings():
        results = network(inputs)
    results = [result.to("cpu", torch.float32) for result in results]
    # Callers get no view of a batch.
    return [x if x.untyped_storage().nbytes() == x.nbytes else x.clone() for x in results]
