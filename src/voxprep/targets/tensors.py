"""Tensors and arrays as the trainers store them, through file objects: torch fails on Chinese paths."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from voxprep.errors import ClipError

if TYPE_CHECKING:
    from torch import Tensor


def refuse_non_finite(tensor: Tensor) -> None:
    # NumPy takes a tenth of the time that torch does.
    if not np.isfinite(tensor.detach().float().numpy()).all():
        raise ClipError(
            "not-finite",
            "Its features hold NaN or infinite values, even in float32. Check the recording and the model.",
        )


def encode_tensor(tensor: Tensor) -> bytes:
    """A `torch.save` file of a float32 CPU tensor that owns its storage, and so no more than it shows."""
    import torch

    refuse_non_finite(tensor)
    buffer = io.BytesIO()
    torch.save(torch.empty(tensor.shape, dtype=torch.float32).copy_(tensor.detach()), buffer)
    return buffer.getvalue()


def encode_array(array: NDArray[Any]) -> bytes:
    """A `.npy` file."""
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
    return buffer.getvalue()


def read_tensor(path: Path) -> Tensor:
    import torch

    with path.open("rb") as file:
        tensor: Tensor = torch.load(file, map_location="cpu", weights_only=True)
    return tensor
