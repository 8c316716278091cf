"""Giving clips names that are unique and valid on every file system, and that last."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace

from voxprep.corpus.clip import Clip, Corpus
from voxprep.corpus.finder import fold

# What Windows forbids, what ends a field or a line in a trainer's list, and undecodable bytes.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_BYTES = 180


def portable(name: str) -> str:
    name = unicodedata.normalize("NFC", _UNSAFE.sub("_", name)).strip().rstrip(".")
    if not name or name.startswith(".") or _DEVICE.match(name):
        name = f"_{name}"
    stem, suffix = _split(name)
    return stem.encode()[:_MAX_BYTES].decode(errors="ignore") + suffix


def _split(name: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)(\.\w{1,8})?", name)
    return (match[1], match[2] or "") if match else (name, "")


def name_clips(
    corpus: Corpus, propose: Callable[[Clip], str], holders: Mapping[str, str]
) -> tuple[list[Clip], dict[str, str]]:
    """The named clips, and the names that are new since `holders`, which maps a name to its recording.

    A clip keeps its name as long as it is in the input. A newcomer whose name is taken gets a tag.
    """
    root = f"{corpus.root}{os.sep}"
    keys = [str(clip.source).removeprefix(root).replace(os.sep, "/") for clip in corpus.clips]
    proposals = [portable(propose(clip)) for clip in corpus.clips]
    names = {}
    for key, proposal in zip(keys, proposals, strict=True):
        if holders.get(proposal) == key:
            names[key] = proposal
        elif holders.get(tagged := _tagged(proposal, key)) == key:
            names[key] = tagged
    taken = set(map(fold, names.values()))
    new = {}
    for key, name in zip(keys, proposals, strict=True):
        if key not in names:
            while fold(name) in taken:
                name = _tagged(name, key)
            taken.add(fold(name))
            names[key], new[name] = name, key
    clips = [
        clip if clip.name == names[key] else replace(clip, name=names[key])
        for key, clip in zip(keys, corpus.clips, strict=True)
    ]
    return clips, new


def _tagged(name: str, key: str) -> str:
    stem, suffix = _split(name)
    return f"{stem}-{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:8]}{suffix}"
