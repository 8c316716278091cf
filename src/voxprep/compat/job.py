"""What all stand-ins do: run steps on their clips, reuse what holds, and account for every clip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxprep.compat.advice import without_options
from voxprep.compat.receipts import Receipts
from voxprep.corpus.clip import Clip
from voxprep.engine import fingerprints
from voxprep.engine.atomic import unwritable
from voxprep.engine.digests import digest_or_error
from voxprep.engine.hardware import Hardware
from voxprep.engine.runner import Runner
from voxprep.engine.stages import Step, Task
from voxprep.errors import ClipError

_PROGRESS_LINES = 10


def show(line: str) -> None:
    # In one write, so that the lines of parts that share a console stay whole.
    print(f"{line}\n", end="", flush=True)


@dataclass
class Job:
    """One run of a script in `out`. `outputs` names all the files that the script may make for a clip."""

    title: str
    out: Path
    hardware: Hardware
    outputs: Callable[[Clip], Iterable[str]]
    write_line: Callable[[str], None] = show
    changed: set[str] = field(default_factory=set)
    """The files that were written or removed."""
    _skipped: Counter[str] = field(default_factory=Counter)

    def say(self, message: str) -> None:
        self.write_line(f"[voxprep {self.title}] {without_options(message)}")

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

    def run(self, step: Step[Any], tasks: Sequence[Task], *, reads_source: bool = True) -> list[Task]:
        """The tasks that the step could do, in order, with its value added.

        With `reads_source`, a clip's `source` must be the file that the step reads.
        """
        receipts = Receipts(self.out, step.name)
        values: dict[str, Any] = {}
        todo: dict[str, tuple[Task, str]] = {}
        for task, fingerprint in self._fingerprinted(step, tasks, reads_source):
            stored = receipts.find(receipt_key(step, task.clip))
            if stored and stored.fingerprint == fingerprint:
                values[task.clip.name] = stored.value
            else:
                todo[task.clip.name] = task, fingerprint
        if tasks:
            self.say(f"{step.name}: {len(todo)} to compute, {len(values)} unchanged")
        values |= self._compute(step, todo, receipts)
        done = (task for task in tasks if task.clip.name in values)
        return [Task(task.clip, {**task.values, step.name: values[task.clip.name]}) for task in done]

    def finish(self, kept: Sequence[Task]) -> int:
        """Sum up, and give the exit status: 1 if there were clips and none could be done."""
        for note in self.hardware.notes:
            self.note(note)
        causes = ", ".join(f"{count} {reason}" for reason, count in self._skipped.most_common())
        self.say(f"{len(kept)} done, {self._skipped.total()} skipped" + (f" ({causes})." if causes else "."))
        return 1 if self._skipped and not kept else 0

    def _fingerprinted(
        self, step: Step[Any], tasks: Sequence[Task], reads_source: bool
    ) -> Iterator[tuple[Task, str]]:
        files = [file for model in fingerprints.models_of([step]) for file in model.files]
        files += [task.clip.source for task in tasks if reads_source]
        with ThreadPoolExecutor(4) as pool:
            digests = dict(zip(files, pool.map(digest_or_error, files), strict=True))
        base = fingerprints.of_stage(step, digests, self.hardware.lossy)
        for task in tasks:
            source = digests[task.clip.source] if reads_source else ""
            if isinstance(source, OSError):
                reason = "missing-file" if isinstance(source, FileNotFoundError) else "unreadable-file"
                message = (
                    f"{task.clip.source} cannot be read: {source.strerror}. Check the path. "
                    "Any files made from it earlier are kept."
                )
                # What was made of a recording that is gone may be its last copy.
                self.skip(task.clip, ClipError(reason, message), clean=False)
            else:
                yield (
                    task,
                    fingerprints.of_result(base, source, [step.reads(task.clip, None), task.values], ()),
                )

    def _compute(
        self, step: Step[Any], todo: dict[str, tuple[Task, str]], receipts: Receipts
    ) -> dict[str, Any]:
        values, done, shown = {}, 0, 0
        with Runner(self.hardware) as runner:
            for results in runner.run(step, [task for task, _ in todo.values()], self.out):
                for name, result in results.items():
                    task, result.fingerprint = todo[name]
                    if result.skip:
                        self.skip(task.clip, result.skip)
                        continue
                    receipts.store(receipt_key(step, task.clip), result)
                    self.changed.update(result.files)
                    values[name] = result.value
                done += len(results)
                if (reached := _PROGRESS_LINES * done // len(todo)) > shown:
                    shown = reached
                    self.say(f"{step.name}: {done}/{len(todo)}")
        return values


def receipt_key(step: Step[Any], clip: Clip) -> object:
    """With the files in it, the results of two versions can stand side by side."""
    return [clip.name, *step.files(clip)]


def _where(clip: Clip) -> str:
    return f"{clip.name} ({clip.listed_in}, line {clip.line})" if clip.line else clip.source.name
