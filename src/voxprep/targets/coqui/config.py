"""A Coqui `config.json`: its values, the paths that it names, and its datasets."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

from voxprep.errors import ModelError, ModelNotFoundError
from voxprep.languages import base_of, language_named
from voxprep.models.folders import read_settings
from voxprep.readers.files import absolute

_DEEPEST_KEY = 6


@dataclass(frozen=True)
class CoquiConfig:
    """`file` is where the values came from: a JSON file, or the checkpoint itself."""

    file: Path
    values: Mapping[str, Any]

    @classmethod
    def read(cls, file: Path) -> CoquiConfig:
        if not file.is_file():
            raise ModelNotFoundError(f"There is no config file {file}.")
        return cls(file, read_settings(file))

    def error(self, cause: str) -> ModelError:
        return ModelError(f"{self.file}: {cause}")

    def section(self, name: str) -> Mapping[str, Any]:
        section = self.values.get(name) or {}
        if not isinstance(section, Mapping):
            raise self.error(f"{name} should be a JSON object. Give the config that Coqui saved.")
        return section

    def number(self, section: str, name: str, default: int) -> int:
        value = self.section(section).get(name) or default
        if not isinstance(value, int) or value < 0:
            raise self.error(f"{section}.{name} should be a positive whole number, not {value!r}.")
        return value

    def uses(self, name: str) -> bool:
        """A switch that stands both in `model_args`, which prevails, and at the top."""
        return bool(self.section("model_args").get(name, self.values.get(name)))

    def named_files(self, name: str) -> list[str]:
        value = self.section("model_args").get(name) or self.values.get(name) or []
        return list(map(str, value)) if isinstance(value, list) else [str(value)]

    def find(self, written: str) -> Path | None:
        """A path as Coqui would open it. Failing that, from the config's folder, in case a run was moved."""
        folder = self.file.parent
        places = (Path(written), folder / written, folder / PureWindowsPath(written).name)
        return next((absolute(place) for place in places if place.exists()), None)

    @cached_property
    def datasets(self) -> list[Mapping[str, Any]]:
        datasets = self.values.get("datasets") or []
        if not isinstance(datasets, list) or not all(isinstance(entry, Mapping) for entry in datasets):
            raise self.error("datasets should be a list of JSON objects.")
        return datasets

    @cached_property
    def dataset_languages(self) -> list[str]:
        return sorted({dataset.get("language") or "" for dataset in self.datasets})

    @cached_property
    def roots(self) -> list[Path | None]:
        """Each dataset's folder, or None if it is not on this machine."""
        return [self.find(str(dataset.get("path") or ".")) for dataset in self.datasets]

    def keys(self, source: Path, *, moved: bool) -> Iterator[str]:
        """The keys that Coqui may have for a recording. `moved` also tries the ends of its path."""
        stem = source.with_suffix("")
        paths = []
        for dataset, root in zip(self.datasets, self.roots, strict=True):
            with suppress(ValueError):  # On Windows, no path leads to another drive.
                paths += [(dataset, Path(os.path.relpath(stem, root)).parts)] if root else []
        for depth in range(_DEEPEST_KEY if moved else 0, 0, -1):
            paths += [(dataset, stem.parts[1:][-depth:]) for dataset in self.datasets or [{}]]
        for dataset, parts in paths:
            yield from (f"{dataset.get('dataset_name') or ''}#{separator.join(parts)}" for separator in "/\\")


def match_language(language: str | None, names: Mapping[str, Any] | list[str]) -> str | None:
    """The one of `names` that a clip's language stands for, as `zh` does for `zh-cn`."""
    if (language or "") in names:
        return language or ""
    own = [name for name in names if language_named(name) == language]
    regional = own or [name for name in names if base_of(name.lower()) == base_of(language or "")]
    return regional[0] if len(regional) == 1 else None
