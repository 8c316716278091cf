"""Reads a finished set's catalog, with the edits that stand now."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from voxprep.audio.selection import USUAL, Selection
from voxprep.clip import Audio, Clip
from voxprep.engine.lists import UNFINISHED
from voxprep.engine.report import EXCLUDED, NOT_BEST, OTHER_VOICE, OVERLAPS_EDIT, SEVERAL_SPEAKERS
from voxprep.errors import InputError
from voxprep.readers.names import path_key
from voxprep.reports.catalog import CATALOG, CLEANED_FOLDER, Header, Row, open_catalog
from voxprep.stages.edit.corrections import LABELS
from voxprep.stages.edit.log import Changes, read_edits
from voxprep.stages.edit.matching import Matches, Span
from voxprep.stages.select import UNMET

_CHOICES = (EXCLUDED, NOT_BEST, UNMET)
_HEARD = ("music", "noise", "reverberation", "transcript", "mos", OTHER_VOICE, SEVERAL_SPEAKERS)
"""What it takes a model to find. The other flags are measured again."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A clip of the finished set. `reason` is None if another trainer may have it."""

    clip: Clip
    reason: str | None
    digest: str
    whole: Span | None
    """The span of the clip that it is a piece of."""
    made_from: Span
    """The span that `cleaned` holds, which a later trim does not change."""
    cleaned: Audio | None
    doubts: dict[str, str]
    edit: Changes
    awaits_update: bool
    """Whether an edit may bring it back, once the finished set has checked it."""


@dataclass(frozen=True)
class FinishedSet:
    folder: Path
    header: Header
    root: Path
    """The folder of its input."""
    entries: list[Entry]

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        """Give the set in a folder, or None if it holds none. Raises `InputError` if that cannot be read."""
        if (folder / UNFINISHED).is_file():
            raise InputError(
                f"The set in {folder} is unfinished. Run voxprep update on it, or wait for the run that is "
                "working in it."
            )
        if not (folder / CATALOG).is_file():
            return None
        with open_catalog(folder) as (header, read):
            try:
                rows = list(read)
                root = _root(rows) or folder
                matches = _matches(folder, rows, root)
                return cls(folder, header, root, [_entry(row, folder, header, matches) for row in rows])
            except (LookupError, TypeError, AttributeError):
                raise InputError(f"{folder / CATALOG} is damaged. Run voxprep update on that set.") from None


def _root(rows: list[Row]) -> Path | None:
    for row in rows:
        if Path(row["source"]).as_posix().endswith(f"/{row['key']}"):
            return Path(row["source"]).parents[row["key"].count("/")]
    return None


def _selection(row: Row) -> Selection:
    track, channels, *rest = row.get("selection") or USUAL
    return Selection(track, tuple(channels), *rest)


def _matches(folder: Path, rows: list[Row], root: Path) -> Matches:
    heard = {Path(row["source"]): row for row in rows if row["audio"]}
    digests = {source: row["audio"] or "" for source, row in heard.items()}
    renamed = {(row["key"], digests[source]): path_key(source, root) for source, row in heard.items()}
    tracks = {source: _selection(row).track + 1 for source, row in heard.items()}
    return Matches(read_edits(folder), digests, root, renamed, tracks)


def _entry(row: Row, folder: Path, header: Header, matches: Matches) -> Entry:
    source, (start, end) = Path(row["source"]), row["span"]
    clip = Clip(
        source,
        name=source.name,
        start=start,
        end=end,
        channel=row.get("channel"),
        selection=_selection(row),
        listed_in=Path(row["listed_in"]) if row["listed_in"] else None,
        line=row["line"],
    )
    whole = (row["whole"][0], row["whole"][1]) if row["whole"] else None
    _, own = matches.find(clip, (row["start"], row["end"])) or (None, {})
    if whole:
        # A piece's labels are those of the clip that it was cut from.
        _, of_whole = matches.find(clip, whole) or (None, {})
        own = {f: value for f, value in own.items() if f not in LABELS}
        own |= {f: value for f, value in of_whole.items() if f in LABELS}
    edit = {field: value for field, value in own.items() if field in header["editable"]}
    if edit.get("cut") != row["edit"].get("cut") and not whole:
        raise InputError(
            f"Clips of {folder} were split or merged since its last run. Run voxprep update on it first."
        )
    written = row.get("written", row["text"])
    given = {"text": written, "language": row["language"], "speaker": row["speaker"]} | row["unedited"]
    text, language, speaker = (edit.get(label, given[label]) for label in LABELS)
    readings = tuple(sorted(edit.get("readings", {}).items()))
    clip = replace(clip, text=text, language=language, speaker=speaker, readings=readings)
    if edit.get("trim") != row["edit"].get("trim"):
        trim = edit.get("trim", (row["start"], row["end"]))
        clip = replace(clip, start=trim[0], end=trim[1])
    file = row.get("cleaned")
    doubts = {flag["cause"]: flag["message"] for flag in row["flags"] if _took_a_model(flag)}
    if clip.text != written:
        doubts.pop("transcript", None)
    reason = _reason(row, edit)
    return Entry(
        clip,
        reason,
        row["audio"] or "",
        whole,
        (start, end),
        Audio(folder / CLEANED_FOLDER / Path(file[0]).name, file[1], file[2]) if file else None,
        doubts,
        edit,
        bool(reason) and edit != row["edit"] and edit.get("keep") is not False,
    )


def _took_a_model(flag: dict[str, object]) -> bool:
    return flag["cause"] in _HEARD and flag["measure"] != "snr"


def _reason(row: Row, edit: Changes) -> str | None:
    """Say why a clip stays out. One that only the first trainer's own limits refused is tried again."""
    reason, choice = row["reason"], edit.get("keep")
    if choice is False:
        return EXCLUDED
    # Clips are measured once they are cut, checked and cleaned.
    if not reason or not row["measures"]:
        return reason
    if reason in _CHOICES:
        return None if choice or reason == EXCLUDED else reason
    # Voices are chosen before that too, so a measured clip of another was refused by a trainer of one voice.
    return reason if reason in (*_HEARD, OVERLAPS_EDIT) and reason != OTHER_VOICE else None
