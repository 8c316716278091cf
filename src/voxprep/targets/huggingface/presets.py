"""The limits of the notebooks that read such a set."""

from __future__ import annotations

import math
from dataclasses import dataclass

from voxprep.errors import ClipError
from voxprep.targets.wav_list.limits import Lengths

RATE = 24000
_MARKS = 8
"""The tokens around a row's text and audio."""


@dataclass(frozen=True)
class Preset:
    """A row's audio and text share `most_tokens`."""

    title: str
    lengths: Lengths
    slice_seconds: tuple[float, float]
    tokens_per_second: float = 0.0
    most_tokens: float = math.inf

    def vet(self, text: str, seconds: float) -> None:
        if (
            tokens := math.ceil(seconds * self.tokens_per_second) + estimate_tokens(text) + _MARKS
        ) > self.most_tokens:
            raise ClipError(
                "text-too-long",
                f"The clip and its text take about {tokens} tokens, and {self.title} takes at most "
                f"{self.most_tokens}. Cut the clip in two, with its text.",
            )


def estimate_tokens(text: str) -> int:
    """Estimate the tokens that Llama 3's tokeniser makes of a text. For most languages it errs high."""
    return math.ceil(sum(1 / 3 if c.isascii() else 0.7 if c < "\u1100" else 1.2 for c in text))


PRESETS = {
    "none": Preset("a trainer", Lengths(0.1, 30, is_firm=False), (2.0, 15.0)),
    # SNAC gives seven tokens for every 2,048 samples.
    "orpheus": Preset("the Orpheus notebook", Lengths(0.1, 24), (2.0, 15.0), 7 * RATE / 2048, 2048),
    "csm": Preset("the CSM notebook", Lengths(0.1, 240001 / RATE), (2.0, 9.5), 12.5, 256),
}
