"""Where a network runs."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Placement:
    """A torch device, whether to use half precision on it, and the CPU threads that go with it."""

    device: str = "cpu"
    half: bool = False
    threads: int = 1

    def __str__(self) -> str:
        return f"{self.device} {'float16' if self.half else 'float32'}"
