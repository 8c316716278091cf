"""The target's own options, checked."""

from __future__ import annotations

import re
from dataclasses import dataclass

from voxprep.errors import UsageError
from voxprep.targets.rvc.layout import APPLIO, LAYOUTS, RVC, Layout, installed_in
from voxprep.targets.target import Target

PITCH_METHODS = ("rmvpe", "pm", "swiftf0", "none")
# A last piece may be 0.3 s longer, and the samplers stop at 6.75 s.
_PIECE_SECONDS = (1.0, 6.4)


@dataclass(frozen=True)
class Settings:
    """`piece_seconds` is None if recordings are not sliced."""

    layout: Layout
    rate: int
    pitch: str
    piece_seconds: float | None
    level: bool
    high_pass: bool
    index: bool

    @classmethod
    def of(cls, target: Target) -> Settings:
        own = target.options.own
        usual = installed_in(target.options.trainer) or RVC
        layout = LAYOUTS[target.choose("layout", own.get("layout", usual.name), tuple(LAYOUTS))]
        # The trainers write rates as 40k.
        rate = re.sub(r"^([0-9]+)[kK]$", r"\g<1>000", str(own.get("sample_rate", 40000)))
        pitch = target.choose("pitch method", own.get("pitch", "rmvpe"), PITCH_METHODS)
        if layout is APPLIO and target.version == "v1":
            raise UsageError("Applio trains v2 only. Leave out --version, or use --layout rvc.")
        if layout is APPLIO and pitch == "none":
            raise UsageError("Applio always trains with pitch. Choose a --pitch method, or use --layout rvc.")
        if pitch != "rmvpe" and target.given("pitch"):
            raise UsageError(f"--model pitch names RMVPE's weights, which --pitch {pitch} has no use for.")
        return cls(
            layout,
            target.choose("sample rate", rate, layout.rates),
            pitch,
            _piece_seconds(target, layout),
            *(target.switch(name, default=True) for name in ("level", "high_pass", "index")),
        )


def _piece_seconds(target: Target, layout: Layout) -> float | None:
    if not target.switch("slice", default=True):
        if "piece_seconds" in target.options.own:
            raise UsageError("--piece-seconds has no use with --no-slice. Leave out one of them.")
        return None
    seconds = target.options.own.get("piece_seconds", layout.piece_seconds)
    least, most = _PIECE_SECONDS
    if not isinstance(seconds, int | float) or not least <= seconds <= most:
        raise UsageError(f"--piece-seconds is a number from {least:g} to {most:g}, not {seconds!r}.")
    return float(seconds)
