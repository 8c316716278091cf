"""Splits and merges clips, and takes that back. Call these within `Review.editing`."""

from __future__ import annotations

import math

from voxprep.app.editing import clear, require_editable, require_usable
from voxprep.app.guard import Refusal
from voxprep.app.readings import Readings, merged_readings, split_readings
from voxprep.app.review import Review
from voxprep.app.rows import is_mended, written
from voxprep.engine.report import OTHER_VOICE, SEVERAL_SPEAKERS
from voxprep.reports.catalog import Row, anchor_of, edit_of
from voxprep.stages.edit.log import MADE, REPLACED, SHORTEST_TRIM, Changes, Edit
from voxprep.stages.edit.spans import SLACK, Interval, space_in


def _span(review: Review, row: Row) -> Interval:
    start, end = review.edit_for(row).get("trim") or (row["start"], row["end"])
    return Interval(start or 0, math.inf if end is None else end)


def _is_excluded(review: Review, row: Row) -> bool:
    return review.edit_for(row).get("keep") is False


def _readings(review: Review, row: Row) -> Readings:
    return review.edit_for(row).get("readings") or {}


def _retired(review: Review, row: Row) -> Edit:
    return clear(review, row) if review.edit_for(row).get("cut") == MADE else edit_of(row, {"cut": REPLACED})


def _made(review: Review, like: Row, span: Interval, text: str, readings: Readings) -> Edit:
    """Make a clip with another's speaker and language. If the input has that very clip, it comes back."""
    anchor = anchor_of(like, "")._replace(start=span.start, end=None if span.end == math.inf else span.end)
    labels: Changes = {f: review.edit_for(like).get(f) for f in ("language", "speaker")} | {"text": text}
    labels["readings"] = dict(readings) or None
    excluded: Changes = {"keep": False} if _is_excluded(review, like) else {}
    if any(not review.table.brief(index).get("is_made") for index in review.table.rows_at(anchor)):
        return Edit(anchor, labels | dict.fromkeys(("cut", "trim", "keep")) | excluded, like["twin"])
    given = {field: value for field, value in labels.items() if value}
    return Edit(anchor, {"cut": MADE, **given, **excluded}, like["twin"])


def split(review: Review, id: str, at: float, texts: tuple[str, str]) -> list[Edit]:
    """Make two clips of one, at a time in its recording's seconds."""
    row = review.row(id)
    require_editable(review, row, ["cut"])
    start, end = _span(review, row)
    if not start + SHORTEST_TRIM <= at <= end - SHORTEST_TRIM:
        raise Refusal(422, "bad-split", "The place to split at must lie inside the clip.")
    language = written(row, review.edit_for(row))["language"]
    for text in texts:
        require_usable(text, language)
    readings = split_readings(_readings(review, row), texts[0], language or "")
    halves = zip((Interval(start, at), Interval(at, end)), texts, readings, strict=True)
    return [_retired(review, row), *(_made(review, row, *half) for half in halves)]


def merge(review: Review, id: str, *, with_next: bool) -> list[Edit]:
    """Make one clip of a clip, its neighbour in the recording, and the time between them."""
    row, table = review.row(id), review.table
    require_editable(review, row, ["cut"])
    beside = review.rows_beside(anchor_of(row, ""))
    listed = [index for index in beside if table.index_of(table.id_at(index)) is not None]
    listed.sort(key=lambda index: _span(review, beside[index]))
    first = listed.index(table.index_of(id) or 0) - (not with_next)
    if not 0 <= first < len(listed) - 1:
        raise Refusal(422, "no-neighbour", "Its recording has no other clip on that side.")
    pair = [beside[index] for index in listed[first : first + 2]]
    if any(_is_excluded(review, own) for own in pair):
        raise Refusal(422, "excluded-neighbour", "One of the two clips is excluded. Restore it first.")
    one, other = (written(own, review.edit_for(own)) for own in pair)
    foreign = (own for own in pair if own["reason"] in (OTHER_VOICE, SEVERAL_SPEAKERS))
    if one["speaker"] != other["speaker"] or not all(is_mended(own, review.edit_for(own)) for own in foreign):
        raise Refusal(422, "other-speaker", "The two clips have different speakers. Give them one first.")
    if not (one["text"] and other["text"]):
        raise Refusal(422, "no-text", "One of the two clips has no text. Write that first.")
    space = space_in(one["language"])
    spans = [_span(review, own) for own in pair]
    whole = Interval(spans[0].start, max(span.end for span in spans))
    first_own, second_own = (_readings(review, own) for own in pair)
    readings = merged_readings(first_own, second_own, one["text"], one["language"] or "")
    merged = _made(review, pair[0], whole, f"{one['text']}{space}{other['text']}", readings)
    return [*(_retired(review, own) for own in pair), merged]


def restore_cuts(review: Review, row: Row) -> list[Edit]:
    """Take back the splits and merges that a clip came from, and with them the other clips that they made."""
    rows = {anchor_of(own, ""): own for own in review.rows_beside(anchor_of(row, "")).values()}
    cuts = {anchor: cut for anchor, own in rows.items() if (cut := review.edit_for(own).get("cut"))}
    linked = [anchor_of(row, "")]
    for anchor in linked:
        across = (other for other in cuts if Interval.of(other).overlap(Interval.of(anchor)) > SLACK)
        linked += [other for other in across if cuts[other] != cuts[anchor] and other not in linked]
    return [clear(review, rows[a]) if cuts[a] == MADE else edit_of(rows[a], {"cut": None}) for a in linked]
