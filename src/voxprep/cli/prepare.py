"""`voxprep prepare`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from voxprep import api
from voxprep.cli import coqui_options, options, rvc_options
from voxprep.cli.running import run_build
from voxprep.targets import TARGETS

_SHARED = "Several targets"
Layout = Annotated[
    str | None,
    options.option(
        _SHARED,
        "NAME",
        "For rvc: rvc, rvc-legacy or applio; the default follows --trainer, or is rvc. "
        "For coqui: coqui (the default) or ljspeech. "
        "For list: list (the default), ljspeech, audiofolder, nemo or lhotse.",
    ),
]
SampleRate = Annotated[
    str | None,
    options.option(
        _SHARED,
        "HZ",
        "For rvc: 32000, 40000 (the default) or 48000, and for Applio also 24000. "
        "For coqui: 8000 to 96000; the default is 22050, or the VITS checkpoint's. "
        "For list: the same range; by default each clip keeps its own.",
    ),
]
Loudness = Annotated[
    float | None, options.option("List", "LUFS", "Bring each clip to this loudness, such as -23.")
]
Trim = Annotated[bool | None, options.option("List", None, "Cut the silence at each clip's ends.", "--trim")]


def prepare(
    context: typer.Context,
    target: Annotated[str, typer.Argument(metavar="TARGET", help=f"The trainer: {', '.join(TARGETS)}.")],
    input: options.Input,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder for the training set.")],
    version: options.Version = None,
    trainer: options.Trainer = None,
    model: options.Model = None,
    language: options.Language = None,
    speaker: options.Speaker = None,
    audio_dir: options.AudioDir = None,
    encoding: options.Encoding = None,
    format: options.Format = None,
    transcribe: options.Transcribe = False,
    lexicon: options.Lexicon = None,
    min_seconds: options.MinSeconds = None,
    max_seconds: options.MaxSeconds = None,
    layout: Layout = None,
    sample_rate: SampleRate = None,
    pitch: rvc_options.Pitch = None,
    piece_seconds: rvc_options.PieceSeconds = None,
    slice: rvc_options.Slice = None,
    level: rvc_options.Level = None,
    high_pass: rvc_options.HighPass = None,
    index: rvc_options.Index = None,
    mels: coqui_options.Mels = None,
    durations: coqui_options.Durations = None,
    config: coqui_options.Config = None,
    phoneme_cache: coqui_options.PhonemeCache = None,
    loudness: Loudness = None,
    trim: Trim = None,
    audit: options.Audit = False,
    require: options.Require = None,
    device: options.Device = "auto",
    workers: options.Workers = None,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
    dry_run: options.DryRun = False,
    overwrite: options.Overwrite = False,
    refit: options.Refit = False,
    max_skipped: options.MaxSkipped = 0.5,
    as_json: options.Json = False,
) -> None:
    """Make a trainer's training set, or bring one up to date."""
    run_build(api.prepare, **context.params)
