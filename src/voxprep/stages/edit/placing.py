"""Puts the clips of edited recordings back among the others, in the order of the input."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, groupby

from voxprep.blocks.index import KeyIndex
from voxprep.blocks.sequence import Block, Blocks, facts
from voxprep.clip import Clip, Corpus
from voxprep.clips import sources_of


def with_recordings_replaced(
    clips: Blocks[Clip], new: Mapping[str, list[Clip]], read: Corpus
) -> Blocks[Clip]:
    """Give the recordings of `new` those clips. `read` shows the place of one that had none."""
    store, ahead = clips.store, _ahead_of(clips, new, read)
    blocks: list[Block[Clip]] = []
    for block in clips.blocks:
        sources = block.fact(sources_of)
        if new.keys().isdisjoint(sources) and ahead.keys().isdisjoint(sources):
            blocks.append(block)
            continue
        order = [own for source in sources for own in (*ahead.get(source, ()), source)]
        for is_new, run in groupby(order, new.__contains__):
            if is_new:
                blocks.append(Block.of(store, [clip for source in run for clip in new[source]], beside=None))
            else:
                blocks.append(block.map(partial(_of, frozenset(run))))
    blocks.append(
        Block.of(store, [clip for source in ahead.get("", ()) for clip in new[source]], beside=None)
    )
    if not store.is_large:
        blocks = [Block.of(store, list(Blocks(store, blocks)))]
    return Blocks(store, blocks)


def _of(sources: frozenset[str], clips: list[Clip]) -> list[Clip]:
    return [clip for clip in clips if str(clip.source) in sources]


def _ahead_of(clips: Blocks[Clip], new: Mapping[str, list[Clip]], read: Corpus) -> dict[str, list[str]]:
    """Give the recordings that had no clip, by the next one that has. The last are under an empty name."""
    present = KeyIndex(facts(clips, sources_of))
    unplaced = {source for source in present.absent(new) if new[source]}
    ahead: defaultdict[str, list[str]] = defaultdict(list)
    waiting: list[str] = []
    for source in _in_order(read) if unplaced else ():
        if source in unplaced:
            unplaced.remove(source)
            waiting.append(source)
        elif waiting and present.present([source]):
            ahead[source] += waiting
            waiting = []
    return {**ahead, "": waiting}


def _in_order(read: Corpus) -> Iterator[str]:
    rejected: defaultdict[int, list[str]] = defaultdict(list)
    for one in read.rejected:
        rejected[one.place].append(str(one.clip.source))
    for place, source in enumerate(chain.from_iterable(facts(read.clips, _each_source))):
        yield from (*rejected.pop(place, ()), source)
    yield from chain.from_iterable(rejected.values())


def _each_source(clips: list[Clip]) -> list[str]:
    return [str(clip.source) for clip in clips]
