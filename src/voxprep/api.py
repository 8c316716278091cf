"""The Python interface. Its options are the command line's, with underscores for dashes.

Settings are imported inside the functions, so that worker processes and `--help` do not load pydantic.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from voxprep.blocks.store import Store
from voxprep.engine.report import Progress, Report, TooManySkippedError
from voxprep.engine.stages import Step
from voxprep.errors import word
from voxprep.readers.files import absolute
from voxprep.readers.read import Input, read_corpus
from voxprep.targets import make_target, require_target, settings_class
from voxprep.targets.check.report import CheckReport

PathLike = str | os.PathLike[str]


def prepare(
    target: str,
    input: Input,
    out: PathLike,
    *,
    steps: Sequence[Step] | None = None,
    progress: Progress | None = None,
    **options: object,
) -> Report:
    """Make `out` the `target` trainer's training set for `input`, computing only what has changed.

    `options` are the target's settings and those of the run: docs/reference.md lists them. Settings are saved
    in `out` and kept until they are changed, and None gives one its default again. `settings` is a
    `voxprep.toml` or a `Settings` to start from. Raises `VoxprepError` when the run cannot go on, and its
    subclass `TooManySkippedError`, which holds the report, when too little is kept.
    """
    return _run("prepare", require_target(target), input, out, steps, progress, options)


def align(input: Input, out: PathLike, *, progress: Progress | None = None, **options: object) -> Report:
    """Write word and phone timings for `input` to `out`, with an aligner trained on `input` itself.

    With a `vits` model, write that checkpoint's token alignments instead. Otherwise it is like `prepare`.
    """
    return _run("align", "", input, out, None, progress, options)


def update(
    out: PathLike,
    *,
    steps: Sequence[Step] | None = None,
    progress: Progress | None = None,
    **options: object,
) -> Report:
    """Bring a set up to date, with the target, input and settings that are saved in it.

    It takes the options of `prepare`, and raises as that does.
    """
    return _run("update", "", (), out, steps, progress, options)


def check(
    target: str, folder: PathLike, *, progress: Progress | None = None, **options: object
) -> CheckReport:
    """Audit a prepared folder, whoever made it. It changes nothing, and loads no model without `audit`.

    Problems are in the report. Raises `VoxprepError` if the folder cannot be read or is of another kind.
    """
    from voxprep.request import known_options
    from voxprep.settings import CheckOptions
    from voxprep.targets.check.run import run_check

    kind = settings_class(require_target(target))
    names = [name for name, declared in kind.declarations().items() if declared.option.check_help]
    given = known_options(target, options, [*names, *CheckOptions.model_fields])
    own = CheckOptions.of({name: given.pop(name, None) for name in CheckOptions.model_fields})
    return run_check(
        make_target(kind.of(given)), absolute(Path(folder)), own.config, own.workers, progress or Progress()
    )


def _run(
    command: str,
    target: str,
    input: Input,
    out: PathLike,
    steps: Sequence[Step] | None,
    progress: Progress | None,
    options: Mapping[str, object],
) -> Report:
    from voxprep.engine.build import MEMOS
    from voxprep.pipeline import Pipeline
    from voxprep.request import Request, naming_inherited
    from voxprep.reuse.pipeline import SecondPipeline, finished_input
    from voxprep.stages.user import user_steps

    source = absolute(Path(input)) if isinstance(input, str | os.PathLike) else None
    own = user_steps(steps or ())
    names = None if steps is None else [step.name for step in own]
    request = Request.resolve(command, target, source, absolute(Path(out)), names, options)
    inherited = [request.inherited] if request.inherited and command != "update" else []
    with naming_inherited(request.inherited), closing(Store(request.out / MEMOS)) as store:
        exporter = make_target(request.settings)
        if request.run.ray is not None:
            from voxprep.engine.cluster import check_address

            check_address(request.run.ray)
        notes: list[str] = []
        if first := finished_input(request, notes):
            pipeline: Pipeline = SecondPipeline(request, exporter, first, own, progress or Progress())
        else:
            hints = request.settings.hints(needs_text=exporter.needs_text)
            corpus = read_corpus(request.input or input, hints, store=store)
            corpus.notes += notes
            pipeline = Pipeline(request, exporter, corpus, own, progress or Progress())
        try:
            return _worded(pipeline.run(), [*pipeline.notes, *inherited])
        except TooManySkippedError as error:
            _worded(error.report, [*pipeline.notes, *inherited])
            raise


def _worded(report: Report, notes: Sequence[str]) -> Report:
    """Add the notes on settings, and spell the settings in all messages for the current front end."""
    report.notes = [word(note) for note in (*report.notes, *notes)]
    report.skipped = [replace(skip, message=word(skip.message)) for skip in report.skipped]
    return report
