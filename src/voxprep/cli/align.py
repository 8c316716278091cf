"""`voxprep align`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from voxprep import api
from voxprep.cli import coqui_options, options
from voxprep.cli.options import option
from voxprep.cli.running import run_build

_BUILT_IN, _VITS = "Built-in aligner", "VITS"


def align(
    context: typer.Context,
    input: options.Input,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder for the alignments.")],
    sample_rate: Annotated[
        int | None, option(_BUILT_IN, "HZ", "The rate that durations count frames at. The default is 22050.")
    ] = None,
    hop_length: Annotated[
        int | None, option(_BUILT_IN, "SAMPLES", "The length of those frames. The default is 256.")
    ] = None,
    model: Annotated[
        list[str] | None,
        option(_VITS, "ROLE=WHERE", "vits=CHECKPOINT aligns its tokens instead; asr= is for --transcribe."),
    ] = None,
    config: coqui_options.Config = None,
    phoneme_cache: coqui_options.PhonemeCache = None,
    noise_seed: coqui_options.NoiseSeed = None,
    language: options.Language = None,
    speaker: options.Speaker = None,
    audio_dir: options.AudioDir = None,
    encoding: options.Encoding = None,
    format: options.Format = None,
    transcribe: options.Transcribe = False,
    lexicon: options.Lexicon = None,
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
    """Find when each word and phone is spoken, and which transcripts do not fit."""
    run_build(api.align, **context.params)
