"""Turns what the user does to clips into edits. Each function's result is one step of undo.

Call them within `Review.editing`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from voxprep.app.guard import Refusal
from voxprep.app.review import Review
from voxprep.app.rows import WRITTEN, given, written
from voxprep.readers.transcript import fault_of, tidy
from voxprep.reports.catalog import Row, anchor_of, edit_of
from voxprep.stages.edit.log import Changes, Edit, checked


def require_editable(review: Review, row: Row | None, fields: Iterable[str]) -> None:
    if row and not row["audio"]:
        raise Refusal(422, "no-audio", "This row has no recording to tie an edit to. Mend the input.")
    if unfit := {*fields} - {*review.table.header["editable"]}:
        raise Refusal(422, "bad-edit", f"An edit of {min(unfit)} means nothing to this set.")


def require_usable(text: str, language: str | None) -> None:
    if fault := fault_of(text, language):
        raise Refusal(422, fault.reason, fault.message)


def _checked(review: Review, row: Row | None, changes: Mapping[str, Any]) -> Changes:
    changes = checked(changes)
    require_editable(review, row, changes)
    if "cut" in changes:
        raise Refusal(422, "bad-edit", "Clips are made by splitting and merging.")
    return changes


def _edits(review: Review, row: Row, changes: Changes) -> Iterator[Edit]:
    """Give the edits that change a row, if any do. Writing the input's own value takes a correction back."""
    standing, before = review.edit_for(row), given(row)
    changes = {f: None if f in WRITTEN and value == before[f] else value for f, value in changes.items()}
    changes = {field: value for field, value in changes.items() if value != standing.get(field)}
    apart = {"speaker": changes.pop("speaker")} if row["whole"] and "speaker" in changes else {}
    return (edit_of(row, part) for part in (changes, apart) if part)


def change_one(review: Review, id: str, changes: Mapping[str, Any], seen: Mapping[str, Any]) -> list[Edit]:
    """`seen` has the values that the page showed, so that no tab overwrites what another has saved since."""
    row = review.row(id)
    changes, standing = _checked(review, row, changes), review.edit_for(row)
    now = {"trim": None, "keep": None} | standing | written(row, standing)
    for field in seen.keys() & changes.keys():
        if (now[field] or "") not in (seen[field] or "", changes[field] or ""):
            raise Refusal(409, "conflict", str(now[field] or ""))
    if changes.get("text") is not None:
        require_usable(changes["text"], changes.get("language") or now["language"])
    return list(_edits(review, row, changes))


def change_many(review: Review, indices: Sequence[int], changes: Mapping[str, Any]) -> list[Edit]:
    """Exclude, restore or relabel rows. Those with no recording are passed over."""
    changes = _checked(review, None, changes)
    if changes.keys() - {"keep", "speaker", "language"}:
        raise Refusal(422, "bad-edit", "Only keep, speaker and language can be changed for many clips.")
    rows = (row for row in map(review.table.brief, indices) if row["audio"])
    if changes == {"keep": None}:
        # Restoring does not take back a choice to keep a clip.
        rows = (row for row in rows if review.edit_for(row).get("keep") is False)
    edits = (edit for row in rows for edit in _edits(review, row, changes))
    return list({(edit.anchor, *edit.changes): edit for edit in edits}.values())


class Search(BaseModel):
    """What to find in transcripts, and what to put in its place. Both are plain text."""

    model_config = ConfigDict(extra="forbid")

    find: str = Field(min_length=1, max_length=1000)
    replace: str = Field("", max_length=1000)
    match_case: bool = False
    whole_words: bool = False

    def pattern(self) -> re.Pattern[str]:
        # Scripts without spaces have no whole words, so their characters end one.
        letter = r"[^\W\u2e80-\ua4cf]"
        found = re.escape(self.find)
        found = f"(?<!{letter}){found}(?!{letter})" if self.whole_words else found
        return re.compile(f"({found})", 0 if self.match_case else re.IGNORECASE)


def rows_with(review: Review, indices: Sequence[int], search: Search) -> list[int]:
    """Give the rows whose text the replacement would change."""
    require_editable(review, None, ["text"])
    texts, audio, pattern = review.table.texts, review.table.columns["audio"], search.pattern()
    found = ((index, pattern.search(texts[index] or "")) for index in indices if audio[index])
    same = {search.replace}
    return [i for i, one in found if one and (one[0] not in same or {*pattern.findall(one.string)} != same)]


class Replacement(NamedTuple):
    """`parts` is the old text, with what was found at the odd places."""

    row: Row
    parts: list[str]
    text: str
    is_usable: bool


def replacement(review: Review, index: int, search: Search) -> Replacement:
    row = review.table.brief(index)
    parts = search.pattern().split(review.table.texts[index] or "")
    text = tidy(search.replace.join(parts[::2]))
    return Replacement(row, parts, text, not fault_of(text, written(row, review.edit_for(row))["language"]))


def replace_texts(review: Review, indices: Sequence[int], search: Search) -> list[Edit]:
    """Make the replacements, except those that would leave a text that cannot be used."""
    found = (replacement(review, index, search) for index in rows_with(review, indices, search))
    return [edit for one in found if one.is_usable for edit in _edits(review, one.row, {"text": one.text})]


def revert(review: Review, row: Row) -> list[Edit]:
    """Take back all of a clip's edits."""
    return list(_edits(review, row, dict.fromkeys(review.edit_for(row))))


def clear(review: Review, row: Row) -> Edit:
    """Give the edit that leaves nothing standing at a row's own span."""
    return edit_of(row, dict.fromkeys(review.standing[anchor_of(row, "")]))
