"""Runs one build: locks the folder, names the clips, runs the stages, writes the lists, and tidies up."""

from __future__ import annotations

import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from voxprep.blocks.sequence import Blocks, facts
from voxprep.blocks.store import Memo
from voxprep.clip import Clip, Corpus, Skip
from voxprep.clips import as_blocks, in_blocks, sources_of
from voxprep.engine import fingerprints
from voxprep.engine.atomic import WORK_FOLDER, locked, unwritable
from voxprep.engine.execute import PASSING_REASONS
from voxprep.engine.exporter import Exporter
from voxprep.engine.hardware import Hardware
from voxprep.engine.items import Item, files_of, kept_of, left_out_of, tasks_of
from voxprep.engine.ledger import DAMAGED, Ledger, unusable_ledger
from voxprep.engine.lists import Lists
from voxprep.engine.long_table import LongTable
from voxprep.engine.members import Member, Members
from voxprep.engine.naming import Naming
from voxprep.engine.ownership import Inputs, Ownership, are_intact, existing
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
from voxprep.engine.run import OUTCOMES, Run
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Rewrite, Stages, Step, Task, flattened
from voxprep.engine.state import State
from voxprep.errors import OutputError, advice, setting
from voxprep.readers.files import recording_in
from voxprep.readers.names import key_of

if TYPE_CHECKING:
    from voxprep.engine.cluster import ClusterRunner

MEMOS = f"{WORK_FOLDER}/memos.sqlite"
_SAMPLED_BLOCKS = 8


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
        store = self.corpus.store
        self.corpus = replace(self.corpus, clips=as_blocks(store, self.corpus.clips))
        if (not self.corpus.clips or self._holds_a_set()) and not self.may_mend():
            self._protect_the_set(len(self.corpus.clips), report, " Nothing was changed.")
        self.target.begin(self.out)
        self.corpus = self.with_cuts_marked(self.corpus)
        clips = self.corpus.blocks
        intake = self.intake(clips)
        stages = self.stages(clips.map(_foreseen) if intake else clips)
        models = {file for model in fingerprints.models_of([*intake, *stages]) for file in model.files}
        try:
            with nullcontext() if self.policy.dry_run else locked(self.out):
                state = State(self.out, self.target.name, read_only=self.policy.dry_run)
                target = self.target
                self._lists = Lists(self.out, target.lists, state.table("lists"), target.tuned_configs)
                with (
                    self._lists.updating(),
                    closing(Ledger(self.out, read_only=self.policy.dry_run)) as ledger,
                    self._runner(models) as runner,
                ):
                    ownership = self._ownership(models, state, ledger)
                    run = Run(
                        self.out, ledger, ownership, runner, self.progress, report, self.policy.refit, store
                    )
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

    def review(self, kept: Blocks[Item], run: Run) -> None:
        """Add to the report, and write nothing. Its notes so far hold for the set, not just for this run."""

    def publish(self, kept: Blocks[Item], run: Run, state: State) -> None:
        """Write the reports. It is not called in a dry run."""

    def _runner(self, models: set[Path]) -> Runner | ClusterRunner:
        if not self.ray:
            return Runner(self.hardware)
        from voxprep.engine.cluster import ClusterRunner

        blocks = self.corpus.blocks.blocks
        some = (block.fact(sources_of) for block in blocks[:: len(blocks) // _SAMPLED_BLOCKS + 1])
        return ClusterRunner(self.hardware, self.ray, self.out, models.union(map(Path, chain(*some))))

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

    def _ownership(self, models: set[Path], state: State, ledger: Ledger) -> Ownership:
        owned, corpus = LongTable(state, "files"), self.corpus
        # If the state was lost, the ledger still knows the files that we wrote.
        for results in () if owned else ledger.with_files():
            intact = (result for result in results if are_intact(self.out, result.files)[0])
            owned.recall({name: True for result in intact for name in result.stamps()})
        others = [str(path) for path in (*models, *(rejected.clip.source for rejected in corpus.rejected))]
        places = [*facts(corpus.clips, _places_of_inputs), _places(others)]
        inputs = Inputs(
            {folder for folders, _ in places for folder in folders},
            [link for _, links in places for link in links],
            lambda: chain(others, chain.from_iterable(facts(corpus.clips, _inputs))),
        )
        derived, overwrite = self.target.derived, self.policy.overwrite
        ownership = Ownership(
            self.out, owned, inputs, derived, self._lists, corpus.store, overwrite=overwrite
        )
        checked: Memo[None] = Memo(corpus.store, "lists", lambda: [self.target.lists, owned])
        if not checked.get():
            ownership.check(self.target.lists)
        self._lists_are_ours = checked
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
        of_names = self.target.before_naming(state)
        naming = Naming(
            corpus, self.target.propose_name, of_names, LongTable(state, "names"), members.reserved_names()
        )
        misfits = self._check_files(stages, naming.clips, of_names, run)
        naming.save()

        items = run.through(stages, naming.clips)
        kept = kept_of(items)
        tasks = tasks_of(kept)
        run.left_out += left_out_of(items)
        self._account(corpus, tasks, run)
        self.review(kept, run)
        self._note_the_run(run)
        run.report.kept += undecided
        run.report.uncut = undecided
        if self.policy.dry_run:
            run.report.removed = 0 if undecided else len(self._stale(kept, members, run)[0])
            self._refuse_too_few(run.report.kept, run.report)
            return
        had_a_set = self._holds_a_set()
        if kept:
            lists = self.target.write_lists(tasks, state, self.out)
            if not self._lists_are_ours.get() or set(lists) != set(self.target.lists):
                run.ownership.claim(lists)
            self._lists.publish(lists, chain.from_iterable(facts(kept, _files)), misfits)
            self.target.finish(state)
            run.report.removed += len(misfits)
        self.publish(kept, run, state)
        if had_a_set:
            self._protect_the_set(len(kept), run.report, " The skipped clips' files were not removed.")
        # Only now, so that no list ever names a file that is gone.
        self._sweep(kept, members, run)
        if (spare := run.report.causes().get(NOT_BEST, 0)) or state.table("spare"):
            state.table("spare").update({NOT_BEST: spare})
        for folder in self.target.folders if kept else ():
            (self.out / folder).mkdir(parents=True, exist_ok=True)
        if run.store.save(fleeting=[OUTCOMES]):
            run.ledger.seal()
        self._refuse_too_few(len(kept), run.report)

    def _check_files(self, stages: Stages, clips: Blocks[Clip], of_names: object, run: Run) -> list[str]:
        """Stop before any work if a file is in the way. Give those of ours that must go."""
        misfits = existing(self.out, facts(clips, partial(_absent_files, self.target), of_names))
        uncut = takewhile(lambda stage: not (isinstance(stage, Rewrite) and stage.cuts), flattened(stages))
        steps = [stage for stage in uncut if isinstance(stage, Step) and type(stage).files is not Step.files]
        foreign = []
        for block in clips.blocks:
            # Each step checks again before it writes, so once is enough here.
            if not (checked := block.memo("checked", steps)).get():
                files = [
                    f
                    for step in steps
                    for clip in block.load()
                    if step.applies(clip)
                    for f in step.files(clip)
                ]
                foreign += run.ownership.in_the_way(files)
                checked.put(None)
        run.ownership.refuse([*foreign, *run.ownership.in_the_way(misfits)])
        return misfits

    def _refuse_to_prune(self, members: Members, run: Run) -> None:
        if self.policy.prune or not self._holds_a_set():
            return
        left = members.count_left(run)
        if left * 2 > members.count:
            cause = f"{left} of the set's {members.count} clips are no longer in the input."
            remedy = f"Check that it is the right one, or give {setting('prune', True)} to remove them."
            if not self.policy.dry_run:
                raise OutputError(f"{cause} Nothing was changed. {remedy}")
            run.report.notes.append(f"{cause} {remedy}")

    def _stale(self, kept: Blocks[Item], members: Members, run: Run) -> tuple[list[str], Memo[None]]:
        """Give the files that are no longer wanted, and the memo that says that there are none."""
        items, ownership = kept + run.left_out, run.ownership
        unreachable = members.update(kept, run.report.skipped)
        passing = chain.from_iterable(facts(run.left_out, _to_try_again))
        others = sorted(
            {*run.spare(unreachable.union(passing)), *self.target.lists, *self.reports, *run.side_files}
        )
        digests = items.digests(_files)
        swept: Memo[None] = Memo(
            run.store, "swept", lambda: [digests, others, bool(unreachable), ownership.owned]
        )
        stale = [] if swept.get() else ownership.stale(chain(facts(items, _files), [others]))
        if stale and unreachable:
            # A file that the ledger has lost may be theirs.
            known = (
                name for results in run.ledger.with_files() for result in results for name in result.stamps()
            )
            stale = sorted(set(stale).intersection(known))
        return stale, swept

    def _sweep(self, kept: Blocks[Item], members: Members, run: Run) -> None:
        stale, swept = self._stale(kept, members, run)
        if gone := set(stale):
            run.ownership.keep_changed(
                {name: stamp for name, stamp in result.files.items() if name in gone}
                for results in run.ledger.with_files()
                for result in results
            )
        run.report.removed += run.ownership.sweep(stale)
        swept.put(None)
        if kept:
            self._lists_are_ours.put(None)
        run.ledger.forget_unused(except_of=self.costly)
        # A kill just after a step's last result leaves its marker, and the step has no reason to run again.
        for marker in (self.out / WORK_FOLDER).glob("*.unfinished"):
            marker.unlink(missing_ok=True)

    def _take_in(self, intake: Stages, run: Run) -> tuple[Corpus, int]:
        """Give the corpus after the intake stages, and how many recordings a dry run cannot see past."""
        root, given = self.corpus.root, self.corpus.blocks
        # These stages hold what they find out about the whole set, so no block can be passed over.
        keyed = Blocks(run.store, (block.without_key() for block in given.map(partial(_keyed, root)).blocks))
        items, undecided = run.through(intake, keyed), 0
        run.leave_out(replace(item, results={}) for item in left_out_of(items))

        def clips() -> Iterator[Clip]:
            nonlocal undecided
            for before, block in zip(given.blocks, items.blocks, strict=True):
                names = {_key(clip, root): clip.name for clip in before.load() if not clip.cue}
                for item in (item for item in block.load() if not item.error):
                    if item.knows(item.results):
                        yield replace(item.clip, name=names.get(item.clip.name, item.clip.source.name))
                    else:
                        undecided += 1

        corpus = replace(self.corpus, clips=in_blocks(run.store, clips()))
        if undecided:
            run.report.notes.append(
                f"The clips to be cut from {undecided} of the recordings are not counted in the later steps."
            )
        return corpus, undecided

    def _account(self, corpus: Corpus, kept: Sequence[Task], run: Run) -> None:
        report = run.report
        report.kept = len(kept)
        report.skipped = _skips(corpus, run)
        characters = Counter(chain.from_iterable(facts(run.left_out, _unpronounceable)))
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


def _key(clip: Clip, root: Path) -> str:
    # The ledger stores only valid Unicode, which a path need not be.
    return key_of(clip, root).encode(errors="backslashreplace").decode()


def _keyed(root: Path, clips: list[Clip]) -> list[Clip]:
    return [replace(clip, name=_key(clip, root)) for clip in clips]


def _foreseen(clips: list[Clip]) -> list[Clip]:
    return [replace(clip, text=clip.text or "") for clip in clips if clip.language]


def _inputs(clips: list[Clip]) -> list[str]:
    return [*sources_of(clips), *map(str, dict.fromkeys(clip.listed_in for clip in clips if clip.listed_in))]


def _places_of_inputs(clips: list[Clip]) -> tuple[list[str], list[str]]:
    return _places(_inputs(clips))


def _places(paths: Collection[str]) -> tuple[list[str], list[str]]:
    """Give the files' folders, and those of the files that are links."""
    return sorted({os.path.split(path)[0] for path in paths}), list(filter(os.path.islink, paths))


def _absent_files(target: Exporter, clips: list[Clip]) -> list[str]:
    return [name for clip in clips for name in target.must_be_absent(clip)]


def _files(items: list[Item]) -> list[str]:
    return list(dict(files_of(items)))


def _to_try_again(items: list[Item]) -> list[str]:
    return [item.clip.name for item in items if item.error and item.error.reason in PASSING_REASONS]


def _unpronounceable(items: list[Item]) -> list[str]:
    return [character for item in items if item.error for character in item.error.characters]


def _note_copies(copies: Mapping[str, Path]) -> Iterator[str]:
    for name, copy in islice(copies.items(), 1):
        more = f" The same goes for {len(copies) - 1} more, in that folder." if len(copies) > 1 else ""
        yield (
            f"{name} was changed after voxprep wrote it, and is replaced or removed. The changed one is now "
            f"{copy}.{more} For a change to last, make it in the input."
        )


def _skip_fields(items: list[Item]) -> list[tuple[Any, ...]]:
    skips = (item.clip.skipped(item.error) for item in items if item.error)
    return [(skip.source, skip.line, skip.reason, skip.message, skip.listed_in) for skip in skips]


def _skips(corpus: Corpus, run: Run) -> list[Skip]:
    skips = [*corpus.skipped, *(Skip(*fields) for own in facts(run.left_out, _skip_fields) for fields in own)]
    return sorted(skips, key=lambda skip: (skip.line or 0, skip.source))
