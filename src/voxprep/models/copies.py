"""Converted copies of weight files in the user's cache, which all workers can map and so share.

A copy is named after its source's content. Nothing depends on the cache: if it cannot be used, each
worker converts the weights for itself.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import torch
from torch import Tensor

from voxprep.errors import ModelError
from voxprep.models.checkpoints import SAFETENSORS_TYPES, aligned, load_checkpoint

LIMIT_VARIABLE = "VOXPREP_WEIGHT_CACHE_GB"
LEAST_BYTES = 32 << 20
_DEFAULT_LIMIT_GB = 6.0
_SPARE_DISK_BYTES = 2 << 30
_WAIT_SECONDS = 60
_ALIGNMENT = 64
_NOTES_KEPT = 256


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("voxprep", appauthor=False) / "weights"


def mapped_copy(source: Path, tensors: Mapping[str, Tensor], dtype: torch.dtype) -> dict[str, Tensor] | None:
    """These tensors of the file `source`, in this type, mapped from the cache. None if that cannot be."""
    size = sum(tensor.numel() for tensor in tensors.values()) * dtype.itemsize
    if not LEAST_BYTES <= size <= _limit():
        return None
    try:
        from filelock import FileLock

        folder = cache_folder()
        folder.mkdir(parents=True, exist_ok=True)
        header = _header(tensors, dtype)
        # One worker converts while the others wait. The system frees the lock of one that is killed.
        with FileLock(folder / "lock", timeout=_WAIT_SECONDS):
            name = hashlib.sha256(_content(source, folder) + header).hexdigest()[:32]
            path = folder / f"{name}.safetensors"
            if not _is_whole(path, header, size):
                if not _make_room(folder, len(header) + size):
                    return None
                _write(path, header, tensors, dtype)
            with suppress(OSError):
                path.touch()
            copy: dict[str, Tensor] = load_checkpoint(path)
            return copy
    except (ImportError, ModelError, NotImplementedError, OSError):
        return None


def _limit() -> float:
    text = os.environ.get(LIMIT_VARIABLE) or _DEFAULT_LIMIT_GB
    try:
        return float(text) * 1e9
    except ValueError:
        raise ModelError(
            f"{LIMIT_VARIABLE} is {text!r}. Give a number of gigabytes, or 0 for none."
        ) from None


def _content(source: Path, folder: Path) -> bytes:
    """The file's digest. It is noted, and trusted while the file's place, size and times stay the same."""
    status = source.stat()
    identity = (str(source.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = folder / f"{hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]}.digest"
    if note.is_file() and len(digest := note.read_bytes()) == hashlib.sha256().digest_size and any(digest):
        return digest
    with source.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    for old in _newest_first(folder, "*.digest")[_NOTES_KEPT:]:
        old.unlink()
    note.write_bytes(digest)
    return digest


def _header(tensors: Mapping[str, Tensor], dtype: torch.dtype) -> bytes:
    code = next(code for code, known in SAFETENSORS_TYPES.items() if known == dtype)
    entries, start = {}, 0
    for name, tensor in tensors.items():
        end = start + tensor.numel() * dtype.itemsize
        entries[name] = {"dtype": code, "shape": list(tensor.shape), "data_offsets": [start, end]}
        start = end
    text = json.dumps(entries).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    return len(text).to_bytes(8, "little") + text


def _is_whole(path: Path, header: bytes, size: int) -> bool:
    if not path.is_file() or path.stat().st_size != len(header) + size:
        return False
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _newest_first(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: -path.stat().st_mtime_ns)


def _make_room(folder: Path, size: int) -> bool:
    """Remove the copies that were used longest ago. A process that has one mapped keeps its pages."""
    total = size
    for path in _newest_first(folder, "*.safetensors"):
        total += path.stat().st_size
        if total > _limit():
            path.unlink()
    return shutil.disk_usage(folder).free >= size + _SPARE_DISK_BYTES


def _write(path: Path, header: bytes, tensors: Mapping[str, Tensor], dtype: torch.dtype) -> None:
    """One tensor at a time, so that the whole model is never in private memory."""
    for abandoned in path.parent.glob("*.partial"):
        abandoned.unlink()
    # Machines that share a home folder may not share its locks.
    partial = path.with_name(f"{os.urandom(8).hex()}.partial")
    try:
        with partial.open("xb") as file:
            file.write(header)
            for tensor in tensors.values():
                file.write(
                    aligned(tensor.detach()).to(dtype).reshape(-1).contiguous().view(torch.uint8).numpy().data
                )
            file.flush()
            # After a power cut, a file of the right size but not the right content would go unnoticed.
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
