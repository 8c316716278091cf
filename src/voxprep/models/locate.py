"""Finding weights: the user's choice, then the trainer's install, then the hub. Imports no torch."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from voxprep.corpus.files import absolute
from voxprep.errors import ModelError, ModelNotFoundError
from voxprep.models import hub


@dataclass(frozen=True, slots=True)
class Layout:
    """The files of a model folder. One name from each group in `required` must be there."""

    required: tuple[tuple[str, ...], ...]
    optional: tuple[str, ...]


_NETWORK = (("config.json",), ("model.safetensors", "pytorch_model.bin"))
AUDIO_MODEL = Layout(_NETWORK, ("preprocessor_config.json",))
TEXT_MODEL = Layout((*_NETWORK, ("tokenizer.json", "vocab.txt", "spm.model")), ("tokenizer_config.json",))


@dataclass(frozen=True, slots=True)
class ModelSpec:
    """The model that a trainer itself uses for one role.

    `hub` is `owner/repository[/path]`, and `in_trainer` lists its possible places in an install.
    Without a `layout` it is a single file.
    """

    role: str
    hub: str
    in_trainer: tuple[str, ...] = ()
    layout: Layout | None = None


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
        """A JSON file of a model folder; empty if there is none."""
        file = self.path / name
        if not file.is_file():
            return {}
        try:
            content = json.loads(file.read_bytes())
        except ValueError as error:
            raise ModelError(f"{file} is not valid JSON ({error}). Download the model again.") from None
        if not isinstance(content, dict):
            raise ModelError(f"{file} is not a model's configuration. Download the model again.")
        return content


_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(/[^\\]+)?", re.ASCII)


def locate(spec: ModelSpec, given: str | None = None, trainer: Path | None = None) -> ModelFiles:
    """Find the weights for a role, downloading them if need be. `given` is the user's `--model` value."""
    if given is not None:
        path = absolute(Path(given))
        if os.path.exists(path):  # noqa: PTH110 (Path's own raises on a name that is too long)
            return _on_disk(spec, path, given)
        if not _HUB_ID.fullmatch(given):
            raise ModelNotFoundError(f"--model {spec.role}={given}: there is no such file or folder.")
        return _from_hub(spec, given, f"{given} is not a file or folder here, and")
    places = [trainer / place for place in spec.in_trainer] if trainer else []
    for place in places:
        # A clone of a trainer has some model folders with the small files only.
        if place.is_file() or (place.is_dir() and spec.layout and not _missing(spec.layout, place)):
            return _on_disk(spec, place, str(place))
    return _from_hub(spec, spec.hub, f"{places[0]} is absent or incomplete, and" if places else "")


def _missing(layout: Layout, folder: Path) -> list[str]:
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
            f"Give the file: --model {spec.role}=FILE."
        )
    if missing := _missing(spec.layout, path):
        raise ModelNotFoundError(
            f"{path} is not a complete {spec.role} model: it has no {' and no '.join(missing)}."
        )
    groups = [[path / name for name in group if (path / name).is_file()] for group in spec.layout.required]
    optional = [path / name for name in spec.layout.optional if (path / name).is_file()]
    return ModelFiles(spec.role, path, (*(group[0] for group in groups), *optional), origin)


def _from_hub(spec: ModelSpec, address: str, tried: str) -> ModelFiles:
    owner, name, *inner = address.split("/")
    repository = f"{owner}/{name}"
    try:
        if spec.layout is None or (inner and Path(inner[-1]).suffix in (".pt", ".pth", ".ckpt")):
            path = hub.fetch_file(repository, "/".join(inner or spec.hub.split("/")[2:]))
        else:
            path = hub.fetch_folder(repository, "/".join(inner), spec.layout.required, spec.layout.optional)
    except hub.HubError as error:
        kind = "FOLDER" if spec.layout else "FILE"
        install = ", or an install of the trainer with --trainer DIR" if spec.in_trainer else ""
        raise ModelNotFoundError(
            f"The {spec.role} model cannot be had: {tried + ' ' if tried else ''}the Hugging Face hub did "
            f"not supply {address} ({error}). Give it with --model {spec.role}={kind}{install}. "
            "If the hub is blocked where you are, set HF_ENDPOINT to a mirror."
        ) from None
    return _on_disk(spec, path, address)
