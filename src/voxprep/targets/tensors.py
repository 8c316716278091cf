"""Tensors as the trainers store them. They pass through file objects, since torch fails on Chinese paths."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from voxprep.errors import ClipError

if TYPE_CHECKING:
    from torch import Tensor


def refuse_non_finite(tensor: Tensor) -> None:
    if not tensor.isfinite().all():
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


def read_tensor(path: Path) -> Tensor:
    import torch

    with path.open("rb") as file:
        tensor: Tensor = torch.load(file, map_location="cpu", weights_only=True)
    return tensor
