"""config.json: a template, then what the user has changed in the set's own copy, then what we work out."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path, PurePosixPath
from typing import Any

from voxprep.engine.state import State, Table
from voxprep.errors import InputError
from voxprep.targets.bert_vits2 import layout
from voxprep.targets.bert_vits2.defaults import defaults
from voxprep.targets.bert_vits2.variants import VARIANTS

SPEAKERS = "speakers"
"""The state's table of speaker ids."""

_TEMPLATES = "template"
_OURS = ("training_files", "validation_files", "n_speakers", "spk2id")
_POSITIVE = ("sampling_rate", "hop_length")
_REMOVED = object()

Settings = dict[str, Any]


@dataclass(frozen=True, slots=True)
class DataSettings:
    """The settings under `data` that decide what is prepared, with the loader's defaults."""

    sampling_rate: int = 44100
    hop_length: int = 512
    add_blank: bool = True
    min_text_len: int = 1
    max_text_len: int = 384


class Config:
    """Reads the template and the set's present file. `notes` are for the summary."""

    def __init__(self, out: Path, trainer: Path | None, version: str) -> None:
        self.notes: list[str] = []
        self._label = VARIANTS[version].label
        if trainer and (trainer / layout.CONFIG).is_file():
            self._template = _without_ours(_read(trainer / layout.CONFIG))
        else:
            self._template = defaults(version)
            if trainer:
                self.notes.append(
                    f"{trainer} has no {layout.CONFIG}, so the settings are {version}'s defaults."
                )
        present = _read(out / layout.CONFIG) if (out / layout.CONFIG).is_file() else None
        self._seen = hashlib.sha256(json.dumps(present).encode()).hexdigest()
        self._origin = self._origin_of_present(Table(out, _TEMPLATES, read_only=True))
        tuned = _changes(self._origin, _without_ours(present)) if present else {}
        self._settings = _applied(self._template, tuned)
        self.data = _data_settings(self._settings["data"])
        self._min_speakers = 0
        if present:
            self._look_at_speakers(present["data"], Table(out, SPEAKERS, read_only=True))
        if tuned:
            self.notes.append(f"Your own settings in {layout.CONFIG}: {', '.join(_listed(tuned))}.")

    def _origin_of_present(self, templates: Table) -> Settings:
        """The template that the present file was made from, so that only the user's changes carry over."""
        record = templates.get("templates")
        if record is None:
            return self._template
        # A kill may have come between recording a new template and writing the file.
        origin: Settings = record["previous" if record["replaced_file"] == self._seen else "latest"]
        return origin

    def _look_at_speakers(self, data: Settings, ids: Table) -> None:
        listed, count = data.get("spk2id"), data.get("n_speakers")
        if not isinstance(listed, dict):
            return
        if any(ids.get(name) != number for name, number in listed.items()):
            self.notes.append(
                f"The speaker table in {layout.CONFIG} was not voxprep's, and is replaced. Speakers take "
                "their names from the input, and their ids from the order in which they first appeared."
            )
        elif isinstance(count, int) and count > len(listed):
            self._min_speakers = count

    def encode(self, folder: PurePosixPath, speakers: Mapping[str, int], state: State) -> bytes:
        """The new file. `folder` is the set's, as the trainer should name it."""
        templates = state.table(_TEMPLATES)
        if templates.get("templates", {}).get("latest") != self._template:
            record = {"latest": self._template, "previous": self._origin, "replaced_file": self._seen}
            templates.update({"templates": record})
        ours = {
            "training_files": str(folder / layout.TRAIN_LIST),
            "validation_files": str(folder / layout.VALIDATION_LIST),
            "n_speakers": max(max(speakers.values()) + 1, self._min_speakers),
            "spk2id": dict(speakers),
        }
        settings = self._settings | {"data": self._settings["data"] | ours, "version": self._label}
        return f"{json.dumps(settings, indent=2, ensure_ascii=False)}\n".encode()


def _read(path: Path) -> Settings:
    remedy = "Mend it, or move it away to start from the defaults."
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON in UTF-8: {error}. {remedy}") from None
    for section in ("train", "data", "model"):
        if not isinstance(settings, dict) or not isinstance(settings.get(section), dict):
            raise InputError(f"{path} is not a Bert-VITS2 config: it has no {section!r} section. {remedy}")
    for name, default in asdict(DataSettings()).items():
        value = settings["data"].get(name, default)
        if type(value) is not type(default) or (name in _POSITIVE and value < 1):
            raise InputError(f"{path} gives data.{name} as {json.dumps(value)}. {remedy}")
    return dict(settings)


def _without_ours(settings: Settings) -> Settings:
    data = {name: value for name, value in settings["data"].items() if name not in _OURS}
    return {name: value for name, value in settings.items() if name != "version"} | {"data": data}


def _changes(before: Settings, after: Settings) -> Settings:
    changes: Settings = {name: _REMOVED for name in before if name not in after}
    for name, value in after.items():
        old = before.get(name, _REMOVED)
        if value != old:
            changes[name] = (
                _changes(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
            )
    return changes


def _applied(settings: Settings, changes: Settings) -> Settings:
    merged = settings | changes
    for name, change in changes.items():
        if isinstance(change, dict):
            old = settings.get(name)
            merged[name] = _applied(old if isinstance(old, dict) else {}, change)
    return {name: value for name, value in merged.items() if value is not _REMOVED}


def _listed(changes: Settings) -> Iterator[str]:
    for name, value in changes.items():
        if isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in _listed(value))
        else:
            yield (
                f"{name} removed"
                if value is _REMOVED
                else f"{name} = {json.dumps(value, ensure_ascii=False)}"
            )


def _data_settings(data: Settings) -> DataSettings:
    return DataSettings(**{f.name: data[f.name] for f in fields(DataSettings) if f.name in data})
