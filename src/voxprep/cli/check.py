"""`voxprep check`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from voxprep import api
from voxprep.cli import options
from voxprep.cli.bars import showing_progress
from voxprep.cli.options import option
from voxprep.cli.output import print_json, say, stopping_cleanly
from voxprep.cli.summary import count, show_notes
from voxprep.targets.audit.kinds import TRAINERS
from voxprep.targets.audit.report import CheckReport, Effect, Problem

_SHOWN = 5
_EFFECTS = {
    Effect.STOPS: "stops training",
    Effect.RUINED: "trained on as wrong data",
    Effect.DROPPED: "left out of training",
    Effect.FLAWED: "trained on all the same",
    Effect.UNUSED: "not read in training",
}


def check(
    target: Annotated[str, typer.Argument(metavar="TARGET", help=f"The trainer: {', '.join(TRAINERS)}.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A prepared set, whoever made it.")],
    version: Annotated[
        str | None, option("Trainer", "V", "The trainer's version or variant. The default suits the folder.")
    ] = None,
    layout: Annotated[
        str | None,
        option("Trainer", "NAME", "rvc, rvc-legacy or applio; coqui or ljspeech. The folder tells."),
    ] = None,
    trainer: Annotated[
        Path | None, option("Trainer", "DIR", "The install, where the lists' relative paths start.")
    ] = None,
    config: Annotated[
        Path | None, option("Trainer", "FILE", "The training config, if not in FOLDER.")
    ] = None,
    workers: Annotated[int | None, option("Running", "N", "Threads that read files.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find why training would crash, lose clips or sound wrong. It loads no model and changes nothing."""
    with stopping_cleanly(as_json=as_json), showing_progress() as progress:
        report = api.check(
            target,
            folder,
            version=version,
            trainer=trainer,
            config=config,
            workers=workers,
            progress=progress,
            layout=layout,
        )
    if as_json:
        print_json(report.to_dict())
    else:
        _show(report)
    if report.problems:
        raise typer.Exit(1)


def _show(report: CheckReport) -> None:
    kinds = defaultdict(list)
    for problem in sorted(report.problems, key=lambda problem: list(Effect).index(problem.effect)):
        kinds[problem.reason].append(problem)
    for reason, problems in kinds.items():
        _show_kind(reason, problems, report.remedies[reason])
    show_notes(report.notes)
    layout = f" ({report.layout})" if report.layout and report.layout != report.target else ""
    found = count(len(report.problems), "problem") if report.problems else "no problems"
    say(f"Checked {count(report.clips, 'clip')} for {report.target} {report.version}{layout}: {found}.")
    held = f", with {report.validation} more held out for validation" if report.validation else ""
    outcome = f"{count(report.training, 'clip')} ({report.minutes:.2f} minutes) will be trained on{held}."
    if report.stops:
        mended = "Without the problems that stop it, " if report.training else ""
        say(f"Training will fail as the set stands. {mended}{outcome}", "bold red")
    else:
        say(outcome, "bold yellow" if report.problems else "bold green")


def _show_kind(reason: str, problems: Sequence[Problem], remedy: str) -> None:
    effects = "; ".join(dict.fromkeys(_EFFECTS[problem.effect] for problem in problems))
    say(f"{reason}: {len(problems)} ({effects})", "red" if problems[0].effect is Effect.STOPS else "yellow")
    for problem in problems[:_SHOWN]:
        only = f" ({problem.trainer} only)" if problem.trainer else ""
        say(f"  {problem.name}{only}: {problem.message}")
    if len(problems) > _SHOWN:
        say(f"  {len(problems) - _SHOWN} more not shown. With --json, all are listed.")
    say(f"  Remedy: {remedy}", "bold")
