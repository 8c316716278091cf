"""Handing freed memory back to the system."""

from __future__ import annotations

import ctypes
import sys


def trim() -> None:
    """glibc keeps what was freed in the middle of its heap, which after a network is over 100 MB."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
