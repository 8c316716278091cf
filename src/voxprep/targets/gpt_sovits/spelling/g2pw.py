"""Where a GPT-SoVITS install keeps the model that chooses Mandarin polyphones."""

from __future__ import annotations

from pathlib import Path

from voxprep.errors import ModelNotFoundError
from voxprep.text.resources import G2pwFiles


def find_g2pw(install: Path) -> G2pwFiles | None:
    """The model's files, or None if the install has not downloaded it. A part of them is an error."""
    folder = install / "GPT_SoVITS" / "text" / "G2PWModel"
    if not folder.is_dir() or not any(folder.iterdir()):
        return None
    bert = install / "GPT_SoVITS" / "pretrained_models" / "chinese-roberta-wwm-ext-large"

    def first(*paths: Path) -> Path:
        for path in paths:
            if path.is_file():
                return path
        raise ModelNotFoundError(
            f"The G2PW model needs {paths[0]}, which is missing. Download it as GPT-SoVITS's guide says, "
            f"or move {folder} away to choose polyphones by dictionary."
        )

    return G2pwFiles(
        model=first(folder / "g2pW.onnx", folder / "g2pw.onnx"),
        config=first(folder / "config.py"),
        polyphones=first(folder / "POLYPHONIC_CHARS.txt"),
        bopomofo=first(folder / "bopomofo_to_pinyin_wo_tune_dict.json"),
        vocabulary=first(bert / "tokenizer.json", bert / "vocab.txt"),
    )
