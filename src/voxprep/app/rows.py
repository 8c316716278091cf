"""A catalog's row as the page shows it: with the edits that stand now, applied or not."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

from rapidfuzz.distance import Indel

from voxprep.reports.catalog import Row
from voxprep.reports.wording import translated
from voxprep.stages.edit.log import REPLACED, Changes
from voxprep.stages.measure.scales import MEASURES

WRITTEN = ("text", "language", "speaker")
STATUSES = ("flagged", "skipped", "fine", "excluded", "")
"""The worst first, since a flagged clip reaches the trainer. A row with no status is not listed."""
_OF_TEXT = re.compile(
    "text|transcript|script|language|phone|token|character|placeholder|malformed|pronounce|romanised|labels"
)
_OF_BOTH = ("phone-rate", "requirement", "too-many-tokens", "text-too-long")
_OF_SPEAKER = ("other-voice", "several-speakers", "bad-speaker")


def given(row: Row) -> dict[str, str | None]:
    """Give the text, language and speaker before any edit."""
    return {"text": row["text"], "language": row["language"], "speaker": row["speaker"]} | row["unedited"]


def written(row: Row, edit: Changes) -> dict[str, str | None]:
    return {field: edit.get(field, value) for field, value in given(row).items()}


def pending(row: Row, edit: Changes) -> set[str]:
    """Give the fields in which the trainer's files differ from the edit."""
    return {field for field in {*edit, *row["edit"]} if edit.get(field) != row["edit"].get(field)}


def is_mended(row: Row, edit: Changes) -> bool:
    """Tell whether an edit that is not yet applied changes what the row was skipped for."""
    if (reason := row["reason"]) in (None, "excluded"):
        return False
    fields = pending(row, edit)
    if "keep" in fields and edit.get("keep"):
        return True
    if reason in _OF_SPEAKER:
        return "speaker" in fields
    is_of_text = bool(_OF_TEXT.search(reason or ""))
    is_reworded = not fields.isdisjoint({"text", "language"})
    if reason in _OF_BOTH:
        return is_reworded or "trim" in fields
    return is_reworded if is_of_text else "trim" in fields


def doubts_of(row: Row, edit: Changes) -> Iterator[dict[str, Any]]:
    """Give the doubtful words that the text still has, at their present places."""
    doubts = row.get("doubts")
    before, now = row["text"] or "", written(row, edit)["text"] or ""
    if not doubts:
        return
    # Words, and single characters where a script has no spaces, so that no letter matches by chance.
    old, new = (list(re.finditer(r"[a-zA-Z0-9'À-ӿ]+|.|$", text)) for text in (before, now))
    blocks = Indel.opcodes([word[0] for word in old], [word[0] for word in new]).as_matching_blocks()
    for doubt in doubts:
        for block in filter(lambda block: block.size, blocks):
            first, last = old[block.a].start(), old[block.a + block.size - 1].end()
            # A missing word has no length, and is mended once anything is put in its place.
            gap = int(doubt["start"] == doubt["end"])
            if first <= max(doubt["start"] - gap, 0) and min(doubt["end"] + gap, len(before)) <= last:
                shift = new[block.b].start() - first
                if not gap or before == now or 0 < doubt["start"] < len(before):
                    yield doubt | {"start": doubt["start"] + shift, "end": doubt["end"] + shift}
                break


def flags_of(row: Row, edit: Changes) -> list[dict[str, Any]]:
    """Give the flags, without those that were about a text that has been corrected since."""
    if edit.get("text") == row["edit"].get("text") or any(doubts_of(row, edit)):
        return row["flags"]
    return [flag for flag in row["flags"] if flag["cause"] not in ("transcript", "speaking-rate")]


def status_of(row: Row, edit: Changes) -> str:
    if edit.get("cut") == REPLACED or (row.get("is_made") and "cut" not in edit):
        return ""
    if edit.get("keep") is False:
        return "excluded"
    if row["reason"] not in (None, "excluded") and not is_mended(row, edit):
        return "skipped"
    return "flagged" if flags_of(row, edit) else "fine"


def shown(row: Row, edit: Changes) -> dict[str, Any]:
    return {
        **row,
        **written(row, edit),
        "given": given(row),
        "edit": edit,
        "applied": row["edit"],
        "pending": sorted(pending(row, edit)),
        "status": status_of(row, edit),
        "mended": is_mended(row, edit),
        "doubts": list(doubts_of(row, edit)),
        "measures": {name: _number(value) for name, value in row["measures"].items() if name in MEASURES},
        "flags": [
            flag | {"value": _number(flag.get("value")), "words": translated(flag["message"])}
            for flag in flags_of(row, edit)
        ],
    }


def _number(value: float | None) -> float | None:
    """JSON has no infinity."""
    return value if value is not None and math.isfinite(value) else None
