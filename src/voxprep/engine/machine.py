"""Finds out what this machine has. torch is imported only if it might have a GPU to offer."""

from __future__ import annotations

import ctypes
import math
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import psutil

CUDA_REMEDY = (
    "Install a CUDA build in voxprep's environment: pip uninstall torch, then the pip command that "
    "https://pytorch.org/get-started/locally/ gives for your system."
)


def _cgroup(name: str) -> list[int]:
    """Read the numbers in one of a Linux container's limit files; empty if there is no limit."""
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text(encoding="ascii").split()]
    except (OSError, ValueError):
        return []


def cores() -> int:
    """Count the physical cores that this process may use."""
    counts = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if sys.platform == "linux":
        counts.append(len(os.sched_getaffinity(0)))
        if quota := _cgroup("cpu.max"):
            counts.append(math.ceil(quota[0] / quota[1]))
    return min(counts)


def thread_limit() -> int | None:
    """Return the threads for each process, if the user or a scheduler has limited them."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() else None


def free_memory() -> int:
    return min([int(psutil.virtual_memory().available), *_cgroup("memory.max")])


def own_memory() -> int:
    return int(psutil.Process().memory_info().rss)


def torch_is_cpu_build() -> bool:
    return _torch_lacks("cuda") and _torch_lacks("hip")


def _torch_lacks(kind: str) -> bool:
    spec = find_spec("torch")
    try:
        version = Path(str(spec and spec.origin)).with_name("version.py").read_text(encoding="utf-8")
    except OSError:
        return False
    return bool(re.search(rf"^{kind}\b.*= None$", version, re.MULTILINE))


def cuda_devices() -> int:
    # On Linux pip installs a CUDA build even where there is no GPU, and that one is slow to import.
    if torch_is_cpu_build() or (_torch_lacks("hip") and not has_nvidia_gpu()):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def gpu_memory(device: str) -> int:
    """Give all of a CUDA device's bytes. To ask what is free would itself take some 500 MB there."""
    import torch

    return int(torch.cuda.get_device_properties(device).total_memory)


def unusable_gpus() -> dict[int, str]:
    """Return the CUDA devices that the installed torch has no kernels for, each with the cause and remedy."""
    import torch

    # A ROCm build names its targets differently, and gives no match.
    targets = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    unusable = {}
    for index in range(torch.cuda.device_count() if targets else 0):
        major, minor = torch.cuda.get_device_capability(index)
        card = 10 * major + minor
        # Machine code runs on later cards of its generation, and PTX ("compute") on any later card.
        if not any(int(n) <= card and (kind == "compute" or int(n) // 10 == major) for kind, n in targets):
            age = "an older" if card < min(int(n) for _, n in targets) else "a newer"
            unusable[index] = (
                f"cuda:{index} ({torch.cuda.get_device_name(index)}) cannot be used: torch "
                f"{torch.__version__} has no kernels for sm_{card}. It needs a build for {age} CUDA than "
                f"{torch.version.cuda}. {CUDA_REMEDY}"
            )
    return unusable


def unused_gpu_note() -> str | None:
    """Explain why torch sees no CUDA device, if the machine has an NVIDIA GPU."""
    if not has_nvidia_gpu():
        return None
    cause = "is a CPU build" if torch_is_cpu_build() else "does not suit the GPU's driver"
    return f"An NVIDIA GPU went unused because torch {cause}. {CUDA_REMEDY}"


def has_mps() -> bool:
    if sys.platform == "darwin":
        import torch

        return torch.backends.mps.is_available()
    else:  # noqa: RET505
        return False


def has_nvidia_gpu() -> bool:
    """Ask NVIDIA's driver, which answers whatever torch was built for."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int()
    return bool(driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value)


def trim() -> None:
    """glibc keeps what was freed in the middle of its heap, which after a network is over 100 MB."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
