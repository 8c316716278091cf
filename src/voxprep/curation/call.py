"""The call that made a set, in a form that can be stored and made again from any folder."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from voxprep.corpus.files import absolute
from voxprep.errors import InputError

_PATHS = ("input", "trainer", "lexicon", "audio_dir", "config", "phoneme_cache")
# Repeating a run must not repeat a leave to overwrite or to refit.
_ONCE = ("out", "progress", "dry_run", "overwrite", "refit")


def storable(arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that differ from their defaults, as JSON holds them. `model` maps roles to places."""
    stored: dict[str, Any] = {}
    for name, value in sorted(arguments.items()):
        if name in _ONCE or value in (None, [], {}) or (name in defaults and value == defaults[name]):
            continue
        if name in _PATHS:
            stored[name] = _absolute(value)
        elif name == "model":
            stored[name] = {role: _model(where) for role, where in sorted(value.items())}
        else:
            stored[name] = value if isinstance(value, str | int | float | list) else str(value)
    return stored


def refuse_if_copied(arguments: Mapping[str, Any], made_in: str, out: Path) -> None:
    """A set that was copied along with its input must not be brought up to date with the original's."""
    try:
        beside = absolute(out / os.path.relpath(arguments["input"], made_in))
    except (KeyError, ValueError):  # On Windows, two drives have no relative path.
        return
    if beside.exists() and beside.resolve() != Path(arguments["input"]).resolve():
        raise InputError(
            f"This set was made from {arguments['input']}, and has since been moved or copied beside "
            f"{beside}. Run voxprep prepare once with the input that you mean."
        )


def _absolute(path: str | os.PathLike[str]) -> str:
    return str(absolute(Path(path)))


def _model(where: str) -> str:
    """What is no file or folder is a hub id, or a word such as `fit`."""
    return _absolute(where) if where != "fit" and os.path.exists(_absolute(where)) else where  # noqa: PTH110
