"""One run: lock the folder, name the clips, walk the stages, write the lists, remove what is stale."""

from __future__ import annotations

import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from voxprep.corpus.clip import Clip, Corpus
from voxprep.corpus.names import name_clips
from voxprep.engine import fingerprints
from voxprep.engine.atomic import SCRATCH, WORK_FOLDER, unwritable, write_file
from voxprep.engine.digests import digest_files
from voxprep.engine.execute import FAILED
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Ledger
from voxprep.engine.ownership import Ownership
from voxprep.engine.plan import UNKNOWN, Item, Planner
from voxprep.engine.progress import Progress
from voxprep.engine.recipe import Recipe
from voxprep.engine.report import Report, TooManySkippedError
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Split, Stage, Step, Task
from voxprep.engine.state import State
from voxprep.engine.walk import Walk
from voxprep.errors import ClipError, OutputError, UsageError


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
    """Brings `out` up to date with a corpus."""

    recipe: Recipe
    corpus: Corpus
    out: Path
    hardware: Hardware
    policy: Policy
    progress: Progress

    def run(self) -> Report:
        """Raises `TooManySkippedError`, which holds the report, if too little is left."""
        report = Report(self.recipe.name, str(self.out), self.corpus.form, self.policy.dry_run)
        report.skipped += self.corpus.skipped
        report.notes += self.corpus.notes
        self._refuse_hopeless(report)
        if self.corpus.is_folder and self.out.resolve() == self.corpus.root.resolve():
            raise OutputError(
                f"{self.out} is the input folder. Choose another for the set, or one inside it."
            )
        self.recipe.begin(self.out)
        stages = self.recipe.stages(self.corpus.clips)
        try:
            with nullcontext() if self.policy.dry_run else _locked(self.out):
                state = State(self.out, self.recipe.name, read_only=self.policy.dry_run)
                with closing(Ledger(self.out, read_only=self.policy.dry_run)) as ledger:
                    self._update(stages, state, ledger, report)
        except sqlite3.Error as error:
            raise OutputError(
                f"The ledger in {self.out / WORK_FOLDER} cannot be used: {error}. Is the disk full?"
            ) from None
        self._refuse_too_few(report.kept, report)
        return report

    def _update(self, stages: Sequence[Stage], state: State, ledger: Ledger, report: Report) -> None:
        if ledger.was_damaged:
            report.notes.append("The ledger was damaged, so everything is computed again.")
        names = state.table("names")
        clips, new_names = name_clips(self.corpus, lambda clip: self.recipe.propose_name(clip, state), names)
        models = fingerprints.models_of(stages)
        report.models = {model.role: model.origin for model in models}
        inputs = [*(file for model in models for file in model.files), *(clip.source for clip in clips)]
        lists = {clip.listed_in for clip in clips if clip.listed_in}
        ownership = Ownership(
            self.out,
            state.table("files"),
            [*inputs, *lists],
            self.recipe.derived,
            overwrite=self.policy.overwrite,
        )
        ownership.check([*self.recipe.lists, *_foreseeable_files(stages, clips)])
        names.update(new_names)

        digests = digest_files(inputs, ledger, self.progress)
        items = []
        for clip in clips:
            if isinstance(digest := digests[clip.source], str):
                items.append(Item(clip, digest, {}))
            else:
                message = f"The file cannot be read: {digest.strerror}. Check the file and its permissions."
                report.skipped.append(clip.skipped(ClipError("unreadable-audio", message)))
        with Runner(self.hardware) as runner:
            planner = Planner(stages, digests, ledger, self.out)
            walk = Walk(
                self.out, planner, ledger, ownership, runner, self.progress, report, self.policy.refit
            )
            kept = walk.through(stages, items)

        tasks = [
            Task(item.clip, {name: r.value for name, r in item.results.items() if r.value is not UNKNOWN})
            for item in kept
        ]
        self._account(tasks, walk, report)
        # A failure may pass, so what its clip already has is spared.
        spared = [*kept, *(item for item, error in walk.left_out if error.reason == FAILED)]
        wanted = {file for item in spared for result in item.results.values() for file in result.files}
        wanted.update(self.recipe.lists if kept else ())
        if self.policy.dry_run:
            report.removed = len(ownership.stale(wanted))
            return
        if kept:
            self._write_lists(tasks, state, ownership)
        # Only now, so that no list ever names a file that is gone.
        report.removed = ownership.sweep(wanted)
        ledger.keep_only(walk.used)
        for folder in self.recipe.folders if kept else ():
            (self.out / folder).mkdir(parents=True, exist_ok=True)

    def _account(self, kept: Sequence[Task], walk: Walk, report: Report) -> None:
        report.kept = len(kept)
        report.skipped += [item.clip.skipped(error) for item, error in walk.left_out]
        report.skipped.sort(key=lambda skip: (skip.line or 0, skip.source))
        characters = Counter(character for _, error in walk.left_out for character in error.characters)
        report.unpronounceable = dict(characters.most_common())
        self.recipe.describe(kept, report)
        report.notes += self.hardware.notes

    def _write_lists(self, kept: Sequence[Task], state: State, ownership: Ownership) -> None:
        lists = self.recipe.write_lists(kept, state, self.out)
        ownership.claim(lists)
        for name, data in lists.items():
            path = self.out / name
            if not path.is_file() or path.read_bytes() != data:
                write_file(self.out, name, data)

    def _refuse_hopeless(self, report: Report) -> None:
        """An unplugged disk or a mistyped folder must not cost the user a finished set."""
        if not self.corpus.clips or self._holds_a_set():
            self._refuse_too_few(len(self.corpus.clips), report, " Nothing was changed.")

    def _holds_a_set(self) -> bool:
        return any((self.out / name).exists() for name in self.recipe.lists)

    def _refuse_too_few(self, kept: int, report: Report, outcome: str = "") -> None:
        skipped, total = len(report.skipped), kept + len(report.skipped)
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


def _foreseeable_files(stages: Sequence[Stage], clips: Sequence[Clip]) -> Iterator[str]:
    for stage in takewhile(lambda stage: not isinstance(stage, Split), stages):
        if isinstance(stage, Step):
            yield from (file for clip in clips if stage.applies(clip) for file in stage.files(clip))


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if out.exists() and not out.is_dir():
        raise OutputError(f"{out} is a file. Give a folder for the output.")
    try:
        (out / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
        with FileLock(out / WORK_FOLDER / "lock", timeout=0):
            shutil.rmtree(out / SCRATCH, ignore_errors=True)
            yield
    except Timeout:
        raise OutputError(f"Another voxprep is working in {out}. Wait for it, or stop it.") from None
    except OSError as error:
        if error.strerror is None:
            raise
        raise unwritable(Path(error.filename or out), error) from None
