"""Holding clips out for validation. A clip that has been trained on stays in training."""

from __future__ import annotations

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from voxprep.blocks.sequence import Blocks
from voxprep.blocks.store import Store
from voxprep.engine.long_table import LongTable
from voxprep.engine.state import State

_TRAIN, _VALIDATION = "train", "val"
_SHORTLIST = 10_000
"""The candidates that one pass over the set holds."""


class SplitClip(NamedTuple):
    """A clip as the split sees it."""

    name: str
    speaker: str
    group: str = ""


@dataclass(frozen=True)
class Validation:
    """Takes one clip in `one_in` of each group, from one to `most`, and never a speaker's or group's last."""

    one_in: int
    most: int

    def is_possible(self, members: Iterable[SplitClip]) -> bool:
        clips = Blocks.of(Store(), members, keyed=False)
        return bool(self._hold_out(clips, clips, set()))

    def names(self, members: Iterable[SplitClip], state: State) -> set[str]:
        """The clips for validation. The state remembers where each clip went."""
        clips, sides = Blocks.of(Store(), members, keyed=False), LongTable(state, "split")
        earlier = {name for batch in sides.batches() for name in batch if batch[name] == _VALIDATION}

        def untrained(block: list[SplitClip]) -> list[SplitClip]:
            known = sides.lookup([clip.name for clip in block])
            return [clip for clip in block if known.get(clip.name) != _TRAIN]

        # A clip that was trained on serves only if there would be no validation without it.
        held = self._hold_out(clips.map(untrained), clips, earlier) or self._hold_out(clips, clips, earlier)
        for block in clips.blocks:
            sides.update({clip.name: _VALIDATION if clip.name in held else _TRAIN for clip in block.load()})
        return held

    def _hold_out(
        self, candidates: Sequence[SplitClip], members: Sequence[SplitClip], earlier: set[str]
    ) -> set[str]:
        """Those held out `earlier` come first, and then the others in an order that their names decide."""
        groups = Counter(member.group for member in members)
        speakers = Counter(member.speaker for member in members)
        taken: Counter[str] = Counter()
        held = set()

        def is_spare(clip: SplitClip) -> bool:
            total = groups[clip.group]
            share = total if clip.name in earlier else max(total // self.one_in, 1)
            has_room = taken[clip.group] < min(share, self.most, total - 1)
            return has_room and speakers[clip.speaker] > 1 and clip.name not in held

        def rank(clip: SplitClip) -> tuple[bool, bytes]:
            return clip.name not in earlier, hashlib.sha256(clip.name.encode()).digest()

        while shortlist := heapq.nsmallest(_SHORTLIST, filter(is_spare, candidates), key=rank):
            for name, speaker, group in filter(is_spare, shortlist):
                taken[group] += 1
                speakers[speaker] -= 1
                held.add(name)
        return held
