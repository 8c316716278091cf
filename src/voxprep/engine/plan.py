"""Deciding whether a stored result still holds."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from voxprep.corpus.clip import Clip
from voxprep.engine import fingerprints
from voxprep.engine.ledger import Ledger
from voxprep.engine.ownership import are_intact
from voxprep.engine.result import UNKNOWN, Result
from voxprep.engine.stages import Computation, Limit, SetStep, Stage, Step, Task, flattened
from voxprep.errors import ClipError

WHOLE_SET = ""
"""The clip name under which a `SetStep`'s result is stored."""


class _Values(Mapping[str, Any]):
    """The known values of some results, parsed when asked for. It is sent to a worker as a plain dict."""

    __slots__ = ("_names", "_results")

    def __init__(self, results: Mapping[str, Result], names: Collection[str]) -> None:
        self._results, self._names = results, names

    def __contains__(self, name: Any) -> bool:
        return name in self._names and name in self._results and self._results[name].is_known

    def __getitem__(self, name: str) -> Any:
        if name not in self._names or (value := self._results[name].value) is UNKNOWN:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._results)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(slots=True)
class Item:
    """A clip on its way through the stages. `audio` is the digest of its recording."""

    clip: Clip
    audio: str
    results: dict[str, Result]
    whole: Clip | None = None
    """The clip that it is a piece of."""

    def values(self) -> Mapping[str, Any]:
        """By stage. In a dry run, those yet to be computed are absent."""
        return _Values(self.results, self.results)

    def task(self, stage: Stage) -> Task:
        return Task(self.clip, _Values(self.results, stage.needs()))

    def knows_enough_for(self, stage: Stage) -> bool:
        return all(self.results[n].is_known for n in stage.needs() if n in self.results)

    def earlier(self, stage: Stage) -> list[str]:
        return [self.results[name].fingerprint for name in stage.needs() if name in self.results]


class Planner:
    def __init__(
        self,
        stages: Sequence[Stage],
        digests: Mapping[Path, str | OSError],
        ledger: Ledger,
        out: Path,
        lossy: str | None,
    ) -> None:
        self._stages, self._ledger, self._out = stages, ledger, str(out)
        computations = (stage for stage in flattened(stages) if isinstance(stage, Computation))
        self._bases = {stage.name: fingerprints.of_stage(stage, digests, lossy) for stage in computations}

    def fingerprint(self, step: Step[Any], item: Item, result: Result | None) -> str:
        """The fingerprint that `result` has if the step made it from this item as it is now."""
        clip = item.clip
        span = "" if clip.start is None else f" {clip.start!r} {clip.end!r}"
        reads_more = type(step).reads is not Step.reads
        reads = step.reads(clip, result.value if result else None) if reads_more else None
        audio = item.audio + span if step.reads_audio else ""
        return fingerprints.of_result(self._bases[step.name], audio, reads, item.earlier(step))

    def tag(self, step: SetStep) -> str:
        return fingerprints.digest(self._bases[step.name])[:8]

    def set_fingerprint(self, step: SetStep, chosen: Sequence[Item]) -> str:
        earlier = (
            part for item in chosen for part in (fingerprints.digest(item.clip.name), *item.earlier(step))
        )
        return fingerprints.of_result(self._bases[step.name], "", None, earlier)

    def objection(self, stage: Stage, name: str, fingerprint: str, item: Item | None = None) -> str | None:
        """Why the stored result cannot be reused, or None if it can."""
        stored = self._ledger.results[stage.name].get(name)
        if stored is None:
            return "new"
        if stored.fingerprint != fingerprint:
            return fingerprints.difference(stored.fingerprint, fingerprint)
        if not (stamps := stored.files):
            return None
        intact, updated = are_intact(self._out, stamps)
        if updated:
            stored.files = stamps
            self._ledger.touch(stage.name, name)
        return None if intact or (item and self._will_be_skipped(item, stage)) else "file missing or changed"

    def _will_be_skipped(self, item: Item, first: Stage) -> bool:
        """Whether stored results show that a later stage leaves the clip out.

        The files of such a clip were removed on purpose, and making them again would be wasted.
        """
        item = replace(item, results=dict(item.results))
        for stage in self._stages[self._stages.index(first) :]:
            if isinstance(stage, Limit):
                if not item.knows_enough_for(stage):
                    return False
                try:
                    stage.check(item.task(stage))
                except ClipError:
                    return True
            elif not isinstance(stage, Step):
                return False
            elif stage.applies(item.clip):
                stored = self._ledger.results[stage.name].get(item.clip.name)
                if stored is None or stored.fingerprint != self.fingerprint(stage, item, stored):
                    return False
                if stored.skip:
                    return True
                item.results[stage.name] = stored
        return False
