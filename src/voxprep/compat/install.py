"""Putting stubs in place of an install's scripts, and putting the scripts back."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import resources
from itertools import count
from pathlib import Path

from voxprep.engine.atomic import unwritable
from voxprep.errors import InputError, OutputError

BACKUP = ".voxprep-original"
_MARK = b"# Installed by voxprep compat --install."
_GPT_SOVITS = "GPT_SoVITS/prepare_datasets"
_DATASET = "GPT_SoVITS/AR/data/dataset.py"
_SYMBOLS = "gpt_sovits_symbols.json"
_STUBS = {
    f"{_GPT_SOVITS}/1-get-text.py": "gpt-sovits-text",
    f"{_GPT_SOVITS}/2-get-hubert-wav32k.py": "gpt-sovits-hubert",
    f"{_GPT_SOVITS}/2-get-sv.py": "gpt-sovits-sv",
    f"{_GPT_SOVITS}/3-get-semantic.py": "gpt-sovits-semantic",
    "train/dataset/extract_hubert_feature.py": "rvc-features",
    "infer/modules/train/extract_feature_print.py": "rvc-features",
    "extract_feature_print.py": "rvc-features",
    "clap_gen.py": "bert-vits2-clap",
}
_COQUI_OPTIONS = {b"config_path", b"checkpoint_path", b"output_path", b"eval"}
_DECLARED = re.compile(rb"""add_argument\(\s*(?:["']-\w["'],\s*)?["']--([\w-]+)""")


def install(root: Path) -> Iterator[str]:
    """Say what is done to each file as it is done. Run again, it only brings our files up to date."""
    with _writing(root):
        for path, content in _replacements(root).items():
            if path == root / _DATASET:
                yield from _add_symbols(path.with_name(_SYMBOLS))
            if path.exists() and not _is_ours(path):
                yield from _retire_backup(path)
                _put(_backup(path), partial(shutil.copy2, path, follow_symlinks=False))
            if path.exists() and path.read_bytes() == content:
                yield f"Already installed: {path}"
            else:
                _write(path, content, like=_backup(path))
                yield f"Installed {path}"


def uninstall(root: Path) -> Iterator[str]:
    """As `install`. A file that the trainer's update has put in place of ours stays."""
    lost = []
    with _writing(root):
        for path in _replacements(root):
            if path.exists() and not _is_ours(path):
                yield from _retire_backup(path)
                yield f"Already the trainer's own: {path}"
            elif _backup(path).exists():
                _backup(path).replace(path)
                yield f"Restored {path}"
            else:
                lost.append(path)
        symbols = (root / _DATASET).with_name(_SYMBOLS)
        if root / _DATASET not in lost and symbols.is_file() and symbols.read_bytes() == _data(_SYMBOLS):
            symbols.unlink()
    if lost:
        raise OutputError(
            f"There is no backup of {', '.join(map(str, lost))}. Take the original from the trainer's "
            "download, or with git checkout."
        )


def _replacements(root: Path) -> dict[Path, bytes]:
    """Our files for those that this install has."""
    if not root.is_dir():
        raise InputError(f"There is no folder {root}. Give the trainer's top folder.")
    files = {root / name: _stub(script) for name, script in _STUBS.items()}
    files |= {path: _stub("coqui-alignments") for path in _coqui_scripts(root)}
    files[root / _DATASET] = _data("text2semantic.py")
    found = {
        p: _MARK + b"\n" + content for p, content in files.items() if p.is_file() or _backup(p).is_file()
    }
    if not found:
        raise InputError(
            f"{root} has no script that voxprep stands in for. Give the top folder of GPT-SoVITS, of RVC, "
            "of a Bert-VITS2 that has clap_gen.py, or of a Coqui fork that has a VITS alignment script."
        )
    return found


def _coqui_scripts(root: Path) -> Iterator[Path]:
    """No release has this script, so it is known by its options, all and only, and by its name."""
    for folder in (root, root / "TTS/bin") if (root / "TTS").is_dir() else ():
        for path in sorted(filter(Path.is_file, folder.glob("*align*.py"))):
            if _is_ours(path) or set(_DECLARED.findall(path.read_bytes())) == _COQUI_OPTIONS:
                yield path


def _data(name: str) -> bytes:
    return resources.files("voxprep.data").joinpath(name).read_bytes()


def _stub(script: str) -> bytes:
    text = resources.files(__package__).joinpath("stub.py").read_text(encoding="utf-8")
    # Not resolved: through a link is how a virtual environment's Python finds its packages.
    for name, value in (("SCRIPT", script), ("PYTHON", sys.executable)):
        text = text.replace(f'\n{name} = ""\n', f"\n{name} = {value!a}\n", 1)
    return text.encode()


def _add_symbols(path: Path) -> Iterator[str]:
    if not path.exists():
        _write(path, _data(_SYMBOLS))
    elif path.read_bytes() != _data(_SYMBOLS):
        yield f"Kept {path}, which differs from the stock table. To renew it, delete it and install again."


def _is_ours(path: Path) -> bool:
    return _MARK in path.read_bytes()[:200]


def _backup(path: Path) -> Path:
    return path.with_name(path.name + BACKUP)


def _retire_backup(path: Path) -> Iterator[str]:
    """`path` is the trainer's again, so its backup is out of date. It may hold the user's edits, though."""
    backup = _backup(path)
    if not backup.exists():
        return
    if backup.read_bytes() == path.read_bytes():
        backup.unlink()
        return
    names = (backup.with_name(f"{backup.name}.{number}") for number in count(1))
    kept = backup.rename(next(name for name in names if not os.path.lexists(name)))
    yield f"{path} has been updated since it was backed up. The earlier version is kept as {kept.name}"


def _write(path: Path, content: bytes, like: Path | None = None) -> None:
    def fill(temporary: Path) -> None:
        temporary.write_bytes(content)
        if like and like.exists():
            temporary.chmod(like.stat().st_mode | 0o200)

    _put(path, fill)


def _put(path: Path, fill: Callable[[Path], object]) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        fill(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def _writing(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unwritable(Path(error.filename2 or error.filename or root), error) from None
