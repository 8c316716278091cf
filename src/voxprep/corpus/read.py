"""Telling the form of an input, and reading it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from pathlib import Path

from voxprep.corpus.clip import Corpus, Hints
from voxprep.corpus.files import EDITS, STATE_FOLDER, is_recording, is_users
from voxprep.corpus.gather import gather
from voxprep.corpus.readers import FORMS, Form
from voxprep.corpus.source import Source
from voxprep.errors import InputError, UsageError

_DEEPEST_LIST = 3


def read_corpus(path: Path, hints: Hints) -> Corpus:
    """Read the input at an absolute path. No recording is opened."""
    if hints.format and hints.format not in FORMS:
        raise UsageError(f"Unknown --format {hints.format!r}. The forms are {', '.join(FORMS)}.")
    if hints.audio_dir and not hints.audio_dir.is_dir():
        raise InputError(f"--audio-dir {hints.audio_dir}: there is no such folder.")
    try:
        corpus = _read(Source(_existing(path), hints))
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None
    if not corpus.clips and not corpus.skipped:
        raise InputError(" ".join([f"{path} holds no clips. It was read as a {corpus.form}.", *corpus.notes]))
    return corpus


def _existing(path: Path) -> Path:
    """`path`, or what it is without the quotes and marks that pasting adds."""
    pasted = re.split('["\u202a]', str(path).rstrip('" \u202c'))[-1]
    for candidate in (path, Path(pasted).absolute()) if pasted else (path,):
        if candidate.is_dir() or candidate.is_file():
            return candidate
    raise InputError(f"There is no file or folder {path}.")


def _read(source: Source) -> Corpus:
    path, hints = source.path, source.hints
    form, parts = _in_folder(source) if path.is_dir() else (_of_file(source), [source])
    readings = [(part.path, form.read(part)) for part in parts]
    is_folder = parts[0].path.is_dir()
    folder = path if path.is_dir() else path.parent
    root = folder if is_folder or is_recording(path.name) else hints.audio_dir or folder
    corpus = Corpus(readings[0][1].form, root, is_folder=is_folder)
    gather(corpus, readings, hints)
    if parts != [source]:
        names = ", ".join(part.path.relative_to(path).as_posix() for part in parts[:5])
        source.notes.append(
            f"The clips are those of {names}. --format folder goes by the recordings instead."
        )
    if not is_folder and form.is_list:
        _count_unlisted(corpus, source)
    corpus.notes += dict.fromkeys(source.notes)
    return corpus


def _of_file(source: Source) -> Form:
    if name := source.hints.format:
        if not FORMS[name].fits_file:
            raise UsageError(f"--format {name} reads a folder, and {source.path} is a file.")
        return FORMS[name]
    return next(form for form in FORMS.values() if form.fits_file and form.fits_file(source))


def _in_folder(source: Source) -> tuple[Form, list[Source]]:
    """The folder's form, and the lists to read in it, or else the folder itself."""
    name = source.hints.format
    depth = len(source.path.parts) + _DEEPEST_LIST
    others = [f for f in source.files if len(f.parts) <= depth and not is_recording(f.name)]
    others = [f for f in others if f.name != EDITS or not (f.parent / STATE_FOLDER).is_dir()]
    # A list of unknown purpose does not narrow a folder down for a trainer that takes the recordings alone.
    any_list = name or source.hints.needs_text or (source.path / STATE_FOLDER).is_dir()
    loose = [f for f in others if f.parent == source.path and f.suffix.lower() in (".list", ".jsonl")]
    opened: dict[Path, Source] = {}
    for form in [FORMS[name]] if name else FORMS.values():
        if form.fits_folder and (name or form.fits_folder(source)):
            return form, [source]
        named = ([f for f in others if re.fullmatch(pattern, f.name.lower())] for pattern in form.names)
        files = next(filter(None, named), loose if any_list and form.is_list and len(loose) == 1 else [])
        parts = [opened.setdefault(file, source.at(file)) for file in files]
        parts = [part for part in parts if name or _holds(form, part)]
        if parts and (any_list or _cover(parts, source)):
            return form, parts
    raise InputError(f"{source.path} holds no file that --format {name} reads. Give the file itself.")


def _cover(parts: list[Source], source: Source) -> bool:
    """Whether every recording lies under a folder that holds one of the lists."""
    folders = {part.path.parent for part in parts}
    return all(not folders.isdisjoint(file.parents) for file in source.files if is_recording(file.name))


def _holds(form: Form, part: Source) -> bool:
    # Any text fits a list in the end, even a log in JSON.
    is_stray = form is FORMS["list"] and part.path.suffix.lower() == ".jsonl"
    return not is_stray and form.fits_file is not None and form.fits_file(part)


def _count_unlisted(corpus: Corpus, source: Source) -> None:
    """Count the recordings that no row names: in a folder that is the input, else beside listed ones."""
    listed = defaultdict(set)
    for path in (*(str(clip.source) for clip in corpus.clips), *(skip.source for skip in corpus.skipped)):
        folder, _, name = path.rpartition(os.sep)
        listed[folder].add(name)
    folders = {str(f.parent) for f in source.files} if source.path.is_dir() else listed
    unlisted = [
        f"{folder}{os.sep}{name}"
        for folder in sorted(folders)
        if os.path.isdir(folder) and os.access(folder, os.R_OK)  # noqa: PTH112
        for name in sorted(set(os.listdir(folder)) - listed[folder])  # noqa: PTH208
        if is_recording(name) and is_users(name) and name.rpartition(".")[0] not in listed[folder]
    ]
    if unlisted:
        corpus.notes.append(
            f"Recordings that are not listed, and not used: {len(unlisted)}, such as {unlisted[0]}."
        )
