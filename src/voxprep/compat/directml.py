"""DirectML, with which RVC runs on AMD and Intel cards under Windows."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from importlib import import_module

import numpy as np

from voxprep.compat.parts import SharedHardware
from voxprep.engine.stages import Computation
from voxprep.models.placement import Placement
from voxprep.targets.rvc.features import ContentEncoder, FeatureStep
from voxprep.targets.rvc.layout import MODEL_RATE

_TOLERANCE = 1e-2


class DirectMl(SharedHardware):
    """One worker, so that the step runs in this process, where the device is registered with torch."""

    def __init__(self, parts: int, step: FeatureStep) -> None:
        super().__init__(parts, device="cpu", most=1)
        self._step = step

    def placements(
        self, stage: Computation, cost: float, units: int, *, pool_started: bool
    ) -> list[Placement]:
        (placement,) = super().placements(stage, cost, units, pool_started=pool_started)
        return [replace(placement, device=self._usable_device)]

    @cached_property
    def _usable_device(self) -> str:
        """DirectML lacks some of torch's operators, so it must first match the CPU on a second of noise."""
        try:
            directml = import_module("torch_directml")
        except ImportError as error:
            return self._cpu(f"{error}. Install torch-directml in voxprep's environment")
        expected = self._trial("cpu")
        try:
            device = str(directml.device(directml.default_device()))
            error_size = np.linalg.norm(self._trial(device) - expected) / np.linalg.norm(expected)
        except Exception as error:  # noqa: BLE001 (a driver fails in any way)
            return self._cpu(f"{type(error).__name__}: {error}")
        return device if error_size < _TOLERANCE else self._cpu("its features differ from the CPU's")

    def _trial(self, device: str) -> np.typing.NDArray[np.float32]:
        noise = np.random.default_rng(0).uniform(-0.5, 0.5, MODEL_RATE).astype(np.float32)
        encoder = ContentEncoder(
            self._step.model.path, Placement(device), self._step.version, may_scale=False
        )
        return next(encoder.encode([noise]))

    def _cpu(self, cause: str) -> str:
        self.notes.append(f"The CPU was used instead of DirectML ({cause}).")
        return "cpu"
