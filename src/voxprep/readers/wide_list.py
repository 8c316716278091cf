"""Reads lists of four or more fields with no header, whose text is not where a `.list` has it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

from voxprep.errors import InputError
from voxprep.languages import LANGUAGES, evident_language
from voxprep.readers.fields import unpadded
from voxprep.readers.scripts import is_other_script, language_of_all
from voxprep.readers.short_list import Shape, are_alike, are_phonemes, are_speakers
from voxprep.readers.source import Reading, Source

_SAMPLE = 1000
_NUMBER = re.compile(r"[0-9]{1,9}([.,][0-9]+)?")
_SENTENCE = re.compile(r"\S \S+ \S+ \S| \S*\w[.!?]\W*$|\w[。！？…，、]|[^\s\d][؟۔।։።។။]")
_UNSPACED = r"[\u0e00-\u109f\u1780-\u17ff\u3040-\ud7af]"
_PROSE = re.compile(rf"{_SENTENCE.pattern}|[^\W\d]\W? \W?\w|{_UNSPACED}{{5}}|\w[.!?]\W*$")
_CODE = re.compile(r"(?i)auto|([a-z]{2}([-_]\w{2,4})?)?")
_MOODS = frozenset(
    "neutral normal default calm happy joy sad sadness angry anger fear fearful surprise surprised disgust "  # noqa: SIM905
    "disgusted excited whisper male female 中立 平静 开心 高兴 难过 生气 吃惊 恐惧 厌恶".split()
)
Column = Sequence[str]


def fits(source: Source) -> bool:
    columns = _columns(source)
    if len(columns) < 4:
        return False
    prose = _prose(columns)
    if _is_language(columns, 2) or _mostly([*map(_CODE.fullmatch, columns[2])]):
        # It is a .list, unless its text and its speaker have changed places.
        is_said = _mostly([*map(_SENTENCE.search, columns[1])]) and not _recurs(columns[1])
        return is_said and prose == [1] and are_speakers(list(columns[3]), list(columns[1]))
    # A fourth field of text is a .list's, whatever its third says, unless another field is the language.
    return bool(prose) and (3 not in prose or _is_language(columns, 1) or prose[0] == 2 == len(prose))


def read(source: Source) -> Reading:
    columns = _columns(source)
    prose = _prose(columns)
    if len(prose) > 1:
        prose = [i for i in prose if not _recurs(columns[i])] or prose
    numbers = [i for i, column in enumerate(columns) if i and all(map(_NUMBER.fullmatch, column))]
    is_clear = len(prose) == 1 or (
        len(prose) == 2 and _mostly([*map(are_alike, *(columns[i] for i in prose))])
    )
    is_timed = any(b == a + 1 and _are_times(columns[a], columns[b]) for a, b in pairwise(numbers))
    if is_timed or not prose or (not is_clear and source.hints.needs_text):
        example = "|".join(column[0] for column in columns)
        raise InputError(
            f"{source.path} has {len(columns)} fields a line, as in {example[:100]!r}, and it is unclear "
            "what they are. Add a first line that names them: file_name, text, speaker, start, end."
        )
    others = [i for i in range(1, len(columns)) if i not in prose]
    language = next((i for i in others if _is_language(columns, i)), None)
    names = [i for i in others if i != language and _are_names(columns[i], columns[prose[0]])]
    # A name is preferred to a number.
    speaker = min(names, key=lambda i: i in numbers, default=None)
    roles = {0: "id", speaker: "speaker", language: "language", prose[-1]: "text"}
    fields = "|".join(roles.get(i, "unused") for i in range(len(columns)))
    return Shape("list", fields, tuple(reversed(prose)), speaker, language).read(source)


def _columns(source: Source) -> list[Column]:
    """Return a sample of each column, from the rows that have the usual number of fields."""
    rows = [fields for fields in source.sample if len(fields) > 1]
    width = mode(map(len, rows)) if rows else 0
    rows = [row for row in rows if len(row) == width and sum(map(bool, row)) > 2]
    used = max((len(unpadded(row)) for row in rows), default=0)
    is_wide = _mostly([len(unpadded(row)) > 3 for row in rows])
    return [[row[i] for row in rows] for i in range(used if is_wide else 0)]


def _mostly(tests: Sequence[object]) -> bool:
    return 2 * sum(map(bool, tests)) > len(tests)


def _prose(columns: list[Column]) -> list[int]:
    spoken = [i for i, column in enumerate(columns) if i and _mostly([*map(_PROSE.search, column)])]
    return [i for i in spoken if not are_phonemes(list(columns[i]))]


def _recurs(column: Column) -> bool:
    return len(set(column)) <= len(column) / 2


def _is_language(columns: list[Column], index: int) -> bool:
    """Ben and Li are speakers as well as codes, so the text must not speak against such a language."""
    named, least = [*filter(None, map(evident_language, columns[index]))], 0.3 * len(columns[index])
    if len(named) < least or sum(code in LANGUAGES for code in named) >= least:
        return len(named) >= least
    texts = [text for i in _prose(columns) for text in columns[i]]
    is_code = _mostly([len(value) != 3 or value.isupper() for value in columns[index]])
    is_other = language_of_all(texts) in LANGUAGES or is_other_script(" ".join(texts), mode(named))
    return is_code and not is_other


def _are_times(starts: Column, ends: Column) -> bool:
    pairs = [[float(time.replace(",", ".")) for time in pair] for pair in zip(starts, ends, strict=True)]
    # A speaker's number beside a duration recurs, and has no fraction.
    is_numbering = all(map(str.isdigit, starts)) and _recurs(starts) and not all(map(str.isdigit, ends))
    return all(start < end for start, end in pairs) and not is_numbering


def _are_names(column: Column, texts: Column) -> bool:
    if all(map(_NUMBER.fullmatch, column)):
        return all(map(str.isdigit, column)) and (len(column) < 10 or _recurs(column))
    is_other = _mostly([value.lower() in _MOODS or not any(map(str.isalnum, value)) for value in column])
    return not is_other and are_speakers(list(column), list(texts))
