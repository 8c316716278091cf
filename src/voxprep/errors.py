"""The two ways in which things go wrong: the run stops, or one clip is left out."""

from __future__ import annotations


class VoxprepError(Exception):
    """The run cannot go on. The message names the cause and the remedy."""


class UsageError(VoxprepError, ValueError):
    """An option has a value that makes no sense."""


class InputError(VoxprepError):
    """The input as a whole cannot be read."""


class OutputError(VoxprepError):
    """The output folder cannot be written, or not without harming a file."""


class ModelError(VoxprepError):
    """A model is damaged or of the wrong kind."""


class ModelNotFoundError(ModelError, FileNotFoundError):
    """A model's weights cannot be had."""


class MissingExtraError(VoxprepError, ImportError):
    """An optional dependency is needed and not installed."""

    @classmethod
    def needed_for(cls, purpose: str, extra: str) -> MissingExtraError:
        return cls(
            f"{purpose} needs voxprep's '{extra}' extra. "
            f'Install it in the voxprep checkout with: pip install ".[{extra}]"'
        )


class ClipError(Exception):
    """One clip cannot be used; the run goes on without it.

    `reason` is a short, stable code such as "too-long". `message` gives the cause and the remedy.
    `characters` are those of the text that are to blame, if any.
    """

    def __init__(self, reason: str, message: str, characters: tuple[str, ...] = ()) -> None:
        super().__init__(reason, message, characters)
        self.characters = characters
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message
