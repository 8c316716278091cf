"""The G2PW model that a trainer's install may have for choosing Mandarin polyphones."""

from __future__ import annotations

from pathlib import Path

from voxprep.errors import ModelNotFoundError
from voxprep.models.locate import ModelFiles
from voxprep.text.lexicon import Lexicon
from voxprep.text.resources import G2pwFiles, Resources


def g2pw_files(folder: Path, bert: Path, download: Path) -> G2pwFiles:
    """The files in `folder`, and the vocabulary in `bert`. The install has no model without `download`."""

    def first(*paths: Path) -> Path:
        for path in paths:
            if path.is_file():
                return path
        raise ModelNotFoundError(
            f"The G2PW model needs {paths[0]}, which is missing. Download it as the trainer's guide says, "
            f"or move {download} away to choose polyphones by dictionary."
        )

    return G2pwFiles(
        model=first(folder / "g2pW.onnx", folder / "g2pw.onnx"),
        config=first(folder / "config.py"),
        polyphones=first(folder / "POLYPHONIC_CHARS.txt"),
        bopomofo=first(folder / "bopomofo_to_pinyin_wo_tune_dict.json"),
        vocabulary=first(bert / "tokenizer.json", bert / "vocab.txt"),
    )


def as_model(files: G2pwFiles) -> ModelFiles:
    """For a step's field, so that the files' content enters its fingerprint."""
    return ModelFiles("polyphone", files.model, files, str(files.model))


def resources(lexicon: Lexicon, model: ModelFiles | None) -> Resources:
    """`model` is one that `as_model` gave."""
    return Resources(lexicon, G2pwFiles(*model.files) if model else None)
