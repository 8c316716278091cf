"""Holds the catalog's rows, in columns that follow the edits."""

from __future__ import annotations

import json
import tempfile
import unicodedata
import weakref
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from voxprep.app.rows import flags_of, status_of, written
from voxprep.errors import InputError, OutputError
from voxprep.reports.catalog import CATALOG, Row, anchor_of, encode_row, open_lines
from voxprep.reports.index import Index
from voxprep.stages.edit.log import Anchor, Changes
from voxprep.stages.measure.scales import MEASURES


def folded(text: str) -> str:
    """Fold a text for searching: without case, and with full-width letters as plain ones."""
    return unicodedata.normalize("NFKC", text).casefold()


class Labels:
    """A column of few distinct values, each held once."""

    def __init__(self, values: Iterable[str | None]) -> None:
        self.known: dict[str, int] = {}
        self.codes = array("I", [self.known.setdefault(value or "", len(self.known)) for value in values])

    def put(self, index: int, value: str | None) -> None:
        if index == len(self.codes):
            self.codes.append(0)
        self.codes[index] = self.known.setdefault(value or "", len(self.known))

    def among(self, values: Iterable[str]) -> NDArray[np.bool_]:
        return np.isin(self.codes, [self.known[value] for value in values if value in self.known])

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes, minlength=len(self.known)).tolist()
        return {value: counts[code] for value, code in sorted(self.known.items()) if value and counts[code]}

    def ranks(self, order: Iterable[str]) -> NDArray[np.intp]:
        """Each row's place in that order."""
        places = {value: place for place, value in enumerate(order)}
        return np.array([places[value] for value in self.known], np.intp).take(np.asarray(self.codes))


class ClipTable:
    """The catalog's rows, followed by those of the clips that edits have made since."""

    def __init__(self, out: Path) -> None:
        # A copy, since a run replaces the catalog, which on Windows it cannot do to an open file.
        self._spool, checksum = tempfile.TemporaryFile(), 0  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        with open_lines(out) as (self.header, file):
            while block := file.read(1 << 20):
                self._spool.write(block)
                checksum = zlib.crc32(block, checksum)
        self.index = Index.load(out, checksum) or self._scanned(out)
        self.columns = columns = self.index.columns
        self.ids = _distinct(self.index.ids)
        self._at: defaultdict[tuple[Any, ...], list[int]] = defaultdict(list)
        for index, anchor in enumerate(zip(*(columns[name] for name in _ANCHOR), strict=True)):
            self._at[anchor].append(index)
            if (whole := columns["whole"][index]) and tuple(whole) != anchor[2:4]:
                self._at[*anchor[:2], *whole, *anchor[4:]].append(index)
        self.places = list(range(len(self.ids)))
        """Each row's place in the input's order."""
        self.texts: list[str | None] = list(columns["text"])
        parts = zip(self.texts, columns["name"], columns["speaker"], columns["key"], strict=True)
        self.searched = [_searched(*own) for own in parts]
        found = zip(columns["reason"], columns["causes"], strict=True)
        self.labels = {name: Labels(columns[name]) for name in ("reason", "causes", "speaker", "language")}
        self.labels["status"] = Labels("skipped" if r else "flagged" if c else "fine" for r, c in found)
        self.labels["edit"] = Labels([None] * len(self.ids))
        self._sorted_ids()

    def _scanned(self, out: Path) -> Index:
        index = Index()
        self._spool.seek(0)
        try:
            for line in self._spool:
                index.add(json.loads(line), line)
        except (KeyError, TypeError, AttributeError, ValueError):
            raise InputError(f"{out / CATALOG} is damaged. Run voxprep prepare again.") from None
        with suppress(OutputError):
            index.save(out)
        return index

    def _sorted_ids(self) -> None:
        self._by_id = np.argsort(self.ids)
        self._ranked = self.ids[self._by_id]

    def append(self, row: Row, beside: int) -> None:
        """Add a row, at another's place in the input's order. `set_edit` must follow."""
        self._spool.seek(self.index.ends[-1])
        self._spool.write(line := encode_row(row))
        self.index.add(row, line)
        self._at[anchor_of(row, "")].append(len(self.ids))
        self.ids = np.append(self.ids, np.uint64(self.index.ids[-1]))
        self._sorted_ids()
        self.places.append(self.places[beside])
        self.texts.append(None)
        self.searched.append("")
        for labels in self.labels.values():
            labels.put(len(self.ids) - 1, None)

    def set_edit(self, index: int, row: Row, edit: Changes) -> bool:
        """Let searches and filters see a row with this edit. Tell whether the row has come or gone."""
        if row["flags"] and edit.get("text") != row["edit"].get("text"):
            row = self.row(index)
        now, status, labels = written(row, edit), status_of(row, edit), self.labels
        was_listed = labels["status"].codes[index] != labels["status"].known.get("")
        labels["status"].put(index, status)
        labels["reason"].put(index, row["reason"] if status == "skipped" else None)
        labels["causes"].put(index, status and " ".join(flag["cause"] for flag in flags_of(row, edit)))
        labels["speaker"].put(index, status and now["speaker"])
        labels["language"].put(index, status and now["language"])
        labels["edit"].put(
            index, status and ("pending" if edit != row["edit"] else "applied" if edit else "")
        )
        self.texts[index] = now["text"]
        self.searched[index] = _searched(now["text"], row["name"], now["speaker"], row["key"])
        return was_listed != bool(status)

    def row(self, index: int) -> Row:
        start, end = self.index.ends[index : index + 2]
        self._spool.seek(start)
        row: Row = json.loads(self._spool.read(end - start))
        return row

    def brief(self, index: int) -> Row:
        """Give the part of a row that edits need, several times as fast as `row` gives all of it."""
        row = {name: column[index] for name, column in self.columns.items()}
        row["edit"], row["unedited"] = row["edit"] or {}, row["unedited"] or {}
        row["selection"] = (row["track"] - 1,)
        row["flags"] = [{"cause": cause} for cause in row["causes"].split()]
        return cast("Row", row)

    def id_at(self, index: int) -> str:
        return f"{self.ids[index]:016x}"

    def indices_of(self, ids: NDArray[np.uint64]) -> list[int]:
        """Give the rows that have these ids, leaving out those that are gone or not listed."""
        if not len(self.ids):
            return []
        found = self._by_id[np.searchsorted(self._ranked, ids).clip(max=len(self.ids) - 1)]
        is_there = (self.ids[found] == ids) & ~self.labels["status"].among([""])[found]
        return list(found[is_there].tolist())

    def index_of(self, id: str) -> int | None:
        wanted, status = np.uint64(int(id, 16)), self.labels["status"]
        found = self._by_id[np.searchsorted(self._ranked, wanted) :][:1].tolist()
        is_there = found and self.ids[found[0]] == wanted and status.codes[found[0]] != status.known.get("")
        return found[0] if is_there else None

    def rows_at(self, anchor: Anchor) -> list[int]:
        """Give the rows that an edit with this anchor concerns."""
        return self._at.get(anchor, [])

    def rows_of(self, key: str) -> list[int]:
        """Give the rows of the recording with this path from the input's folder."""
        return [index for index, own in enumerate(self.columns["key"]) if own == key]

    def measure(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self.index.measures, np.float32)[list(MEASURES).index(name) :: len(MEASURES)]


_ANCHOR = ("key", "audio", "start", "end", "channel", "track")


def _searched(text: str | None, name: str, speaker: str | None, key: str) -> str:
    return folded(f"{text or ''}\n{name}\n{speaker or ''}\n{key}")


def _distinct(hashes: Iterable[int]) -> NDArray[np.uint64]:
    """Make ids from hashes. A clip that is listed twice has two rows with one hash."""
    ids = np.array(hashes, np.uint64)
    order = np.argsort(ids, kind="stable")
    ranked = ids[order]
    ids[order] += (np.arange(len(ids)) - np.searchsorted(ranked, ranked)).astype(np.uint64)
    return ids
