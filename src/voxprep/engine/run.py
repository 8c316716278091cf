"""Takes a set through the stages. Blocks that are as they were in the last run are not even read."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxprep.blocks.sequence import Block, Blocks, facts
from voxprep.blocks.signature import signature
from voxprep.blocks.store import Store
from voxprep.clip import Clip
from voxprep.clips import as_blocks
from voxprep.engine import fingerprints
from voxprep.engine.digests import digest_files
from voxprep.engine.items import Item, files_of, kept_of, tasks_of
from voxprep.engine.ledger import Ledger, Result
from voxprep.engine.ownership import Ownership
from voxprep.engine.plan import WHOLE_SET, Planner
from voxprep.engine.quota import Quota, fill
from voxprep.engine.report import Progress, Report
from voxprep.engine.rounds import rounds
from voxprep.engine.runner import Runner
from voxprep.engine.stages import BestEffort, Rewrite, SetStep, Stages, Step, Task, flattened
from voxprep.engine.walk import Lot, Move, Rejoin, Share, Start, Walk, count, predicted

if TYPE_CHECKING:
    from voxprep.engine.cluster import ClusterRunner

OUTCOMES = "outcomes"
"""Names the memo of what became of a block. It is true only as long as the ledger keeps its results."""


@dataclass
class Run:
    """One run's passes over the stages. In a dry run it only counts what it would compute."""

    out: Path
    ledger: Ledger
    ownership: Ownership
    runner: Runner | ClusterRunner
    progress: Progress
    report: Report
    refit: bool
    """Whether to make lasting results anew."""
    store: Store = field(default_factory=Store)
    side_files: set[str] = field(default_factory=set)
    """The files that `beside` made."""
    left_out: Blocks[Item] = field(init=False)

    def __post_init__(self) -> None:
        self.left_out = Blocks(self.store)

    def leave_out(self, items: Iterable[Item]) -> None:
        """Add items, each with its error, to those that are left out."""
        self.left_out += Blocks.of(self.store, items, keyed=False)

    def through(self, stages: Stages, clips: Sequence[Clip]) -> Blocks[Item]:
        """Take the clips through the stages. Those that one of them leaves out come back with an error."""
        return self._through(stages, clips, self.report)

    def beside(self, step: Step, clips: Sequence[Clip]) -> Blocks[Item]:
        """Run a step on what are no clips of the set. It is not counted, and one that fails has no result."""
        items = self._through([BestEffort([step])], clips, self._uncounted())
        if type(step).files is not Step.files:
            self.side_files.update(file for item in items if not item.error for file in step.files(item.clip))
        return items

    def _uncounted(self) -> Report:
        return Report("", "", "", self.report.dry_run)

    def digests(self, paths: Iterable[Path]) -> dict[Path, str | OSError]:
        return digest_files(paths, self.ledger, self.progress)

    def recordings(self, clips: Blocks[Clip]) -> Iterator[dict[str, str]]:
        """Give the digests of each block's recordings, as far as they can be read."""
        for block in clips.blocks:
            if known := (memo := block.memo("digests", ())).get():
                yield known[0]
                continue
            found = self.digests(clip.source for clip in block.load())
            digests = {str(path): digest for path, digest in found.items() if isinstance(digest, str)}
            # A file may be readable again with the same size and times.
            yield memo.put(digests) if len(digests) == len(found) else digests

    def _through(self, stages: Stages, clips: Sequence[Clip], report: Report) -> Blocks[Item]:
        models = fingerprints.models_of(stages)
        self.report.models |= {model.role: model.origin for model in models}
        digests = self.digests(file for model in models for file in model.files)
        planner = Planner(stages, digests, self.ledger, self.out, self.runner.hardware.lossy)
        reads_audio = any(isinstance(stage, Step) and stage.reads_audio for stage in flattened(stages))
        return self._pass(
            Walk(self, report, planner), stages, as_blocks(self.store, clips), Start(reads_audio)
        )

    def _pass(self, walk: Walk, stages: Stages, items: Blocks[Any], *first: Start) -> Blocks[Item]:
        """Go from one stage that looks at the whole set to the next. With a `Start`, the items are clips."""
        moves: list[Move] = [(start, False) for start in first]
        for place, outer in enumerate(stages):
            may_rejoin = isinstance(outer, BestEffort)
            for stage in outer.stages if isinstance(outer, BestEffort) else [outer]:
                if not stage.sees_all:
                    moves.append((stage, may_rejoin))
                    continue
                items, moves = self._stretch(walk, moves, items), []
                if not (going := kept_of(items)):
                    continue
                needs = walk.planner.needs[stage.name]
                if isinstance(stage, SetStep):
                    result = self._set_step(walk, stage, going)
                    result.unpack()
                    moves.append((Share(stage.name, result), may_rejoin))
                elif isinstance(stage, Rewrite):
                    tasks = (item.task(needs) for item in going if item.knows(needs))
                    moves.append((stage.for_set(tasks), may_rejoin))
                # A dry run that lacks some results cannot choose, and counts every clip.
                elif isinstance(stage, Quota) and (
                    not walk.report.dry_run or all(i.knows(i.results) for i in going)
                ):
                    return fill(stage, items, stages[place + 1 :], partial(self._pass, walk))
            if isinstance(outer, BestEffort):
                moves.append((Rejoin(outer.spares), False))
        return self._stretch(walk, moves, items)

    def _stretch(self, walk: Walk, moves: list[Move], given: Blocks[Any]) -> Blocks[Item]:
        """Take each block through moves that need no other block."""
        if not moves:
            return given
        inputs = self.store.is_large and signature([moves, walk.planner, self.ledger.epoch, self.out])
        sources = [block if inputs else block.without_key() for block in given.blocks]

        def lots(blocks: Sequence[Block[Any]], walk: Walk) -> list[Lot]:
            wrap = Item if isinstance(moves[0][0], Start) else Item.copy
            made = [Lot(list(map(wrap, block.load()))) for block in blocks]
            walk.through(moves, made)
            return made

        replay = replace(walk, report=self._uncounted(), replay=True)
        done: dict[int, Block[Item]] = {}
        for number, block in enumerate(sources):
            if not (outcomes := block.memo(OUTCOMES, inputs).get()) and block.key:
                walk.expect_work()
            for key, size, used, stamps in outcomes or ():
                if _are_untouched(f"{self.out}{os.sep}", stamps):
                    make = partial(lambda block: lots([block], replay)[0].items, block)
                    done[number] = Block(self.store, key, make, size)
                    for step, names in used.items():
                        self.ledger.use(step, names)
                        count(walk.report, step, Counter(), len(names))
        pending = [number for number in range(len(sources)) if number not in done]
        sizes = [max(sources[number].weight, len(sources[number])) for number in pending]
        for places in rounds(sizes, self.progress, lambda: getattr(self.runner, "workers", 0)):
            walk.forecast_factor = 0 if places.start else sum(sizes) / max(sizes[0], 1)
            numbers = pending[places.start : places.stop]
            for number, lot in zip(numbers, lots([sources[n] for n in numbers], walk), strict=True):
                source = sources[number]
                done[number] = block = Block.of(self.store, lot.items, beside=source.key and "")
                block.weight = source.weight
                for step, names in lot.used.items():
                    self.ledger.use(step, names)
                if source.key and lot.is_stored:
                    stamps = [(name, *stamp[:2]) for name, stamp in dict(files_of(lot.items)).items()]
                    source.memo(OUTCOMES, inputs).put((block.key, len(block), lot.used, stamps))
                else:
                    source.memo(OUTCOMES, inputs).forget()
        return Blocks(self.store, (done[number] for number in range(len(sources))))

    def spare(self, names: set[str]) -> set[str]:
        """Keep what is stored for the clips that may be back in the next run, and return their files."""
        files: set[str] = set()
        for step in self.ledger.counts() if names else ():
            results = self.ledger.fetch(step, names)
            self.ledger.use(step, results)
            files.update(file for result in results.values() for file in result.stamps())
        return files

    def _set_step(self, walk: Walk, step: SetStep, items: Blocks[Item]) -> Result:
        planner, report = walk.planner, walk.report
        tag, needs = planner.tag(step), planner.needs[step.name]
        if step.lasting and not self.refit and (result := self._lasting(step.files((), tag))):
            count(report, step.name, Counter(), 1)
            return result
        stored = self.ledger.get(step.name, WHOLE_SET)
        if report.dry_run and not all(item.knows(needs) for item in items):
            count(report, step.name, Counter(["an earlier step changed"]), 0)
            return predicted(stored, "")
        every = tasks_of(items, needs)
        choose = cache(lambda: step.choose(every))

        def of_chosen() -> str:
            names = None if choose() is every else set().union(*facts(choose(), _names))
            return planner.set_fingerprint(step, items, names)

        fingerprint = items.memo(f"fingerprint of {step.name}", [step, planner]).value(of_chosen)
        asked = step.lasting and self.refit
        cause = "refit asked for" if asked else planner.why_stale(step, stored, fingerprint)
        if stored and cause is None:
            count(report, step.name, Counter(), 1)
            self.ledger.store(step.name, {WHOLE_SET: stored} if stored.is_restamped else {})
            self.ledger.use(step.name, [WHOLE_SET])
            return stored
        count(report, step.name, Counter([cause or ""]), 0)
        if report.dry_run:
            return predicted(stored, fingerprint)
        walk.expect_work(step)
        tasks = choose()
        files = step.files(tasks, tag)
        if not step.lasting:
            self.ownership.replace(files, [stored.files] if stored else [])
        self.ledger.forget(step.name, [WHOLE_SET] if stored else [])
        self.progress.start(step.name, 1)
        result = self.runner.run_once(step, tasks, tag, self.out)
        self.runner.hardware.note(result.note)
        self.progress.advance(1)
        if step.lasting and (lasting := self._lasting(files)):
            return lasting
        result.fingerprint = fingerprint
        if step.lasting and stored and not result.skip and stored.pack() == result.pack():
            # It has again made nothing, so the steps that did without it stand.
            result.fingerprint = fingerprints.repeating(fingerprint, stored.fingerprint)
        self.ledger.store(step.name, {WHOLE_SET: result})
        self.ledger.use(step.name, [WHOLE_SET])
        return result

    def _lasting(self, files: Sequence[str]) -> Result | None:
        """Find a lasting result by its files alone, so that it outlives the ledger."""
        digests = list(digest_files([self.out / file for file in files], self.ledger, Progress()).values())
        if any(isinstance(digest, OSError) for digest in digests):
            return None
        return Result(fingerprints.digest(digests), list(files))


def _names(tasks: list[Task]) -> list[str]:
    return [task.clip.name for task in tasks]


def _are_untouched(folder: str, stamps: Iterable[tuple[str, int, int]]) -> bool:
    """Tell whether the files all have the size and the time with which they were written."""
    try:
        for name, size, time in stamps:
            status = os.stat(folder + name)  # noqa: PTH116 (Path is slow)
            if status.st_mtime_ns != time or status.st_size != size:
                return False
    except OSError:
        return False
    return True
