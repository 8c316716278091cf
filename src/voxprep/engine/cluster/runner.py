"""Running a step's batches on a cluster."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from voxprep.engine.hardware import Hardware
from voxprep.engine.runner import Runner


class ClusterRunner(Runner):
    """The interface alone: the steps still run on this machine."""

    def __init__(self, hardware: Hardware, address: str, out: Path, inputs: Collection[Path]) -> None:
        super().__init__(hardware)
