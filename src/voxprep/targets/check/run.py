"""Tells which trainer a folder is for, and runs that trainer's check."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from voxprep.engine import machine
from voxprep.engine.lists import UNFINISHED
from voxprep.engine.report import Progress
from voxprep.errors import InputError, UsageError, setting, word
from voxprep.readers.files import RECORDING_SUFFIXES, walk
from voxprep.targets.bert_vits2 import layout as bert_vits2
from voxprep.targets.check.files import is_file
from voxprep.targets.check.findings import Audit
from voxprep.targets.check.report import CheckReport, Effect
from voxprep.targets.coqui import layout as coqui
from voxprep.targets.gpt_sovits import layout as gpt_sovits
from voxprep.targets.rvc import layout as rvc
from voxprep.targets.target import Target

_LOOKED_AT = 200
_CONFIG_BYTES = 1 << 20
_FILES = {
    "gpt-sovits": ("2-name2text*", "6-name2semantic*", gpt_sovits.HUBERT_FOLDER, gpt_sovits.WAV_FOLDER),
    "rvc": (rvc.FILE_LIST, rvc.RVC.folders.audio, rvc.APPLIO.folders.audio),
    "bert-vits2": (bert_vits2.TRAIN_LIST, f"filelists/{bert_vits2.TRAIN_LIST}", "*.list.cleaned", "esd.list"),
    "coqui": ("metadata*.csv",),
    "f5-tts": ("raw.arrow", "metadata.csv"),
    "piper": ("metadata*.csv",),
    "xtts": ("metadata_train.csv",),
    "qwen3-tts": ("train*.jsonl",),
    "voxcpm": ("train*.jsonl",),
    "omnivoice": ("*train*.jsonl",),
    "style-bert-vits2": ("esd.list",),
    "huggingface": ("*.parquet", "data/*.parquet"),
}
_CONFIG_KEYS = {"bert-vits2": b'"spk2id"', "coqui": b'"datasets"'}


def _is_for(target: str, folder: Path) -> bool:
    with suppress(OSError):
        if any(any(folder.glob(pattern)) for pattern in _FILES[target]):
            return True
        for config in (folder / coqui.CONFIG, folder / bert_vits2.CONFIG):
            if target in _CONFIG_KEYS and config.is_file():
                with config.open("rb") as file:
                    return _CONFIG_KEYS[target] in file.read(_CONFIG_BYTES)
    return False


def require_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the folder of the prepared set, such as {folder.parent}.")
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    # This raises for a folder that may not be read, which would otherwise pass for an empty one.
    next(folder.iterdir(), None)


def require_kind(target: str, folder: Path) -> None:
    """Raise unless the folder has some file of this trainer's, and say what it looks like instead."""
    if target in _FILES and not _is_for(target, folder):
        raise InputError(f"{folder} is not a {target} set. {_instead(target, folder)}")


def _instead(target: str, folder: Path) -> str:
    if other := next((name for name in _FILES if _is_for(name, folder)), None):
        return f'It looks like one for {other}: voxprep check {other} "{folder}"'
    below = (path for pattern in ("*/", "*/*/") for path in islice(folder.glob(pattern), _LOOKED_AT))
    if near := next((path for path in (*below, folder.parent) if _is_for(target, path)), None):
        return f'There is one close by: voxprep check {target} "{near}"'
    files = list(islice(walk(folder), _LOOKED_AT))
    if any(file.suffix.lower() in RECORDING_SUFFIXES for file in files):
        return f"It looks like recordings that are not prepared yet. voxprep prepare {target} makes a set."
    return f"It has none of {', '.join(_FILES[target])}." if files else "It is empty."


# More would only wait for Python's lock.
_MOST_THREADS = 8


def run_check(
    target: Target, folder: Path, config: Path | None, threads: int | None, progress: Progress
) -> CheckReport:
    if threads is not None and threads < 1:
        raise UsageError(f"{setting('workers')} is at least 1, not {threads}.")
    if config and not is_file(config):
        raise UsageError(f"{setting('config', config)}: there is no such file.")
    report = CheckReport(target.name, str(folder), target.version)
    threads = threads or min(machine.cores(), _MOST_THREADS)
    audit = Audit(folder, report, target.settings.trainer, config, threads, progress)
    try:
        require_folder(folder)
        if (folder / UNFINISHED).exists():
            audit.blocked = True
            audit.add(folder.name, "unfinished", "The run that prepares the set has not ended.", Effect.STOPS)
        else:
            if not config:
                require_kind(target.name, folder)
            with warnings.catch_warnings():
                # torch and NumPy warn of odd files, which the report names anyway.
                warnings.simplefilter("ignore")
                target.check(audit)
            if target.settings.audit:
                from voxprep.targets.check.hearing import hear

                hear(audit, target)
    except OSError as error:
        raise InputError(
            f"{error.filename or folder} cannot be read ({error.strerror}). Check its permissions."
        ) from None
    report = audit.finish()
    report.problems = [replace(problem, message=word(problem.message)) for problem in report.problems]
    report.remedies = {reason: word(remedy) for reason, remedy in report.remedies.items()}
    report.notes = list(map(word, report.notes))
    return report
