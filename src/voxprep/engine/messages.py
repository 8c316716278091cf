"""What a worker tells the driver, besides a `VoxprepError` that stops the run."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from voxprep.engine.result import Result


class Sign(Enum):
    BEGAN = auto()
    """The model is loaded and the next batch is under way, so from here on its clips may be to blame."""
    ALIVE = auto()
    """Another clip is done."""
    GONE = auto()
    """Not sent: the driver found the pipe closed."""


class Done(NamedTuple):
    """The oldest batch's results, and how long it took to compute."""

    results: list[Result]
    seconds: float
