"""Reading weight files without running anything in them."""

from __future__ import annotations

import json
import math
import mmap
import pickletools
import re
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import IO, Any, cast

import torch

from voxprep.errors import ModelError, ModelNotFoundError

_LFS_POINTER = b"version https://git-lfs"
_ZIP = b"PK\x03\x04"
_OLD_TORCH = b"\x80\x02\x8a\x0a"
# torch's format before 1.6 is a row of pickles: three of header, then the content.
_OLD_TORCH_PICKLES = 4

SAFETENSORS_TYPES = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "I16": torch.int16,
    "I8": torch.int8,
    "U8": torch.uint8,
    "BOOL": torch.bool,
}

# Trainers pickle their settings beside the weights. These names load as `StandIn`s.
_SETTINGS_PACKAGES = {"fairseq", "omegaconf", "typing"}
_SETTINGS_NAMES = {
    "utils.HParams",
    "argparse.Namespace",
    "collections.defaultdict",
    *(f"builtins.{name}" for name in ("dict", "list", "tuple", "int", "float", "bool", "str")),
}
_PYTHON_2_TYPES = {"long": "int", "unicode": "str"}


class StandIn:
    """Takes the place of a pickled settings object: it keeps the attributes and has no behaviour."""

    def __init__(self, *arguments: object) -> None:
        pass


def load_checkpoint(
    path: Path, expected: str = "a safetensors or PyTorch checkpoint", *, align: bool = True
) -> Any:
    """The content of a weight file, on the CPU and memory-mapped where that is possible.

    `expected` says, in error messages, what the file should have been. Without `align`, the caller
    must pass each tensor through `aligned` before it computes with it.
    """
    try:
        with path.open("rb") as file:
            return _read(path, file, align)
    except FileNotFoundError as error:
        raise ModelNotFoundError(f"{path} does not exist. Expected {expected}.") from error
    except MemoryError:
        raise
    except Exception as error:  # Damage surfaces from torch's readers as any type of error.
        raise ModelError(
            f"{path} cannot be read as {expected}: {_cause(error)}. "
            "Download it again, or name another file with --model."
        ) from error


def aligned(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor itself, or a copy if it lies at an odd address. Early safetensors writers did not align."""
    if tensor.data_ptr() % tensor.itemsize == 0:
        return tensor
    return tensor.view(-1).view(torch.uint8).clone().view(tensor.dtype).view(tensor.shape)


def is_mapped(path: Path) -> bool:
    """Whether `load_checkpoint` leaves this file's tensors in the file."""
    with path.open("rb") as file:
        head = file.read(9)
    return _torch_can_map(path) if head.startswith(_ZIP) else head[8:] == b"{"


def _torch_can_map(path: Path) -> bool:
    """torch maps by file name only, and on Windows it cannot open every name."""
    return sys.platform != "win32" or str(path).isascii()


def _cause(error: Exception) -> str:
    text = str(error).strip() or type(error).__name__
    # torch wraps a refusal in advice to load the file unsafely, which is not passed on.
    if refused := re.search(r"GLOBAL (\S+)", text):
        return f"it needs code ({refused[1]}) as well as weights, and voxprep runs none"
    return text.splitlines()[0].split(". ")[0].rstrip(".")


def _read(path: Path, file: IO[bytes], align: bool) -> Any:
    head = file.read(len(_LFS_POINTER))
    file.seek(0)
    if head == _LFS_POINTER:
        raise ValueError("it is a Git LFS pointer, not the weights (`git lfs pull` fetches them)")
    if head.startswith(_ZIP):
        _allow_settings(_names_in_archive(file))
        if _torch_can_map(path):
            return torch.load(str(path), map_location="cpu", weights_only=True, mmap=True)
        return _unpickle(file)
    if head[:2].isdigit() and head[2:4] == _ZIP[2:]:
        # GPT-SoVITS writes a version tag over the "PK". Only our private view of the file is mended.
        with _private_view(file) as view:
            view[:2] = _ZIP[:2]
            mended = cast("IO[bytes]", view)
            _allow_settings(_names_in_archive(mended))
            return _unpickle(mended)
    # Older torch unpickles a tar file without restriction, whatever its first bytes and weights_only say.
    if head.startswith(_OLD_TORCH) and not tarfile.is_tarfile(path):
        _allow_settings(set().union(*(_names_in_pickle(file) for _ in range(_OLD_TORCH_PICKLES))))
        return _unpickle(file)
    if head[8:9] == b"{":
        tensors = _read_safetensors(_private_view(file))
        return {name: aligned(tensor) for name, tensor in tensors.items()} if align else tensors
    raise ValueError("it is in neither safetensors' nor PyTorch's format" if head else "it is empty")


class _View(mmap.mmap):
    def seekable(self) -> bool:  # zipfile asks, and mmap answers only from Python 3.13.
        return True


def _private_view(file: IO[bytes]) -> mmap.mmap:
    """A copy-on-write map: processes share its pages, and the file is never changed."""
    return _View(file.fileno(), 0, access=mmap.ACCESS_COPY)


def _read_safetensors(view: mmap.mmap) -> dict[str, torch.Tensor]:
    """Tensors that point into the map. The library's loaders either copy or need a file name."""
    start = 8 + int.from_bytes(view[:8], "little")
    if start > len(view):
        raise ValueError("it is cut short")
    header = json.loads(view[8:start])
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        dtype, count = SAFETENSORS_TYPES[entry["dtype"]], math.prod(entry["shape"])
        first, end = (start + offset for offset in entry["data_offsets"])
        if end > len(view) or end - first != count * dtype.itemsize:
            raise ValueError("it is cut short")
        if count == 0:
            flat = torch.empty(0, dtype=dtype)
        else:
            flat = torch.frombuffer(view, dtype=dtype, count=count, offset=first)
        tensors[name] = flat.view(entry["shape"])
    return tensors


def _unpickle(file: IO[bytes]) -> Any:
    file.seek(0)
    return torch.load(file, map_location="cpu", weights_only=True)


def _names_in_archive(file: IO[bytes]) -> set[tuple[str, str]]:
    if not zipfile.is_zipfile(file):
        raise ValueError("it is cut short")
    with zipfile.ZipFile(file) as archive:
        members = {name.partition("/")[2]: name for name in archive.namelist()}
        if "constants.pkl" in members:
            raise ValueError("it is a TorchScript program")
        if "data.pkl" not in members:
            raise ValueError("it is a zip archive of something else")
        with archive.open(members["data.pkl"]) as pickled:
            return _names_in_pickle(pickled)


def _names_in_pickle(file: IO[bytes]) -> set[tuple[str, str]]:
    """The module and name of each class or function that the next pickle refers to."""
    found = (str(name).partition(" ") for code, name, _ in pickletools.genops(file) if code.name == "GLOBAL")
    return {(module, name) for module, _, name in found}


def _allow_settings(names: set[tuple[str, str]]) -> None:
    """Let `weights_only` load the known settings classes among `names`, as stand-ins."""
    allowed = torch.serialization.get_safe_globals()
    known = {(cls.__module__, cls.__name__) for cls in allowed if isinstance(cls, type)}
    for module, name in names:
        spellings = [(module, name)]
        if module == "__builtin__":  # torch versions differ on whether they translate Python 2's names.
            module, name = "builtins", _PYTHON_2_TYPES.get(name, name)
            spellings.append((module, name))
        if module.partition(".")[0] in _SETTINGS_PACKAGES or f"{module}.{name}" in _SETTINGS_NAMES:
            torch.serialization.add_safe_globals(
                [type(n, (StandIn,), {"__module__": m}) for m, n in spellings if (m, n) not in known]
            )
