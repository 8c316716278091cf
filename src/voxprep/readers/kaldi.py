"""Reads a Kaldi data folder: `wav.scp`, `text`, `utt2spk` and `segments`, joined by key."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import islice, pairwise
from pathlib import Path

from voxprep.blocks.disk_dict import DiskDict
from voxprep.blocks.sequence import Blocks
from voxprep.errors import ClipError, InputError
from voxprep.readers.fields import Row
from voxprep.readers.source import RawClip, Reading, Source, no_transcript, seconds
from voxprep.readers.wraps import OPENING_ROWS, wrap_error

_FILES = ("wav.scp", "text", "utt2spk", "segments")
_Table = DiskDict[tuple[int, str]]
"""Each key's line number, and the rest of that line."""


def fits(source: Source) -> bool:
    return source.path.name in _FILES and source.path.with_name("wav.scp").is_file()


def read(source: Source) -> Reading:
    if not (scp := source.path.with_name("wav.scp")).is_file():
        raise InputError(f"There is no file {scp}, which a Kaldi folder needs.")
    return Reading("Kaldi folder", Blocks.of(source.store, _items(source)))


def _items(source: Source) -> Iterator[RawClip]:
    scp, text, _, segments = paths = [source.path.with_name(name) for name in _FILES]
    broken: list[RawClip] = []
    audio, texts, speakers, spans = (_table(source, path, broken) for path in paths)
    has_spans, has_texts = segments.is_file(), text.is_file()
    listing, utterances = (segments, spans) if has_spans else (scp, audio)
    strays = {key: line for key, (line, _) in texts.items() if key not in utterances}
    used, wrapped = set[int](), _wrapped(texts, strays) if strays else {}
    for key, (line, rest) in utterances.items():
        item = RawClip("", listing, line, speaker=(speakers.get(key) or (0, None))[1])
        if said := texts.get(key):
            item.text, item.guessed_encoding = said[1], source.guessed.get(text)
            item.text_error = wrapped.get(key)
        elif has_texts:
            item.text_error = no_transcript(f"{text} has no line for {key}")
        try:
            if has_spans:
                line, rest = _recording(_set_span(item, rest), audio)
                used.add(line)
            item.audio = _path(line, rest)
        except ClipError as error:
            item.error = error
        yield item
    if has_spans and (unused := [key for key, (line, _) in audio.items() if line not in used]):
        source.notes.append(
            f"Recordings of {scp} that have no segment: {len(unused)}, such as {min(unused)}."
        )
    yield from broken
    for key, line in strays.items():
        missing = ClipError("missing-audio", f"{listing} has no line for {key}. Add one, or remove the text.")
        yield RawClip("", text, line, error=missing)


def _wrapped(texts: _Table, strays: Container[str]) -> dict[str, ClipError | None]:
    """Return an error for each text that may go on in the next line, which has no utterance's key."""
    opening: list[Row] = [(line, []) for _, (line, _) in islice(texts.items(), OPENING_ROWS)]
    return {
        key: wrap_error([*opening, (line, [key, text]), (next_line, [f"{word} {rest}"])], len(opening))
        for (key, (line, text)), (word, (next_line, rest)) in pairwise(texts.items())
        if word in strays and key not in strays
    }


def _table(source: Source, path: Path, broken: list[RawClip]) -> _Table:
    table = _Table()
    for number, line in enumerate(source.at(path).lines if path.is_file() else (), 1):
        if not (fields := line.split(maxsplit=1)):
            continue
        key, rest = fields[0], "".join(fields[1:]).strip()
        first, value = table.setdefault(key, (number, rest))
        if first != number:
            reason = "duplicate" if value == rest else "conflict"
            error = ClipError(
                reason, f"Lines {first} and {number} both have {key}, and line {first} is used. Remove one."
            )
            broken.append(RawClip("", path, number, error=error))
    return table


def _set_span(item: RawClip, segment: str) -> str:
    """Set the span from a line of `segments`, and return the key of its recording."""
    if len(fields := segment.split()) != 3:
        raise ClipError(
            "malformed-line",
            f"Found {len(fields) + 1} fields, expected 4: utterance, recording, start and end. Correct it.",
        )
    item.start, end = seconds(fields[1], "start"), seconds(fields[2], "end")
    item.end = None if end == -1 else end
    return fields[0]


def _recording(key: str, audio: _Table) -> tuple[int, str]:
    if not (found := audio.get(key)):
        raise ClipError("missing-audio", f"wav.scp has no line for {key}. Add one.")
    return found


def _path(line: int, value: str) -> str:
    if value.endswith("|"):
        raise ClipError(
            "command",
            f"Line {line} of wav.scp is a command, which is never run. Write a file's path instead.",
        )
    return value
