"""Sets of clips in blocks. A recording's clips share a block, whose key covers the file's size and times."""

from __future__ import annotations

import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from voxprep.blocks import sequence
from voxprep.blocks.sequence import Blocks, facts
from voxprep.blocks.signature import checksum, encode
from voxprep.blocks.store import Store
from voxprep.clip import Clip, GivenPhones

# What a recording that is yet to be cut holds of one clip.
_CLIP_SECONDS, _CLIP_BYTES = 10, 200_000


def look_at(paths: Iterable[str]) -> tuple[str, int]:
    """Give a digest of the files' sizes and times, and the number of those that are not there."""
    seen: list[tuple[int, ...] | None] = []
    for path in paths:
        try:
            status = os.lstat(path)
            # The change time exposes a replacement that kept the size and the modification time.
            link = status.st_ctime_ns if stat.S_ISLNK(status.st_mode) else 0
            status = os.stat(path) if link else status  # noqa: PTH116 (Path is slow)
            seen.append((link, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except (OSError, ValueError):
            seen.append(None)
    return checksum(encode(seen)), seen.count(None)


def sources_of(clips: Iterable[Clip]) -> list[str]:
    return list(dict.fromkeys(str(clip.source) for clip in clips))


def in_blocks(store: Store, clips: Iterable[Clip]) -> Blocks[Clip]:
    """Put clips into blocks, which end after certain names so that a new clip changes only its own."""
    weights: list[float] = []
    blocks = Blocks.grouped(store, _groups(clips, weights), lambda group: look_at(sources_of(group))[0])
    for block, weight in zip(blocks.blocks, weights, strict=True):
        block.weight = weight
    return blocks


def as_blocks(store: Store, clips: Sequence[Clip]) -> Blocks[Clip]:
    return clips if isinstance(clips, Blocks) else in_blocks(store, clips)


def _groups(clips: Iterable[Clip], weights: list[float]) -> Iterator[list[Clip]]:
    group: list[Clip] = []
    filled = own = 0.0
    for clip in clips:
        if group and clip.source != group[-1].source:
            if filled >= sequence.SIZE / 2:
                luck = zlib.crc32(os.fsencode(group[-1].source.name)) / 2**32
                if luck < 2 * own / sequence.SIZE or filled >= 3 * sequence.SIZE:
                    weights.append(filled)
                    yield group
                    group, filled = [], 0.0
            own = 0.0
        group.append(clip)
        weight = _weight(clip)
        filled, own = filled + weight, own + weight
    if group:
        weights.append(filled)
        yield group


def _weight(clip: Clip) -> float:
    """Estimate how many clips it will be."""
    if clip.is_cut and clip.end is not None:
        return max((clip.end - (clip.start or 0)) / _CLIP_SECONDS, 1)
    with suppress(OSError):
        return max(clip.source.stat().st_size / _CLIP_BYTES, 1) if clip.is_cut else 1
    return 1


def kinds(clips: Sequence[Clip]) -> list[Clip]:
    """Give a made-up clip for each kind that there is, to answer what is asked of any or all of them.

    It has the language, `is_cut`, `cue` and `script`, and shows which of `text`, `given` and `guesses` exist.
    """
    found = dict.fromkeys(kind for own in facts(clips, _kinds) for kind in own)
    return [
        Clip(
            Path(),
            language=language,
            text=text,
            is_cut=is_cut,
            cue=cue,
            script=script,
            given=GivenPhones((), (), ()) if is_given else None,
            guesses=() if is_heard else None,
        )
        for language, text, is_cut, cue, script, is_given, is_heard in found
    ]


def _kinds(clips: list[Clip]) -> list[tuple[Any, ...]]:
    found = (
        (c.language, c.text and "text", c.is_cut, c.cue, c.script, bool(c.given), c.guesses is not None)
        for c in clips
    )
    return list(dict.fromkeys(found))
