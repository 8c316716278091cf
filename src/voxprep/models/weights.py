"""Hand out a checkpoint's tensors by name, with clear errors for those that are absent or misshapen."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from voxprep.errors import ModelError
from voxprep.models.checkpoints import aligned, is_mapped, load_checkpoint
from voxprep.models.copies import mapped_copy
from voxprep.models.folders import wrong_model


@dataclass(frozen=True)
class Weights:
    """Holds named tensors, and the `device` and `dtype` of the network that will be built from them.

    With `lossy`, the parts that can bear it run in that type: they are built from `coarse()`.
    """

    path: Path
    expected: str
    tensors: Mapping[str, Tensor]
    device: torch.device = torch.device("cpu")  # noqa: RUF009 (immutable)
    dtype: torch.dtype = torch.float32
    lossy: torch.dtype | None = None
    lossy_tensors: Mapping[str, Tensor] | None = None

    @classmethod
    def of(cls, content: object, path: Path, expected: str) -> Weights:
        if not isinstance(content, Mapping):
            raise wrong_model(path, expected, "it holds no named tensors")
        return cls(path, expected, {str(k): v for k, v in content.items() if isinstance(v, Tensor)})

    @classmethod
    def read(cls, path: Path, expected: str) -> Weights:
        return cls.of(load_checkpoint(path, expected, align=False), path, expected)

    def renamed(self, rules: Iterable[tuple[str, str]]) -> Weights:
        """Apply each regular expression and replacement in turn to every name."""
        tensors = self.tensors
        for pattern, replacement in rules:
            tensors = {re.sub(pattern, replacement, name): tensor for name, tensor in tensors.items()}
        return replace(self, tensors=tensors)

    def on(self, device: str, dtype: torch.dtype) -> Weights:
        return replace(self, device=torch.device(device), dtype=dtype)

    def shared(self) -> Weights:
        """Put the float32 tensors in a mapped file, so that CPU workers need no copies of their own."""
        floats = self._floats()
        usable = all(
            t.dtype == self.dtype and t.data_ptr() % t.itemsize == 0 and t.is_contiguous()
            for t in floats.values()
        )
        if usable and is_mapped(self.path):
            return self
        return replace(self, tensors={**self.tensors, **(mapped_copy(self.path, floats, self.dtype) or {})})

    def with_lossy(self, dtype: torch.dtype) -> Weights:
        """Add a copy of the tensors in a coarser type, for `coarse`."""
        return replace(self, lossy=dtype, lossy_tensors=mapped_copy(self.path, self._floats(), dtype))

    def coarse(self) -> Weights:
        """Return the weights in the lossy type, if there is one."""
        if self.lossy is None:
            return self
        return replace(self, tensors=self.lossy_tensors or self.tensors, dtype=self.lossy)

    def _floats(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in self.tensors.items() if tensor.is_floating_point()}

    def __contains__(self, name: str) -> bool:
        return name in self.tensors

    def count(self, name: str) -> int:
        """Count the modules in a numbered list."""
        pattern = re.compile(rf"{re.escape(name)}\.(\d+)\.")
        return max((int(match[1]) + 1 for match in map(pattern.match, self.tensors) if match), default=0)

    def stored(self, name: str, *shape: int | None) -> Tensor:
        """Return a tensor as `get` does, but in its file's type, and so without a copy."""
        return aligned(self._checked(name, shape))

    def get(self, name: str, *shape: int | None) -> Tensor:
        """Return a float32 CPU tensor, which must have this shape; None stands for any size."""
        return self.stored(name, *shape).float().contiguous()

    def take(self, name: str, *shape: int | None) -> Tensor:
        """Return a tensor as `get` does, but on the network's device and in its type."""
        return self.place(self.stored(name, *shape)).contiguous()

    def shape(self, name: str, *shape: int | None) -> torch.Size:
        return self._checked(name, shape).shape

    def _checked(self, name: str, shape: tuple[int | None, ...]) -> Tensor:
        if name not in self.tensors:
            raise self.error(f"it has no tensor {name}")
        tensor = self.tensors[name]
        if tensor.ndim != len(shape) or any(
            wanted not in (None, size) for wanted, size in zip(shape, tensor.shape, strict=True)
        ):
            sizes = ", ".join("any" if size is None else str(size) for size in shape)
            raise self.error(f"{name} has shape {list(tensor.shape)} instead of [{sizes}]")
        return tensor.detach()

    def place(self, tensor: Tensor) -> Tensor:
        """Move a tensor to where the network runs. On the CPU in float32 it stays in the mapped file."""
        return tensor.to(self.device, self.dtype)

    def error(self, cause: str) -> ModelError:
        return wrong_model(self.path, self.expected, cause)
