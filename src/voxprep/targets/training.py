"""Words the commands that start training for the user's shell, and fits a schedule to a set's size."""

from __future__ import annotations

import math
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

import shellingham  # type: ignore[import-untyped]

Shell = Literal["posix", "powershell", "cmd"]
Word = str | int | float | PurePath

_PLAIN_ON_WINDOWS = re.compile(r"[\w:/\\][\w:/\\.=+-]*|--[\w.=-]+|-\w+")
# PowerShell takes the curly single quotes for the straight one.
_POWERSHELL_QUOTE = re.compile("['\u2018-\u201b]")


@dataclass(frozen=True)
class Command:
    """A program with its arguments, to be run in `folder` with these environment variables."""

    words: Sequence[Word]
    folder: PurePath | None = None
    variables: Mapping[str, Word] = field(default_factory=dict)

    def line(self, shell: Shell) -> str:
        """Give the one line that runs it, wherever the shell is."""
        words, folder = [str(word) for word in self.words], str(self.folder or "")
        variables = {name: str(value) for name, value in self.variables.items()}
        return {"posix": _posix, "powershell": _powershell, "cmd": _cmd}[shell](words, folder, variables)


def users_shell() -> Shell:
    """Name the kind of shell that started this process. On Windows it is PowerShell, unless it is another."""
    if sys.platform != "win32":
        return "posix"
    with suppress(shellingham.ShellDetectionFailure):
        name, _ = shellingham.detect_shell()
        if name not in ("powershell", "pwsh"):
            return "cmd" if name == "cmd" else "posix"
    return "powershell"


def link_words(folder: PurePath, link: str) -> Sequence[Word]:
    """Give a command that makes a link to a folder. On Windows it is a junction, which needs no privilege."""
    if sys.platform != "win32":
        return "ln", "-sfn", folder, link
    make = "os.path.exists(sys.argv[2]) or _winapi.CreateJunction(*sys.argv[1:])"
    return "python", "-c", f"import _winapi, os, sys; {make}", folder, link


def _posix(words: Sequence[str], folder: str, variables: Mapping[str, str]) -> str:
    def quoted(word: str) -> str:
        return f'"{word}"' if "'" in word and not re.search(r'["$`!\\]', word) else shlex.quote(word)

    call = " ".join([*(f"{name}={quoted(value)}" for name, value in variables.items()), *map(quoted, words)])
    return f"cd {quoted(folder)} && {call}" if folder else call


def _powershell(words: Sequence[str], folder: str, variables: Mapping[str, str]) -> str:
    def quoted(word: str) -> str:
        return "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word) + "'"

    call = " ".join(word if _PLAIN_ON_WINDOWS.fullmatch(word) else quoted(word) for word in words)
    parts = [f"cd -LiteralPath {quoted(folder)}"] if folder else []
    parts += [f"$env:{name}={quoted(value)}" for name, value in variables.items()]
    return "; ".join([*parts, f"& {call}" if call.startswith("'") else call])


def _cmd(words: Sequence[str], folder: str, variables: Mapping[str, str]) -> str:
    def quoted(word: str) -> str:
        # Backslashes count double before a quote, and a variable is expanded even between quotes.
        pieces = (re.sub(r'(\\*)("|$)', r"\1\1\2\2", piece) for piece in word.split("%"))
        return "^%".join(f'"{piece}"' for piece in pieces)

    parts = [f"cd /d {quoted(folder)}"] if folder else []
    parts += [f'set "{name}={value}"' for name, value in variables.items()]
    return " && ".join([*parts, " ".join(w if _PLAIN_ON_WINDOWS.fullmatch(w) else quoted(w) for w in words)])


_LEAST_BATCHES = 8
_SAVES = 5


@dataclass(frozen=True)
class Schedule:
    """A batch size and a length of training that suit a number of clips."""

    batch_size: int
    epochs: int
    steps_per_epoch: int

    @classmethod
    def fit(cls, clips: int, batch_size: int, epochs: int, most_steps: int | None = None) -> Schedule:
        """Lower the usual batch size until an epoch has eight batches, and the epochs to `most_steps`."""
        batch_size = max(1, min(batch_size, clips // _LEAST_BATCHES))
        steps_per_epoch = max(1, clips // batch_size)
        if most_steps:
            epochs = min(epochs, _SAVES * max(1, most_steps // (_SAVES * steps_per_epoch)))
        return cls(batch_size, epochs, steps_per_epoch)

    @property
    def steps(self) -> int:
        return self.epochs * self.steps_per_epoch

    @property
    def warmup_steps(self) -> int:
        """A twentieth of training."""
        return math.ceil(self.steps / 20)

    @property
    def save_epochs(self) -> int:
        """The epochs between saves. It gives five saves or more, and one of them is after the last epoch."""
        return next(n for n in range(max(1, self.epochs // _SAVES), 0, -1) if self.epochs % n == 0)

    @property
    def save_steps(self) -> int:
        return self.save_epochs * self.steps_per_epoch
