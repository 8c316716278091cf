"""Telling the form of an input, and reading it."""

from __future__ import annotations

from pathlib import Path

from voxprep.corpus.clip import Corpus, Hints
from voxprep.corpus.folder import is_recording, read_folder, read_recording
from voxprep.corpus.pipe_list import read_pipe_list
from voxprep.errors import InputError


def read_corpus(path: Path, hints: Hints) -> Corpus:
    """Read the input at an absolute path. No recording is opened."""
    if hints.audio_dir and not hints.audio_dir.is_dir():
        raise InputError(f"--audio-dir {hints.audio_dir}: there is no such folder.")
    try:
        if path.is_dir():
            corpus = read_folder(path, hints)
        elif not path.exists():
            raise InputError(f"There is no file or folder {path}.")
        else:
            corpus = read_recording(path, hints) if is_recording(path) else read_pipe_list(path, hints)
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None
    if not corpus.clips and not corpus.skipped:
        raise InputError(f"{path} holds no clips. It was read as a {corpus.form}.")
    return corpus
