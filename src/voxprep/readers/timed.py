"""Gives timed text, from subtitles, Whisper or a TextGrid, the recording that has their file's name."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voxprep.errors import InputError
from voxprep.readers import subtitles, textgrid, whisper
from voxprep.readers.markup import without_markup
from voxprep.readers.namesakes import recording_of
from voxprep.readers.source import RawClip, Reading, Source
from voxprep.readers.subtitles.cue import Cue, filled
from voxprep.readers.subtitles.speakers import keep_speech


@dataclass(frozen=True, slots=True)
class Timed:
    """Reads one form of timed text. `parse` returns None for a file of another form."""

    parse: Callable[[Source], Reading | None]
    wanted: str

    def fits(self, source: Source) -> bool:
        return source.is_given and self.parse(source) is not None

    def read(self, source: Source) -> Reading:
        if not (reading := self.parse(source)) or not reading.items:
            raise InputError(
                " ".join([f"{source.path} holds no {self.wanted}.", *dict.fromkeys(source.notes)])
            )
        return of_recording(reading, recording_of(source, reading.form), None)


WHISPER = Timed(whisper.segments, "segments with a start, an end and a text. Give a recogniser's JSON or TSV")
TEXTGRID = Timed(textgrid.utterances, "TextGrid tier of utterances. Add one, or give the recording itself")
BY_SUFFIX = {".textgrid": TEXTGRID, ".json": WHISPER, ".tsv": WHISPER, ".csv": WHISPER}
"""The files that may hold segments, the preferred one first."""


def read_subtitles(source: Source) -> Reading:
    recording = recording_of(source, "subtitle file")
    return subtitles.cue_reading(source.path, list(source.lines), recording, None, source.hints)


def of_recording(reading: Reading, recording: Path, speaker: str | None) -> Reading:
    """Make the segments spans of a recording. Those that name no speaker get this one."""
    items = _spoken(reading.items) if reading.items[0].cue else reading.items
    return Reading(reading.form, [replace(i, audio=recording, speaker=i.speaker or speaker) for i in items])


def _spoken(items: Sequence[RawClip]) -> Iterator[RawClip]:
    """Reduce a recogniser's segments to what was said: it writes labels and sounds as subtitles do."""
    cues = [
        Cue(
            item.line or 0,
            lines=filled(without_markup(item.text or "")),
            speaker=item.speaker,
            error=item.error,
        )
        for item in items
    ]
    keep_speech(cues)
    for item, cue in zip(items, cues, strict=True):
        yield replace(item, text=cue.text, speaker=cue.speaker, new_turn=cue.new_turn, error=cue.error)
