"""A file or folder that is input. Each view of it is made once, when a reader first asks."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from voxprep.corpus.clip import Hints
from voxprep.corpus.fields import Row, split_rows
from voxprep.corpus.files import walk
from voxprep.corpus.textfile import decode_all, read_bytes
from voxprep.corpus.workbook import workbook_lines


@dataclass
class Source:
    """`notes` are for the summary, and shared by all the files of one input."""

    path: Path
    hints: Hints
    notes: list[str] = field(default_factory=list)
    is_given: bool = True
    """Whether the user named this very file, which was not merely found."""

    def at(self, path: Path) -> Source:
        """Another file of the same input."""
        return self if path == self.path else Source(path, self.hints, self.notes, is_given=False)

    @cached_property
    def magic(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(4)

    @cached_property
    def lines(self) -> list[str]:
        if self.magic == b"PK\x03\x04":
            return workbook_lines(self.path, self.notes)
        return decode_all({self.path: read_bytes(self.path)}, self.hints.encoding, self.notes)[self.path]

    @cached_property
    def opening(self) -> list[str]:
        """The first lines that are not blank."""
        return [line.strip() for line in self.lines[:1000] if line.strip()][:40]

    @cached_property
    def rows(self) -> list[Row]:
        return split_rows(self.lines)

    @cached_property
    def files(self) -> list[Path]:
        # One order on every system: macOS stores names decomposed, and Windows sorts without case.
        return sorted(walk(self.path), key=lambda f: [unicodedata.normalize("NFC", part) for part in f.parts])
