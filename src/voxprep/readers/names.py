"""Gives clips names that are unique, valid on every file system, and stable across runs."""

from __future__ import annotations

import hashlib
import os
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from voxprep.blocks.index import KeyIndex
from voxprep.clip import Clip, Corpus
from voxprep.readers.finder import fold

# What Windows forbids, what ends a field or a line in a trainer's list, and undecodable bytes.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_BYTES = 180

Wish = list[str]
"""The name that a clip asks for, and its two keys: from the input's folder, and in full."""


def portable(name: str) -> str:
    name = unicodedata.normalize("NFC", _UNSAFE.sub("_", name)).strip().rstrip(".")
    if not name or name.startswith(".") or _DEVICE.match(name):
        name = f"_{name}"
    if len(name.encode()) <= _MAX_BYTES:
        return name
    stem, suffix = _split(name)
    return stem.encode()[:_MAX_BYTES].decode(errors="ignore") + suffix


def _split(name: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)(\.\w{1,8})?", name)
    return (match[1], match[2] or "") if match else (name, "")


def path_key(source: Path | str, root: Path | None) -> str:
    """Return a recording's path, from `root` if it lies there, with forward slashes."""
    return str(source).removeprefix(f"{root}{os.sep}" if root else "").replace(os.sep, "/")


def key_of(clip: Clip, root: Path | None) -> str:
    """Return a clip's identity: its recording's path, its channel and its span."""
    path = path_key(clip.source, root) + (f"#ch{clip.channel}" if clip.channel else "")
    return path if clip.start is None else f"{path}#{clip.start!r}-{clip.end!r}"


def wishes_of(propose: Callable[[Clip], str], root: Path, clips: list[Clip]) -> list[Wish]:
    return [[portable(propose(_spanned(clip))), key_of(clip, root), key_of(clip, None)] for clip in clips]


def with_own_names(corpus: Corpus) -> list[Clip]:
    """Name the clips as a new set would that keeps the recordings' names."""
    wishes = wishes_of(lambda clip: clip.name, corpus.root, clips := list(corpus.clips))
    (tagged,) = settle_names([lambda: wishes], list)
    return [replace(clip, name=tagged.get(place, wishes[place][0])) for place, clip in enumerate(clips)]


def settle_names(
    wishes: Sequence[Callable[[], list[Wish]]],
    holders: Callable[[], Iterable[Mapping[str, Wish]]],
    reserved: Iterable[str] = (),
) -> list[dict[int, str]]:
    """Give for each block the names that are not the wished ones, by the clip's place in it.

    `wishes` give each block's wishes, and `holders` the wish that last got each name, in batches. A clip
    keeps its name as long as it is in the input, whether the recordings move with their list or the list
    moves alone. A newcomer whose name is taken or `reserved` gets a tag.
    """
    tagged: list[dict[int, str]] = [{} for _ in wishes]
    unnamed: dict[int, Sequence[int] | None] = dict.fromkeys(range(len(wishes)))
    """The blocks that have clips without a name, with the places of those. None stands for all."""
    taken = KeyIndex()
    for key in (1, 2):
        held, others = _held(holders() if unnamed else (), key)
        for number, places in list(unnamed.items()) if held else ():
            own, rest = wishes[number](), array("I")
            places = range(len(own)) if places is None else places
            found = held.find((own[i][0], own[i][key]) for i in places).tolist()
            names = [others[n] if n > 0 else own[i][0] for i, n in zip(places, found, strict=True)]
            near = set(taken.present(list(map(fold, names))))
            for place, name, holder in zip(places, names, found, strict=True):
                if holder < 0 or fold(name) in near:
                    rest.append(place)
                    continue
                near.add(fold(name))
                if holder:
                    tagged[number][place] = name
            taken.add(near)
            unnamed[number] = rest
            if not rest:
                del unnamed[number]
    taken.add(list(map(fold, reserved)))
    for number, places in unnamed.items():
        own = wishes[number]()
        newcomers = {place: own[place] for place in (range(len(own)) if places is None else places)}
        near = set(taken.present([fold(name) for name, _, _ in newcomers.values()]))
        for place, (name, relative, _) in newcomers.items():
            while fold(name) in near or (place in tagged[number] and taken.present([fold(name)])):
                name = tagged[number][place] = _tagged(name, relative)
            near.add(fold(name))
        taken.add(near)
    return tagged


def _held(holders: Iterable[Mapping[str, Wish]], key: int) -> tuple[KeyIndex, list[str]]:
    """Index the holders by their wish and one key. A number above 0 is that of a name other than the wish."""
    held, others = KeyIndex(), [""]
    for batch in holders:
        numbers = []
        for name, holder in batch.items():
            numbers.append(0 if name == holder[0] else len(others))
            others += [name] if numbers[-1] else []
        held.add([(holder[0], holder[key]) for holder in batch.values()], numbers)
    return held, others


def _spanned(clip: Clip) -> Clip:
    """Name a part of a recording after that, its channel and its start in milliseconds."""
    if clip.start is None and not clip.channel:
        return clip
    channel = f"_ch{clip.channel}" if clip.channel else ""
    start = "" if clip.start is None else f"_{round(clip.start * 1000):08}"
    return replace(clip, name=f"{_split(portable(clip.name))[0][:50]}{channel}{start}.wav")


def _tagged(name: str, key: str) -> str:
    stem, suffix = _split(name)
    return f"{stem}-{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:8]}{suffix}"
