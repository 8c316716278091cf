"""From `--device`, `--workers` and `--precision` to a placement for each worker."""

from __future__ import annotations

import re
from collections.abc import Sequence

from voxprep.engine import machine
from voxprep.engine.stages import Cached
from voxprep.errors import UsageError, VoxprepError, setting
from voxprep.models.placement import Placement, require_bfloat16

_HALF = {"auto": True, "float16": True, "fp16": True, "float32": False, "fp32": False}
_LOSSY = {"bf16": "bfloat16", "bfloat16": "bfloat16"}
_DEVICE = re.compile(r"auto|cpu|mps|cuda(:[0-9]+(,(cuda:)?[0-9]+)*)?")
# A worker costs about this much of a core before it does anything, mostly in imports.
_START_SECONDS = 3.0
# A network this large keeps every core busy by itself, so a second copy would only take memory.
_LARGE_MODEL_BYTES = 3 << 30
# A GPU gets a worker for each that many core seconds of work, as a CPU would take them.
_GPU_START_SECONDS = 60.0
_CORES_A_GPU_WORKER = 2
# What CUDA's libraries and a larger batch add to a worker, on the card and on the host.
_CUDA_BYTES = 1500 << 20


class Hardware:
    """Chooses the devices and the number of workers, and looks for a GPU only once a step needs one.

    `notes` is what the user should hear of the choice.
    `remote` says that the work runs on other machines, so this one's torch need not suit the device.
    """

    def __init__(
        self,
        device: str = "auto",
        workers: int | None = None,
        precision: str = "auto",
        *,
        remote: bool = False,
    ) -> None:
        if not _DEVICE.fullmatch(device):
            raise UsageError(f"Unknown device {device!r}. Give auto, cpu, mps, cuda, cuda:1 or cuda:0,1.")
        if precision not in _HALF | _LOSSY:
            raise UsageError(f"Unknown precision {precision!r}. Give auto, float32, float16 or bf16.")
        if workers is not None and workers < 1:
            raise UsageError(f"{setting('workers')} must be at least 1.")
        if device.startswith("cuda") and not remote and machine.torch_is_cpu_build():
            raise VoxprepError(
                f"{setting('device', device)} needs CUDA, and torch is a CPU build. {machine.CUDA_REMEDY}"
            )
        if precision in _LOSSY and not remote:
            require_bfloat16("cpu" if device == "auto" else device)
        self._device, self._workers, self._precision = device, workers, precision
        self._gpus: list[str] | None = None
        self._gpu_workers = 1
        self.notes: list[str] = []

    @property
    def device(self) -> str:
        """`--device` as it was given."""
        return self._device

    @property
    def workers(self) -> int | None:
        """`--workers`, if it was given."""
        return self._workers

    @property
    def half(self) -> bool:
        """Whether a CUDA device should use float16."""
        return _HALF.get(self._precision, False)

    @property
    def lossy(self) -> str | None:
        """The precision's name, if it is so much coarser than float32 that results depend on it."""
        return _LOSSY.get(self._precision)

    def note(self, note: str | None) -> None:
        """Add a note for the summary, once. An empty one is ignored."""
        if note and note not in self.notes:
            self.notes.append(note)

    def placement(self, device: str, threads: int, stage: Cached | None = None) -> Placement:
        """Place work on this device, in the precision that was asked for. A lossy one needs the `stage`."""
        lossy = self.lossy if stage and stage.takes_lossy_precision else None
        return Placement(device, self.half and device.startswith("cuda"), threads, lossy)

    def placements(self, stage: Cached, cost: float, units: int, *, pool_started: bool) -> list[Placement]:
        """Place as many workers as are worth having for `units` of work that take `cost` core seconds."""
        cores = machine.cores()
        gpus = self._find_gpus() if stage.accelerated else []
        if self._workers:
            count = self._workers
        elif gpus:
            count = len(gpus) * self._workers_a_gpu(stage, cost / len(gpus), gpus)
        elif stage.threads == 1 and stage.memory_bytes() > _LARGE_MODEL_BYTES:
            count = 1
        else:
            worth = units if pool_started else int(cost / _START_SECONDS)
            count = min(-(-cores // stage.threads), worth, machine.free_memory() // stage.memory_bytes())
        count = max(min(count, units), 1)
        devices = [gpus[i % len(gpus)] if gpus else "cpu" for i in range(count)]
        threads = max(min(cores // count, machine.thread_limit() or cores), 1)
        return [self.placement(device, threads, stage) for device in devices]

    def _workers_a_gpu(self, stage: Cached, cost: float, gpus: Sequence[str]) -> int:
        """Count the workers that share each GPU. One alone cannot decode, launch and write fast enough."""
        # Those that have started for an earlier step cost nothing.
        self._gpu_workers = max(self._gpu_workers, int(cost / _GPU_START_SECONDS))
        count = min(self._gpu_workers, machine.cores() // _CORES_A_GPU_WORKER // len(gpus))
        if count < 2 or gpus == ["mps"]:
            return 1
        # Half of a card's memory is left to other programs.
        memory = min(*(machine.gpu_memory(gpu) // 2 for gpu in gpus), machine.free_memory() // len(gpus))
        return max(min(count, memory // (stage.memory_bytes() + _CUDA_BYTES)), 1)

    def has_accelerator(self) -> bool:
        return bool(self._find_gpus())

    def _find_gpus(self) -> list[str]:
        if self._gpus is None:
            self._gpus = self._automatic() if self._device == "auto" else self._chosen()
            if self.lossy and self._gpus:
                require_bfloat16(self._gpus[0])
            on_cuda = any(gpu.startswith("cuda") for gpu in self._gpus)
            if self._precision in ("float16", "fp16") and not on_cuda:
                self.notes.append("Half precision is for CUDA only, so float32 was used.")
        return self._gpus

    def _automatic(self) -> list[str]:
        if count := machine.cuda_devices():
            return self._usable(range(count))
        self.note(machine.unused_gpu_note())
        return ["mps"] if machine.has_mps() else []

    def _chosen(self) -> list[str]:
        if self._device == "cpu":
            return []
        if self._device == "mps":
            if not machine.has_mps():
                raise VoxprepError(
                    f"{setting('device', 'mps')} needs a Mac with Apple silicon. Use "
                    f"{setting('device', 'cpu')}."
                )
            return ["mps"]
        count = machine.cuda_devices()
        numbers = [int(number) for number in re.findall(r"\d+", self._device)] or list(range(count))
        if not numbers or max(numbers) >= count:
            raise VoxprepError(
                f"{setting('device', self._device)}: torch sees {count} CUDA devices. Use "
                f"{setting('device', 'auto')}."
            )
        return self._usable(numbers)

    def _usable(self, numbers: Sequence[int]) -> list[str]:
        """Leave out the cards that torch has no kernels for. Without any, the work goes to the CPU."""
        unusable = machine.unusable_gpus()
        for number in numbers:
            self.note(unusable.get(number))
        return [f"cuda:{number}" for number in numbers if number not in unusable]
