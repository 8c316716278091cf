"""The commands that train RVC and Applio without their web UIs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from voxprep.engine.atomic import digest_of
from voxprep.targets.rvc.layout import APPLIO, LEGACY, installed_in
from voxprep.targets.rvc.settings import RvcSettings
from voxprep.targets.training import Command, Schedule, Word, link_words

APPLIO_SETTINGS = "assets/config.json"
_MOST_STEPS = 30_000


def commands(settings: RvcSettings, out: Path, pieces: int) -> list[Command]:
    """Give what the install still lacks, and then the trainer's own command."""
    is_in_logs = out.parent.name == "logs"
    install = settings.trainer or (out.parents[1] if is_in_logs and installed_in(out.parents[1]) else None)
    name, lines = out.name, list[Sequence[Word]]()
    if not (install and (install / "logs" / name).resolve() == out.resolve()):
        # The trainers look under logs/ alone. The digest keeps the link off another experiment's name.
        name = f"{name}-{digest_of(bytes(out))[:6]}"
        lines += [*_folder(install, "logs"), link_words(out, f"logs/{name}")]
    schedule = Schedule.fit(pieces, 8, 200, _MOST_STEPS)
    lines += (_applio if settings.chosen_layout is APPLIO else _rvc)(settings, install, name, schedule)
    return [Command(words, install) for words in lines]


def _lacks(install: Path | None, path: str) -> bool:
    return not (install and (install / path).exists())


def _folder(install: Path | None, path: str) -> Iterator[Sequence[Word]]:
    if _lacks(install, path):
        yield "python", "-c", f"import os; os.makedirs('{path}', exist_ok=True)"


def _rvc(settings: RvcSettings, install: Path | None, name: str, plan: Schedule) -> Iterator[Sequence[Word]]:
    # Without this folder, training runs to its end and saves no voice.
    yield from _folder(install, "assets/weights")
    rate, has_pitch = f"{settings.sample_rate // 1000}k", settings.pitch != "none"
    stem = f"assets/pretrained{'_v2' * (settings.version == 'v2')}/{'f0' * has_pitch}"
    yield [
        *("python", *([LEGACY.marker] if settings.chosen_layout is LEGACY else ["-m", "train.train"])),
        *("-e", name, "-sr", rate, "-v", settings.version, "-f0", int(has_pitch)),
        *("-bs", plan.batch_size, "-te", plan.epochs, "-se", plan.save_epochs, "-sw", 1, "-l", 1, "-c", 0),
        *("-pg", f"{stem}G{rate}.pth", "-pd", f"{stem}D{rate}.pth"),
    ]


def _applio(
    settings: RvcSettings, install: Path | None, name: str, plan: Schedule
) -> Iterator[Sequence[Word]]:
    rate = settings.sample_rate
    vocoder = "RefineGAN" if rate == 24000 else "HiFi-GAN"
    checkpoints = [f"rvc/models/pretraineds/{vocoder.lower()}/f0{net}{rate // 1000}k.pth" for net in "GD"]
    # Without the checkpoints it starts from nothing, and without its settings it saves no voice.
    if any(_lacks(install, path) for path in checkpoints):
        yield "python", "core.py", "prerequisites"
    if _lacks(install, APPLIO_SETTINGS):
        copy = "os.path.exists(to) or shutil.copy('assets/config_template.json', to)"
        yield "python", "-c", f"import os, shutil; to = '{APPLIO_SETTINGS}'; {copy}"
    if rate == 24000:
        # core.py refuses this rate, which the script behind it takes.
        flags = ("True", "True", "False", "False", vocoder, "False")
        lengths = (plan.save_epochs, plan.epochs)
        yield ["python", APPLIO.marker, name, *lengths, *checkpoints, 0, plan.batch_size, rate, *flags]
        return
    yield [
        *("python", "core.py", "train", "--model-name", name, "--sample-rate", rate, "--save-only-latest"),
        *("--batch-size", plan.batch_size, "--total-epoch", plan.epochs),
        *("--save-every-epoch", plan.save_epochs),
    ]
