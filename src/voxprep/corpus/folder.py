"""A bare folder of recordings: flat, or one folder per speaker."""

from __future__ import annotations

import unicodedata
from collections import Counter
from pathlib import Path

from voxprep.corpus.clip import Clip, Corpus, Hints
from voxprep.corpus.files import RECORDING_SUFFIXES, walk


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in RECORDING_SUFFIXES


def read_folder(folder: Path, hints: Hints) -> Corpus:
    """Each top-level subfolder is a speaker, unless `hints.speaker` names one for all."""
    corpus = Corpus("folder of recordings", folder, is_folder=True)
    others: Counter[str] = Counter()
    # One order on every system: macOS stores names decomposed, and Windows sorts without case.
    for file in sorted(walk(folder), key=lambda f: [unicodedata.normalize("NFC", part) for part in f.parts]):
        if not is_recording(file):
            others[file.suffix.lower() or "no extension"] += 1
            continue
        subfolders = file.relative_to(folder).parts[:-1]
        speaker = hints.speaker or unicodedata.normalize("NFC", subfolders[0] if subfolders else folder.name)
        corpus.clips.append(Clip(file.name, file, speaker, hints.language))
    if others:
        kinds = ", ".join(f"{count} {suffix}" for suffix, count in others.most_common(5))
        corpus.notes.append(f"Files that are not named as recordings were passed over: {kinds}.")
    return corpus


def read_recording(file: Path, hints: Hints) -> Corpus:
    return Corpus("recording", file.parent, [Clip(file.name, file, hints.speaker, hints.language)])
