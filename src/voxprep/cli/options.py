"""The options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from voxprep.corpus.readers import FORMS


def option(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Input = Annotated[
    Path, typer.Argument(metavar="INPUT", help="A list, manifest, subtitle file, recording or folder.")
]
Language = Annotated[
    str | None, option("Input", "CODE", "zh, en, ja, ko or yue, where the input does not say.")
]
Speaker = Annotated[str | None, option("Input", "NAME", "The speaker, where the input does not say.")]
AudioDir = Annotated[Path | None, option("Input", "DIR", "Where the listed recordings are.")]
Encoding = Annotated[str | None, option("Input", "NAME", "The list's encoding, such as gbk, if not UTF-8.")]
Format = Annotated[
    str | None, option("Input", "FORM", f"The input's form, if it is not told rightly: {', '.join(FORMS)}.")
]
Transcribe = Annotated[
    bool, option("Input", None, "Transcribe the clips that lack text, where others have it.", "--transcribe")
]
Lexicon = Annotated[Path | None, option("Input", "FILE", "Your own pronunciations.")]

Version = Annotated[str | None, option("Trainer", "V", "The trainer's version or variant.")]
Trainer = Annotated[Path | None, option("Trainer", "DIR", "An install of the trainer, to take weights from.")]
Model = Annotated[
    list[str] | None, option("Trainer", "ROLE=WHERE", "A folder, file or hub id for one model. Repeatable.")
]

Audit = Annotated[
    bool, option("Quality", None, "Also rate each clip with DNSMOS, and fit its transcript.", "--audit")
]
Require = Annotated[
    list[str] | None,
    option("Quality", "LIMIT", 'Skip clips that fail a limit such as "snr>=20". Repeatable.'),
]

Device = Annotated[str, option("Running", "DEVICE", "auto (the default), cpu, mps, cuda or cuda:0,1.")]
Workers = Annotated[int | None, option("Running", "N", "Worker processes. The default suits the machine.")]
Precision = Annotated[
    str, option("Running", "KIND", "auto (float16 on CUDA), float32, float16, or bf16 on CPUs that have it.")
]
Ray = Annotated[
    str | None, option("Running", "ADDRESS", "Run on a Ray cluster: auto, local, or its head's HOST:PORT.")
]
Json = Annotated[
    bool, option("Running", None, "Print the results as JSON, and progress on stderr.", "--json")
]
DryRun = Annotated[bool, option("Running", None, "Say what would be computed, and why.", "--dry-run")]
Overwrite = Annotated[
    bool, option("Running", None, "Replace files in the way that voxprep did not write.", "--overwrite")
]
Refit = Annotated[bool, option("Running", None, "Fit anew a model that was fitted on the corpus.", "--refit")]
MaxSkipped = Annotated[
    float, option("Running", "FRACTION", "Fail if a larger share is skipped. The default is 0.5.")
]

MinSeconds = Annotated[
    float | None, option("Slicing", "S", "The shortest slice. The default suits the trainer.")
]
MaxSeconds = Annotated[
    float | None, option("Slicing", "S", "The longest slice. The default suits the trainer.")
]
