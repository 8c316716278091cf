"""The commands that train Bert-VITS2."""

from __future__ import annotations

import sys
from pathlib import Path, PurePosixPath

from voxprep.targets.bert_vits2 import layout
from voxprep.targets.training import Command

MODELS = "models"
"""The folder in which the trainer looks for checkpoints, pretrained ones too."""
# Only master can be given another config.yml, and any version overwrites the config of the set named there.
_CHOOSE_SET = (
    "import json, re, sys; from pathlib import Path; to = Path('config.yml'); "
    "old = (to if to.exists() else Path('default_config.yml')).read_text('utf-8'); "
    "line = 'dataset_path: ' + json.dumps(sys.argv[1], ensure_ascii=False); "
    "to.write_text(re.sub('(?m)^dataset_path:.*', lambda _: line, old), 'utf-8')"
)


def commands(folder: PurePosixPath, trainer: Path | None) -> list[Command]:
    """Name the set in the install's config.yml, and train on one GPU."""
    # PyTorch for Windows is built without libuv.
    variables = {"USE_LIBUV": 0} if sys.platform == "win32" else {}
    return [
        Command(["python", "-c", _CHOOSE_SET, folder], trainer),
        Command(["python", "train_ms.py", "-c", folder / layout.CONFIG, "-m", folder], trainer, variables),
    ]
