"""Gathers the outcomes of an input's items: each recording or span once, and spans in the order of time."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from itertools import chain, islice, pairwise
from typing import Any

from voxprep.blocks.index import hashes, repeated
from voxprep.blocks.sequence import Block, Blocks, facts
from voxprep.clip import Clip, Corpus, Rejected, Skip
from voxprep.clips import in_blocks, look_at, sources_of
from voxprep.errors import ClipError

Outcome = Clip | tuple[Clip, ClipError] | Skip
"""A clip; a clip with an error that an edit can mend; or a skip."""
_Place = str | tuple[str, float | None, float | None]


def gather(corpus: Corpus, outcomes: Sequence[tuple[Block[Any], bool]]) -> None:
    """Fill `corpus`. Each block comes with whether its outcomes are all clips."""
    recurring = repeated(block.fact(_places) for block, _ in outcomes)
    first: dict[_Place, Clip] = {}
    mendable: dict[_Place, Rejected] = {}
    blocks: list[Block[Clip]] = []
    count = in_two_lists = 0
    for block, is_whole in outcomes:
        if not is_whole or (recurring and not recurring.isdisjoint(map(hash, block.fact(_places)))):
            clips: list[Clip] = []
            for one in block.load():
                if isinstance(one, Skip):
                    corpus.skipped.append(one)
                elif isinstance(one, tuple):
                    rejected = Rejected(one[0], one[1], count + len(clips))
                    corpus.skipped.append(rejected.skip)
                    mendable.setdefault(_place(rejected.clip), rejected)
                elif (
                    hash(_place(one)) not in recurring
                    or (earlier := first.setdefault(_place(one), one)) is one
                ):
                    clips.append(one)
                elif one.listed_in and earlier.listed_in != one.listed_in and _agree(earlier, one):
                    in_two_lists += 1
                else:
                    corpus.skipped.append(one.skipped(_repeat(one, earlier)))
            block = Block.of(
                corpus.store, clips, beside=look_at(sources_of(clips))[0] if corpus.store.is_large else None
            )
        blocks.append(block)
        count += len(block)
    corpus.clips = Blocks(corpus.store, blocks)
    corpus.rejected = [rejected for place, rejected in mendable.items() if place not in first]
    if in_two_lists:
        corpus.notes.append(f"Rows that repeat a clip of another list, which is used once: {in_two_lists}.")
    if any(facts(corpus.clips, _has_spans)):
        _order_spans(corpus)
    elif not corpus.store.is_large:
        corpus.clips = in_blocks(corpus.store, corpus.clips)
    _note_alike_speakers(corpus)


def _place(clip: Clip) -> _Place:
    return str(clip.source) if clip.start is clip.end is None else (str(clip.source), clip.start, clip.end)


def _places(outcomes: list[Outcome]) -> list[_Place]:
    return [_place(o[0] if isinstance(o, tuple) else o) for o in outcomes if not isinstance(o, Skip)]


def _agree(one: Clip, other: Clip) -> bool:
    return (one.speaker, one.language, one.text) == (other.speaker, other.language, other.text)


def _repeat(clip: Clip, first: Clip) -> ClipError:
    if not (clip.line and first.line) or bool(clip.listed_in) != bool(first.listed_in):
        return ClipError(
            "duplicate", "The recording is in the input twice, and the first is used. Remove one."
        )
    unit = "line" if clip.listed_in else "item"
    there = f"{first.line}" if first.listed_in == clip.listed_in else f"{first.line} of {first.listed_in}"
    if _agree(clip, first):
        message = f"{unit.title()} {clip.line} repeats {unit} {there}, which is used. Remove it."
        return ClipError("duplicate", message)
    return ClipError(
        "conflict",
        f"{unit.title()}s {there} and {clip.line} say different things of one recording, and {unit} {there} "
        "is used. Remove the wrong one.",
    )


def _has_spans(clips: list[Clip]) -> bool:
    return any(clip.start is not None for clip in clips)


def _starts(clips: list[Clip]) -> tuple[list[str], list[float]]:
    return [str(clip.source) for clip in clips], [clip.start or 0 for clip in clips]


def _order_spans(corpus: Corpus) -> None:
    """Put each recording's spans in the order of time, and say where they overlap."""
    import numpy as np

    columns = [(hashes(sources), np.array(starts)) for sources, starts in facts(corpus.clips, _starts)]
    sources, starts = map(np.concatenate, zip(*columns, strict=True))
    _, firsts, recordings = np.unique(sources, return_index=True, return_inverse=True)
    places: Any = np.lexsort((starts, firsts[recordings])).argsort()
    corpus.clips = in_blocks(corpus.store, corpus.blocks.sorted(places))
    overlaps = chain.from_iterable(facts(corpus.clips, _overlaps))
    if some := list(islice(overlaps, 3)):
        count = len(some) + sum(1 for _ in overlaps)
        corpus.notes.append(
            f"Spans that overlap the next, and so may hold its words: {count}, such as {'; '.join(some)}."
        )


def _overlaps(clips: list[Clip]) -> list[str]:
    return [
        f"lines {one.line} and {other.line} of {other.listed_in.name}"
        if other.listed_in
        else f"items {one.line} and {other.line}"
        for one, other in pairwise(clips)
        if one.source == other.source and (one.end is None or one.end > (other.start or 0) + 1e-3)
    ]


def _speakers(clips: list[Clip]) -> list[str]:
    return list(filter(None, dict.fromkeys(clip.speaker for clip in clips)))


def _note_alike_speakers(corpus: Corpus) -> None:
    first: dict[str, str] = {}
    for speaker in dict.fromkeys(chain.from_iterable(facts(corpus.clips, _speakers))):
        alike = first.setdefault(unicodedata.normalize("NFKC", speaker).casefold().rstrip("."), speaker)
        if alike != speaker:
            corpus.notes.append(
                f"{alike!r} and {speaker!r} are two speakers. If they are one, write them alike."
            )
            return
