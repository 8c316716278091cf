"""The pitch of a voice, by any of the three methods that the RVC target offers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from voxprep.audio.decode import Samples
from voxprep.errors import MissingExtraError, UsageError
from voxprep.features.base import AudioExtractor, PathOrName, choose_placement, find_model
from voxprep.models import pitch
from voxprep.models.locate import ModelSpec

RMVPE = ModelSpec("pitch", "lj1995/VoiceConversionWebUI/rmvpe.pt", ("assets/rmvpe/rmvpe.pt", "rmvpe.pt"))


class PitchExtractor(AudioExtractor):
    """Gives `[frames]` in hertz, with 100 frames a second, and 0 where there is no voice.

    `method` is "rmvpe", whose weights `model` may name; "swiftf0", which needs no download; or "pm", which
    is Praat's, needs the `praat` extra and gives one frame fewer. The last two run on the CPU.
    `interpolate` fills unvoiced frames from their voiced neighbours, unless the clip has none.
    """

    sample_rate = pitch.RATE
    # Praat's window is three periods of the lowest pitch, which is 60 ms.
    shortest_ms = 70

    def __init__(
        self,
        method: Literal["rmvpe", "swiftf0", "pm"] = "rmvpe",
        *,
        model: PathOrName | None = None,
        interpolate: bool = False,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        self._interpolate = interpolate
        self._tracker: pitch.Tracker
        if method == "rmvpe":
            from voxprep.models.rmvpe import Rmvpe

            placement = choose_placement(device, precision)
            self._tracker = Rmvpe(find_model(RMVPE, model), placement)
        elif method not in ("swiftf0", "pm"):
            raise UsageError(f"Unknown pitch method {method!r}. Give rmvpe, swiftf0 or pm.")
        elif model is not None:
            raise UsageError(f"`model` names RMVPE's weights, which the method {method} has no use for.")
        elif method == "pm":
            parselmouth_release()
            self._tracker = pitch.Praat()
        else:
            self._tracker = pitch.SwiftF0(choose_placement("cpu", "auto").threads)

    def _compute(self, waves: Sequence[Samples]) -> Iterator[ArrayLike]:
        for hertz in self._tracker.track_all(waves):
            yield fill_unvoiced(hertz) if self._interpolate and hertz.any() else hertz


def fill_unvoiced(hertz: pitch.Hertz) -> pitch.Hertz:
    """Put unvoiced frames on a straight line between their voiced neighbours, and level at the ends."""
    voiced = np.flatnonzero(hertz)
    return np.interp(np.arange(len(hertz)), voiced, hertz[voiced])


def parselmouth_release() -> str:
    """Return the installed version of Praat's package, or say how to install it."""
    try:
        return metadata.version("praat-parselmouth")
    except metadata.PackageNotFoundError:
        raise MissingExtraError.needed_for("The pitch method pm", "praat") from None
