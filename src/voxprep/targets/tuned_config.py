"""A trainer's JSON or YAML config that both voxprep and the user change: a three-way merge.

The base is the file as voxprep alone would write it. Kept state holds the last base, and whatever differs
from that in the present file is the user's. Settings are named by dotted paths, such as `train.epochs`.
"""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from voxprep.engine.state import State
from voxprep.errors import InputError

Settings = dict[str, Any]
_Place = tuple[str, ...]

_BASES = "bases"
_REMEDY = "Mend it, or delete it to have it written anew."
_ABSENT = object()
_MOST_NAMED, _LONGEST_VALUE = 12, 40


def read_config(path: Path, sections: Collection[str], remedy: str) -> Settings:
    """Read a JSON object or a YAML mapping, in which each of `sections` is one too."""
    kind = "YAML" if _is_yaml(path) else "JSON"
    try:
        data = path.read_bytes()
        # Through JSON, as kept state is: dates become text, and no two settings share a list.
        settings = json.loads(json.dumps(yaml.safe_load(data), default=str) if _is_yaml(path) else data)
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read as {kind} in UTF-8: {error}. {remedy}") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} is not the trainer's config: it holds no {kind} object. {remedy}")
    for section in sections:
        if not isinstance(settings.get(section), dict):
            raise InputError(f"{path} is not the trainer's config: it has no {section!r} section. {remedy}")
    return settings


def _is_yaml(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml")


def overlaid(base: Settings, ours: Mapping[str, Any]) -> Settings:
    """Put `ours` over `base`. A section keeps the settings that ours does not name."""
    return base | {
        name: base[name] | value if isinstance(base.get(name), dict) else value
        for name, value in ours.items()
    }


def encode_json(content: Mapping[str, Any], *, in_ascii: bool = False) -> bytes:
    # Python's escape for a path's undecodable bytes is JSON's too.
    return f"{json.dumps(content, indent=2, ensure_ascii=in_ascii)}\n".encode(errors="backslashreplace")


class TunedConfig:
    """The set's own copy, as a run finds it. `fixed` names the settings that the user cannot change.

    `in_ascii` is for a trainer that reads the file in the system's encoding. YAML is always written so.
    """

    def __init__(
        self, out: Path, target: str, name: str, sections: Collection[str] = (), *, in_ascii: bool = False
    ) -> None:
        # First, so that another target's folder is refused as such, and not for its config.
        state = State(out, target, read_only=True)
        self._name, self.path, self._in_ascii = name, out / name, in_ascii
        self._data = self.path.read_bytes() if self.path.is_file() else b""
        # A trainer that is stopped as it rewrites the file leaves an empty one.
        self.present = read_config(self.path, sections, _REMEDY) if self._data.strip() else {}
        # A file with no base on record was made from nothing that we know, so all of it is the user's.
        recorded = state.table(_BASES).get(name, [{}])
        self._bases: list[Settings] = recorded if self.present else []
        self.is_foreign = {} in self._bases

    def merged(self, base: Settings, fixed: Collection[str]) -> Settings:
        """`base` with the user's changes."""
        for place, value in self._changes(base):
            if not _is_among(place, fixed):
                base = _with(base, place, value)
        return base

    def notes(self, fixed: Collection[str]) -> Iterator[str]:
        if self.is_foreign:
            yield f"{self._name} keeps the settings that it had, apart from {', '.join(sorted(fixed))}."
            return
        changes = list(self._changes({}))
        if kept := [_shown(place, value) for place, value in changes if not _is_among(place, fixed)]:
            yield f"Your own settings in {self._name}: {_some(kept)}."
        if lost := [_shown(place, value) for place, value in changes if _is_among(place, fixed)]:
            yield f"These changes to {self._name} do not fit the set's files, and are undone: {_some(lost)}."

    def encode(self, base: Settings, fixed: Collection[str], state: State) -> bytes:
        """The new file. The old base counts beside the new one until `settle`, in case of a kill."""
        state.table(_BASES).update({self._name: [*(old for old in self._bases if old != base), base]})
        merged = self.merged(base, fixed)
        # The user's formatting stays, unless it has a byte order mark, which the trainers cannot read.
        is_plain = json.detect_encoding(self._data) == "utf-8"
        if is_plain and base != merged == self.present:
            return self._data
        if _is_yaml(self.path):
            return yaml.safe_dump(merged, sort_keys=False, width=math.inf).encode()
        return encode_json(merged, in_ascii=self._in_ascii)

    def _changes(self, base: Settings) -> Iterator[tuple[_Place, Any]]:
        return _differences([*self._bases, base] if self.is_foreign else self._bases or [{}], self.present)


def settle(state: State, name: str) -> None:
    """Note that the file which `TunedConfig.encode` gave has been written."""
    bases = state.table(_BASES)
    bases.update({name: bases[name][-1:]})


def _differences(bases: Sequence[Settings], present: Settings) -> Iterator[tuple[_Place, Any]]:
    """What is in none of the bases."""
    for name in present | bases[-1]:
        value, olds = present.get(name, _ABSENT), [base.get(name, _ABSENT) for base in bases]
        if value in olds:
            continue
        if isinstance(value, dict) and any(isinstance(old, dict) for old in olds):
            inner = _differences([old if isinstance(old, dict) else {} for old in olds], value)
            yield from (((name, *place), changed) for place, changed in inner)
        else:
            yield (name,), value


def _with(settings: Settings, place: _Place, value: Any) -> Settings:
    name, rest = place[0], place[1:]
    if rest:
        section = settings.get(name)
        value = _with(section if isinstance(section, dict) else {}, rest, value)
    return {key: entry for key, entry in (settings | {name: value}).items() if entry is not _ABSENT}


def _is_among(place: _Place, names: Collection[str]) -> bool:
    """Whether it is one of these settings, lies within one or holds one."""
    return any(all(a == b for a, b in zip(place, name.split("."), strict=False)) for name in names)


def _shown(place: _Place, value: Any) -> str:
    name = ".".join(place)
    if value is _ABSENT:
        return f"{name} removed"
    text = json.dumps(value, ensure_ascii=False)
    return f"{name} = {text}" if len(text) <= _LONGEST_VALUE else name


def _some(entries: Sequence[str]) -> str:
    more = len(entries) - _MOST_NAMED
    return ", ".join(entries[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
