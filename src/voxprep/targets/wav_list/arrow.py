"""Imports pyarrow, which is an extra."""

from __future__ import annotations

from typing import Any

from voxprep.errors import MissingExtraError


def require_pyarrow(target: str) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise MissingExtraError.needed_for(f"The {target} target", "parquet") from None
    return pyarrow
