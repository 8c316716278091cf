"""Transcripts that have a file each."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from voxprep.corpus.items import Item, no_transcript
from voxprep.corpus.source import Source
from voxprep.corpus.textfile import decode_all, read_bytes
from voxprep.errors import ClipError

_TIME = r"\d+(?:[.,:]\d+){0,3}(?:e[+-]?\d+)?"
# Two times and a label; a range with an arrow; or xwaves' time, colour and label.
_TIMED = re.compile(rf"\s*\[?{_TIME}(?:\s+{_TIME}(\s+\S|\s*$)|\s*-->)")


def read_texts(source: Source, files: Iterable[Path]) -> dict[Path, list[str]]:
    """The lines of each file. One short text cannot show its encoding, but all of them together can."""
    return decode_all({file: read_bytes(file) for file in files}, source.hints.encoding, source.notes)


def is_timed(lines: list[str]) -> bool:
    filled = [line for line in lines if line.strip()]
    if len(filled) == 1:
        return bool(re.fullmatch(rf"\s*{_TIME}\s+{_TIME}\s+\S+\s*|\s*[\d.]+\t[\d.]+\t.*", filled[0]))
    return sum(bool(_TIMED.match(line)) for line in filled) > max(1, len(filled) / 5) or any(
        "-->" in line for line in filled
    )


def joined(lines: list[str]) -> str:
    return " ".join(filter(None, map(str.strip, lines)))


def with_text(recording: Path, speaker: str | None, file: Path | None, lines: list[str]) -> Item:
    """The item of a recording whose transcript is `file`, or is missing."""
    if file is None:
        return Item(recording, speaker=speaker, lack=no_transcript("The recording has no transcript"))
    if is_timed(lines):
        lack = ClipError(
            "timed-labels", "The file holds timings, not a text. Write the text, or give --transcribe."
        )
        return Item(recording, file, 1, speaker=speaker, lack=lack)
    return Item(recording, file, 1, joined(lines), speaker)


def orphan(file: Path, tried: str) -> Item:
    fault = ClipError("missing-audio", f"There is no recording {tried}. Add it, or remove this file.")
    return Item("", file, 1, fault=fault)
