"""Runs a drop-in's stages on the engine, and reports on every clip as a script does."""

from __future__ import annotations

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from voxprep.clip import Clip
from voxprep.engine.atomic import WORK_FOLDER, unwritable
from voxprep.engine.hardware import Hardware
from voxprep.engine.ledger import Ledger, unusable_ledger
from voxprep.engine.members import UNREADABLE
from voxprep.engine.ownership import Ownership, are_intact
from voxprep.engine.report import Progress, Report
from voxprep.engine.run import Run
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Stages, Step, Task
from voxprep.errors import ClipError, ModelNotFoundError, word
from voxprep.models.locate import ModelFiles, ModelSpec, locate

_PROGRESS_LINES = 10


def show(line: str) -> None:
    # In one write, so that the lines of parts that share a console stay whole.
    print(f"{line}\n", end="", flush=True)


@dataclass
class Job:
    """One run of a script in `out`. `outputs` names all the files that the script may make for a clip.

    `ledger` names the script's own ledger. Versions whose files stand side by side have one each.
    """

    title: str
    ledger: str
    out: Path
    hardware: Hardware
    outputs: Callable[[Clip], Iterable[str]]
    write_line: Callable[[str], None] = show
    changed: set[str] = field(default_factory=set)
    """The files that were written or removed."""
    _skipped: Counter[str] = field(default_factory=Counter)

    def say(self, message: str) -> None:
        self.write_line(f"[voxprep {self.title}] {word(message)}")

    def note(self, message: str | None) -> None:
        if message:
            self.say(f"Note: {message}")

    def skip(self, clip: Clip, error: ClipError, *, clean: bool = True) -> None:
        """Leave a clip out. With `clean`, what an earlier run made of it goes too."""
        self._skipped[error.reason] += 1
        self.say(f"Skipped {_where(clip)}: {error} [{error.reason}]")
        self.remove(self.outputs(clip) if clean else ())

    @contextmanager
    def warning(self, clip: Clip) -> Iterator[None]:
        """Turn a limit of the trainer into a warning: the script writes such a clip all the same."""
        try:
            yield
        except ClipError as error:
            self.say(f"Warning: {_where(clip)} is written, but will not be trained on. {error}")

    def make_folders(self, *names: str) -> None:
        for name in names:
            try:
                (self.out / name).mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise unwritable(self.out / name, error) from None

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                if (self.out / name).is_file():
                    (self.out / name).unlink(missing_ok=True)
                    self.changed.add(name)
            except OSError as error:
                raise unwritable(self.out / name, error) from None

    def run(self, stages: Stages, clips: Sequence[Clip]) -> list[Task]:
        """Take the clips through the stages, and give those that are left, in order."""
        report = Report(self.title, str(self.out), "")
        with self._ledger() as ledger, Runner(self.hardware) as runner:
            run = Run(
                self.out, ledger, _Unguarded(self.changed), runner, _ScriptProgress(self.say), report, False
            )
            items = run.through(stages, clips)
        for item in items:
            if item.error:
                self._left_out(item.clip, item.error)
        for step in report.why:
            self.say(
                f"{step}: {report.computed.get(step, 0)} computed, {report.reused.get(step, 0)} unchanged"
            )
        return [item.task() for item in items if not item.error]

    def written_before(self, step: Step, names: Iterable[str]) -> dict[str, list[str]]:
        """Give the files of those clips for which they are still as the step wrote them."""
        with self._ledger() as ledger:
            stored = ledger.fetch(step.name, names)
        return {name: list(r.files) for name, r in stored.items() if are_intact(self.out, r.files)[0]}

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        """Open the ledger that all parts share. Only one at a time may create it, or set it aside."""
        self.make_folders(WORK_FOLDER)
        try:
            with FileLock(self.out / WORK_FOLDER / f"{self.ledger}.lock"):
                ledger = Ledger(self.out, read_only=False, name=self.ledger)
            with closing(ledger):
                yield ledger
        except sqlite3.Error as error:
            raise unusable_ledger(self.out, error) from None
        except OSError as error:
            raise unwritable(error.filename or self.out, error) from None

    def _left_out(self, clip: Clip, error: ClipError) -> None:
        if error.reason != UNREADABLE:
            self.skip(clip, error)
            return
        # What was made of a recording that is gone may be its last copy.
        reason = "unreadable-file" if os.path.lexists(clip.source) else "missing-file"
        message = f"{clip.source}: {error.message} Any files made from it earlier are kept."
        self.skip(clip, ClipError(reason, message), clean=False)

    def finish(self, kept: Sequence[Task]) -> int:
        """Sum up, and give the exit status: 1 if there were clips and none could be done."""
        for note in self.hardware.notes:
            self.note(note)
        causes = ", ".join(f"{count} {reason}" for reason, count in self._skipped.most_common())
        self.say(f"{len(kept)} done, {self._skipped.total()} skipped" + (f" ({causes})." if causes else "."))
        return 1 if self._skipped and not kept else 0


class _Unguarded(Ownership):
    """Lets any file be replaced, as the trainers' scripts do, and records which are."""

    def __init__(self, claimed: set[str]) -> None:
        self._claimed = claimed

    def replace(self, names: Collection[str], earlier: object) -> None:
        self._claimed.update(names)


class _ScriptProgress(Progress):
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say

    def start(self, name: str, total: int) -> None:
        self._name, self._total, self._done = name, total, 0

    def advance(self, count: int) -> None:
        before, self._done = self._done, self._done + count
        if _PROGRESS_LINES * self._done // self._total > _PROGRESS_LINES * before // self._total:
            self._say(f"{self._name}: {self._done}/{self._total}")


def _where(clip: Clip) -> str:
    return f"{clip.name} ({clip.listed_in}, line {clip.line})" if clip.line else clip.source.name


def installed_model(spec: ModelSpec, *places: str) -> ModelFiles:
    """The first complete model in `places`, or else where the trainer keeps it, from the working folder."""
    paths = [Path(place).absolute() for place in places or spec.in_trainer]
    faults = []
    for path in filter(Path.exists, paths):
        try:
            return locate(spec, str(path))
        except ModelNotFoundError as error:
            faults.append(error.message)
    fault = faults[0] if faults else f"The {spec.role} model is missing: there is no {paths[0]}."
    raise ModelNotFoundError(f"{fault} The trainer's own is {spec.hub} on the Hugging Face hub.")
