"""Deciding whether a stored result still holds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain, dropwhile
from pathlib import Path

from voxprep.audio.selection import USUAL
from voxprep.blocks.sequence import Blocks, facts
from voxprep.engine import fingerprints
from voxprep.engine.items import Item
from voxprep.engine.ledger import Ledger, Result
from voxprep.engine.ownership import are_intact
from voxprep.engine.stages import Cached, Rewrite, SetStep, Stage, Stages, Step, flattened
from voxprep.errors import ClipError

WHOLE_SET = ""
"""The clip name under which a `SetStep`'s result is stored."""


def _names(need: Stage | type[Stage], stages: Sequence[Stage]) -> list[str]:
    """A class whose stages each have a name of their own stands for all of them."""
    if isinstance(need, type) and isinstance(vars(need).get("name"), property):
        return [stage.name for stage in stages if isinstance(stage, need)]
    return [need.name]


class Planner:
    """Fingerprints the results of some stages. `needs` has the names of the stages that each one needs."""

    def __init__(
        self,
        stages: Stages,
        digests: Mapping[Path, str | OSError],
        ledger: Ledger,
        out: Path,
        lossy: str | None,
    ) -> None:
        self._stages, self._ledger, self._out = stages, ledger, str(out)
        every = flattened(stages)
        self.needs = {s.name: [name for need in s.needs for name in _names(need, every)] for s in every}
        cached = (stage for stage in every if isinstance(stage, Cached))
        self._bases = {stage.name: fingerprints.of_stage(stage, digests, lossy) for stage in cached}
        self.has_network = any(isinstance(stage, Cached) and stage.accelerated for stage in every)
        self.signature = self._bases, self.needs

    def fingerprint(self, step: Step, item: Item, result: Result | None) -> str:
        """Give the fingerprint that `result` has if the step made it from this item as it is now."""
        clip, audio, reads = item.clip, "", None
        if type(step).reads is not Step.reads:
            value = result.value if result else None
            reads = step.reads(clip, None if value is None else step.decode(value))
        if step.reads_audio and clip.replacement:
            audio = clip.replacement.digest
        elif step.reads_audio:
            audio = item.recording if clip.start is None else f"{item.recording} {clip.start!r} {clip.end!r}"
            audio += "" if clip.selection == USUAL else f" {fingerprints.digest(clip.selection)}"
            audio += f" {clip.vocals.digest}" if clip.vocals else ""
        return fingerprints.of_result(self._bases[step.name], audio, reads, self._earlier(step, item))

    def _earlier(self, stage: Stage, item: Item) -> list[str]:
        needed = (item.results[name] for name in self.needs[stage.name] if name in item.results)
        return [fingerprints.original(result.fingerprint) for result in needed]

    def tag(self, step: SetStep) -> str:
        return fingerprints.digest(self._bases[step.name])[:8]

    def set_fingerprint(self, step: SetStep, items: Blocks[Item], names: set[str] | None) -> str:
        """Give the fingerprint of a result from the named clips, or from all."""
        inputs = [step, self, fingerprints.digest(None if names is None else sorted(names))]
        parts = facts(items, partial(self._set_parts, step, names), inputs)
        return fingerprints.of_result(self._bases[step.name], "", None, chain.from_iterable(parts))

    def _set_parts(self, step: SetStep, names: set[str] | None, items: list[Item]) -> list[str]:
        parts: list[str] = []
        for item in (item for item in items if names is None or item.clip.name in names):
            parts += map(fingerprints.digest, (item.clip.name, *step.reads(item.clip)))
            parts += self._earlier(step, item)
        return parts

    def why_stale(
        self, stage: Stage, stored: Result | None, fingerprint: str, item: Item | None = None
    ) -> str | None:
        """Say why the stored result cannot be reused, or give None if it can."""
        if stored is None:
            return "new"
        if (made_by := fingerprints.own(stored.fingerprint)) != fingerprint:
            return fingerprints.difference(made_by, fingerprint)
        if not (stamps := stored.files):
            return None
        intact, updated = are_intact(self._out, stamps)
        if updated:
            stored.files = stamps
        return None if intact or (item and self._will_be_skipped(item, stage)) else "file missing or changed"

    def _will_be_skipped(self, item: Item, first: Stage) -> bool:
        """Tell whether stored results show that a later stage leaves the clip out.

        The files of such a clip were removed on purpose, and making them again would be wasted.
        """
        item = item.copy()
        for stage in dropwhile(lambda stage: stage != first, self._stages):
            if isinstance(stage, Rewrite) and item.knows(needs := self.needs[stage.name]):
                try:
                    if list(stage.rewrite(item.task(needs))) != [item.clip]:
                        return False
                except ClipError:
                    return True
            elif not isinstance(stage, Step):
                return False
            elif stage.applies(item.clip):
                stored = self._ledger.get(stage.name, item.clip.name)
                if not stored or fingerprints.own(stored.fingerprint) != self.fingerprint(
                    stage, item, stored
                ):
                    return False
                if stored.skip:
                    return True
                item.results[stage.name] = stored
        return False
