"""The options of `voxprep prepare coqui`, and those that go with a VITS checkpoint."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from voxprep.cli.options import option

Mels = Annotated[bool | None, option("Coqui", None, "Also write mel spectrograms.", "--mels")]
Durations = Annotated[
    bool | None,
    option("Coqui", None, "Also write FastSpeech's durations, from --model vits= if given.", "--durations"),
]

Config = Annotated[Path | None, option("VITS", "FILE", "The checkpoint's config.json, if not beside it.")]
PhonemeCache = Annotated[Path | None, option("VITS", "DIR", "Coqui's phoneme cache of these clips.")]
NoiseSeed = Annotated[
    int | None, option("VITS", "N", "Sample the posterior, as training does. The default takes its mean.")
]
