import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from voxprep.models.placement import Placement

CPU = Placement()
TOLERANCE = 2e-4

# A placement and the relative error that its precision allows. Half precision also runs on a CPU.
OTHER_PLACEMENTS = [
    pytest.param(Placement("cpu", half=True), 2e-2, id="cpu-half"),
    *(
        pytest.param(
            Placement(device, half),
            2e-2 if half else TOLERANCE if device != "mps" else 2e-3,
            id=f"{device}-{'half' if half else 'float'}",
            marks=pytest.mark.skipif(not present, reason=f"no {device} device"),
        )
        for device, half, present in [
            ("cuda:0", False, torch.cuda.is_available()),
            ("cuda:0", True, torch.cuda.is_available()),
            ("mps", False, torch.backends.mps.is_available()),
        ]
    ),
]


def assert_close(results, references, tolerance=TOLERANCE):
    for result, reference in zip(results, references, strict=True):
        assert (result.shape, result.dtype, result.device.type) == (reference.shape, torch.float32, "cpu")
        assert (result - reference).norm() <= tolerance * reference.norm()


def voice(samples, seed=0, rate=16000):
    """A wavering buzz with some noise, within -1..1."""
    random = np.random.default_rng(seed)
    time = np.arange(samples) / rate
    phase = 2 * np.pi * np.cumsum(random.uniform(90, 250) + 30 * np.sin(9 * time)) / rate
    buzz = sum(np.sin(k * phase) / k for k in range(1, 12)) * (0.6 + 0.4 * np.sin(20 * time))
    return (0.3 * buzz + 0.01 * random.standard_normal(samples)).astype(np.float32)


def hub_model(name):
    """The folder of a real model. The calling test is skipped when it cannot be had."""
    import huggingface_hub

    wanted = ["*.json", "vocab.txt", "model.safetensors"]
    # The hub comes first, since another program may have cached only a part of the model.
    for offline in (False, True):
        try:
            folder = Path(
                huggingface_hub.snapshot_download(name, allow_patterns=wanted, local_files_only=offline)
            )
        except Exception:  # noqa: BLE001 (each version of the client has its own network errors)
            continue
        if (folder / "model.safetensors").exists():
            return folder
    pytest.skip(f"{name} cannot be had")


def take_state(folder):
    """Remove a folder's weights file and return its tensors."""
    path = folder / "model.safetensors"
    state = safetensors.torch.load(path.read_bytes())
    path.unlink()
    return state


def put_state(folder, state):
    (folder / "model.safetensors").write_bytes(safetensors.torch.save(state, {"format": "pt"}))


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | changes), encoding="utf-8")
