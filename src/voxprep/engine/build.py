"""Runs one build: locks the folder, names the clips, runs the stages, writes the lists, and tidies up."""

from __future__ import annotations

import os
import sqlite3
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from voxprep.clip import Clip, Corpus, Skip
from voxprep.engine import fingerprints
from voxprep.engine.atomic import WORK_FOLDER, locked, unwritable
from voxprep.engine.digests import digest_files
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import DAMAGED, Ledger, unusable_ledger
from voxprep.engine.lists import Lists
from voxprep.engine.members import Member, Members
from voxprep.engine.ownership import Ownership, are_intact
from voxprep.engine.plan import Item
from voxprep.engine.report import (
    EXCLUDED,
    NOT_BEST,
    OTHER_VOICE,
    OVERLAPS_EDIT,
    SEVERAL_SPEAKERS,
    Progress,
    Report,
    TooManySkippedError,
)
from voxprep.engine.run import Run
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Rewrite, Stage, Stages, Step, Task, flattened
from voxprep.engine.state import State
from voxprep.errors import OutputError, advice, setting
from voxprep.readers.files import recording_in
from voxprep.readers.names import key_of, name_clips

if TYPE_CHECKING:
    from voxprep.engine.cluster import ClusterRunner


class Exporter(ABC):
    """How to turn clips into one kind of folder. All paths are relative to it, with forward slashes."""

    name: str
    lists: tuple[str, ...] = ()
    """The files that `write_lists` makes."""
    tuned_configs: tuple[str, ...] = ()
    """The lists into which `write_lists` itself carries the user's changes."""
    folders: tuple[str, ...] = ()
    """Folders that the trainer wants even when they are empty."""

    def begin(self, out: Path) -> None:  # noqa: B027 (most trainers can use any folder)
        """Called before all else, and writes nothing. Raises if the trainer could not use this folder."""

    @abstractmethod
    def propose_name(self, clip: Clip, state: State) -> str:
        """The name that the clip should have if no other clip has it."""

    @abstractmethod
    def stages(self, clips: Sequence[Clip]) -> Sequence[Stage]:
        """The stages for these clips, in order. Raises if a model or an extra that they need is missing."""

    @abstractmethod
    def write_lists(self, kept: Sequence[Task], state: State, out: Path) -> Mapping[str, bytes]:
        """The content of the lists, for the kept clips in input order."""

    def finish(self, state: State) -> None:  # noqa: B027 (most targets have nothing to note)
        """Called once the lists are on the disk."""

    @abstractmethod
    def describe(self, kept: Sequence[Task], report: Report) -> None:
        """Add to the report what only the target knows: the seconds kept, and notes."""

    def conclude(self, kept: Sequence[Task], run: Run) -> None:  # noqa: B027 (it takes a trainer)
        """Say whether the set is enough, and how to start training. It follows `describe`."""

    def must_be_absent(self, clip: Clip) -> Sequence[str]:
        """Files that no step makes for this clip, and that the trainer would take for its own."""
        return ()

    def derived(self, path: str) -> Sequence[str]:
        """The caches that the trainer makes from one of our files. They go when it changes or goes."""
        return ()


@dataclass(frozen=True)
class Policy:
    """What a run may do. None of it enters a fingerprint."""

    dry_run: bool = False
    overwrite: bool = False
    refit: bool = False
    max_skipped: float = 0.5
    prune: bool = False


@dataclass
class Build:
    """Brings `out` up to date with a corpus, on this machine or on the Ray cluster at `ray`.

    By itself it runs the target's stages alone. A subclass adds others through the methods that follow `run`.
    """

    reports: ClassVar[tuple[str, ...]] = ()
    """The files that `publish` may write."""
    costly: ClassVar[tuple[str, ...]] = ()
    """The steps whose results stay in the ledger when their clips leave. They write no files."""

    target: Exporter
    corpus: Corpus
    out: Path
    hardware: Hardware
    policy: Policy
    progress: Progress
    ray: str | None = None

    def run(self) -> Report:
        """Raises `TooManySkippedError`, which holds the report, if too little is left."""
        report = Report(self.target.name, str(self.out), self.corpus.form, self.policy.dry_run)
        report.skipped += self.corpus.skipped
        report.notes += self.corpus.notes
        self._check_folder()
        if (not self.corpus.clips or self._holds_a_set()) and not self.may_mend():
            self._protect_the_set(len(self.corpus.clips), report, " Nothing was changed.")
        self.target.begin(self.out)
        self.corpus = self.with_cuts_marked(self.corpus)
        clips = self.corpus.clips
        intake = self.intake(clips)
        foreseen = [replace(c, text=c.text or "") for c in clips if c.language] if intake else clips
        stages = self.stages(foreseen)
        inputs = {file for model in fingerprints.models_of([*intake, *stages]) for file in model.files}
        inputs.update(clip.source for clip in clips)
        try:
            with nullcontext() if self.policy.dry_run else locked(self.out):
                state = State(self.out, self.target.name, read_only=self.policy.dry_run)
                target = self.target
                self._lists = Lists(self.out, target.lists, state.table("lists"), target.tuned_configs)
                with (
                    self._lists.updating(),
                    closing(Ledger(self.out, read_only=self.policy.dry_run)) as ledger,
                    self._runner(inputs) as runner,
                ):
                    ownership = self._ownership(inputs, state, ledger)
                    run = Run(self.out, ledger, ownership, runner, self.progress, report, self.policy.refit)
                    try:
                        self.update(intake, stages, state, run)
                    finally:
                        report.notes += [*self._lists.notes, *_note_copies(ownership.copies)]
        except sqlite3.Error as error:
            raise unusable_ledger(self.out, error) from None
        return report

    def recall(self) -> Iterable[Member]:
        """Give the clips of a finished set whose state has no record of them."""
        return ()

    def may_mend(self) -> bool:
        """Tell whether `correct` may bring back items that were skipped in reading."""
        return False

    def with_cuts_marked(self, corpus: Corpus) -> Corpus:
        """Set `is_cut` on the recordings that will be cut."""
        return corpus

    def intake(self, clips: Sequence[Clip]) -> Stages:
        """Give the stages that make clips out of raw recordings, before any is named. They write no files.

        If there are any, `stages` is called twice: at the start with the clips whose language is known, so
        that a missing model stops the run before any work, and then with the clips that came out.
        """
        return ()

    def begin(self, run: Run, state: State) -> None:
        """Do what comes before the intake stages. It may replace `corpus`."""

    def correct(self, corpus: Corpus, run: Run) -> Corpus:
        """Give the corpus to name and build, from the one that the intake made."""
        return corpus

    def stages(self, clips: Sequence[Clip]) -> Stages:
        """Give the stages that the named clips go through."""
        return self.target.stages(clips)

    def review(self, kept: Sequence[Item], run: Run) -> None:
        """Add to the report, and write nothing. Its notes so far hold for the set, not just for this run."""

    def publish(self, kept: Sequence[Item], run: Run, state: State) -> None:
        """Write the reports. It is not called in a dry run."""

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
        if found := recording_in(self.out, self.corpus.folders):
            raise OutputError(
                f"{self.out} holds recordings of the input, such as {found}, and a set's folder is never "
                "read as input. Choose another folder for the set, or move the recordings out of this one."
            )

    def _ownership(self, inputs: set[Path], state: State, ledger: Ledger) -> Ownership:
        owned = state.table("files")
        if not owned:
            # If the state was lost, the ledger still knows the files that we wrote.
            intact = (result for result in ledger.all() if are_intact(self.out, result.files)[0])
            owned.update({name: True for result in intact for name in result.paths})
        inputs = inputs.union(
            (clip.listed_in for clip in self.corpus.clips if clip.listed_in),
            (rejected.clip.source for rejected in self.corpus.rejected),
        )
        ownership = Ownership(
            self.out, owned, inputs, self.target.derived, self._lists, overwrite=self.policy.overwrite
        )
        ownership.check(self.target.lists)
        return ownership

    def update(self, intake: Stages, stages: Stages, state: State, run: Run) -> None:
        """Do the work, once the folder is locked and known to be this target's."""
        members = Members(state, self.corpus, self.recall)
        self._refuse_to_prune(members, run)
        self.begin(run, state)
        corpus, undecided = self.corpus, 0
        if intake:
            corpus, undecided = self._take_in(intake, run)
        corpus = self.correct(corpus, run)
        if self.may_mend() and self._holds_a_set() and not undecided:
            # The check that `run` put off, now that it is known which of the input's items are mended.
            run.report.skipped = _skips(corpus, run)
            self._protect_the_set(len(corpus.clips), run.report, " Nothing was changed.")
        if corpus.clips is not self.corpus.clips:
            stages = self.stages(corpus.clips) if corpus.clips else ()
        names = state.table("names", cached=False)
        propose = partial(self.target.propose_name, state=state)
        clips, holders = name_clips(corpus, propose, names, members.reserved_names())
        misfits = [
            n for c in clips for n in self.target.must_be_absent(c) if os.path.lexists(f"{self.out}/{n}")
        ]
        run.ownership.check([*_foreseeable_files(stages, clips), *misfits])
        names.update(holders)
        del names, holders

        kept = run.through(stages, clips)
        tasks = [item.task() for item in kept]
        self._account(corpus, tasks, run)
        self.review(kept, run)
        self._note_the_run(run)
        run.report.kept += undecided
        run.report.uncut = undecided
        if self.policy.dry_run:
            wanted = self._wanted(kept, members, run)
            run.report.removed = 0 if undecided else len(run.ownership.stale(wanted))
            self._refuse_too_few(run.report.kept, run.report)
            return
        had_a_set = self._holds_a_set()
        if kept:
            lists = self.target.write_lists(tasks, state, self.out)
            run.ownership.claim(lists)
            self._lists.publish(lists, _files(kept), misfits)
            self.target.finish(state)
            run.report.removed += len(misfits)
        self.publish(kept, run, state)
        if had_a_set:
            self._protect_the_set(len(kept), run.report, " The skipped clips' files were not removed.")
        # Only now, so that no list ever names a file that is gone.
        self._sweep(self._wanted(kept, members, run), run)
        if (spare := run.report.causes().get(NOT_BEST, 0)) or state.table("spare"):
            state.table("spare").update({NOT_BEST: spare})
        for folder in self.target.folders if kept else ():
            (self.out / folder).mkdir(parents=True, exist_ok=True)
        self._refuse_too_few(len(kept), run.report)

    def _refuse_to_prune(self, members: Members, run: Run) -> None:
        if self.policy.prune or not self._holds_a_set():
            return
        left = members.count_left(lambda paths: digest_files(paths, run.ledger, run.progress))
        if left * 2 > members.count:
            cause = f"{left} of the set's {members.count} clips are no longer in the input."
            remedy = f"Check that it is the right one, or give {setting('prune', True)} to remove them."
            if not self.policy.dry_run:
                raise OutputError(f"{cause} Nothing was changed. {remedy}")
            run.report.notes.append(f"{cause} {remedy}")

    def _wanted(self, kept: Sequence[Item], members: Members, run: Run) -> set[str]:
        # A clip's changed audio is still measured for the review page when the clip is left out.
        changed = (f for f in _files(item for item, _ in run.left_out) if f.startswith(f"{WORK_FOLDER}/"))
        unreachable = members.update(map(_member, kept), run.report.skipped)
        wanted = {*_files(kept), *changed, *run.spare(unreachable), *self.target.lists, *self.reports}
        wanted.update(run.side_files)
        if unreachable:
            # A file that the ledger has lost may be theirs.
            wanted.update(run.ownership.stale({f for result in run.ledger.all() for f in result.paths}))
        return wanted

    def _sweep(self, wanted: set[str], run: Run) -> None:
        if stale := set(run.ownership.stale(wanted)):
            run.ownership.keep_changed(
                {name: stamp for name, stamp in result.files.items() if name in stale}
                for result in run.ledger.all()
            )
        run.report.removed += run.ownership.sweep(wanted)
        run.ledger.forget_unused(except_of=self.costly)

    def _take_in(self, intake: Stages, run: Run) -> tuple[Corpus, int]:
        """Give the corpus after the intake stages, and how many recordings a dry run cannot see past."""
        # The ledger stores only valid Unicode, which a path need not be.
        keyed = [
            replace(clip, name=key_of(clip, self.corpus.root).encode(errors="backslashreplace").decode())
            for clip in self.corpus.clips
        ]
        items = run.through(intake, keyed)
        known = [item.clip for item in items if all(r.is_known for r in item.results.values())]
        if undecided := len(items) - len(known):
            run.report.notes.append(
                f"The clips to be cut from {undecided} of the recordings are not counted in the later steps."
            )
        names = {
            key.name: clip.name for key, clip in zip(keyed, self.corpus.clips, strict=True) if not clip.cue
        }
        clips = [replace(clip, name=names.get(clip.name, clip.source.name)) for clip in known]
        return replace(self.corpus, clips=clips), undecided

    def _account(self, corpus: Corpus, kept: Sequence[Task], run: Run) -> None:
        report = run.report
        report.kept = len(kept)
        report.skipped = _skips(corpus, run)
        characters = Counter(character for _, error in run.left_out for character in error.characters)
        report.unpronounceable = dict(characters.most_common())
        self.target.describe(kept, report)
        if kept and not report.dry_run:
            self.target.conclude(kept, run)

    def _note_the_run(self, run: Run) -> None:
        report = run.report
        if run.ledger.was_damaged:
            aside = "" if report.dry_run else f" It was set aside as {self.out / DAMAGED}."
            report.notes.append(f"The ledger was damaged, so everything is computed again.{aside}")
        report.notes = list(dict.fromkeys([*report.notes, *self.hardware.notes]))

    def _holds_a_set(self) -> bool:
        """Tell whether `out` has a finished set, which an unplugged disk or a typo must not destroy."""
        return any((self.out / name).exists() for name in self.target.lists)

    def _protect_the_set(self, kept: int, report: Report, outcome: str) -> None:
        """Refuse too few clips, unless the set was over the limit already and keeps most of what it has.

        Such a run goes on as a fresh one would, so that the set can be mended a clip at a time.
        """
        try:
            self._refuse_too_few(kept, report, outcome)
        except TooManySkippedError:
            state = State(self.out, self.target.name, read_only=True)
            had, causes = Members(state, self.corpus, self.recall).count, report.causes()
            had, kept = had + state.table("spare").get(NOT_BEST, 0), kept + causes.pop(NOT_BEST, 0)
            total = kept + sum(causes.values()) - causes.get(OTHER_VOICE, 0) - causes.get(SEVERAL_SPEAKERS, 0)
            least = 1 - self.policy.max_skipped
            if not kept or had >= least * total or kept + causes.get(EXCLUDED, 0) < least * had:
                raise

    def _refuse_too_few(self, kept: int, report: Report, outcome: str = "") -> None:
        reasons = [s.reason for s in report.skipped if s.reason not in (OTHER_VOICE, SEVERAL_SPEAKERS)]
        skipped = sum(reason not in (EXCLUDED, OVERLAPS_EDIT, NOT_BEST) for reason in reasons)
        total = kept + len(reasons)
        causes = ", ".join(f"{count} {reason}" for reason, count in report.causes().items())
        if not kept:
            remedy = report.skipped[0].message if report.skipped else ""
            raise TooManySkippedError(f"No clip can be used ({causes}).{outcome} The first: {remedy}", report)
        if skipped / total > self.policy.max_skipped:
            limit = advice(f"{setting('max_skipped', self.policy.max_skipped)} allows", "half")
            report.next = []
            remedy = "Mend them" + advice(", or raise that limit")
            raise TooManySkippedError(
                f"{skipped} of {total} clips were skipped ({causes}), more than {limit}.{outcome} {remedy}.",
                report,
            )


def _files(items: Iterable[Item]) -> Iterator[str]:
    return (file for item in items for result in item.results.values() for file in result.paths)


def _member(item: Item) -> Member:
    clip = item.clip
    names = [item.whole.name, clip.name] if item.whole else [clip.name]
    return Member(str(clip.source), item.recording, (clip.start, clip.end), names)


def _note_copies(copies: Mapping[str, Path]) -> Iterator[str]:
    for name, copy in islice(copies.items(), 1):
        more = f" The same goes for {len(copies) - 1} more, in that folder." if len(copies) > 1 else ""
        yield (
            f"{name} was changed after voxprep wrote it, and is replaced or removed. The changed one is now "
            f"{copy}.{more} For a change to last, make it in the input."
        )


def _skips(corpus: Corpus, run: Run) -> list[Skip]:
    skips = [*corpus.skipped, *(item.clip.skipped(error) for item, error in run.left_out)]
    return sorted(skips, key=lambda skip: (skip.line or 0, skip.source))


def _foreseeable_files(stages: Stages, clips: Sequence[Clip]) -> Iterator[str]:
    for stage in takewhile(lambda stage: not (isinstance(stage, Rewrite) and stage.cuts), flattened(stages)):
        if isinstance(stage, Step):
            yield from (file for clip in clips if stage.applies(clip) for file in stage.files(clip))
