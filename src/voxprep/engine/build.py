"""One run: lock the folder, name the clips, walk the stages, write the lists, remove what is stale."""

from __future__ import annotations

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from voxprep.corpus.clip import Clip, Corpus, Skip
from voxprep.corpus.names import key_of, name_clips
from voxprep.engine import fingerprints
from voxprep.engine.atomic import WORK_FOLDER, unwritable
from voxprep.engine.hardware import Hardware
from voxprep.engine.inspector import EXCLUDED, Inspector
from voxprep.engine.ledger import DAMAGED, Ledger
from voxprep.engine.lists import replace_lists
from voxprep.engine.lock import locked
from voxprep.engine.ownership import Ownership, are_intact
from voxprep.engine.plan import Item
from voxprep.engine.progress import Progress
from voxprep.engine.recipe import Recipe
from voxprep.engine.report import Report, TooManySkippedError
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Split, Stage, Step, Task
from voxprep.engine.state import State
from voxprep.engine.walk import Walk
from voxprep.errors import OutputError, UsageError

if TYPE_CHECKING:
    from voxprep.engine.cluster import ClusterRunner


@dataclass(frozen=True)
class Policy:
    """What a run may do. None of it enters a fingerprint."""

    dry_run: bool = False
    overwrite: bool = False
    refit: bool = False
    max_skipped: float = 0.5

    def __post_init__(self) -> None:
        if not 0 <= self.max_skipped <= 1:
            raise UsageError(f"--max-skipped is a fraction from 0 to 1, not {self.max_skipped}.")


@dataclass(frozen=True)
class Build:
    """Brings `out` up to date with a corpus, on this machine or on the Ray cluster at `ray`."""

    recipe: Recipe
    corpus: Corpus
    out: Path
    hardware: Hardware
    policy: Policy
    progress: Progress
    inspector: Inspector = field(default_factory=Inspector)
    ray: str | None = None

    def run(self) -> Report:
        """Raises `TooManySkippedError`, which holds the report, if too little is left."""
        report = Report(self.recipe.name, str(self.out), self.corpus.form, self.policy.dry_run)
        report.skipped += self.corpus.skipped
        report.notes += self.corpus.notes
        self._check_folder()
        clips = self.corpus.clips
        if (not clips or self._holds_a_set()) and not self.inspector.may_mend(self.corpus):
            self._refuse_too_few(len(clips), report, " Nothing was changed.")
        self.recipe.begin(self.out)
        intake = self.recipe.intake(clips)
        foreseen = [replace(c, text=c.text or "") for c in clips if c.language] if intake else clips
        stages = self._stages(foreseen)
        inputs = {file for model in fingerprints.models_of([*intake, *stages]) for file in model.files}
        inputs.update(clip.source for clip in clips)
        try:
            with nullcontext() if self.policy.dry_run else locked(self.out):
                state = State(self.out, self.recipe.name, read_only=self.policy.dry_run)
                with (
                    closing(Ledger(self.out, read_only=self.policy.dry_run)) as ledger,
                    self._runner(inputs) as runner,
                ):
                    ownership = self._ownership(inputs, state, ledger)
                    walk = Walk(self.out, ledger, ownership, runner, self.progress, report, self.policy.refit)
                    self._update(intake, stages, state, walk)
        except sqlite3.Error as error:
            raise OutputError(
                f"The ledger in {self.out / WORK_FOLDER} cannot be used: {error}. If the disk is full, free "
                "some space and run again; finished work is kept."
            ) from None
        return report

    def _stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        return self.inspector.stages(self.recipe.stages(clips), clips)

    def _runner(self, inputs: set[Path]) -> Runner | ClusterRunner:
        if not self.ray:
            return Runner(self.hardware)
        from voxprep.engine.cluster import ClusterRunner

        return ClusterRunner(self.hardware, self.ray, self.out, inputs)

    def _check_folder(self) -> None:
        try:
            if self.out.exists() and not self.out.is_dir():
                raise OutputError(f"{self.out} is a file. Give a folder for the output.")
        except OSError as error:
            raise unwritable(self.out, error) from None
        if self.corpus.is_folder and self.out.resolve() == self.corpus.root.resolve():
            raise OutputError(
                f"{self.out} is the input folder. Choose another for the set, or one inside it."
            )

    def _ownership(self, inputs: set[Path], state: State, ledger: Ledger) -> Ownership:
        owned = state.table("files")
        if not owned:
            # If the state was lost, the ledger still knows the files that we wrote.
            results = (result for step in ledger.results.values() for result in step.values())
            owned.update(
                {name: True for r in results if are_intact(self.out, r.files)[0] for name in r.files}
            )
        inputs = inputs.union(
            (clip.listed_in for clip in self.corpus.clips if clip.listed_in),
            (rejected.clip.source for rejected in self.corpus.rejected),
        )
        ownership = Ownership(self.out, owned, inputs, self.recipe.derived, overwrite=self.policy.overwrite)
        ownership.check(self.recipe.lists)
        return ownership

    def _update(self, intake: Sequence[Stage], stages: Sequence[Stage], state: State, walk: Walk) -> None:
        corpus, undecided = self.corpus, 0
        if intake:
            corpus, undecided = self._take_in(intake, walk)
        corpus = self.inspector.correct(self.corpus, corpus, walk, state)
        if self.inspector.may_mend(self.corpus) and self._holds_a_set() and not undecided:
            # The check that `run` put off, now that it is known which of the input's items are mended.
            walk.report.skipped = _skips(corpus, walk)
            self._refuse_too_few(len(corpus.clips), walk.report, " Nothing was changed.")
        if corpus.clips is not self.corpus.clips:
            stages = self._stages(corpus.clips) if corpus.clips else ()
        names = state.table("names", cached=False)
        clips, holders = name_clips(corpus, lambda clip: self.recipe.propose_name(clip, state), names)
        misfits = [
            n for c in clips for n in self.recipe.must_be_absent(c) if os.path.lexists(f"{self.out}/{n}")
        ]
        walk.ownership.check([*_foreseeable_files(stages, clips), *misfits])
        names.update(holders)
        del names, holders

        kept = walk.through(stages, clips)
        tasks = [Task(item.clip, item.values()) for item in kept]
        self._account(corpus, tasks, walk)
        self.inspector.describe(kept, walk)
        self._note_the_run(walk)
        walk.report.kept += undecided
        if self.policy.dry_run:
            walk.report.removed = 0 if undecided else len(walk.ownership.stale(self._wanted(kept, walk)))
            self._refuse_too_few(walk.report.kept, walk.report)
            return
        had_a_set = self._holds_a_set()
        if kept:
            self._write_lists(tasks, state, walk)
            walk.report.removed += walk.ownership.evict(misfits)
        self.inspector.publish(kept, walk, state)
        if had_a_set:
            self._refuse_too_few(len(kept), walk.report, " The skipped clips' files were not removed.")
        # Only now, so that no list ever names a file that is gone.
        walk.report.removed += walk.ownership.sweep(self._wanted(kept, walk))
        walk.ledger.forget_unused()
        for folder in self.recipe.folders if kept else ():
            (self.out / folder).mkdir(parents=True, exist_ok=True)
        self._refuse_too_few(len(kept), walk.report)

    def _wanted(self, kept: Sequence[Item], walk: Walk) -> set[str]:
        made = (file for item in kept for result in item.results.values() for file in result.paths)
        return {*made, *walk.spare_passing_failures(), *self.recipe.lists, *self.inspector.reports}

    def _take_in(self, intake: Sequence[Stage], walk: Walk) -> tuple[Corpus, int]:
        """The corpus after the intake stages, and how many recordings a dry run cannot see past."""
        keyed = [replace(clip, name=key_of(clip, self.corpus.root)) for clip in self.corpus.clips]
        items = walk.through(intake, keyed)
        known = [item.clip for item in items if all(r.is_known for r in item.results.values())]
        if undecided := len(items) - len(known):
            walk.report.notes.append(
                f"The clips to be cut from {undecided} of the recordings are not counted in the later steps."
            )
        return replace(self.corpus, clips=[replace(clip, name=clip.source.name) for clip in known]), undecided

    def _account(self, corpus: Corpus, kept: Sequence[Task], walk: Walk) -> None:
        report = walk.report
        report.kept = len(kept)
        report.skipped = _skips(corpus, walk)
        characters = Counter(character for _, error in walk.left_out for character in error.characters)
        report.unpronounceable = dict(characters.most_common())
        self.recipe.describe(kept, report)

    def _note_the_run(self, walk: Walk) -> None:
        report = walk.report
        if walk.ledger.was_damaged:
            aside = "" if report.dry_run else f" It was set aside as {self.out / DAMAGED}."
            report.notes.append(f"The ledger was damaged, so everything is computed again.{aside}")
        report.notes = list(dict.fromkeys([*report.notes, *self.hardware.notes]))

    def _write_lists(self, kept: Sequence[Task], state: State, walk: Walk) -> None:
        lists = self.recipe.write_lists(kept, state, self.out)
        walk.ownership.claim(lists)
        walk.report.notes += replace_lists(self.out, lists, state.table("lists"), self.recipe.tuned_configs)
        self.recipe.finish(state)

    def _holds_a_set(self) -> bool:
        """If so, an unplugged disk or a mistyped option must not cost the user its files."""
        return any((self.out / name).exists() for name in self.recipe.lists)

    def _refuse_too_few(self, kept: int, report: Report, outcome: str = "") -> None:
        skipped = sum(skip.reason != EXCLUDED for skip in report.skipped)
        total = kept + len(report.skipped)
        causes = ", ".join(f"{count} {reason}" for reason, count in report.causes().items())
        if not kept:
            remedy = report.skipped[0].message if report.skipped else ""
            raise TooManySkippedError(f"No clip can be used ({causes}).{outcome} The first: {remedy}", report)
        if skipped / total > self.policy.max_skipped:
            raise TooManySkippedError(
                f"{skipped} of {total} clips were skipped ({causes}), more than --max-skipped "
                f"{self.policy.max_skipped:g} allows.{outcome} Mend them, or raise that limit.",
                report,
            )


def _skips(corpus: Corpus, walk: Walk) -> list[Skip]:
    skips = [*corpus.skipped, *(item.clip.skipped(error) for item, error in walk.left_out)]
    return sorted(skips, key=lambda skip: (skip.line or 0, skip.source))


def _foreseeable_files(stages: Sequence[Stage], clips: Sequence[Clip]) -> Iterator[str]:
    for stage in takewhile(lambda stage: not isinstance(stage, Split), stages):
        if isinstance(stage, Step):
            yield from (file for clip in clips if stage.applies(clip) for file in stage.files(clip))
