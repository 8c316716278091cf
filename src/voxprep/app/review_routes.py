"""The requests of the review page."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Depends, Response
from fastapi import Path as Segment
from fastapi import Query as Parameter
from pydantic import StringConstraints

from voxprep.app import cutting, editing
from voxprep.app.guard import Refusal, as_json
from voxprep.app.listing import Query
from voxprep.app.readings import add_to_lexicon
from voxprep.app.review import Review
from voxprep.app.rows import written
from voxprep.app.sound import LONGEST_SECONDS, sound_of, with_cleaned
from voxprep.app.stale import describe_stale, settle_stale
from voxprep.languages import LANGUAGES
from voxprep.reports.wording import translated
from voxprep.stages.edit.log import MADE, Anchor, Edit
from voxprep.stages.measure.scales import MEASURES

_ID = "^[0-9a-f]{16}$"
_MOST_ROWS = 500
_MOST_PREVIEWED = 100

Id = Annotated[str, Segment(pattern=_ID)]
Ids = Annotated[list[Annotated[str, StringConstraints(pattern=_ID)]], Body(max_length=_MOST_ROWS)]
Many = Annotated[str, Body(pattern="^(?:[0-9a-f]{16})*$")]
"""Any number of ids, run together."""


def worded(job: dict[str, Any]) -> dict[str, Any]:
    """Give a job's error and notes in each of the page's languages."""
    notes = job.get("report", {}).get("notes", ())
    said = {key: translated(job.get(key)) for key in ("error", "remark")}
    return job | said | {"notes": list(map(translated, notes))}


def review_routes(find: Callable[..., Review]) -> APIRouter:
    """`find` gives the set that a request is for."""
    routes = APIRouter()
    Set = Annotated[Review, Depends(find)]

    def saved(review: Review, edits: Callable[[], Sequence[Edit]], *shown: str) -> Response:
        with review.editing():
            return as_json(review.commit(edits()) | review.rows(shown))

    def indices(review: Review, ids: str) -> list[int]:
        return review.table.indices_of(np.frombuffer(bytes.fromhex(ids), ">u8").astype(np.uint64))

    @routes.get("/terms")
    def terms() -> Response:
        measures = {name: asdict(scale) for name, scale in MEASURES.items()}
        return as_json({"measures": measures, "languages": [*LANGUAGES], "longest": LONGEST_SECONDS})

    @routes.get("/state")
    def state(review: Set) -> Response:
        now = review.state()
        return as_json(now | {"apply": worded(now["apply"]), "problem": translated(now["problem"])})

    @routes.post("/order")
    def order(review: Set, query: Query) -> Response:
        """Eight bytes a row. The page keeps them, so that no edit moves a row while it is worked on."""
        return Response(review.order(query).astype("<u8").tobytes(), media_type="application/octet-stream")

    @routes.post("/rows")
    def rows(review: Set, ids: Ids) -> Response:
        return as_json(review.rows(ids))

    @routes.get("/rows/{id}/audio")
    def audio(
        review: Set, id: Id, margin: Annotated[float, Parameter(ge=0, le=30)] = 0, cleaned: bool = False
    ) -> Response:
        row = review.row(id)
        heard = sound_of(row, review.edit_for(row), margin)
        heard = with_cleaned(heard, row, review.out) if cleaned else heard
        headers = {"X-Start": repr(heard.start), "X-Goes-On": str(int(heard.goes_on))}
        return Response(heard.wav(), media_type="audio/wav", headers=headers)

    @routes.get("/rows/{id}/original")
    def original(review: Set, id: Id) -> Response:
        return as_json({"id": review.original(id)})

    @routes.post("/rows/{id}/edit")
    def edit(review: Set, id: Id, changes: Annotated[dict[str, Any], Body()]) -> Response:
        if not isinstance(seen := changes.pop("seen", {}), dict):
            raise Refusal(400, "bad-request", "seen holds values by field.")
        return saved(review, lambda: editing.change_one(review, id, changes, seen), id)

    @routes.post("/rows/{id}/revert")
    def revert(review: Set, id: Id) -> Response:
        with review.editing():
            row = review.row(id)
            take_back = cutting.restore_cuts if review.edit_for(row).get("cut") == MADE else editing.revert
            return saved(review, lambda: take_back(review, row), id)

    @routes.post("/rows/{id}/split")
    def split(
        review: Set, id: Id, at: Annotated[float, Body(lt=1e9)], texts: Annotated[tuple[str, str], Body()]
    ) -> Response:
        return saved(review, lambda: cutting.split(review, id, at, texts))

    @routes.post("/rows/{id}/merge")
    def merge(review: Set, id: Id, with_next: Annotated[bool, Body(embed=True)]) -> Response:
        return saved(review, lambda: cutting.merge(review, id, with_next=with_next))

    @routes.post("/rows/{id}/lexicon")
    def lexicon(
        review: Set, id: Id, place: Annotated[str, Body()], reading: Annotated[str, Body()]
    ) -> Response:
        with review.editing():
            row = review.row(id)
            editing.require_editable(review, row, ["readings"])
            now = written(row, review.edit_for(row))
            entry, path = add_to_lexicon(review.out, now["text"] or "", now["language"] or "", place, reading)
            review.lexicon_run = review.run
        return as_json({"entry": entry, "file": str(path)})

    @routes.post("/many/edit")
    def edit_many(review: Set, ids: Many, changes: Annotated[dict[str, Any], Body()]) -> Response:
        return saved(review, lambda: editing.change_many(review, indices(review, ids), changes))

    @routes.post("/many/find")
    def find_texts(review: Set, ids: Many, search: editing.Search) -> Response:
        with review.editing():
            found = editing.rows_with(review, indices(review, ids), search)
            shown = (editing.replacement(review, index, search) for index in found[:_MOST_PREVIEWED])
            first = [{"name": one.row["name"], "parts": one.parts, "usable": one.is_usable} for one in shown]
            return as_json({"count": len(found), "first": first, "revision": review.revision})

    @routes.post("/many/replace")
    def replace_texts(
        review: Set, ids: Many, search: editing.Search, revision: Annotated[int, Body()]
    ) -> Response:
        with review.editing():
            if revision != review.revision:
                raise Refusal(409, "old-preview", "The set has changed since the preview. Look at it again.")
            return saved(review, lambda: editing.replace_texts(review, indices(review, ids), search))

    @routes.get("/stale")
    def stale(review: Set) -> Response:
        with review.lock:
            return as_json(describe_stale(review))

    @routes.post("/stale")
    def settle(
        review: Set,
        anchor: Annotated[tuple[str, str, float | None, float | None, int | None, int], Body()],
        onto: Annotated[str | None, Body(pattern=_ID)] = None,
    ) -> Response:
        return saved(review, lambda: settle_stale(review, Anchor(*anchor), onto))

    @routes.post("/undo")
    def undo(review: Set) -> Response:
        return as_json(review.undo())

    @routes.post("/redo")
    def redo(review: Set) -> Response:
        return as_json(review.redo())

    @routes.post("/apply")
    def apply(review: Set) -> Response:
        review.start_apply()
        return as_json({})

    @routes.post("/apply/stop")
    def stop(review: Set) -> Response:
        review.job.stop()
        return as_json(worded(review.job.state))

    return routes
