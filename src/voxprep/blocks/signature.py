"""Describes a function together with all that it holds, so that its results can be remembered."""

from __future__ import annotations

import hashlib
import marshal
import os
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache, partial
from pathlib import Path, PurePath
from types import FunctionType, MethodType
from typing import Any


class _OpaqueError(Exception):
    pass


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def is_plain(value: Any, data: bytes) -> bool:
    """Tell whether `encode` lost nothing. It takes a NumPy number for its bytes."""
    return bool(marshal.loads(data) == value)


def encode(value: Any) -> bytes:
    """Encode plain values. This version of the format gives equal values the same bytes."""
    return marshal.dumps(value, 2)


def signature(value: object) -> str | None:
    """Give a digest of plain values and of voxprep's own functions and dataclasses, or None for all else.

    An object with a `signature` attribute is known by that, and is not known at all if that is None.
    """
    try:
        return checksum(encode(_described(value)))
    except (_OpaqueError, RecursionError):
        return None


def _described(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool, bytes):
        return value
    if isinstance(value, PurePath | Enum):
        return str(value)
    if isinstance(value, list | tuple):
        return [_described(part) for part in value]
    if isinstance(value, Mapping):
        return [(_described(key), _described(part)) for key, part in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(encode(_described(part)) for part in value)
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords])
    if isinstance(value, MethodType):
        return _described([value.__func__, value.__self__])
    if isinstance(value, FunctionType):
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        return [name_of(value), _described([held, value.__defaults__])]
    if isinstance(value, type):
        return name_of(value)
    if hasattr(value, "signature"):
        if value.signature is not None:
            return [name_of(type(value)), _described(value.signature)]
    elif is_dataclass(value):
        return [name_of(type(value)), [_described(getattr(value, field.name)) for field in fields(value)]]
    raise _OpaqueError


def name_of(code: Any) -> str:
    """Name a function or a class. Only voxprep's own are covered by `installation`."""
    while isinstance(code, partial):
        code = code.func
    if not code.__module__.startswith("voxprep."):
        raise _OpaqueError
    place = code.__code__ if hasattr(code, "__code__") else None
    return (
        f"{code.__module__}.{code.__qualname__}:{place and (place.co_firstlineno, checksum(place.co_code))}"
    )


@cache
def installation() -> str:
    """Give a digest that changes with voxprep's own files, a package's version, or a dictionary's place."""
    seen: list[object] = [sys.version, os.environ.get("OPEN_JTALK_DICT_DIR")]
    for folder, folders, names in os.walk(Path(__file__).parents[1]):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        statuses = (Path(folder, name).stat() for name in sorted(names))
        seen += [(folder, status.st_size, status.st_mtime_ns) for status in statuses]
    seen += sorted(found.name for folder in sys.path for found in Path(folder).glob("*.dist-info"))
    return checksum(encode(seen))
