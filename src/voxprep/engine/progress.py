"""How the engine tells of its progress."""

from __future__ import annotations


class Progress:
    """Shows nothing. The command line's bars override it."""

    def start(self, name: str, total: int) -> None:
        """Work on `total` items begins."""

    def advance(self, count: int) -> None:
        """That many more of them are done."""
