"""The form for a new set, made from the table of targets and their settings, and the call that it gives."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from voxprep.app.sets import is_set
from voxprep.errors import UsageError, as_option
from voxprep.readers.files import absolute
from voxprep.readers.names import portable
from voxprep.reports.wording import translated
from voxprep.settings import Declaration, RunOptions, Settings
from voxprep.targets import TARGETS, aligner_name, require_target, settings_class, target_class
from voxprep.targets.training import Command, users_shell

ALIGN = aligner_name({})
_FIRST = ("language", "speaker", "version", "trainer")
"""The settings that come before the fold."""
_RUN_OPTIONS = ("device", "workers", "overwrite", "prune", "refit")
"""The others would read another file, compute nothing, or reach beyond this machine."""


@cache
def describe_targets() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "needs_text": target_class(name).needs_text,
            "fields": list(_fields(kind := settings_class(name))),
            "roles": {role: translated(about) for role, about in kind.roles.items()},
        }
        for name in (*TARGETS, ALIGN)
    ]


def _declarations(kind: type[Settings]) -> dict[str, Declaration]:
    run = RunOptions.declarations()
    return kind.declarations() | {name: run[name] for name in _RUN_OPTIONS}


def _fields(kind: type[Settings]) -> Iterator[dict[str, Any]]:
    needs_text = target_class(kind.target).needs_text
    for name, declared in _declarations(kind).items():
        option = declared.option
        if name not in kind.hidden and len(option.choices) != 1:
            yield {
                "name": name,
                "option": as_option(name),
                "kind": declared.kind.__name__.lower(),
                "default": declared.default or None,
                "choices": option.choices,
                "is_folder": option.metavar == "DIR",
                "group": option.group,
                "first": name in _FIRST and (needs_text or name != "language"),
                "help": translated(option.help),
            }


def typed_path(text: str) -> Path:
    """Read a path as people paste it, with quotes and marks around it."""
    if "\0" in text or not (bare := text.strip().strip('"\u202a\u202c')):
        raise UsageError(f"There is no file or folder {text!r}.")
    return absolute(Path(bare))


class Form(BaseModel):
    """What the user has filled in. With no `out`, a free folder is chosen."""

    model_config = ConfigDict(extra="forbid")

    target: str
    input: str
    out: str = ""
    options: dict[str, str | bool | int | float | list[str] | dict[str, str]] = {}

    def kind(self) -> type[Settings]:
        return settings_class(ALIGN if self.target == ALIGN else require_target(self.target))

    def given(self) -> dict[str, Any]:
        """Give the options that this target has, and that are filled in."""
        declared = _declarations(kind := self.kind())
        given = {n: v for n, v in self.options.items() if n in declared and v not in ("", [], {})}
        if isinstance(models := given.get("model"), dict):
            given["model"] = {role: where for role, where in models.items() if where and role in kind.roles}
        paths = {n: str(typed_path(str(v))) for n, v in given.items() if declared[n].kind is Path}
        return {name: value for name, value in given.items() if value != {}} | paths

    def settings(self) -> Settings:
        """Raises `UsageError` for an option that makes no sense."""
        given = self.given()
        RunOptions.of({name: given.pop(name, None) for name in _RUN_OPTIONS})
        return self.kind().of(given)

    def folder(self, home: Path, is_taken: Callable[[Path], bool]) -> Path:
        """Give `out`, or a free folder: in the trainer's install if its sets lie there, or in `home`."""
        if self.out:
            return home / self.out if re.fullmatch(r"\w[^\\/:\0]*", self.out) else typed_path(self.out)
        settings, source = self.settings(), typed_path(self.input)
        name = re.sub(r"[\s,'&%()]+", "-", portable(settings.speaker or source.stem or "voice"))
        first = home / f"{name}-{self.target}"
        # Such a target's example has an OUT like RVC/logs/alice.
        if settings.trainer and (inside := re.search(r" [\w-]+/(\w+)/[\w-]+( |$)", settings.example)):
            first = settings.trainer / inside[1] / name
        return next(out for n in count(1) if not is_taken(out := Path(f"{first}-{n}") if n > 1 else first))

    def call(self, out: Path) -> dict[str, Any]:
        """Give the call that makes the set in `out`, with these settings and none that were saved there."""
        self.settings()
        command = (
            {"command": "align"} if self.target == ALIGN else {"command": "prepare", "target": self.target}
        )
        reset = {"reset": True} if is_set(out) else {}
        return command | {"input": str(typed_path(self.input))} | self.given() | reset


def command_line(call: dict[str, Any], out: Path) -> str:
    """Word a call as the command that does the same."""
    options = dict(call)
    words = [
        "voxprep",
        *(options.pop(key) for key in ("command", "target", "input") if key in options),
        str(out),
    ]
    for name, value in options.items():
        if isinstance(value, bool):
            words += [as_option(name, value)] if value or name not in RunOptions.model_fields else []
            continue
        if isinstance(value, dict):
            value = [f"{role}={where}" for role, where in value.items()]
        for item in value if isinstance(value, list) else [value]:
            words += [as_option(name), str(item)]
    return Command(words).line(users_shell())
