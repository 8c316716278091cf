"""Reads the small files of a model folder in transformers' layout. Imports no torch."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from voxprep.errors import ModelError, advice, setting

WEIGHTS = ("model.safetensors", "pytorch_model.bin")
INDEXES = tuple(f"{name}.index.json" for name in WEIGHTS)


def read_settings(path: Path) -> dict[str, Any]:
    """Return the object in a JSON file, or an empty one if there is no such file."""
    if not path.is_file():
        return {}
    try:
        settings = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ModelError(f"{path} cannot be read as JSON: {error}. Download the model again.") from error
    if not isinstance(settings, dict):
        raise ModelError(f"{path} should hold a JSON object. Download the model again.")
    return settings


def wrong_model(path: Path, expected: str, cause: str) -> ModelError:
    how = advice(f" with {setting('model')}")
    return ModelError(f"{path} is not {expected}: {cause}. Name the right one{how}.")


def read_config(
    folder: Path, expected: str, model_types: tuple[str, ...], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Read the folder's config.json, which must describe one of `model_types`.

    `defaults` are positive numbers or lists of them, and so must the values be that replace them.
    """
    config = read_settings(folder / "config.json")
    if not config:
        raise wrong_model(folder, expected, "it is not a folder with a config.json")
    if config.get("model_type") not in model_types:
        cause = f"its model_type is {config.get('model_type')!r}, not one of {', '.join(model_types)}"
        raise wrong_model(folder, expected, cause)
    config = {**defaults, **config}
    for name, default in defaults.items():
        if not _is_like(config[name], default):
            raise wrong_model(folder, expected, f"its config.json gives {name} as {config[name]!r}")
    return config


def _is_like(value: Any, default: Any) -> bool:
    if isinstance(default, list):
        return isinstance(value, list) and bool(value) and all(_is_like(item, default[0]) for item in value)
    return isinstance(value, type(default)) and bool(value > 0)


def weights_file(folder: Path, expected: str) -> Path:
    for name in WEIGHTS:
        if (folder / name).is_file():
            return folder / name
    raise wrong_model(folder, expected, "it has neither model.safetensors nor pytorch_model.bin")


def shard_names(index: Path) -> list[str]:
    """Name the files of sharded weights. They lie beside their index."""
    names = read_settings(index).get("weight_map")
    if not isinstance(names, dict) or not all(re.fullmatch(r"\w[\w.-]*", str(n)) for n in names.values()):
        raise ModelError(f"{index} should map each tensor to a file beside it. Download the model again.")
    return sorted(set(map(str, names.values())))


def weights_files(folder: Path, expected: str) -> list[Path]:
    """Give the one file of weights, or the shards."""
    found = next((name for name in (*WEIGHTS, *INDEXES) if (folder / name).is_file()), None)
    if found in INDEXES:
        return [folder / name for name in shard_names(folder / found)]
    return [weights_file(folder, expected)]
