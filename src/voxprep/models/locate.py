"""Finds weights: the user's choice, then the trainer's install, then the hub. Imports no torch."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from voxprep.errors import ModelNotFoundError, advice, setting
from voxprep.models import pinned
from voxprep.models.folders import INDEXES, WEIGHTS, read_settings, shard_names
from voxprep.models.hub import DownloadProgress, HubError, hub_remedy, model_file
from voxprep.models.hub import NotDownloaded as NotDownloaded
from voxprep.readers.files import absolute


@dataclass(frozen=True, slots=True)
class ModelLayout:
    """The files of a model folder. One name from each group in `required` must be there."""

    required: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...]


_NETWORK = (("config.json",), WEIGHTS)
AUDIO_MODEL = ModelLayout(_NETWORK, ("preprocessor_config.json",))
TEXT_MODEL = ModelLayout(
    (*_NETWORK, ("tokenizer.json", "vocab.txt", "spm.model")), ("tokenizer_config.json",)
)
TOKENIZED_MODEL = ModelLayout(
    (("config.json",), (*WEIGHTS, *INDEXES), ("tokenizer.json", "vocab.json")),
    (
        *("generation_config.json", "processor_config.json"),
        *("tokenizer_config.json", "merges.txt", "added_tokens.json"),
    ),
)


@dataclass(frozen=True, slots=True)
class ModelSpec:
    """The model that a trainer itself uses for one role.

    `hub` is `owner/repository[/path]`, and `in_trainer` lists its possible places in an install.
    Without a `layout` it is a single file. The default's weights must have the `sha256`, if there is one,
    and come from the `url` if the hub lacks them. A `hub` with no slash is only that file's name.
    """

    role: str
    hub: str
    in_trainer: tuple[str, ...] = ()
    layout: ModelLayout | None = None
    sha256: str = ""
    url: str = ""
    other_layout: ModelLayout | None = None
    """Another form in which the user may give it."""


@dataclass(frozen=True)
class ModelFiles:
    """A model on this machine. The content of `files` is what a fingerprint knows of it."""

    role: str
    path: Path
    files: tuple[Path, ...]
    origin: str

    @cached_property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    def config(self, name: str = "config.json") -> dict[str, Any]:
        """Read a JSON file of the model's folder. It is empty if there is none."""
        return read_settings(self.path / name)


_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(/[^\\]+)?", re.ASCII)


def locate(
    spec: ModelSpec,
    given: str | None = None,
    trainer: Path | None = None,
    *,
    progress: DownloadProgress | None = None,
    fetch: bool = True,
) -> ModelFiles:
    """Find the weights for a role, downloading them if need be. `given` is the user's `--model` value.

    Without `fetch` nothing is downloaded or written, and a model that is not cached raises `NotDownloaded`.
    """
    if given is not None and spec.other_layout:
        usual, other = (
            replace(spec, layout=one, other_layout=None) for one in (spec.layout, spec.other_layout)
        )
        try:
            return locate(usual, given, progress=progress, fetch=fetch)
        except ModelNotFoundError:
            with suppress(ModelNotFoundError):
                return locate(other, given, progress=progress, fetch=fetch)
            raise
    if given is not None:
        path = absolute(Path(given))
        if os.path.exists(path):  # noqa: PTH110 (Path's own raises on a name that is too long)
            return _on_disk(spec, path, given)
        if not _HUB_ID.fullmatch(given):
            raise ModelNotFoundError(
                f"{setting('model', {spec.role: given})}: there is no such file or folder."
            )
        return _from_hub(spec, given, f"{given} is not a file or folder here, and ", progress, fetch)
    places = [trainer / place for place in spec.in_trainer] if trainer else []
    for place in places:
        # A clone of a trainer has some model folders with the small files only.
        if place.is_file() or (place.is_dir() and spec.layout and not _missing(spec.layout, place)):
            return _on_disk(spec, place, str(place))
    tried = f"{places[0]} is absent or incomplete, and " if places else ""
    if spec.sha256:
        return _pinned(spec, progress, fetch)
    return _from_hub(spec, spec.hub, tried, progress, fetch)


@dataclass
class ModelFinder:
    """Locates the models of one run. Without `fetch`, an uncached one is `missing` and has no files."""

    trainer: Path | None = None
    progress: DownloadProgress | None = None
    fetch: bool = True
    missing: dict[str, int | None] = field(default_factory=dict)
    """The bytes that each would take to download, where the hub said."""

    def locate(self, spec: ModelSpec, given: str | None) -> ModelFiles:
        try:
            return locate(spec, given, self.trainer, progress=self.progress, fetch=self.fetch)
        except NotDownloaded as error:
            self.missing[error.name] = error.size
            return ModelFiles(spec.role, Path(error.name), (), error.name)


def _missing(layout: ModelLayout, folder: Path) -> list[str]:
    return [" or ".join(group) for group in layout.required if not any((folder / n).is_file() for n in group)]


def _on_disk(spec: ModelSpec, path: Path, origin: str) -> ModelFiles:
    path = path.absolute()
    if spec.layout and path.name in _NETWORK[1] and (path.parent / "config.json").is_file():
        path = path.parent
    if path.is_file():
        return ModelFiles(spec.role, path, (path,), origin)
    if spec.layout is None:
        names = [Path(place).name for place in (spec.hub, *spec.in_trainer)]
        if found := next((path / name for name in names if (path / name).is_file()), None):
            return ModelFiles(spec.role, found, (found,), str(found))
        raise ModelNotFoundError(
            f"The {spec.role} model is one file, such as {names[0]}, and {path} is a folder without it. "
            "Give the file" + advice(f": {setting('model', {spec.role: 'FILE'})}") + "."
        )
    if missing := _missing(spec.layout, path):
        raise ModelNotFoundError(
            f"{path} is not a complete {spec.role} model: it has no {' and no '.join(missing)}."
        )
    groups = [[path / name for name in group if (path / name).is_file()] for group in spec.layout.required]
    optional = [path / name for name in spec.layout.optional if (path / name).is_file()]
    shards = [path / name for group in groups if group[0].name in INDEXES for name in shard_names(group[0])]
    if lacking := next((shard.name for shard in shards if not shard.is_file()), None):
        raise ModelNotFoundError(f"{path} is not a complete {spec.role} model: it has no {lacking}.")
    return ModelFiles(spec.role, path, (*(group[0] for group in groups), *shards, *optional), origin)


def _pinned(spec: ModelSpec, progress: DownloadProgress | None, fetch: bool) -> ModelFiles:
    name, source = PurePosixPath(spec.hub).name, spec.hub
    try:
        if "/" in spec.hub and not pinned.cached_path(name, spec.sha256).is_file():
            with suppress(*(ModelNotFoundError, HubError) if spec.url else ()):
                model = _from_hub(spec, spec.hub, "", progress, fetch)
                pinned.verify(model.files[bool(spec.layout)], spec.sha256)
                return model
        source = urlsplit(spec.url).netloc or source
        path = pinned.download(spec.url, name, spec.sha256, progress, fetch)
    except HubError as error:
        raise ModelNotFoundError(
            f"The {spec.role} model cannot be had: {source} did not supply {name} ({error}). "
            f"Give it with {setting('model', {spec.role: 'FOLDER' if spec.layout else 'FILE'})}."
        ) from None
    return ModelFiles(spec.role, path, (path,), f"{name} from {source}")


def _from_hub(
    spec: ModelSpec, address: str, tried: str, progress: DownloadProgress | None, fetch: bool
) -> ModelFiles:
    owner, name, *inner = address.split("/")
    inside = PurePosixPath(*inner)
    layout = None if inside.suffix in (".pt", ".pth", ".ckpt") else spec.layout
    if layout:
        required = [[str(inside / file) for file in group] for group in layout.required]
        optional = [str(inside / file) for file in layout.optional]
    else:
        required, optional = [["/".join(inner or spec.hub.split("/")[2:])]], []
    try:
        path = model_file(address, f"{owner}/{name}", required, optional, progress, fetch)
        for index in (path.parent / n for n in INDEXES if layout and (path.parent / n).is_file()):
            if not any((path.parent / whole).is_file() for whole in WEIGHTS):
                required += [[str(inside / shard)] for shard in shard_names(index)]
                path = model_file(address, f"{owner}/{name}", required, optional, progress, fetch)
    except HubError as error:
        kind = "FOLDER" if spec.layout else "FILE"
        install = (
            f", or an install of the trainer with {setting('trainer', 'DIR')}" if spec.in_trainer else ""
        )
        raise ModelNotFoundError(
            f"The {spec.role} model cannot be had: {tried}the Hugging Face hub did not supply {address} "
            f"({error}). Give it with {setting('model', {spec.role: kind})}{install}. {hub_remedy()}"
        ) from None
    return _on_disk(spec, path.parent if layout else path, address)
