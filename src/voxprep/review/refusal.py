"""A request that cannot be granted."""

from __future__ import annotations


class Refusal(Exception):
    """`code` is stable, so that the page can put the cause into its own language."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
