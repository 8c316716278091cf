"""Reads lists of `path|speaker|language|text`, which may go on with `|phones|tones|word2ph`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from voxprep.clip import GivenPhones
from voxprep.readers.fields import Row, shape_error, unpadded
from voxprep.readers.source import RawClip, Reading, Source
from voxprep.readers.wraps import wrap_error

FORM = "path|speaker|language|text"
_INTEGERS = re.compile(r"[0-9]{1,9}( +[0-9]{1,9})*")


def read(source: Source) -> Reading:
    return Reading(f"{FORM} list", source.each_row(partial(_item, source.path)))


def _item(path: Path, rows: Sequence[Row], index: int) -> RawClip | None:
    line, fields = rows[index]
    if line == rows[0][0] and len(fields) >= 4 and fields[2].lower() in ("language", "lang"):
        return None
    given = _given_phones(unpadded(fields, 4)[4:]) if len(fields) > 4 else None
    if not given and (error := shape_error(fields, 4, FORM)):
        return RawClip(fields[0] if len(fields) > 1 else "", path, line, error=error)
    text_error = None if given else wrap_error(rows, index)
    return RawClip(fields[0], path, line, fields[3], fields[1], fields[2], given=given, text_error=text_error)


def _given_phones(fields: list[str]) -> GivenPhones | None:
    if len(fields) != 3 or not (_INTEGERS.fullmatch(fields[1]) and _INTEGERS.fullmatch(fields[2])):
        return None
    phones, tones, word2ph = (field.split() for field in fields)
    return GivenPhones(tuple(phones), tuple(map(int, tones)), tuple(map(int, word2ph)))
