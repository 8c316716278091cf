"""Where a GPT-SoVITS install keeps the model that chooses Mandarin polyphones."""

from __future__ import annotations

from pathlib import Path

from voxprep.targets.g2pw import g2pw_files
from voxprep.text.resources import G2pwFiles


def find_g2pw(install: Path) -> G2pwFiles | None:
    """The model's files, or None if the install has not downloaded it. A part of them is an error."""
    folder = install / "GPT_SoVITS" / "text" / "G2PWModel"
    if not folder.is_dir() or not any(folder.iterdir()):
        return None
    bert = install / "GPT_SoVITS" / "pretrained_models" / "chinese-roberta-wwm-ext-large"
    return g2pw_files(folder, bert, folder)
