"""Detects the form of an input, and reads it into clips and skips."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from voxprep.blocks.index import KeyIndex
from voxprep.blocks.sequence import facts
from voxprep.blocks.store import Store
from voxprep.clip import Clip, Corpus, Hints
from voxprep.clips import sources_of
from voxprep.errors import ClipError, InputError, UsageError, setting
from voxprep.readers import jsonl, objects
from voxprep.readers.files import EDITS, STATE_FOLDER, absolute, is_recording, is_users
from voxprep.readers.forms import FORMS, Form
from voxprep.readers.source import RawClip, Reading, Source
from voxprep.readers.textfile import check_encoding
from voxprep.readers.validate import add_clips

Input = str | os.PathLike[str] | Iterable[Clip | str | os.PathLike[str] | Mapping[str, Any]]
_DEEPEST_LIST = 3


def read_corpus(input: Input, hints: Hints, *, unpack: bool = True, store: Store | None = None) -> Corpus:
    """Read a file or folder, or an iterable of `Clip`s, paths and dicts. No recording is opened.

    Relative paths are relative to the working directory. An iterable is consumed once. Recordings that lie
    inside a Parquet file are written to the user's cache, or only named if not `unpack`.
    """
    if hints.format and hints.format not in FORMS:
        raise UsageError(f"Unknown {setting('format')} {hints.format!r}. The forms are {', '.join(FORMS)}.")
    if hints.encoding:
        check_encoding(hints.encoding)
    if hints.audio_dir and not hints.audio_dir.is_dir():
        raise InputError(f"{setting('audio_dir', hints.audio_dir)}: there is no such folder.")
    # Outside the `try`, so that an error in the caller's generator reaches the caller as it is.
    given = absolute(Path(input)) if isinstance(input, str | os.PathLike) else _as_list(input)
    name = given if isinstance(given, Path) else "The input"
    try:
        path = _existing(given) if isinstance(given, Path) else Path.cwd()
        source = Source(path, hints, unpack=unpack, store=store or Store())
        corpus = _read_path(source) if isinstance(given, Path) else _read_objects(source, given)
    except OSError as error:
        raise InputError(f"{error.filename or name} cannot be read: {error.strerror}.") from None
    for encoding in dict.fromkeys(source.guessed.values()):
        corpus.notes.append(
            f"Text that is not UTF-8 was read as {encoding}; {setting('encoding')} overrules that."
        )
    corpus.notes += dict.fromkeys(source.notes)
    if not corpus.clips and not corpus.skipped:
        raise InputError(" ".join([f"{name} holds no clips. It was read as a {corpus.form}.", *corpus.notes]))
    return corpus


def _as_list(input: object) -> list[object]:
    return list(input) if isinstance(input, Iterable) and not isinstance(input, Mapping | bytes) else [input]


def _existing(path: Path) -> Path:
    """Return `path`, without the quotes and marks that pasting adds if it does not exist as given."""
    pasted = re.split('["\u202a]', str(path).rstrip('" \u202c'))[-1]
    for candidate in (path, Path(pasted).absolute()) if pasted else (path,):
        if candidate.is_dir() or candidate.is_file():
            return candidate
    raise InputError(f"There is no file or folder {path}.")


def _read_path(source: Source) -> Corpus:
    form, readings = _readings(source)
    first, reading = readings[0]
    is_folder = first.path.is_dir()
    beside = is_folder or is_recording(source.path.name)
    root = source.folder if beside else source.hints.audio_dir or source.folder
    corpus = Corpus(reading.form, reading.root or root, is_folder=is_folder, store=source.store)
    corpus.folders += [source.path] if source.path.is_dir() else []
    add_clips(corpus, readings, source.hints)
    if not is_folder and form.is_list and not reading.root:
        _count_unlisted(corpus, source)
    return corpus


def _read_objects(source: Source, given: list[object]) -> Corpus:
    """Read an iterable's items. The path of a folder or a list is read as it would be on its own."""
    readings: list[tuple[Source, Reading]] = []
    loose: dict[int, object] = {}
    paths = []
    for position, item in enumerate(given, 1):
        if not isinstance(item, str | os.PathLike):
            loose[position] = item
        elif not os.fspath(item).strip():
            raise InputError(f"Item {position} of the input is an empty path. Remove it.")
        elif is_recording((path := absolute(Path(item))).name) and not os.path.isdir(path):  # noqa: PTH112
            loose[position] = path
        else:
            try:
                paths.append(_existing(path))
                readings += _readings(replace(source, path=paths[-1]))[1]
            except InputError as error:
                raise InputError(f"Item {position} of the input: {error}") from None
    if loose or not readings:
        labelled = replace(source, label="The input")
        readings.insert(0, (labelled, objects.read(labelled, loose)))
    form = " and a ".join(dict.fromkeys(reading.form for _, reading in readings))
    root, folders = source.hints.audio_dir or source.path, list(filter(Path.is_dir, paths))
    corpus = Corpus(form, root, folders=folders, store=source.store)
    add_clips(corpus, readings, source.hints)
    return corpus


def _readings(source: Source) -> tuple[Form, list[tuple[Source, Reading]]]:
    """Detect the form of a file or folder, and read each of its parts."""
    form, parts = _in_folder(source) if source.path.is_dir() else (_of_file(source), [source])
    readings = [(part, form.read(part)) for part in parts]
    if source.path.is_dir():
        _skip_unreachable(source, [reading for _, reading in readings])
    if parts != [source] and not readings[0][1].root:
        names = ", ".join(part.path.relative_to(source.path).as_posix() for part in parts[:5])
        source.notes.append(
            f"The clips are those of {names}. {setting('format', 'folder')} goes by the recordings instead."
        )
    return form, readings


def _skip_unreachable(source: Source, readings: list[Reading]) -> None:
    """Skip each broken link and each folder that cannot be listed, which may hold any number of clips."""
    errors = {
        path: ClipError(
            "missing-audio",
            f"{path} cannot be reached: {cause}. Connect its disk, mend the link, or remove it.",
        )
        for path, cause in source.unreachable.items()
    }
    if not errors:
        return
    reported: set[Path | None] = set()
    for reading in readings:
        reported.update(item.listed_in for item in reading.items)
        reading.items = [
            replace(item, error=errors[item.audio])
            if isinstance(item.audio, Path) and item.audio in errors
            else item
            for item in reading.items
        ]
    # A recording that no item has is one that the lists leave out.
    unreported = [path for path in errors if path not in reported and not is_recording(path.name)]
    readings[-1].items = [*readings[-1].items, *(RawClip(path, error=errors[path]) for path in unreported)]


def _of_file(source: Source) -> Form:
    if name := source.hints.format:
        if not FORMS[name].fits_file:
            raise UsageError(f"{setting('format', name)} reads a folder, and {source.path} is a file.")
        return FORMS[name]
    return next(form for form in FORMS.values() if form.fits_file and form.fits_file(source))


def _in_folder(source: Source) -> tuple[Form, list[Source]]:
    """Detect a folder's form, and return it with the lists to read, or else with the folder itself."""
    name = source.hints.format
    depth = len(source.path.parts) + _DEEPEST_LIST
    others = [f for f in source.files if len(f.parts) <= depth and not is_recording(f.name)]
    others = [f for f in others if f.name != EDITS or not (f.parent / STATE_FOLDER).is_dir()]
    # A list of unknown purpose does not narrow a folder down for a trainer that takes the recordings alone.
    any_list = name or source.hints.needs_text or (source.path / STATE_FOLDER).is_dir()
    loose = [f for f in others if f.parent == source.path and f.suffix.lower() in (".list", ".jsonl")]
    recordings = {f.stem for f in source.files if is_recording(f.name)}
    opened: dict[Path, Source] = {}
    if any_list and not loose:
        found = (f for f in others if f.parent == source.path and f.suffix == ".json")
        candidates = (replace(source, path=f) for f in found if f.stem not in recordings)
        opened = {part.path: part for part in candidates if jsonl.is_manifest_of(part, recordings)}
        loose = list(opened)
    for form in [FORMS[name]] if name else FORMS.values():
        if form.fits_folder and (name or form.fits_folder(source)):
            return form, [source]
        patterns = (*form.names, form.shards) if form.shards and not recordings else form.names
        named = ([f for f in others if re.fullmatch(pattern, f.name.lower())] for pattern in patterns)
        files = next(filter(None, named), loose if any_list and form.is_list and len(loose) == 1 else [])
        parts = [opened.setdefault(file, source.at(file)) for file in files]
        parts = [part for part in parts if name or _holds(form, part)]
        if parts and (any_list or _cover(parts, source)):
            return form, parts
    raise InputError(
        f"{source.path} holds no file that {setting('format', name)} reads. Give the file itself."
    )


def _cover(parts: list[Source], source: Source) -> bool:
    """Tell whether every recording lies under a folder that holds one of the lists."""
    folders = {part.path.parent for part in parts}
    return all(not folders.isdisjoint(file.parents) for file in source.files if is_recording(file.name))


def _holds(form: Form, part: Source) -> bool:
    # Any text fits a list in the end, even a log in JSON.
    is_stray = form is FORMS["list"] and part.path.suffix.lower() == ".jsonl"
    return not is_stray and form.fits_file is not None and form.fits_file(part)


def _count_unlisted(corpus: Corpus, source: Source) -> None:
    """Count the recordings that no row names: in a folder that is the input, else beside listed ones."""
    skipped = [skip.source for skip in corpus.skipped]
    listed = KeyIndex(chain(facts(corpus.clips, sources_of), [skipped]))
    if source.path.is_dir():
        folders = {str(file.parent) for file in source.files}
    else:
        folders = {path.rpartition(os.sep)[0] for path in skipped}.union(*facts(corpus.clips, _folders))
    count, first = 0, ""
    for folder in sorted(folders):
        if os.path.isdir(folder) and os.access(folder, os.R_OK):  # noqa: PTH112
            paths = listed.absent([f"{folder}{os.sep}{name}" for name in os.listdir(folder)])  # noqa: PTH208
            paths = [path for path in paths if is_recording(path) and is_users(path[len(folder) + 1 :])]
            ids = set(listed.present([path.rpartition(".")[0] for path in paths]))
            paths = [path for path in paths if path.rpartition(".")[0] not in ids]
            count, first = count + len(paths), first or min(paths, default="")
    if count:
        corpus.notes.append(f"Recordings that are not listed, and not used: {count}, such as {first}.")


def _folders(clips: list[Clip]) -> list[str]:
    return sorted({source.rpartition(os.sep)[0] for source in sources_of(clips)})
