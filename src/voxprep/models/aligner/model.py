"""A trained aligner, and its file: plain arrays in a zip, so that loading runs no code."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from voxprep.errors import ModelError, setting
from voxprep.models.aligner.chain import HmmState
from voxprep.models.aligner.features import Floats
from voxprep.models.aligner.mixtures import Mixture, Mixtures
from voxprep.models.aligner.transforms import Voice

FORMAT = 1


@contextmanager
def open_arrays(path: Path) -> Iterator[Mapping[str, Any]]:
    """Open a model's file. Any fault in reading its arrays becomes a `ModelError`."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            yield arrays
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise ModelError(
            f"The aligner {path} is damaged. Train it again with {setting('refit', True)}."
        ) from None


@dataclass(frozen=True)
class Aligner:
    """`voices` and `colours` are those of the speakers heard in training. `average` stands for any other."""

    projection: Floats
    mixtures: Mixtures
    average: Voice
    voices: Mapping[str, Voice]
    colours: Mapping[str, Floats]
    suspect_below: float
    seconds: float

    def to_bytes(self) -> bytes:
        mixtures, voices = self.mixtures.table.values(), [self.average, *self.voices.values()]
        about = {
            "format": FORMAT,
            "suspect_below": self.suspect_below,
            "seconds": self.seconds,
            "speakers": list(self.voices),
            "states": list(self.mixtures.table),
        }
        arrays: dict[str, Any] = {
            "about": np.array(json.dumps(about)),
            "projection": self.projection,
            "colours": np.array([self.colours[speaker] for speaker in self.voices]),
            "sizes": np.array([len(mixture.weights) for mixture in mixtures], np.int64),
            **{name: np.concatenate([getattr(m, name) for m in mixtures]) for name in Mixture._fields},
            **{name: np.array([getattr(voice, name) for voice in voices]) for name in Voice._fields},
        }
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        return buffer.getvalue()

    @classmethod
    def load(cls, path: Path) -> Aligner:
        with open_arrays(path) as arrays:
            about = json.loads(str(arrays["about"]))
            if about["format"] != FORMAT:
                raise ModelError(
                    f"The aligner {path} is in format {about['format']}, and this voxprep reads format "
                    f"{FORMAT}. Use the voxprep that made it, or train it again with "
                    f"{setting('refit', True)}."
                )
            return cls._from_arrays(about, arrays)

    @classmethod
    def _from_arrays(cls, about: Mapping[str, Any], arrays: Mapping[str, Any]) -> Aligner:
        parts = (np.split(arrays[name], np.cumsum(arrays["sizes"])[:-1]) for name in Mixture._fields)
        table = {
            HmmState(*state): Mixture(*rows) for state, *rows in zip(about["states"], *parts, strict=True)
        }
        average, *voices = map(Voice, *(arrays[name] for name in Voice._fields))
        return cls(
            arrays["projection"],
            Mixtures(table),
            average,
            dict(zip(about["speakers"], voices, strict=True)),
            dict(zip(about["speakers"], arrays["colours"], strict=True)),
            about["suspect_below"],
            about["seconds"],
        )
