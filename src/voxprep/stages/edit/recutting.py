"""Makes the clips that the user has split or merged a recording's clips into."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from voxprep.engine.report import OTHER_VOICE
from voxprep.stages.edit.log import MADE, REPLACED, Anchor, Changes
from voxprep.stages.edit.matching import Matches
from voxprep.stages.edit.spans import SAME_WORDS, Interval, Outcome, overlapping_error


def recut(cut: Sequence[Outcome], edits: Sequence[tuple[Anchor, Changes]], matches: Matches) -> list[Outcome]:
    """Add the clips that the user made in one recording. They keep their spans however it is cut since."""
    made = {anchor: changes for anchor, changes in edits if changes.get("cut") == MADE}
    lost = [a for a, changes in edits if changes.get("cut") == REPLACED and a not in matches.used]
    outcomes: list[Outcome] = []
    for clip, error in cut:
        span, (_, own) = Interval.of(clip), matches.find(clip) or (None, {})
        taken = [Interval.of(anchor) for anchor in made if anchor.is_for(clip.channel)]
        taken = [time for time in taken if span.overlap(time)]
        if own.get("cut") == MADE:
            continue
        if "cut" not in own and any(span.overlap(Interval.of(anchor)) for anchor in lost):
            if taken and sum(part.length for part in span.without(taken)) <= min(SAME_WORDS, span.length / 2):
                continue
            if sum(map(span.overlap, taken)) > SAME_WORDS and not own.get("keep"):
                error = error or overlapping_error(taken[0], "you split or merged")
        outcomes.append((clip, error))
    for anchor, changes in made.items():
        if beside := [outcome for outcome in cut if anchor.is_for(outcome[0].channel)]:
            outcomes.append(_made_from(beside, anchor, changes))
            matches.used.update([anchor, *lost])
    return outcomes


def _made_from(beside: Sequence[Outcome], anchor: Anchor, changes: Changes) -> Outcome:
    """Give the clip at this span, with the labels and the voice of the one that it overlaps most."""
    nearest, fault = max(beside, key=lambda outcome: Interval.of(outcome[0]).overlap(Interval.of(anchor)))
    plain = replace(nearest, name=nearest.source.name, text="", given=None, phonemes=None, script=False)
    is_foreign = fault and fault.reason == OTHER_VOICE and "speaker" not in changes
    return replace(plain, start=anchor.start, end=anchor.end), fault if is_foreign else None
