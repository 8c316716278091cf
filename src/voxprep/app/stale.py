"""The edits that fit no clip: why they do not, and moving or dismissing them."""

from __future__ import annotations

from typing import Any

from voxprep.app.editing import change_one
from voxprep.app.guard import Refusal
from voxprep.app.review import Review
from voxprep.reports.catalog import anchor_of
from voxprep.stages.edit.log import Anchor, Edit
from voxprep.stages.edit.spans import Interval

_MOST_LISTED = 200
_MOVABLE = ("text", "language", "speaker", "keep", "readings")
"""A trim or a cut is a time in sound that is no longer there."""


def describe_stale(review: Review) -> list[dict[str, Any]]:
    return [_described(review, anchor) for anchor in review.stale()[:_MOST_LISTED]]


def _described(review: Review, anchor: Anchor) -> dict[str, Any]:
    """`id` is the row that lies nearest to the edit's time, if its recording has any."""
    table, span = review.table, Interval.of(anchor)
    rows = {i: table.brief(i) for i in table.rows_of(anchor.source)}
    rows = {i: row for i, row in rows.items() if row["audio"] and table.index_of(table.id_at(i)) is not None}
    anchors = {index: anchor_of(row, "") for index, row in rows.items()}

    def distance(index: int) -> tuple[float, float]:
        own = Interval.of(anchors[index])
        return -own.overlap(span), abs(own.start - span.start)

    if (nearest := min(rows, key=distance, default=None)) is None:
        keys = (key.replace("\\", "/") for key in table.columns["key"])
        is_named = any(key == anchor.source or key.endswith(f"/{anchor.source}") for key in keys)
        cause = "unreadable" if is_named else "gone"
    elif anchors[nearest].audio != anchor.audio:
        cause = "changed"
    else:
        cause = "recut" if anchors[nearest].track == anchor.track else "track"
    changes = review.standing[anchor]
    return {
        "anchor": anchor,
        "changes": changes,
        "cause": cause,
        "id": None if nearest is None else table.id_at(nearest),
        "movable": nearest is not None and not changes.keys().isdisjoint(_MOVABLE) and "cut" not in changes,
    }


def settle_stale(review: Review, anchor: Anchor, onto: str | None) -> list[Edit]:
    """Take a stale edit back, and with `onto` give its changes to that row."""
    if anchor not in review.loose:
        raise Refusal(404, "edit-gone", "This edit no longer stands, or has found its clip.")
    changes = review.standing[anchor]
    moved = {field: value for field, value in changes.items() if field in _MOVABLE}
    own = review.edit_for(review.row(onto)) if onto else {}
    if any(own.get(field, value) != value for field, value in moved.items()):
        raise Refusal(409, "own-edit", "That clip has a correction of its own. Revert it first.")
    return [*(change_one(review, onto, moved, {}) if onto else ()), Edit(anchor, dict.fromkeys(changes))]
