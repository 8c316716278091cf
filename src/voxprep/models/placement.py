"""Says where a network runs, and in which precision it may. Importing it does not import torch."""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from voxprep.errors import VoxprepError, setting

_IDLE_GPU_BYTES = 1 << 30


@dataclass(frozen=True, slots=True)
class Placement:
    """A torch device, whether to use half precision on it, and the CPU threads that go with it.

    `lossy` names a precision that is coarse enough to enter fingerprints. Only "bfloat16" exists.
    """

    device: str = "cpu"
    half: bool = False
    threads: int = 1
    lossy: str | None = None

    def __str__(self) -> str:
        return f"{self.device} {self.lossy or ('float16' if self.half else 'float32')}"


class DeviceWarning(RuntimeWarning):
    """A network does not run where it was asked to. `placement` is where it runs instead."""

    def __init__(self, message: str, placement: Placement | None = None) -> None:
        super().__init__(message)
        self.placement = placement


def avoids_half(device: str) -> bool:
    """Say whether this is a card that the trainers keep float16 from: up to sm_61, or a GTX 16xx."""
    import torch

    if not (device.startswith("cuda") and torch.version.cuda):
        return False
    capability = torch.cuda.get_device_capability(device)
    sixteen = capability == (7, 5) and re.search(r"16\d\d", torch.cuda.get_device_name(device))
    return capability <= (6, 1) or bool(sixteen)


def free_memory(placement: Placement) -> None:
    """Hand the GPU memory of networks that are no longer referred to back to the system."""
    if placement.device == "cpu" or not (torch := sys.modules.get("torch")):
        return
    gc.collect()
    # After some faults, every later call to the device raises.
    with suppress(RuntimeError):
        if placement.device == "mps":
            torch.mps.empty_cache()
        else:
            torch.cuda.empty_cache()


def crowds_gpu(placement: Placement) -> bool:
    """Say whether this process holds more on its CUDA device than idle networks should."""
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.memory_allocated(placement.device) > _IDLE_GPU_BYTES)


def features() -> Mapping[str, bool]:
    """Return the instruction sets that the processor and the system support, by LLVM's names."""
    from llvmlite import binding  # type: ignore[import-untyped]

    try:
        return dict(binding.get_host_cpu_features())
    except RuntimeError:
        return {}


def require_bfloat16(device: str) -> None:
    if device != "cpu":
        raise VoxprepError(
            f"{setting('precision', 'bf16')} is for the CPU, and the networks would run on {device}. "
            f"Leave {setting('precision')} out, or add {setting('device', 'cpu')}."
        )
    has = features()
    # Only AMD has SSE4a. Intel's AVX512-BF16 is not reliably ahead of its float32, so there it takes AMX.
    if not (has.get("amx-bf16") or (has.get("avx512bf16") and has.get("sse4a"))):
        raise VoxprepError(
            f"{setting('precision', 'bf16')} would be no faster on this processor: it needs AMD's Zen 4 or "
            f"later, or an Intel Xeon with AMX. Leave {setting('precision')} out."
        )
