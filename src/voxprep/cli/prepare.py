"""`voxprep prepare`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from voxprep import api
from voxprep.cli import options
from voxprep.cli.bars import showing_progress
from voxprep.cli.options import option
from voxprep.cli.output import print_json, stop, stopping_cleanly
from voxprep.cli.summary import show_report
from voxprep.engine.report import Report, TooManySkippedError
from voxprep.targets import TARGETS


def prepare(
    context: typer.Context,
    target: Annotated[str, typer.Argument(metavar="TARGET", help=f"The trainer: {', '.join(TARGETS)}.")],
    input: options.Input,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder for the training set.")],
    version: options.Version = None,
    trainer: options.Trainer = None,
    model: options.Model = None,
    language: options.Language = None,
    speaker: options.Speaker = None,
    audio_dir: options.AudioDir = None,
    encoding: options.Encoding = None,
    lexicon: options.Lexicon = None,
    device: options.Device = "auto",
    workers: options.Workers = None,
    precision: options.Precision = "auto",
    dry_run: Annotated[
        bool, option("Running", None, "Say what would be computed, and why.", "--dry-run")
    ] = False,
    overwrite: Annotated[
        bool, option("Running", None, "Replace files in the way that voxprep did not write.", "--overwrite")
    ] = False,
    max_skipped: Annotated[
        float, option("Running", "FRACTION", "Fail if a larger share is skipped. The default is 0.5.")
    ] = 0.5,
    as_json: options.Json = False,
) -> None:
    """Make a trainer's training set, or bring one up to date."""
    run_prepare(**context.params)


def run_prepare(*, as_json: bool, **arguments: Any) -> Report:
    """Prepare with progress and a summary, or exit with the cause."""
    with stopping_cleanly(as_json=as_json):
        try:
            with showing_progress() as progress:
                report, error = api.prepare(**arguments, progress=progress), None
        except TooManySkippedError as too_many:
            report, error = too_many.report, too_many
    if as_json:
        print_json(report.to_dict() | ({"error": str(error)} if error else {}))
    else:
        show_report(report)
    if error:
        raise stop(error)
    return report
