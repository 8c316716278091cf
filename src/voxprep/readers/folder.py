"""Reads recordings, in a folder or alone, and pairs each with the text files beside it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from voxprep.errors import ClipError, InputError, setting
from voxprep.languages import evident_language, language_among
from voxprep.readers import sidecars, subtitles, timed
from voxprep.readers.files import is_recording, is_users
from voxprep.readers.finder import fold
from voxprep.readers.source import RawClip, Reading, Source

_PLAIN = (*sidecars.SUFFIXES, *timed.BY_SUFFIX)
_LISTED = re.compile(r"\|(?<!<\|)(?!>)|\S\t|^[^\[]*-->[\d\s:.,]*$|^\{\s*(\"|$)|\.\w{3,4}\"?[,;]")
_NOT_A_TRANSCRIPT = re.compile(r"readme|licen[cs]e|copying|notes?$|说明", re.IGNORECASE)


def is_one_recording(source: Source) -> bool:
    """Recognise a recording, or a sidecar, which stands for its recording."""
    if is_recording(source.path.name):
        return True
    return _recording_of(source.path) != source.path and not any(map(_LISTED.search, source.opening))


def _recording_of(file: Path) -> Path:
    beside = sorted(file.parent.iterdir()) if file.suffix.lower() in sidecars.SUFFIXES else []
    return next((f for f in beside if f.stem == file.stem and is_recording(f.name)), file)


def read_recording(source: Source) -> Reading:
    return read_recordings(source, [_recording_of(source.path)])


def read_recordings(source: Source, recordings: Iterable[Path]) -> Reading:
    """Read the given recordings, each with the text that lies beside it."""
    speakers: dict[Path, str | None] = dict.fromkeys(recordings)
    folders = {file.parent for file in speakers}
    beside = sorted(file for folder in folders for file in folder.iterdir() if is_users(file.name))
    texts = {file: paired for file, paired in _pair(source, beside).items() if file in speakers}
    return _reading(source, "recording", speakers, texts)


def read(source: Source) -> Reading:
    """Read a folder. Each top-level subfolder is a speaker, unless `hints.speaker` names one for all."""
    depth = len(source.path.parts)
    speakers = {
        file: None if source.hints.speaker else unicodedata.normalize("NFC", _speaker(file, depth))
        for file in source.files
        if is_recording(file.name)
    }
    texts = _pair(source, source.files)
    reading = _reading(source, "folder of recordings", speakers, texts)
    used = {item.listed_in for item in reading.items}
    named = {file for files in texts.values() for file in files}
    paired = {file for file in named if file in used or file.suffix.lower() not in timed.BY_SUFFIX}
    kinds = {(file.parent, file.suffix.lower()) for file in paired}
    others: Counter[str] = Counter()
    orphans = []
    for file in source.files:
        if file in speakers or file in paired or file in source.unreachable:
            continue
        if (
            file not in named
            and (file.parent, file.suffix.lower()) in kinds
            and _is_transcript(source.at(file))
        ):
            orphans.append(sidecars.orphan(file, f"{file.with_suffix('')}.*"))
        else:
            others[file.suffix.lower() or "no extension"] += 1
    if others:
        counts = ", ".join(f"{count} {suffix}" for suffix, count in others.most_common(5))
        source.notes.append(f"Files that are not named as recordings were passed over: {counts}.")
    return replace(reading, items=[*reading.items, *orphans])


def _is_transcript(part: Source) -> bool:
    form = timed.BY_SUFFIX.get(part.path.suffix.lower())
    try:
        return form.parse(part) is not None if form else not _NOT_A_TRANSCRIPT.match(part.path.stem)
    except (InputError, OSError):
        return False


def _speaker(file: Path, depth: int) -> str:
    return file.parts[depth] if len(file.parts) > depth + 1 else file.parent.name


def _pair(source: Source, files: list[Path]) -> dict[Path, list[Path]]:
    """Pair recordings with their subtitles and sidecars, if text is needed."""
    texts = [f for f in files if f.suffix.lower() in (*subtitles.SUFFIXES, *_PLAIN)]
    if not texts or not source.hints.needs_text:
        return {}
    recordings = defaultdict(list)
    for file in filter(lambda file: is_recording(file.name), files):
        recordings[file.parent, fold(file.stem)].append(file)
        recordings[file.parent, fold(file.name)].append(file)
    paired = defaultdict(list)
    for file in filter(lambda file: not file.is_dir(), texts):
        stems = [fold(file.stem)] if file.suffix.lower() in sidecars.SUFFIXES else subtitles.stems_of(file)
        fits = next(filter(None, (recordings.get((file.parent, stem)) for stem in stems)), [])
        for recording in [fit for fit in fits if fit.stem == file.stem] or fits:
            paired[recording].append(file)
    return paired


def _reading(
    source: Source, title: str, speakers: dict[Path, str | None], texts: dict[Path, list[Path]]
) -> Reading:
    untranscribed = Reading(title, [RawClip(file, speaker=speaker) for file, speaker in speakers.items()])
    if not texts:
        return untranscribed
    chosen = {recording: _choose(source, recording, files) for recording, files in texts.items()}
    lines = source.read_texts(
        file for files in chosen.values() for file in files if file.suffix.lower() not in timed.BY_SUFFIX
    )
    readings, differing = [], []
    for recording, speaker in speakers.items():
        files = chosen.get(recording, [])
        if recording in chosen and not files:
            readings.append(Reading("subtitles", [RawClip(recording, error=_ambiguous(texts[recording]))]))
            continue
        readings.append(sidecars.read_text(source, recording, speaker, files, lines))
        if len({sidecars.prose_of(lines[file]) for file in files if file in lines} - {""}) > 1:
            differing.append(files[0])
    if differing:
        source.notes.append(
            f"The .lab was used where it differs from the .txt: {len(differing)}, such as {differing[0]}."
        )
    items = [item for reading in readings for item in reading.items]
    if not any(item.listed_in or item.error for item in items):
        return untranscribed  # Its JSON files and tables are about something else.
    kinds = dict.fromkeys(reading.form for reading in readings if reading.form)
    return Reading(f"{title} with {' and '.join(kinds) or 'transcripts'}", items)


def _choose(source: Source, recording: Path, files: list[Path]) -> list[Path]:
    """Choose one subtitle file, or else the other files, the best first; none if the language is unclear."""
    tags = {f: subtitles.tag_of(f, recording) for f in files if f.suffix.lower() in subtitles.SUFFIXES}
    if not tags:
        return sorted(files, key=lambda file: _PLAIN.index(file.suffix.lower()))
    languages = {file: evident_language(tag) or tag for file, tag in tags.items()}
    spoken = source.hints.language and language_among(source.hints.language, languages.values())
    wanted = [f for f in tags if languages[f] == spoken] or [f for f in tags if not tags[f]]
    if not wanted and len(set(languages.values())) > 1:
        return []
    chosen = (wanted or list(tags))[0]
    if len(files) > 1:
        source.notes.append(
            f"Where a recording has several texts, subtitles such as *{chosen.suffix} were used."
        )
    return [chosen]


def _ambiguous(files: list[Path]) -> ClipError:
    names = ", ".join(file.name for file in files if file.suffix.lower() in subtitles.SUFFIXES)
    return ClipError(
        "ambiguous-text",
        f"It has subtitles in several languages: {names}. Choose with {setting('language')}.",
    )
