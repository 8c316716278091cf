"""Holding clips out for validation. A clip that has been trained on stays in training."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence

from voxprep.corpus.clip import Clip
from voxprep.engine.state import Table

# The trainer's own number. With three languages it never exceeds its limit of twelve in all.
_PER_LANGUAGE = 4
_ONE_IN = 5
_TRAIN, _VALIDATION = "train", "val"


def can_validate(clips: Sequence[Clip]) -> bool:
    """Whether any clip can be spared without leaving its speaker or language with none."""
    return bool(_hold_out(clips, clips, set()))


def validation_names(clips: Sequence[Clip], sides: Table) -> set[str]:
    """The clips for validation. `sides` remembers where each clip went, and is brought up to date."""
    earlier = {clip.name for clip in clips if sides.get(clip.name) == _VALIDATION}
    untrained = [clip for clip in clips if sides.get(clip.name) != _TRAIN]
    # A clip that was trained on serves only if there would be no validation without it.
    held = _hold_out(untrained, clips, earlier) or _hold_out(clips, clips, earlier)
    sides.update({clip.name: _VALIDATION if clip.name in held else _TRAIN for clip in clips})
    return held


def _hold_out(candidates: Sequence[Clip], clips: Sequence[Clip], earlier: set[str]) -> set[str]:
    """Those held out `earlier` come first, and then the others in an order that their names alone decide."""
    languages = Counter(clip.language for clip in clips)
    speakers = Counter(clip.speaker for clip in clips)
    taken: Counter[str | None] = Counter()
    held = set()
    for clip in sorted(
        candidates, key=lambda c: (c.name not in earlier, hashlib.sha256(c.name.encode()).digest())
    ):
        total = languages[clip.language]
        share = total if clip.name in earlier else max(total // _ONE_IN, 1)
        if taken[clip.language] < min(share, _PER_LANGUAGE, total - 1) and speakers[clip.speaker] > 1:
            taken[clip.language] += 1
            speakers[clip.speaker] -= 1
            held.add(clip.name)
    return held
