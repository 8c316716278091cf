"""Subtitles, with one clip per cue of the recording that shares their name."""

from __future__ import annotations

import re
from pathlib import Path

from voxprep.corpus.cues import is_range, read_cues
from voxprep.corpus.files import is_recording, is_users
from voxprep.corpus.finder import fold
from voxprep.corpus.items import Item, Reading, no_transcript
from voxprep.corpus.languages import language_named
from voxprep.corpus.source import Source
from voxprep.errors import InputError

SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
_TAG = re.compile(r"\.([a-z]{2,3}([-_][a-z0-9]{2,8}){0,2}|english|chinese|japanese|korean)$")


def fits(source: Source) -> bool:
    is_marked = any(line.lower().startswith(("webvtt", "[script info]")) for line in source.opening[:1])
    return is_marked or source.path.suffix.lower() in SUFFIXES or any(map(is_range, source.opening[:4]))


def stems_of(file: Path) -> list[str]:
    """The folded stems that its recording may have, the likelier first: `talk.en.vtt` goes with `talk.*`."""
    stems = [fold(file.stem)]
    while len(stems) < 3 and (tag := _TAG.search(stems[-1]) or re.search(r"\.(\w{2,4})$", stems[-1])):
        if not (_TAG.fullmatch(tag[0]) or is_recording(tag[0])):
            break
        stems.append(stems[-1][: tag.start()])
    return stems


def tag_of(file: Path, recording: Path) -> str:
    """What the name of subtitles says of their language."""
    tag = _TAG.search(fold(file.stem).removeprefix(fold(recording.stem)))
    return tag[1] if tag and not is_recording(tag[0]) else ""


def read(source: Source) -> Reading:
    folder = source.hints.audio_dir or source.path.parent
    beside = sorted(f for f in folder.iterdir() if is_recording(f.name) and is_users(f.name))
    stems = stems_of(source.path)
    matches = ([f for f in beside if stem in (fold(f.stem), fold(f.name))] for stem in stems)
    if not (found := next(filter(None, matches), [])):
        raise InputError(
            f"{source.path} holds subtitles, and there is no recording {folder / stems[-1]}.* for them. "
            "Give the two the same name, or name the recording's folder with --audio-dir."
        )
    recording = min(found, key=lambda file: file.suffix.lower() not in (".wav", ".flac"))
    if len(found) > 1:
        source.notes.append(f"Of {' and '.join(file.name for file in found)}, {recording.name} was used.")
    return cue_reading(source.path, source.lines, recording, None)


def cue_reading(file: Path, lines: list[str], recording: Path, speaker: str | None) -> Reading:
    form, cues = read_cues(file, lines)
    language = language_named(tag_of(file, recording))
    items = [
        Item(recording, file, c.line, c.text, c.speaker or speaker, language, c.start, c.end, fault=c.fault)
        for c in cues
    ]
    empty = Item(recording, file, 1, speaker=speaker, lack=no_transcript("The subtitles have no cues"))
    return Reading(form, items or [empty])
