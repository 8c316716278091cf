"""A set under review: its catalog and its edits, followed as they change on the disk."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxprep.app.guard import Refusal
from voxprep.app.job import Job, version_of
from voxprep.app.listing import Query, counts, listed
from voxprep.app.rows import given, shown
from voxprep.app.table import ClipTable
from voxprep.engine.lists import UNFINISHED
from voxprep.engine.report import OTHER_VOICE
from voxprep.errors import VoxprepError
from voxprep.readers.files import EDITS
from voxprep.reports.catalog import CATALOG, Row, anchor_of
from voxprep.settings_file import refuse_if_copied
from voxprep.stages.edit.log import MADE, Anchor, Changes, Edit, add_step, changing, read_edits, undo_step
from voxprep.stages.edit.spans import Interval


class Review:
    """`run` counts the catalogs that were read, and `revision` also every change of the edits.

    `shape` counts the changes that added or took away rows. Hold `lock` to use `table` or `standing`.
    """

    def __init__(self, out: Path, job: Job | None = None) -> None:
        self.out, self.job = out, job or Job(out)
        self.lock, self._loading = threading.RLock(), threading.Lock()
        self._catalog_version = version_of(out / CATALOG)
        self.table = ClipTable(out)
        self.run = self.revision = self.shape = 0
        self.lexicon_run: int | None = None
        """The run after which the page last added to the lexicon."""
        self.standing: dict[Anchor, Changes] = {}
        self.loose: set[Anchor] = set()
        """The standing edits that have no row."""
        self._history: dict[Anchor, list[Changes]] = {}
        self._undone: list[list[Edit]] = []
        self._read_edits()
        self._show_applied()

    def state(self) -> dict[str, Any]:
        """Also notices what another process has done to the set."""
        # Taken first, so that a run is never said to be over before its catalog is read.
        job, problem = self.job.state, None
        try:
            self._follow_catalog()
            with self.lock:
                self._follow_edits()
        except VoxprepError as error:
            problem = str(error)
        with self.lock:
            header = self.table.header
            return {
                "name": self.out.name,
                **{key: header.get(key) for key in ("target", "editable", "unchecked")},
                **{"run": self.run, "revision": self.revision, "shape": self.shape},
                "counts": counts(self.table),
                "stale": len(self.stale()),
                "undo": bool(self._history),
                "redo": bool(self._undone),
                "apply": job,
                "problem": problem,
                "unfinished": job["phase"] != "running" and (self.out / UNFINISHED).exists(),
                "unwritten": not header.get("is_written", True),
                "outdated": self._is_outdated() or self.lexicon_run == self.run,
            }

    def _is_outdated(self) -> bool:
        """Tell whether the edits that have no row differ from those of the last run."""
        if (applied := self.table.header.get("loose_edits")) is None:
            return False
        return {tuple(a): changes for a, changes in applied} != {a: self.standing[a] for a in self.loose}

    def stale(self) -> list[Anchor]:
        """Give the edits that the last run found no clip for, and that still stand."""
        found = {(edit["source"], edit["start"], edit["end"]) for edit in self.table.header["stale_edits"]}
        return sorted((a for a in self.loose if (a.source, a.start, a.end) in found), key=str)

    def _follow_catalog(self) -> None:
        with self._loading:
            if (version := version_of(self.out / CATALOG)) != self._catalog_version:
                table = ClipTable(self.out)
                with self.lock:
                    self.table, self._catalog_version = table, version
                    self.run += 1
                    self._show(list(self.standing))
                    self._show_applied()

    def _follow_edits(self) -> None:
        if version_of(self.out / EDITS) != self._edits_version:
            self._read_edits()

    def _read_edits(self) -> None:
        version, edits, before = version_of(self.out / EDITS), read_edits(self.out), list(self._history)
        self._edits_version, self._history = version, {}
        for edit in edits:
            self._history.setdefault(edit.anchor, []).append(edit.changes)
        self._show({*before, *self._history})

    def _show_applied(self) -> None:
        columns = self.table.columns
        marks = zip(columns["edit"], columns["is_made"], columns["reason"], strict=True)
        self._show_rows(
            i for i, (edit, is_made, why) in enumerate(marks) if edit or is_made or why == "excluded"
        )

    def _show(self, anchors: Iterable[Anchor]) -> list[int]:
        """Work out what stands at these anchors, and return the rows that have come or gone."""
        indices: list[int] = []
        for anchor in anchors:
            changes = {f: value for made in self._history.get(anchor, ()) for f, value in made.items()}
            if changes := {field: value for field, value in changes.items() if value is not None}:
                self.standing[anchor] = changes
            else:
                self.standing.pop(anchor, None)
            if changes.get("cut") == MADE and not self.table.rows_at(anchor):
                self._add_row(anchor)
            indices += (rows := self.table.rows_at(anchor))
            (self.loose.add if changes and not rows else self.loose.discard)(anchor)
        return self._show_rows(dict.fromkeys(indices))

    def _show_rows(self, indices: Iterable[int]) -> list[int]:
        rows = ((index, self.table.brief(index)) for index in indices)
        moved = [index for index, row in rows if self.table.set_edit(index, row, self.edit_for(row))]
        self.revision += 1
        self.shape += bool(moved)
        return moved

    def _add_row(self, anchor: Anchor) -> None:
        """List a clip that an edit has made, and that no run has seen yet."""
        span, rows = Interval.of(anchor), self.rows_beside(anchor)
        if not rows or "cut" not in self.table.header["editable"]:
            return
        nearest = max(rows, key=lambda index: span.overlap(Interval.of(anchor_of(rows[index], ""))))
        row: Any = self.table.row(nearest)
        row |= given(row) | dict.fromkeys(("phones", "words", "cleaned", "doubts", "choices"))
        row |= {} if row["reason"] == OTHER_VOICE else {"reason": None, "message": None}
        row |= {"start": anchor.start, "end": anchor.end, "span": [anchor.start, anchor.end], "text": ""}
        row |= {"name": f"{PurePosixPath(anchor.source).stem}_{round(span.start * 1000):08}.wav"}
        row |= {"edit": {}, "unedited": {}, "flags": [], "is_made": True}
        row["measures"] = {} if anchor.end is None else {"duration": span.length}
        self.table.append(row, nearest)

    def rows_beside(self, anchor: Anchor) -> dict[int, Row]:
        """Give the brief rows of the same recording, track and channel, listed or not."""
        rows = ((index, self.table.brief(index)) for index in self.table.rows_of(anchor.source))
        sound = anchor._replace(start=None, end=None)
        return {i: row for i, row in rows if anchor_of(row, "")._replace(start=None, end=None) == sound}

    def edit_for(self, row: Row) -> Changes:
        changes = self.standing.get(anchor_of(row, ""), {})
        if row["whole"]:
            changes = changes | {"speaker": self.standing.get(anchor_of(row, "speaker"), {}).get("speaker")}
        editable = self.table.header["editable"]
        return {field: value for field, value in changes.items() if value is not None and field in editable}

    def order(self, query: Query) -> NDArray[np.uint64]:
        with self.lock:
            return listed(self.table, query)

    def row(self, id: str) -> Row:
        with self.lock:
            if (index := self.table.index_of(id)) is None:
                raise Refusal(404, "row-gone", "This clip is no longer in the set, or its recording changed.")
            return self.table.row(index)

    def rows(self, ids: Iterable[str]) -> dict[str, Any]:
        """Give the rows as the page shows them, and None for one that is gone."""
        with self.lock:
            found = {id: None if self.table.index_of(id) is None else self.row(id) for id in ids}
            rows = {id: row and shown(row, self.edit_for(row)) for id, row in found.items()}
            return {"revision": self.revision, "rows": rows}

    def original(self, id: str) -> str:
        """Find the row that this one repeats: by its sound, or by being listed again."""
        with self.lock:
            row, table = self.row(id), self.table
            others = {flag.get("other") for flag in row["flags"]} - {None}
            found = [index for index, name in enumerate(table.columns["name"]) if name in others]
            if not row["audio"]:
                name = Path(row["source"]).name
                likely = (i for i, key in enumerate(table.columns["key"]) if key.endswith(name))
                found += [
                    i for i in likely if table.row(i)["source"] == row["source"] and table.brief(i)["audio"]
                ]
            found.sort(key=lambda index: table.columns["reason"][index] is not None)
            if ids := [other for other in map(table.id_at, found) if other != id]:
                return ids[0]
        raise Refusal(404, "no-original", "No other row has this clip.")

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Hold the edits as they are on the disk, against other threads and processes."""
        with self.lock, changing(self.out):
            self._follow_edits()
            yield

    def commit(self, edits: Sequence[Edit]) -> dict[str, Any]:
        """Save edits as one step of undo. What was undone can be redone, unless it would replace these."""
        with self.editing():
            if any("cut" in edit.changes for edit in edits):
                recordings = {edit.anchor.source for edit in edits}
                self._undone = [
                    step
                    for step in self._undone
                    if not any("cut" in e.changes and e.anchor.source in recordings for e in step)
                ]
            fields = {(edit.anchor, field) for edit in edits for field in (*edit.changes, "cut")}
            self._undone = [
                step
                for step in self._undone
                if fields.isdisjoint((edit.anchor, field) for edit in step for field in edit.changes)
            ]
            return self._add(edits)

    def _add(self, edits: Sequence[Edit]) -> dict[str, Any]:
        step = add_step(self.out, edits) if edits else []
        for edit in step:
            self._history.setdefault(edit.anchor, []).append(edit.changes)
        return self._told(step)

    def undo(self) -> dict[str, Any]:
        with self.editing():
            if not (step := undo_step(self.out)):
                raise Refusal(409, "no-undo", "There is no edit to undo.")
            for edit in step:
                self._history[edit.anchor].pop()
                if not self._history[edit.anchor]:
                    del self._history[edit.anchor]
            self._undone.append(step)
            return self._told(step)

    def redo(self) -> dict[str, Any]:
        with self.editing():
            if not self._undone:
                raise Refusal(409, "no-redo", "There is no edit to redo.")
            told = self._add(self._undone[-1])
            self._undone.pop()
            return told

    def _told(self, step: Sequence[Edit]) -> dict[str, Any]:
        """Show a step that was just saved or undone, and say which rows it touched, added and took away."""
        self._edits_version, table = version_of(self.out / EDITS), self.table
        anchors = dict.fromkeys(edit.anchor for edit in step)
        moved = sorted(self._show(anchors), key=lambda index: table.columns["start"][index] or 0)
        touched = (table.id_at(index) for anchor in anchors for index in table.rows_at(anchor))
        ids = list(map(table.id_at, moved))
        added = [id for id in ids if table.index_of(id) is not None]
        return {
            "id": added[0] if added else next((id for id in touched if table.index_of(id) is not None), None),
            "count": len(anchors),
            "source": step[0].anchor.source if step else "",
            "changes": {field: value for edit in step[::-1] for field, value in edit.changes.items()},
            "added": added,
            "removed": [id for id in ids if id not in added],
            "shape": self.shape,
        }

    def start_apply(self) -> None:
        """Update the set with the settings of the latest run, whoever started it."""
        self._follow_catalog()
        refuse_if_copied(self.table.header["arguments"], self.table.header["out"], self.out)
        self.job.start()
