"""Printing. Users' text is never taken for markup, and never moves the terminal's cursor."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.text import Text

from voxprep.errors import UsageError, VoxprepError

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", str(text)), style)


def say(text: object = "", style: str = "", *, stderr: bool = False) -> None:
    """One line, unwrapped, so that paths and commands can be copied."""
    Console(stderr=stderr, soft_wrap=True).print(plain(text, style))


def print_json(content: Any) -> None:
    print(json.dumps(content, ensure_ascii=False), flush=True)


@contextmanager
def stopping_cleanly(*, as_json: bool = False) -> Iterator[None]:
    """Turn a stopped run into its message and exit status."""
    try:
        yield
    except VoxprepError as error:
        if as_json:
            print_json({"error": str(error)})
        raise stop(error) from None
    except KeyboardInterrupt:
        if as_json:
            print_json({"error": "Interrupted."})
        say("Interrupted. Whatever was finished and written is kept.", stderr=True)
        raise typer.Exit(1) from None


def stop(error: VoxprepError) -> typer.Exit:
    say(f"Error: {error}", "bold red", stderr=True)
    return typer.Exit(2 if isinstance(error, UsageError) else 1)
