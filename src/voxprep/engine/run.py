"""Taking the clips through the stages, reusing what holds and computing the rest."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from voxprep.clip import Clip
from voxprep.engine import fingerprints
from voxprep.engine.digests import digest_files
from voxprep.engine.execute import PASSING_REASONS
from voxprep.engine.ledger import UNKNOWN, Ledger, Result
from voxprep.engine.members import UNREADABLE
from voxprep.engine.ownership import Ownership
from voxprep.engine.plan import WHOLE_SET, Item, Planner
from voxprep.engine.quota import Quota, fill
from voxprep.engine.report import Progress, Report
from voxprep.engine.runner import Runner
from voxprep.engine.stages import BestEffort, InParts, Part, Rewrite, SetStep, Stage, Stages, Step, flattened
from voxprep.errors import ClipError

if TYPE_CHECKING:
    from voxprep.engine.cluster import ClusterRunner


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
    left_out: list[tuple[Item, ClipError]] = field(default_factory=list)
    side_files: set[str] = field(default_factory=set)
    """The files that `beside` made."""
    planner: Planner = field(init=False)

    def through(self, stages: Stages, clips: Sequence[Clip]) -> list[Item]:
        """Take the clips through the stages, and give those that are still there after the last."""
        models = fingerprints.models_of(stages)
        self.report.models |= {model.role: model.origin for model in models}
        hears = any(isinstance(stage, Step) and stage.reads_audio for stage in flattened(stages))
        files = [*(file for model in models for file in model.files), *(c.source for c in clips if hears)]
        digests = digest_files(files, self.ledger, self.progress)
        self.planner = Planner(stages, digests, self.ledger, self.out, self.runner.hardware.lossy)
        items = []
        for clip in clips:
            if isinstance(digest := digests[clip.source] if hears else "", str):
                items.append(Item(clip, digest, {}))
            else:
                message = f"The file cannot be read: {digest.strerror}. Check the file and its permissions."
                self.left_out.append((Item(clip, "", {}), ClipError(UNREADABLE, message)))
        return self._pass(stages, items)

    def beside(self, step: Step, clips: Sequence[Clip]) -> list[Item]:
        """Run a step on what are no clips of the set. It leaves none out, and is not counted."""
        before = len(self.left_out)
        items = self.through([BestEffort([step])], clips)
        del self.left_out[before:]
        for counts in (self.report.computed, self.report.reused, self.report.why):
            counts.pop(step.name, None)
        self.side_files.update(file for item in items for file in step.files(item.clip))
        return items

    def _pass(self, stages: Stages, items: list[Item]) -> list[Item]:
        for place, stage in enumerate(stages):
            if not items:
                break
            # A dry run that lacks some results cannot choose, and counts every clip.
            if isinstance(stage, Quota) and all(item.knows(item.results) for item in items):
                items, untried = fill(stage, items, stages[place + 1 :], self._pass)
                error = stage.error()
                self.left_out += [(item, error) for item in untried]
                break
            if isinstance(stage, Step):
                items = self._step(stage, items)
            elif isinstance(stage, InParts):
                items = self._in_parts(stage, items)
            elif isinstance(stage, Rewrite):
                items = list(self._rewrite(stage, items))
            elif isinstance(stage, BestEffort):
                items = self._best_effort(stage, items)
            elif isinstance(stage, SetStep):
                result = self._set_step(stage, items)
                result.unpack()
                for item in items:
                    item.results[stage.name] = result
        return items

    def _best_effort(self, group: BestEffort, items: list[Item]) -> list[Item]:
        before = len(self.left_out)
        self._pass(group.stages, items)
        lost = [entry for entry in self.left_out[before:] if group.spares and not group.spares(entry[0].clip)]
        self.left_out[before:] = lost
        names = {item.clip.name for item, _ in lost}
        return [item for item in items if item.clip.name not in names] if lost else items

    def _step(self, step: Step, items: list[Item]) -> list[Item]:
        stored = self.ledger.results[step.name]
        todo: dict[str, Item] = {}
        why: Counter[str] = Counter()
        reused = 0
        for item in items:
            if not step.applies(item.clip):
                continue
            name = item.clip.name
            fingerprint = self.planner.fingerprint(step, item, stored.get(name))
            if cause := self.planner.why_stale(step, name, fingerprint, item):
                why[cause] += 1
                todo[name] = item
                if self.report.dry_run:
                    item.results[step.name] = self._predicted(step, name, fingerprint)
            else:
                item.results[step.name] = stored[name]
                stored[name].used = True
                reused += 1
        self._count(step, why, reused)
        files = [file for item in todo.values() for file in step.files(item.clip)]
        if self.report.dry_run:
            self.ownership.check(files)
        elif todo:
            self.ownership.replace(files, (stored[name].files for name in todo if name in stored))
            self._compute(step, todo)
        kept = []
        for item in items:
            if (result := item.results.get(step.name)) and result.skip:
                del item.results[step.name]
                self.left_out.append((item, result.skip))
            else:
                kept.append(item)
        return kept

    def _in_parts(self, stage: InParts, items: list[Item]) -> list[Item]:
        needs, step = self.planner.needs[stage.name], stage.step
        known = {i.clip.name: i for i in items if i.knows(needs) and stage.applies(i.task(needs))}
        parts = list(stage.split([item.task(needs) for item in known.values()]))
        units = [self._unit(step, part, known) for part in parts]
        before = len(self.left_out)
        if units:
            self._step(step, units)
        if unknown := sum(not item.knows(needs) for item in items):
            # A dry run cannot know their parts, and counts one for each.
            self._count(step, Counter({"an earlier step changed": unknown}), 0)
        errors = {unit.clip.name: error for unit, error in self.left_out[before:]}
        del self.left_out[before:]
        shares: defaultdict[str, list[tuple[Item, int]]] = defaultdict(list)
        for part, unit in zip(parts, units, strict=True):
            for place, clip in enumerate(part.clips):
                shares[clip.name].append((unit, place))
        kept = []
        for item in items:
            own = shares.get(item.clip.name, [])
            if error := next((errors[u.clip.name] for u, _ in own if u.clip.name in errors), None):
                self.left_out.append((item, error))
                continue
            kept.append(item)
            if not item.knows(needs) or not all(unit.knows([step.name]) for unit, _ in own):
                item.results[stage.name] = Result("", UNKNOWN)
            elif item.clip.name in known:
                values = [unit.results[step.name].value[place] for unit, place in own]
                result = item.results[stage.name] = Result(
                    "", stage.encode(stage.join(item.task(needs), values))
                )
                # Later steps stand as long as the clip's own result does, whatever became of its neighbours.
                result.fingerprint = fingerprints.digest(result.pack()[0])
        return kept

    def _unit(self, step: Step, part: Part, items: dict[str, Item]) -> Item:
        """Make a part look like a clip, whose recording is the audio of all its clips."""
        audio = fingerprints.digest([self.planner.fingerprint(step, items[c.name], None) for c in part.clips])
        results = {Part.name: Result(fingerprints.digest(part.data), part)}
        return Item(Clip(part.clips[0].source, name=part.key), audio, results)

    def _predicted(self, stage: Stage, name: str, fingerprint: str) -> Result:
        """Give as much as a dry run knows of a result that would be computed."""
        stored = self.ledger.results[stage.name].get(name)
        if stored is None:
            return Result(fingerprint, UNKNOWN)
        return Result(
            fingerprint, stored.value if stored.fingerprint == fingerprint else UNKNOWN, stored.files
        )

    def _compute(self, step: Step, todo: dict[str, Item]) -> None:
        stored = self.ledger.results[step.name]
        before = {name: stored[name] for name in todo if step.value_is_all and name in stored}
        # Forgotten first, so that after a kill no old entry vouches for a new file.
        self.ledger.forget(step.name, todo)
        if isinstance(self.runner, Runner) and (forecast := self.runner.forecast(step, len(todo))):
            self.progress.note(forecast)
        self.progress.start(step.name, len(todo))
        needs = self.planner.needs[step.name]
        for results in self.runner.run(step, [item.task(needs) for item in todo.values()], self.out):
            for name, result in results.items():
                result.fingerprint = self.planner.fingerprint(step, todo[name], result)
                if name in before and not result.skip and before[name].pack() == result.pack():
                    result.fingerprint = fingerprints.repeating(result.fingerprint, before[name].fingerprint)
                todo[name].results[step.name] = result
                self.runner.hardware.note(result.note)
            lasting = {n: r for n, r in results.items() if not (r.skip and r.skip.reason in PASSING_REASONS)}
            self.ledger.store(step.name, lasting)
            self.progress.advance(len(results))

    def _rewrite(self, stage: Rewrite, items: list[Item]) -> Iterator[Item]:
        needs = self.planner.needs[stage.name]
        stage = stage.for_set(item.task(needs) for item in items if item.knows(needs))
        for item in items:
            if not item.knows(needs):
                item.clip = stage.predict(item.clip)
                yield item
                continue
            for result in item.results.values() if stage.cuts else ():
                result.unpack()
            try:
                pieces = list(stage.rewrite(item.task(needs)))
            except ClipError as error:
                self.left_out.append((item, error.with_traceback(None)))
                continue
            for piece in pieces:
                if not isinstance(piece, Clip):
                    self.left_out.append((Item(piece[0], item.recording, {}, item.clip), piece[1]))
                elif stage.cuts:
                    yield Item(piece, item.recording, dict(item.results), item.clip)
                else:
                    item.clip = piece
                    yield item

    def spare(self, unreachable: set[str]) -> set[str]:
        """Keep what is stored for the clips that may be back in the next run, and return their files."""
        names = unreachable | {i.clip.name for i, error in self.left_out if error.reason in PASSING_REASONS}
        files: set[str] = set()
        for results in self.ledger.results.values():
            for name in names & results.keys():
                results[name].used = True
                files.update(results[name].paths)
        return files

    def _set_step(self, step: SetStep, items: list[Item]) -> Result:
        tag = self.planner.tag(step)
        if step.lasting and not self.refit and (result := self._lasting(step.files((), tag))):
            self._count(step, Counter(), 1)
            return result
        needs = self.planner.needs[step.name]
        if not all(item.knows(needs) for item in items):
            self._count(step, Counter(["an earlier step changed"]), 0)
            return self._predicted(step, WHOLE_SET, "")
        tasks = step.choose([item.task(needs) for item in items])
        chosen = {task.clip.name for task in tasks}
        fingerprint = self.planner.set_fingerprint(step, [item for item in items if item.clip.name in chosen])
        asked = step.lasting and self.refit
        cause = "refit asked for" if asked else self.planner.why_stale(step, WHOLE_SET, fingerprint)
        if cause is None:
            self._count(step, Counter(), 1)
            stored = self.ledger.results[step.name][WHOLE_SET]
            stored.used = True
            return stored
        self._count(step, Counter([cause]), 0)
        if self.report.dry_run:
            return self._predicted(step, WHOLE_SET, fingerprint)
        files = step.files(tasks, tag)
        if not step.lasting:
            self.ownership.replace(files, (r.files for r in self.ledger.results[step.name].values()))
        self.ledger.forget(step.name, [WHOLE_SET])
        self.progress.start(step.name, 1)
        result = self.runner.run_once(step, tasks, tag, self.out)
        self.runner.hardware.note(result.note)
        self.progress.advance(1)
        if step.lasting and (lasting := self._lasting(files)):
            return lasting
        result.fingerprint = fingerprint
        self.ledger.store(step.name, {WHOLE_SET: result})
        return result

    def _lasting(self, files: Sequence[str]) -> Result | None:
        """Find a lasting result by its files alone, so that it outlives the ledger."""
        digests = list(digest_files([self.out / file for file in files], self.ledger, Progress()).values())
        if any(isinstance(digest, OSError) for digest in digests):
            return None
        return Result(fingerprints.digest(digests), list(files))

    def _count(self, stage: Stage, why: Counter[str], reused: int) -> None:
        # A quota may send clips through a step in several rounds.
        why += Counter(self.report.why.get(stage.name, {}))
        self.report.why[stage.name] = dict(why)
        if why:
            self.report.computed[stage.name] = why.total()
        if reused:
            self.report.reused[stage.name] = self.report.reused.get(stage.name, 0) + reused
