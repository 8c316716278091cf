"""Writing the catalog, `report.html` and `clips.csv`, unless nothing that they show has changed."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from voxprep.blocks.signature import installation
from voxprep.engine import fingerprints
from voxprep.engine.atomic import Draft, Stamp
from voxprep.engine.items import Item
from voxprep.engine.ledger import Result
from voxprep.engine.lists import replace_lists
from voxprep.engine.ownership import are_intact
from voxprep.engine.plan import WHOLE_SET
from voxprep.engine.report import Flagged, Report
from voxprep.engine.run import Run
from voxprep.engine.stages import Stages, flattened
from voxprep.engine.state import State
from voxprep.errors import OutputError, as_option, word, worded_by
from voxprep.reports import catalog
from voxprep.reports.catalog import Header, Row
from voxprep.reports.index import INDEX, Index, last_line
from voxprep.reports.paths import Shortener
from voxprep.reports.rows import Outcome, Rows, unheard_row
from voxprep.reports.sheet import HEADER, Sheet
from voxprep.reports.tally import Doubt, Tally
from voxprep.stages.edit.log import MADE, REPLACED, Anchor, Changes, merged

PAGE, SHEET = "report.html", "clips.csv"
FILES = (catalog.CATALOG, PAGE, SHEET)
STEP = "reports"
_REVISION = 5
"""Raised whenever the same clips would give other rows, flags or reports."""
_UNREPORTED = ("target", "version")


@dataclass(frozen=True)
class About:
    """What the reports say of a run besides its clips."""

    root: Path
    command: str
    arguments: dict[str, Any]
    target: str
    version: str
    editable: list[str]
    stages: Stages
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


def publish(about: About, outcome: Outcome, run: Run, state: State) -> None:
    """Write the reports, and give the run's report its flags."""
    release = metadata.version("voxprep")
    facts = [
        about.command,
        about.arguments,
        about.settings(),
        about.seconds,
        about.models,
        about.notes,
        about.stale_edits,
        _listened(run.report),
        _conclusion(run.report),
    ]
    # Other code has no memos of the blocks' rows, and should make them now and not at the first change.
    code = installation() if run.store.is_large else release
    digest = fingerprints.digest([code, _REVISION, str(run.out), facts, outcome.digest()])
    stored = run.ledger.get(STEP, WHOLE_SET)
    stamps = stored.files if stored and stored.fingerprint == digest else {}
    if not stored or stamps.keys() != set(FILES) or not are_intact(run.out, stamps)[0]:
        run.ledger.forget(STEP, [WHOLE_SET] if stored else [])
        with worded_by(as_option):
            stored = Result(digest, *_write(about, outcome, release, run, state))
        run.ledger.store(STEP, {WHOLE_SET: stored})
    run.ledger.use(STEP, [WHOLE_SET])
    run.report.flagged = [Flagged(*fields) for fields in stored.value]


def _listened(report: Report) -> dict[str, Any]:
    return {
        "voices": [(voice.number, voice.name, voice.seconds, voice.kept) for voice in report.voices],
        "cleaned": report.cleaned,
        "unchecked": report.unchecked,
    }


def _conclusion(report: Report) -> dict[str, Any]:
    return {name: getattr(report, name) for name in ("advised_minutes", "enough", "missing_sounds", "next")}


def _write(
    about: About, outcome: Outcome, release: str, run: Run, state: State
) -> tuple[list[Doubt], dict[str, Stamp]]:
    """The flags of the kept clips, and the files that were written."""
    from voxprep.reports.page import render_page

    tally, trainer = Tally(), about.arguments.get("trainer")
    short = Shortener(about.root, run.out, trainer and Path(trainer))
    notes = list(map(word, about.notes))
    header = Header(
        format=catalog.FORMAT,
        command=about.command,
        arguments=about.arguments,
        out=str(run.out),
        target=about.target,
        editable=[field for field in about.editable if field != "cut" or not outcome.in_pieces],
        stale_edits=about.stale_edits,
        loose_edits=_loose_edits(outcome),
        is_written=bool(outcome.kept),
        unchecked=run.report.unchecked,
        summary={
            **{"kept": len(outcome.kept), "seconds": about.seconds, "notes": notes},
            **_listened(run.report),
            **_conclusion(run.report),
        },
    )
    with Draft(run.out) as lines, Draft(run.out) as sheet, Draft(run.out) as index, Draft(run.out) as page:
        lines.write(catalog.encode_row(header))
        sheet.write(HEADER)
        of_lines = of_index = 0
        for own_lines, own_sheet, own_index, own_tally in _parts(outcome, short):
            lines.write(own_lines)
            sheet.write(own_sheet)
            index.write(own_index)
            tally.merge(own_tally)
            of_lines, of_index = zlib.crc32(own_lines, of_lines), zlib.crc32(own_index, of_index)
        index.write(last_line(of_lines, of_index))
        stamps = {catalog.CATALOG: lines.commit(catalog.CATALOG)}
        index.commit(INDEX)
        page.write(render_page(tally, about.sounds, _facts(about, release, notes, short, run.report)))
        reports = {PAGE: page, SHEET: sheet}
        stamps |= {
            name: stamp for name, draft in reports.items() if (stamp := _replace(name, draft, run, state))
        }
    return tally.flagged(), stamps


_Part = tuple[bytes, bytes, bytes, tuple[Any, ...]]
"""What some rows add to the catalog, the sheet, the index and the tally."""


def _parts(outcome: Outcome, short: Shortener) -> Iterator[_Part]:
    is_written = bool(outcome.kept)
    for block, rows in outcome.blocks():
        yield block.fact(partial(_part_of_items, rows, short, is_written))
    yield _part(map(unheard_row, outcome.unheard), short, is_written)


def _part_of_items(rows: Rows, short: Shortener, is_written: bool, items: list[Item]) -> _Part:
    return _part(rows.of(items), short, is_written)


def _part(rows: Iterable[Row], short: Shortener, is_written: bool) -> _Part:
    lines, sheet, index, tally = [], Sheet(), Index(), Tally()
    for row in rows:
        if (cut := row["edit"].get("cut")) == MADE:
            row["is_made"] = True
        if not is_written:
            row["edit"] = {}
        lines.append(catalog.encode_row(row))
        index.add(row, lines[-1])
        if cut != REPLACED:
            sheet.add(shared := short.row(row))
            # Flags name their recordings in full, for the run's own report.
            tally.add(shared if row["reason"] else row)
    return b"".join(lines), sheet.encoded(), index.packed(), tally.packed()


def _facts(about: About, release: str, notes: list[str], short: Shortener, report: Report) -> dict[str, Any]:
    return {
        "target": about.target,
        "version": about.version,
        "release": release,
        **_listened(report),
        "seconds": about.seconds,
        **short.within({"options": about.options(), "settings": about.settings(), "models": about.models}),
        "notes": list(map(short.text, notes)),
        **_conclusion(report) | {"next": [short.command(line) for line in report.next]},
        "stale_edits": [edit | {"source": short.path(edit["source"])} for edit in about.stale_edits],
    }


def _loose_edits(outcome: Outcome) -> list[tuple[Anchor, Changes]]:
    corrections = outcome.corrections
    standing = merged(corrections.edits)
    for item in outcome.items.unkeyed() if standing else ():
        whole = item.whole if outcome.in_pieces else None
        (start, end, channel), *_ = corrections.history(item.clip, whole)
        key, track = corrections.matches.key(item.clip.source), item.clip.selection.track + 1
        for span in ((start, end), *([(whole.start, whole.end)] if whole else [])):
            standing.pop(Anchor(key, item.recording, *span, channel, track), None)
    return list(standing.items())


def _replace(name: str, content: Draft, run: Run, state: State) -> Stamp | None:
    """A report is not worth failing a finished set for, if it is open in Excel or its name is taken."""
    try:
        run.ownership.check([name])
    except OutputError:
        run.report.notes.append(f"{run.out / name} is not voxprep's, so that report was not written.")
        return None
    run.ownership.claim([name])
    try:
        run.report.notes += replace_lists(run.out, {name: content}, state.table(f"report-{name}"), ())
    except (OutputError, PermissionError) as error:
        if not isinstance(error.__context__ or error, PermissionError):
            raise
        run.report.notes.append(f"{run.out / name} is out of date: close it, and run again.")
        return None
    return Stamp((status := (run.out / name).stat()).st_size, status.st_mtime_ns, content.digest)
