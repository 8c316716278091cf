"""Reads lists of two or three fields with no header: LJSpeech, Piper, VITS, StyleTTS2."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from voxprep.blocks.sequence import facts
from voxprep.errors import InputError, setting
from voxprep.languages import language_of
from voxprep.readers.fields import Row, shape_error, unpadded
from voxprep.readers.source import RawClip, Reading, Source, no_transcript
from voxprep.readers.transcript import tidy
from voxprep.readers.wraps import wrap_error

_IPA = re.compile("[ˈˌːəɐɑɒɔɛɜɪʊʌɹɾʃʒθðŋɕɯʰ]")
_NAME = re.compile(r"[\w.@#()-]{0,63}[\w)]( [\w.-]{1,20}){0,2}")
_SYMBOL = re.compile("[A-Za-z]{1,2}|[A-Za-z]{1,6}[0-5]|pau|sil")
_SAMPLE = 1000
_TOKEN = re.compile(r"[a-z]+|[^\W\d_]")


@dataclass(frozen=True, slots=True)
class Shape:
    """Says what each field of a list holds. `texts` may hold the text, the preferred one first."""

    title: str
    fields: str
    texts: tuple[int, ...]
    speaker: int | None = None
    language: int | None = None

    def fits(self, source: Source) -> bool:
        return _shape_of(source) is self

    def read(self, source: Source) -> Reading:
        items = source.each_row(partial(self._item, source.path))
        texts = [
            text for sample in facts(items, partial(_texts, len(items) // _SAMPLE + 1)) for text in sample
        ]
        if self is ID_TEXT and len(set(texts)) <= len(texts) / 2:
            source.notes.append("The second field was taken as the text, though it recurs as names would.")
        form = f"{self.title} ({self.fields})"
        if self is STYLETTS2 or are_phonemes(list(filter(None, texts))):
            return Reading(form.replace("text", "phonemes"), items.map(_as_phonemes), subfolder="wavs")
        return Reading(form, items, subfolder="wavs")

    def _item(self, path: Path, rows: Sequence[Row], index: int) -> RawClip:
        line, fields = rows[index]
        if error := shape_error(fields, self.fields.count("|") + 1, self.fields):
            return RawClip(fields[0] if len(fields) > 1 else "", path, line, error=error)
        text = next(filter(None, (fields[i] for i in self.texts)), "")
        speaker, language = (fields[i] if i else None for i in (self.speaker, self.language))
        text_error = wrap_error(rows, index) if len(unpadded(fields)) - 1 in self.texts else None
        return RawClip(fields[0], path, line, text, speaker, language, text_error=text_error)


def _texts(step: int, items: list[RawClip]) -> list[str | None]:
    return [item.text for item in items[::step]]


def _as_phonemes(items: list[RawClip]) -> list[RawClip]:
    error = no_transcript("The row has no text")
    return [replace(item, phonemes=item.text, text=None, text_error=error) for item in items]


LJSPEECH = Shape("list like LJSpeech's", "id|raw text|normalised text", (2, 1))
ID_TEXT = Shape("list", "id|text", (1,))
SPEAKER_TEXT = Shape("list", "id|speaker|text", (2,), speaker=1)
TEXT_SPEAKER = Shape("list", "id|text|speaker", (1,), speaker=2)
STYLETTS2 = Shape("StyleTTS2 list", "path|phonemes|speaker", (1,), speaker=2)
SHAPES = {
    "ljspeech": LJSPEECH,
    "id-text": ID_TEXT,
    "id-speaker-text": SPEAKER_TEXT,
    "id-text-speaker": TEXT_SPEAKER,
    "styletts2": STYLETTS2,
}


def _shape_of(source: Source) -> Shape | None:
    """Detect the shape from rows all over the file. Return None if they are those of a `.list`."""
    rows = [fields for fields in source.sample if len(fields) > 1]
    if not rows or _mostly(rows, _names_language, 0.3) or _mostly(rows, _is_wide, 0.5):
        return None
    if _mostly(rows, lambda row: len(row) == 2, 0.51):
        return ID_TEXT
    full = [row for row in rows if len(unpadded(row)) == 3 and row[1]]
    if full and _mostly(full, lambda row: are_alike(row[1], row[2]), 0.6):
        return LJSPEECH
    if 2 * len(full) > len(rows):
        return _by_speakers(source, full)
    # Most third fields are empty: a spreadsheet's padding, or texts that are yet to be written.
    seconds = [row[1] for row in rows]
    if are_speakers(seconds, [row[0] for row in rows]) and len(set(seconds)) < len(seconds):
        return SPEAKER_TEXT
    return ID_TEXT


def _is_wide(row: list[str]) -> bool:
    return len(unpadded(row)) > 3


def _names_language(row: list[str]) -> bool:
    return len(row) > 2 and bool(language_of(row[2]) or (len(row) == 3 and language_of(row[1])))


def _by_speakers(source: Source, rows: list[list[str]]) -> Shape:
    seconds, thirds = [tidy(row[1]) for row in rows], [tidy(row[2]) for row in rows]
    if are_speakers(thirds, seconds) and not are_speakers(seconds, thirds):
        return STYLETTS2 if are_phonemes(seconds) else TEXT_SPEAKER
    if are_speakers(seconds, thirds) and not are_speakers(thirds, seconds):
        return SPEAKER_TEXT
    raise InputError(
        f"{source.path} has three fields a line, as in {'|'.join(rows[0])[:100]!r}, and it is unclear what "
        f"they are. Give {setting('format', 'ljspeech')} (id, raw text, normalised text), id-speaker-text, "
        "id-text-speaker or styletts2 (path, phonemes, speaker)."
    )


def _mostly(rows: Sequence[list[str]], test: Callable[[list[str]], bool], share: float) -> bool:
    return sum(map(test, rows)) >= share * len(rows)


def are_alike(raw: str, normalised: str) -> bool:
    """Tell whether the second text could be the first one normalised: most words are still there."""
    words, others = (set(_TOKEN.findall(text.lower())) for text in (raw, normalised))
    if raw == normalised:
        return True
    is_name = _NAME.fullmatch(raw) and len(others) > len(words) and not re.search(r"\d", raw)
    return bool(words) and not is_name and len(words & others) > 0.5 * len(words)


def are_speakers(values: list[str], others: list[str]) -> bool:
    """Tell whether values are names: short, and recurring, numbered or beside sentences."""
    numbers, other_numbers = (sum(map(str.isdigit, column)) for column in (values, others))
    if max(numbers, other_numbers) >= 0.9 * len(values):
        return numbers > 2 * other_numbers
    named = [value for value in values if _NAME.fullmatch(value)]
    if len(named) < 0.9 * len(values):
        return False
    if len(set(values)) <= len(values) / 2 and len(set(values)) < len(set(others)):
        return True
    if any(" " in value for value in named):
        return False
    sentences = sum(" " in other or not _NAME.fullmatch(other) for other in others)
    is_numbered = all(value.isascii() and value[-1].isdigit() for value in named)
    return sentences > len(others) / 2 or (is_numbered and not any(map(str.isascii, others)))


def are_phonemes(texts: list[str]) -> bool:
    sample = texts[:: len(texts) // _SAMPLE + 1]
    return sum(_is_phonemes(text[:200]) for text in sample) >= max(1, len(sample) / 2)


def _is_phonemes(text: str) -> bool:
    """Recognise IPA, and ASCII symbols that are stressed, toned or too short for words."""
    if len(_IPA.findall(text)) > 1:
        return True
    symbols = re.findall(r"\w+", text)
    if len(symbols) < 3 or not all(map(_SYMBOL.fullmatch, symbols[:-1])):
        return False
    marked = sum(len(symbol) == 1 or symbol[-1].isdigit() or symbol.isupper() for symbol in symbols)
    return 2 * marked > len(symbols)
