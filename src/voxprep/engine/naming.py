"""Names a set's clips, and keeps the names in its state."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from voxprep.blocks.sequence import Blocks
from voxprep.blocks.store import Memo
from voxprep.clip import Clip, Corpus
from voxprep.engine.long_table import LongTable
from voxprep.readers.names import Wish, settle_names, wishes_of


class Naming:
    """`propose` gives the name that a clip asks for, and `inputs` are all else that this depends on."""

    def __init__(
        self,
        corpus: Corpus,
        propose: Callable[[Clip], str],
        inputs: object,
        table: LongTable,
        reserved: list[str],
    ) -> None:
        self._table, blocks = table, corpus.blocks.blocks
        wish, inputs = partial(wishes_of, propose, corpus.root), [inputs, corpus.root]
        self._wishes = [partial(block.fact, wish, inputs) for block in blocks]
        digests = corpus.blocks.digests(wish, inputs)
        self._memo: Memo[list[dict[int, str]]] = Memo(
            corpus.store, "names", lambda: [digests, table, reserved]
        )
        self._is_saved = bool(known := self._memo.get())
        self._tagged = known[0] if known else settle_names(self._wishes, table.batches, reserved)
        named = (
            block.map(partial(_named, wishes, tagged), [inputs, tagged], len(block))
            for block, wishes, tagged in zip(blocks, self._wishes, self._tagged, strict=True)
        )
        self.clips = Blocks(corpus.store, named)

    def save(self) -> None:
        if self._is_saved:
            return
        for wishes, tagged in zip(self._wishes, self._tagged, strict=True):
            self._table.update({tagged.get(place, wish[0]): wish for place, wish in enumerate(wishes())})
        self._memo.put(self._tagged)


def _named(wishes: Callable[[], list[Wish]], tagged: Mapping[int, str], clips: list[Clip]) -> list[Clip]:
    names = (tagged.get(place, wish[0]) for place, wish in enumerate(wishes()))
    return [c if c.name == name else replace(c, name=name) for c, name in zip(clips, names, strict=True)]
