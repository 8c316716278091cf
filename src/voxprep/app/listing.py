"""Chooses which rows the page lists, and in what order."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from voxprep.app.guard import Refusal
from voxprep.app.rows import STATUSES
from voxprep.app.table import ClipTable, folded
from voxprep.stages.measure.scales import MEASURES

_DIGITS = re.compile(r"\d+")


class Query(BaseModel):
    """An empty filter lets every row through."""

    model_config = ConfigDict(extra="forbid")

    search: str = ""
    status: Literal["", "kept", "flagged", "fine", "skipped", "excluded"] = ""
    cause: str = ""
    reason: str = ""
    speaker: str = ""
    language: str = ""
    edit: Literal["", "any", "pending"] = ""
    sort: str = "worst"
    reverse: bool = False


def listed(table: ClipTable, query: Query) -> NDArray[np.uint64]:
    """The ids of the rows that match. Rows that tie stay in the input's order."""
    labels = table.labels
    wanted = {
        "status": ["flagged", "fine"] if query.status == "kept" else [query.status],
        "causes": [causes for causes in labels["causes"].known if query.cause in causes.split()],
        "edit": ["pending", "applied"] if query.edit == "any" else [query.edit],
    }
    matches = ~labels["status"].among([""])
    for name, column in labels.items():
        if value := getattr(query, "cause" if name == "causes" else name):
            matches &= column.among(wanted.get(name, [value]))
    found = np.flatnonzero(matches).tolist()
    for word in set(folded(query.search).split()):
        found = [index for index in found if word in table.searched[index]]
    rows = np.array(found, np.intp)
    keys = _keys(table, rows, query.sort)
    return table.ids[rows[np.argsort(-keys if query.reverse else keys, kind="stable")]]


def _keys(table: ClipTable, rows: NDArray[np.intp], sort: str) -> NDArray[Any]:
    if sort == "input":
        return np.asarray(table.places)[rows]
    if sort == "worst":
        ranks = table.labels["status"].ranks(STATUSES)
        return (100 * ranks - np.asarray(table.index.severity, np.float64))[rows]
    if sort in MEASURES:
        return table.measure(sort)[rows]
    if sort in ("speaker", "language"):
        return table.labels[sort].ranks(sorted(table.labels[sort].known, key=natural))[rows]
    if sort in ("name", "text"):
        names = table.columns["name"]
        texts = [natural(names[i]) if sort == "name" else table.searched[i] for i in rows.tolist()]
        return np.argsort(sorted(range(len(texts)), key=texts.__getitem__))
    raise Refusal(400, "bad-request", f"The clips cannot be sorted by {sort!r}.")


def natural(name: str) -> str:
    """Give a key that puts take2 before take10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(12), name.casefold())


def counts(table: ClipTable) -> dict[str, dict[str, int]]:
    """How many rows each value of each filter has."""
    found = {name: column.counts() for name, column in table.labels.items()}
    causes: Counter[str] = Counter()
    for together, number in found.pop("causes").items():
        causes.update(dict.fromkeys(together.split(), number))
    return found | {"cause": dict(causes.most_common())}
