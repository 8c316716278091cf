"""The syllables of Mandarin."""

from __future__ import annotations

import json
from functools import cache
from importlib import resources


@cache
def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = json.loads(
        resources.files("voxprep.text").joinpath("pinyin-initial-final.json").read_bytes()
    )
    return table


def is_syllable(pinyin: str) -> bool:
    """Whether it is a syllable with a tone, such as `lv4`."""
    return pinyin[:-1] in _table() and pinyin[-1] in "12345"


def split(pinyin: str) -> tuple[str, str, int]:
    """The initial, the final and the tone."""
    initial, final = _table()[pinyin[:-1]]
    return initial, final, int(pinyin[-1])
