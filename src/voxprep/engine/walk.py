"""Takes some blocks of clips through stages, reusing what holds and computing the rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from voxprep.clip import Clip
from voxprep.engine import fingerprints
from voxprep.engine.execute import PASSING_REASONS
from voxprep.engine.items import Item
from voxprep.engine.ledger import UNKNOWN, Result
from voxprep.engine.members import UNREADABLE
from voxprep.engine.plan import Planner
from voxprep.engine.report import Report
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Cached, InParts, Part, Rewrite, Stage, Step
from voxprep.errors import ClipError, InputError

if TYPE_CHECKING:
    from voxprep.engine.run import Run


@dataclass(frozen=True)
class Start:
    """Begins a pass. If a step `reads_audio`, every clip gets the digest of its recording."""

    reads_audio: bool


@dataclass(frozen=True)
class Share:
    """Gives every clip a set step's result."""

    name: str
    result: Result

    @property
    def signature(self) -> object:
        return (
            self.name,
            fingerprints.original(self.result.fingerprint),
            self.result.is_known and self.result.value,
            self.result.stamps(),
        )


@dataclass(frozen=True)
class Rejoin:
    """Ends a `BestEffort`. `spares` tells which of the clips that it left out go on, if not all do."""

    spares: Callable[[Clip], bool] | None


Move = tuple[Stage | Start | Share | Rejoin, bool]
"""What happens to a block next, and whether that is within a `BestEffort`."""


@dataclass
class Lot:
    """One block's items, those that are left out included."""

    items: list[Item]
    used: dict[str, list[str]] = field(default_factory=dict)
    """The names under which each step's results for them are stored."""
    is_stored: bool = True
    """Whether the ledger has all that became of them."""

    def going(self) -> list[Item]:
        return [item for item in self.items if not item.error]


@dataclass
class Walk:
    """In a dry run it only counts what it would compute. In a `replay`, all is known to be in the ledger."""

    run: Run
    report: Report
    """Where the work is counted."""
    planner: Planner
    replay: bool = False
    forecast_factor: float = 1
    """How many times these clips' work there is to do, or 0 if that has been said."""

    def expect_work(self, step: Cached | None = None) -> None:
        """Say that something is to be computed. If a network may follow, the runner gets ready for it."""
        if self.planner.has_network and not (self.report.dry_run or (step and step.accelerated)):
            self.run.runner.expect_network()

    def through(self, moves: Sequence[Move], lots: Sequence[Lot]) -> None:
        for move, may_rejoin in moves:
            if isinstance(move, Rejoin):
                for item in (item for lot in lots for item in lot.items if item.may_rejoin):
                    item.may_rejoin = False
                    item.error = None if not move.spares or move.spares(item.clip) else item.error
                continue
            if not (going := [lot for lot in lots if lot.going()]):
                continue
            before = [item for lot in going for item in lot.going()]
            if isinstance(move, Start) and move.reads_audio:
                self._digest_recordings(going)
            elif isinstance(move, Share):
                for item in before:
                    item.results[move.name] = move.result
            elif isinstance(move, Step):
                self._step(move, going)
            elif isinstance(move, InParts):
                self._in_parts(move, going)
            elif isinstance(move, Rewrite):
                for lot in going:
                    lot.items = list(self._rewrite(move, lot.items))
            for item in before if may_rejoin else ():
                item.may_rejoin = bool(item.error)

    def _digest_recordings(self, lots: Sequence[Lot]) -> None:
        digests = self.run.digests(item.clip.source for lot in lots for item in lot.items)
        for lot, item in ((own, item) for own in lots for item in own.items):
            if isinstance(digest := digests[item.clip.source], str):
                item.recording = digest
            else:
                message = f"The file cannot be read: {digest.strerror}. Check the file and its permissions."
                item.error, lot.is_stored = ClipError(UNREADABLE, message), False

    def _step(self, step: Step, lots: Sequence[Lot]) -> None:
        shares = [[item for item in lot.going() if step.applies(item.clip)] for lot in lots]
        items = [item for share in shares for item in share]
        stored = self.run.ledger.fetch(step.name, (item.clip.name for item in items))
        todo: dict[str, Item] = {}
        why: Counter[str] = Counter()
        for item in items:
            name, result = item.clip.name, stored.get(item.clip.name)
            fingerprint = self.planner.fingerprint(step, item, result)
            if self.replay and not (result and fingerprints.own(result.fingerprint) == fingerprint):
                self.run.ledger.unseal()
                raise InputError(f"{item.clip.source} was changed during the run. Run again.")
            if not self.replay and (cause := self.planner.why_stale(step, result, fingerprint, item)):
                why[cause] += 1
                todo[name] = item
                if self.report.dry_run:
                    item.results[step.name] = predicted(result, fingerprint)
            elif result:
                item.results[step.name] = result
        self.run.ledger.store(
            step.name, {name: r for name, r in stored.items() if r.is_restamped and name not in todo}
        )
        count(self.report, step.name, why, len(items) - len(todo))
        files = [file for item in todo.values() for file in step.files(item.clip)]
        if self.report.dry_run:
            self.run.ownership.check(files)
        elif todo:
            earlier = {name: stored[name] for name in todo if name in stored}
            self.run.ownership.replace(files, (result.files for result in earlier.values()))
            self._compute(step, todo, earlier)
        for lot, share in zip(lots, shares, strict=True):
            used = lot.used.setdefault(step.name, [])
            for item in share:
                if error := item.results[step.name].skip:
                    item.error = error
                    del item.results[step.name]
                if (error and error.reason in PASSING_REASONS) or (
                    self.report.dry_run and item.clip.name in todo
                ):
                    lot.is_stored = False
                else:
                    used.append(item.clip.name)

    def _compute(self, step: Step, todo: dict[str, Item], earlier: dict[str, Result]) -> None:
        ledger, runner, progress = self.run.ledger, self.run.runner, self.run.progress
        self.expect_work(step)
        # Forgotten first, so that after a kill no old entry vouches for a new file.
        ledger.forget(step.name, earlier)
        expected = round(len(todo) * self.forecast_factor)
        if expected and isinstance(runner, Runner) and (forecast := runner.forecast(step, expected)):
            progress.note(forecast)
        progress.start(step.name, len(todo))
        needs = self.planner.needs[step.name]
        with ledger.storing(step.name) as store:
            for results in runner.run(step, [item.task(needs) for item in todo.values()], self.run.out):
                for name, result in results.items():
                    result.fingerprint = self.planner.fingerprint(step, todo[name], result)
                    before = earlier.get(name) if step.value_is_all else None
                    if before and not result.skip and before.pack() == result.pack():
                        result.fingerprint = fingerprints.repeating(result.fingerprint, before.fingerprint)
                    todo[name].results[step.name] = result
                    runner.hardware.note(result.note)
                store({n: r for n, r in results.items() if not (r.skip and r.skip.reason in PASSING_REASONS)})
                progress.advance(len(results))

    def _in_parts(self, stage: InParts, lots: Sequence[Lot]) -> None:
        """No part reaches into another block, so that it does not matter which blocks are worked on."""
        needs, step = self.planner.needs[stage.name], stage.step
        plans = []
        for lot in lots:
            known = {i.clip.name: i for i in lot.going() if i.knows(needs) and stage.applies(i.task(needs))}
            parts = list(stage.split([item.task(needs) for item in known.values()]))
            plans.append((known, parts, Lot([self._unit(step, part, known) for part in parts], lot.used)))
        if worked := [units for _, _, units in plans if units.items]:
            self._step(step, worked)
        if unknown := sum(not item.knows(needs) for lot in lots for item in lot.going()):
            # A dry run cannot know their parts, and counts one for each.
            count(self.report, step.name, Counter({"an earlier step changed": unknown}), 0)
        for lot, (known, parts, units) in zip(lots, plans, strict=True):
            lot.is_stored &= units.is_stored
            shares: defaultdict[str, list[tuple[Item, int]]] = defaultdict(list)
            for part, unit in zip(parts, units.items, strict=True):
                for place, clip in enumerate(part.clips):
                    shares[clip.name].append((unit, place))
            for item in lot.going():
                own = shares.get(item.clip.name, [])
                if error := next((unit.error for unit, _ in own if unit.error), None):
                    item.error = error
                elif not item.knows(needs) or not all(unit.knows([step.name]) for unit, _ in own):
                    item.results[stage.name] = Result("", UNKNOWN)
                elif item.clip.name in known:
                    values = [unit.results[step.name].value[place] for unit, place in own]
                    result = Result("", stage.encode(stage.join(item.task(needs), values)))
                    # Later steps stand as long as the clip's own result does, whatever its neighbours' are.
                    result.fingerprint = fingerprints.digest(result.pack()[0])
                    item.results[stage.name] = result

    def _unit(self, step: Step, part: Part, items: dict[str, Item]) -> Item:
        """Make a part look like a clip, whose recording is the audio of all its clips."""
        audio = fingerprints.digest([self.planner.fingerprint(step, items[c.name], None) for c in part.clips])
        results = {Part.name: Result(fingerprints.digest(part.data), part)}
        return Item(Clip(part.clips[0].source, name=part.key), audio, results)

    def _rewrite(self, stage: Rewrite, items: list[Item]) -> Iterator[Item]:
        needs = self.planner.needs[stage.name]
        for item in items:
            if item.error:
                yield item
                continue
            if not item.knows(needs):
                item.clip = stage.predict(item.clip)
                yield item
                continue
            for result in item.results.values() if stage.cuts else ():
                result.unpack()
            try:
                pieces = list(stage.rewrite(item.task(needs)))
            except ClipError as error:
                item.error = error.with_traceback(None)
                yield item
                continue
            for piece in pieces:
                if not isinstance(piece, Clip):
                    yield Item(piece[0], item.recording, {}, item.clip, piece[1])
                elif stage.cuts:
                    yield Item(piece, item.recording, dict(item.results), item.clip)
                else:
                    item.clip = piece
                    yield item


def predicted(stored: Result | None, fingerprint: str) -> Result:
    """Give as much as a dry run knows of a result that would be computed."""
    if stored is None:
        return Result(fingerprint, UNKNOWN)
    return Result(fingerprint, stored.value if stored.fingerprint == fingerprint else UNKNOWN, stored.files)


def count(report: Report, step: str, why: Counter[str], reused: int) -> None:
    """Add to the report what was computed, by its causes, and what was reused."""
    why += Counter(report.why.get(step, {}))
    report.why[step] = dict(why)
    if why:
        report.computed[step] = why.total()
    if reused:
        report.reused[step] = report.reused.get(step, 0) + reused
