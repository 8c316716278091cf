"""Fingerprints: all that made a result, in parts, so that a difference can be put into words."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from voxprep.engine.stages import Computation, Stage
from voxprep.errors import ModelError
from voxprep.models.locate import ModelFiles

_PARTS = (
    "settings changed",
    "model changed",
    "audio changed",
    "text or dictionary changed",
    "an earlier step changed",
)


def digest(value: Any) -> str:
    return _hash(json.dumps(value, sort_keys=True))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _settings(stage: Stage) -> dict[str, Any]:
    return {field.name: getattr(stage, field.name) for field in fields(stage) if field.compare}


def models_of(stages: Iterable[Stage]) -> list[ModelFiles]:
    return [value for stage in stages for value in _settings(stage).values() if isinstance(value, ModelFiles)]


def of_stage(stage: Computation, digests: Mapping[Path, str | OSError]) -> str:
    """The part that all of a stage's results share."""
    settings, models = {}, {}
    for name, value in _settings(stage).items():
        if not isinstance(value, ModelFiles):
            settings[name] = value
            continue
        models[name] = [digests[file] for file in value.files]
        if error := next((entry for entry in models[name] if isinstance(entry, OSError)), None):
            raise ModelError(f"{error.filename} cannot be read: {error.strerror}.")
    return f"{digest([stage.revision, settings])}/{digest(models)}"


def of_result(stage: str, audio: str, reads: Any, needs: Iterable[str]) -> str:
    earlier = " ".join(needs)
    return f"{stage}/{audio}/{'' if reads is None else digest(reads)}/{earlier and _hash(earlier)}"


def difference(old: str, new: str) -> str:
    """Why a result with the `old` fingerprint will not do."""
    changed = (cause for cause, a, b in zip(_PARTS, old.split("/"), new.split("/"), strict=False) if a != b)
    return next(changed, _PARTS[0])
