"""Takes absolute paths out of the reports, which people share."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from voxprep.reports.catalog import Row

# A folder's name may hold spaces, but neither ends in one nor holds the end of a sentence.
_FOLDERS = re.compile(r"(?<![\w.…%)/\\:])(?:[A-Za-z]:)?[\\/]+(?:(?:(?![.,:;] )[^\\/\n])+(?<!\s)[\\/]+)+")


@dataclass(frozen=True)
class Shortener:
    """Gives a path from the input's folder or the set's, if it lies in one, and else its last name."""

    root: Path
    out: Path
    trainer: Path | None = None

    def text(self, text: str) -> str:
        if "/" not in text and "\\" not in text:
            return text
        for folder in sorted({self.root, self.out} - {Path(self.root.anchor)}, reverse=True):
            text = text.replace(f"{folder}{os.sep}", "")
        return _FOLDERS.sub("", text)

    def path(self, path: str) -> str:
        relative = path.removeprefix(f"{self.out}{os.sep}").removeprefix(f"{self.root}{os.sep}")
        is_absolute = relative.startswith(("/", "\\")) or relative[1:3] in (":/", ":\\")
        return PureWindowsPath(relative).name if is_absolute else relative.replace(os.sep, "/")

    def command(self, line: str) -> str:
        """Write OUT for the set's folder and TRAINER for the trainer's. Other paths lose their folders."""
        named = sorted(
            {self.out: "OUT", self.trainer: "TRAINER"}.items(), key=lambda entry: -len(str(entry[0]))
        )
        for folder, name in named:
            for form in (str(folder), folder.as_posix()) if folder else ():
                line = re.sub(rf"{re.escape(form)}(?![\w.-])", name, line)
        return re.sub(r"(?<![\w.:/\\])(?:[A-Za-z]:)?[\\/](?:[^\s'\"\\/]+[\\/])+", "…/", line)

    def within(self, value: Any) -> Any:
        """Shorten the strings in settings, any of which may be a path."""
        if isinstance(value, Mapping):
            return {name: self.within(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.within, value))
        return self.path(value) if isinstance(value, str) else value

    def row(self, row: Row) -> Row:
        short = row.copy()
        short["source"] = self.path(row["source"])
        short["listed_in"] = row["listed_in"] and self.path(row["listed_in"])
        if row["message"]:
            short["message"] = self.text(row["message"].replace(row["source"], short["source"]))
        return short
