"""Separates the vocals of a song with HT Demucs, through its maker's package."""

from __future__ import annotations

import inspect
import json
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import torch

from voxprep.audio.decode import Samples
from voxprep.models.folders import wrong_model
from voxprep.models.placement import Placement
from voxprep.models.precision import cuda_settings

_EXPECTED = "an HT Demucs model in a safetensors file"


class Separator:
    def __init__(self, path: Path, placement: Placement) -> None:
        from demucs.htdemucs import HTDemucs
        from safetensors import safe_open

        class Network(HTDemucs):
            def _ispec(self, z: torch.Tensor, length: int | None = None, scale: int = 0) -> Any:
                # A CPU's inverse FFT ignores the imaginary part at 0 Hz, and CUDA's does not.
                z[..., 0, :].imag.zero_()
                return super()._ispec(z, length, scale)  # type: ignore[no-untyped-call]

        # The package's own loader imports whatever class the file names, so it is not used.
        try:
            with safe_open(path, "pt") as file:
                args, kwargs = (
                    json.loads(file.metadata()[k], object_hook=_number) for k in ("args", "kwargs")
                )
                known = inspect.signature(HTDemucs).parameters
                self._network = Network(*args, **{k: v for k, v in kwargs.items() if k in known})
                self._network.load_state_dict({name: file.get_tensor(name) for name in list(file.keys())})
            self._vocals = self._network.sources.index("vocals")
        except Exception as error:  # A wrong file can fail anywhere in the package.
            raise wrong_model(path, _EXPECTED, f"{type(error).__name__}: {str(error)[:200]}") from error
        self._network.to(placement.device).eval()
        self._device, self.rate = placement.device, int(self._network.samplerate)

    def __call__(self, channels: Samples) -> Samples:
        """Give the vocals of two channels at `rate`, in mono."""
        from demucs.apply import apply_model

        mix = torch.tensor(channels)
        # The network brings each segment to a level of its own. Shifts would make results random.
        with torch.no_grad(), cuda_settings():
            sources = apply_model(self._network, mix[None], shifts=0, device=self._device)
        return np.asarray(sources[0, self._vocals].mean(0))


def _number(value: dict[str, Any]) -> Any:
    return Fraction(value["numerator"], value["denominator"]) if value.get("_type") == "fraction" else value
