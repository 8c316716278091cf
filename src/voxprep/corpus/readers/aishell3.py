"""AISHELL-3's `content.txt`: a file name, then characters that alternate with their pinyin."""

from __future__ import annotations

import re

from voxprep.corpus.items import Item, Reading
from voxprep.corpus.source import Source
from voxprep.errors import ClipError

_PINYIN = re.compile("[a-zü]+[1-5]")
_SPEAKER_LENGTH = 7


def fits(source: Source) -> bool:
    rows = [line.split()[1:] for line in source.opening if "|" not in line]
    return 2 * sum(bool(tokens) and _alternates(tokens) for tokens in rows) > len(source.opening)


def _alternates(tokens: list[str]) -> bool:
    is_paired = len(tokens) % 2 == 0 and not any(map(str.isascii, tokens[::2]))
    return is_paired and all(map(_PINYIN.fullmatch, tokens[1::2]))


def read(source: Source) -> Reading:
    items = []
    for number, line in enumerate(source.lines, 1):
        if not line.strip():
            continue
        name, *tokens = line.split()
        speaker = name[:_SPEAKER_LENGTH]
        item = Item(name if source.hints.audio_dir else f"wav/{speaker}/{name}", source.path, number)
        item.text, item.speaker, item.language = "".join(tokens[::2]), speaker, "zh"
        if source.hints.needs_text and not _alternates(tokens):
            item.fault = ClipError(
                "malformed-line", "The characters do not alternate with toned pinyin. Correct the line."
            )
        items.append(item)
    return Reading("list of AISHELL-3", items)
