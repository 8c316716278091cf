"""Where a network runs."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Placement:
    """A torch device, whether to use half precision on it, and the CPU threads that go with it.

    `lossy` names a precision that is coarse enough to enter fingerprints. Only "bfloat16" exists.
    """

    device: str = "cpu"
    half: bool = False
    threads: int = 1
    lossy: str | None = None

    def __str__(self) -> str:
        return f"{self.device} {self.lossy or ('float16' if self.half else 'float32')}"
