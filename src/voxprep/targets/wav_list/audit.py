"""Follows the rows of anyone's folder through the limits of `prepare`."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import yaml

from voxprep.errors import ClipError
from voxprep.targets.check.files import BOM, BOM_MESSAGE, TrainerConfig, is_file, read_list, report_orphans
from voxprep.targets.check.findings import Audit, CheckedClip, cause
from voxprep.targets.check.report import Effect
from voxprep.targets.check.sound import WavFacts, listen
from voxprep.targets.plain.layouts import ListEntry

if TYPE_CHECKING:
    from voxprep.targets.wav_list.target import WavListTarget

Fault = tuple[str, str, Effect]
"""A reason, a message and an effect."""

_SECONDS_LEEWAY = 0.1
REMEDIES = {
    "too-long": "Cut the clip with its text.",
    "unknown-symbol": "Write the text with other characters.",
    "unpronounceable": "Write the word in kana.",
    "unsupported-language": "Correct the language, or remove the clip.",
    "separator-in-text": "Remove the | from the text.",
    "no-header": "Put a line such as audio_file|text|speaker_name at the top of the list.",
    "no-validation": "Add clips, or make the set anew with voxprep prepare, which holds some out.",
    "wrong-duration": "Measure the clips again, or make the set anew with voxprep prepare.",
    "wrong-vocabulary": "Put the vocab.txt of the checkpoint that you fine-tune in its place, unchanged.",
    "bad-reference": "Make the set anew with voxprep prepare, which chooses and converts the reference.",
    "long-silence": "Trim the clip, or make the set anew with voxprep prepare.",
    "wrong-columns": "Write the columns that the trainer reads, or make the set anew with voxprep prepare.",
}


class Row(NamedTuple):
    """A clip as a list gives it. `seconds` is the length that the list states, if it does."""

    audio: Path
    text: str
    speaker: str = ""
    language: str = ""
    held_out: bool = False
    seconds: float | None = None
    reference: Path | None = None
    faults: Sequence[Fault] = ()


def check_rows(target: WavListTarget, audit: Audit, rows: Sequence[Row]) -> None:
    audit.remedies = REMEDIES
    audit.items = audit.examine(rows, lambda row: look(target, row, row.audio.name)[0])
    seen = set()
    for row, item in zip(rows, audit.items, strict=True):
        if (row.audio, row.held_out) in seen:
            item.add("duplicate", "An earlier row has the same audio file.", _effect(target, "duplicate"))
        seen.add((row.audio, row.held_out))
    if not any(problem.effect is Effect.STOPS for problem in audit.report.problems):
        used = (path for row in rows for path in (row.audio, row.reference) if path)
        report_orphans(audit, used, (".wav",))


def _effect(target: WavListTarget, reason: str) -> Effect:
    taken = ("duplicate", "empty-text", *(() if target.lengths.is_firm else ("too-long",)))
    return target.effects.get(reason, Effect.FLAWED if reason in taken else Effect.DROPPED)


def look(target: WavListTarget, row: Row, name: str) -> tuple[CheckedClip, WavFacts | None]:
    """Examine one clip, and give what its audio holds too."""
    item = CheckedClip(name, row.held_out, row.speaker or None)

    def add(reason: str, message: str) -> None:
        item.add(reason, message, _effect(target, reason))

    for fault in row.faults:
        item.add(*fault)
    if item.is_dropped():
        return item, None
    if not is_file(row.audio):
        add("missing-audio", f"There is no file {row.audio}.")
        return item, None
    if not (sound := listen(item, row.audio, _effect(target, "corrupt-audio"))):
        return item, None
    if row.seconds is not None and not abs(row.seconds - item.seconds) <= _SECONDS_LEEWAY:
        message = f"The list gives {row.seconds:.2f} s, and the audio lasts {item.seconds:.2f} s."
        item.add("wrong-duration", message, Effect.FLAWED)
    entry = ListEntry(item.name, row.audio, row.speaker, row.language, row.text, sound.samples, sound.rate)
    if not row.text.strip():
        add("empty-text", "The clip has no text.")
    for limit in (target.vet_length, target.vet):
        try:
            limit(entry)
        except ClipError as error:
            add(error.reason, cause(error))
    target.inspect(item, row, sound)
    return item, sound


class YamlConfig(TrainerConfig):
    def _read(self) -> dict[str, Any]:
        try:
            values = yaml.safe_load("".join(read_list(self._audit, self.path)))
        except (yaml.YAMLError, ValueError, RecursionError):
            values = None
        if not isinstance(values, dict):
            self.fault("The file holds no YAML settings.")
            return {}
        return values


def find_list(audit: Audit, *patterns: str) -> Path | None:
    """Find the first file that fits one of the patterns, or report that there is none."""
    found = next((path for pattern in patterns for path in sorted(audit.folder.glob(pattern))), None)
    if not found:
        audit.blocked = True
        audit.add(patterns[0], "missing-list", "There is no such file.", Effect.STOPS)
    return found


def csv_rows(audit: Audit, path: Path, bom: Effect) -> Iterator[tuple[int, list[str], list[Fault]]]:
    """Give each row's line number, fields and faults, as Python's csv reads a list with bars."""
    lines = list(read_list(audit, path))
    reader, number = csv.reader(lines, delimiter="|"), 1
    try:
        for fields in reader:
            faults: list[Fault] = []
            if number == 1 and fields and fields[0].startswith(BOM):
                fields[0] = fields[0][1:]
                faults.append(("bom", f"{path.name} {BOM_MESSAGE}", bom))
            swallowed = [line for line in lines[number : reader.line_num] if "|" in line]
            if swallowed or (fields and fields[-1].endswith("\n")):
                message = f"A quotation mark on line {number} is not closed, so the text runs on."
                faults.append(("open-quote", message, Effect.RUINED))
            yield number, fields, faults
            for line in swallowed:
                message = f"The row is swallowed by the open quotation mark on line {number} of {path.name}."
                yield number, line.rstrip("\n").split("|"), [("open-quote", message, Effect.DROPPED)]
            number = reader.line_num + 1
    except csv.Error as error:
        message = f"From line {number} on, the file is not CSV ({error}). Look for an open quotation mark."
        audit.add(audit.shown(path), "open-quote", message, Effect.STOPS)
