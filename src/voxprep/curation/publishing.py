"""Writing the catalog, `report.html` and `clips.csv`, unless nothing that they show has changed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from voxprep.curation import catalog
from voxprep.curation.catalog import Header
from voxprep.curation.reports.tally import Doubt, Tally
from voxprep.curation.rows import Outcome
from voxprep.engine import fingerprints
from voxprep.engine.atomic import Stamp, digest_of
from voxprep.engine.lists import replace_lists
from voxprep.engine.ownership import are_intact
from voxprep.engine.plan import WHOLE_SET
from voxprep.engine.report import Flagged
from voxprep.engine.result import Result
from voxprep.engine.stages import Stage, flattened
from voxprep.engine.state import State
from voxprep.engine.walk import Walk
from voxprep.errors import OutputError

PAGE, SHEET = "report.html", "clips.csv"
FILES = (catalog.CATALOG, PAGE, SHEET)
_STEP = "reports"
_REVISION = 1
"""Raised whenever the same clips would give other rows, flags or reports."""
# These say where the work runs, and have no bearing on the set.
_UNREPORTED = ("device", "workers", "ray", "target", "version")


@dataclass(frozen=True)
class Run:
    """What the reports say of a run besides its clips."""

    command: str
    arguments: dict[str, Any]
    target: str
    version: str
    editable: list[str]
    stages: Sequence[Stage]
    seconds: float
    models: dict[str, str]
    notes: list[str]
    stale_edits: list[dict[str, Any]]
    sounds: Callable[[str], Mapping[str, str]]

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments.items() if name not in _UNREPORTED}

    def settings(self) -> dict[str, dict[str, Any]]:
        """Each stage's plain settings, defaults included."""
        return {
            stage.name: plain
            for stage in flattened(self.stages)
            if (plain := _plain(fingerprints.settings_of(stage)))
        }


def _plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if isinstance(value, str | int | float)}


def publish(run: Run, outcome: Outcome, walk: Walk, state: State) -> None:
    """Also tells the walk's report of the flags."""
    release = metadata.version("voxprep")
    facts = [run.command, run.arguments, run.settings(), run.seconds, run.models, run.notes, run.stale_edits]
    digest = fingerprints.digest([release, _REVISION, str(walk.out), facts, outcome.digest()])
    stored = walk.ledger.results[_STEP].get(WHOLE_SET)
    stamps = stored.files if stored and stored.fingerprint == digest else {}
    if not stored or stamps.keys() != set(FILES) or not are_intact(walk.out, stamps)[0]:
        walk.ledger.forget(_STEP, [WHOLE_SET])
        stored = Result(digest, *_write(run, outcome, release, walk, state))
        walk.ledger.store(_STEP, {WHOLE_SET: stored})
    stored.used = True
    walk.report.flagged = [Flagged(*fields) for fields in stored.value]


def _write(
    run: Run, outcome: Outcome, release: str, walk: Walk, state: State
) -> tuple[list[Doubt], dict[str, Stamp]]:
    """The flags of the kept clips, and the files that were written."""
    from voxprep.curation.reports.page import render_page
    from voxprep.curation.reports.sheet import Sheet

    measured, flags = outcome.judge()
    sheet, tally = Sheet(), Tally()

    def lines() -> Iterator[bytes]:
        for row in outcome.rows(measured, flags):
            sheet.add(row)
            tally.add(row)
            yield catalog.encode_row(row)

    header = Header(
        format=catalog.FORMAT,
        command=run.command,
        arguments=run.arguments,
        out=str(walk.out),
        target=run.target,
        editable=run.editable,
        stale_edits=run.stale_edits,
    )
    stamps = {catalog.CATALOG: catalog.write_catalog(walk.out, header, lines())}
    measured.clear()
    about = {
        "target": run.target,
        "version": run.version,
        "release": release,
        "seconds": run.seconds,
        "options": run.options(),
        "settings": run.settings(),
        "models": {role: origin.removeprefix(f"{walk.out}{os.sep}") for role, origin in run.models.items()},
        "notes": run.notes,
        "stale_edits": run.stale_edits,
    }
    reports = {PAGE: render_page(tally, run.sounds, about), SHEET: sheet.encoded()}
    stamps |= {name: stamp for name, data in reports.items() if (stamp := _replace(name, data, walk, state))}
    return tally.flagged(), stamps


def _replace(name: str, content: bytes, walk: Walk, state: State) -> Stamp | None:
    """A report is not worth failing a finished set for, if it is open in Excel or its name is taken."""
    try:
        walk.ownership.check([name])
    except OutputError:
        walk.report.notes.append(f"{walk.out / name} is not voxprep's, so that report was not written.")
        return None
    walk.ownership.claim([name])
    try:
        walk.report.notes += replace_lists(walk.out, {name: content}, state.table(f"report-{name}"), ())
    except (OutputError, PermissionError) as error:
        if not isinstance(error.__context__ or error, PermissionError):
            raise
        walk.report.notes.append(f"{walk.out / name} is out of date: close it, and run again.")
        return None
    return Stamp(len(content), (walk.out / name).stat().st_mtime_ns, digest_of(content))
