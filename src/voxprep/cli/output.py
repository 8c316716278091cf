"""Prints results and progress. Users' text is never taken for markup, and never moves the cursor."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import typer
from rich import progress as rich
from rich.console import Console
from rich.text import Text

from voxprep.engine.report import Progress
from voxprep.errors import UsageError, VoxprepError, word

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


_LOG_SECONDS = 15


class _Rate(rich.ProgressColumn):
    def render(self, task: rich.Task) -> Text:
        seconds = task.finished_time or task.elapsed
        return Text(f"{task.completed / seconds:.1f}/s" if seconds else "", "progress.data.speed")


class _Bars(Progress):
    def __init__(self, bars: rich.Progress) -> None:
        self._bars = bars

    def start(self, name: str, total: int) -> None:
        self._bars.start()
        # A large set goes through each step in several rounds.
        for earlier in (task for task in self._bars.tasks if task.description == name):
            self._bars.remove_task(earlier.id)
        self._task = self._bars.add_task(name, total=total)

    def advance(self, count: int) -> None:
        self._bars.advance(self._task, count)

    def note(self, message: str) -> None:
        self._bars.console.print(Text(word(message)))


class _Lines(Progress):
    def note(self, message: str) -> None:
        say(word(message), stderr=True)

    def start(self, name: str, total: int) -> None:
        self._name, self._total, self._done = name, total, 0
        self._started = self._shown = time.perf_counter()
        if name.startswith("downloading"):
            say(name, stderr=True)

    def advance(self, count: int) -> None:
        self._done += count
        now = time.perf_counter()
        if self._done == self._total or now - self._shown > _LOG_SECONDS:
            self._shown = now
            rate = self._done / max(now - self._started, 1e-6)
            left = timedelta(seconds=round((self._total - self._done) / rate))
            say(f"{self._name}: {self._done}/{self._total}, {rate:.1f}/s, {left} left", stderr=True)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _Lines()
        return
    bars = rich.Progress(
        "{task.description}",
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        _Rate(),
        rich.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        redirect_stdout=False,
        speed_estimate_period=120,
    )
    try:
        yield _Bars(bars)
    finally:
        if bars.tasks:
            bars.stop()
