"""What the commands that build a folder share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from voxprep.cli.bars import showing_progress
from voxprep.cli.output import print_json, stop, stopping_cleanly
from voxprep.cli.summary import show_report
from voxprep.engine.report import Report, TooManySkippedError


def run_build(build: Callable[..., Report], /, *, as_json: bool, **arguments: Any) -> None:
    """Call `build` with progress and a summary, or exit with the cause."""
    with stopping_cleanly(as_json=as_json):
        try:
            with showing_progress() as progress:
                report, error = build(**arguments, progress=progress), None
        except TooManySkippedError as too_many:
            report, error = too_many.report, too_many
    if as_json:
        print_json(report.to_dict() | ({"error": str(error)} if error else {}))
    else:
        show_report(report)
    if error:
        raise stop(error)
