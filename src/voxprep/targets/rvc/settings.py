"""The settings of the RVC target."""

from __future__ import annotations

import re
from typing import Annotated, ClassVar

from pydantic import Field, field_validator

from voxprep.errors import UsageError, setting
from voxprep.settings import LISTENING_ROLES, Option, Settings, versions
from voxprep.targets.rvc.layout import APPLIO, LAYOUTS, RVC, RvcLayout, installed_in


class RvcSettings(Settings):
    """Make an experiment folder for RVC or Applio."""

    target = "rvc"
    example = "voxprep prepare rvc recordings RVC/logs/alice --trainer RVC"
    roles: ClassVar = {"speech": "ContentVec, or another HuBERT", "pitch": "RMVPE", **LISTENING_ROLES}
    hidden = ("transcribe", "lexicon")

    version: Annotated[str, versions("v1", "v2")] = "v2"
    layout: Annotated[
        str | None,
        Option(
            "Which trainer reads the set. The default follows the trainer's install, or is rvc.",
            "NAME",
            choices=tuple(LAYOUTS),
            check_help="The folder's layout, if it is not detected correctly.",
        ),
    ] = None
    sample_rate: Annotated[int, Option("32000, 40000 or 48000, and for Applio also 24000.", "HZ")] = 40000
    pitch: Annotated[
        str, Option("The pitch tracker.", "METHOD", choices=("rmvpe", "pm", "swiftf0", "none"))
    ] = "rmvpe"
    slice: Annotated[bool, Option("Cut recordings into pieces.")] = True
    # A last piece may be 0.3 s longer, and the samplers stop at 6.75 s.
    piece_seconds: Annotated[
        float | None,
        Option("The length of a piece: 3.7, and for Applio 3.", "S", expects="a number from 1 to 6.4"),
        Field(ge=1, le=6.4),
    ] = None
    level: Annotated[bool, Option("Even out the pieces' peaks.")] = True
    high_pass: Annotated[bool, Option("Filter out rumble below 48 Hz.")] = True
    index: Annotated[bool, Option("Build the retrieval index.")] = True

    @field_validator("sample_rate", mode="before")
    @classmethod
    def _in_hertz(cls, rate: object) -> object:
        """Also read a rate as the trainers write it: 40k."""
        return re.sub(r"^([0-9]+)[kK]$", r"\g<1>000", rate) if isinstance(rate, str) else rate

    @property
    def chosen_layout(self) -> RvcLayout:
        return LAYOUTS[self.layout] if self.layout else installed_in(self.trainer) or RVC

    @property
    def chosen_piece_seconds(self) -> float | None:
        """The length of a piece, or None if recordings are not sliced."""
        return (self.piece_seconds or self.chosen_layout.piece_seconds) if self.slice else None

    def check_together(self) -> None:
        super().check_together()
        layout, instead = self.chosen_layout, setting("layout", RVC.name)
        if layout is APPLIO and self.version == "v1":
            raise UsageError(f"Applio trains v2 only. Leave out {setting('version')}, or use {instead}.")
        if layout is APPLIO and self.pitch == "none":
            raise UsageError(
                f"Applio always trains with pitch. Choose a {setting('pitch')} method, or use {instead}."
            )
        if self.pitch != "rmvpe" and "pitch" in self.model:
            raise UsageError(
                f"{setting('model')} pitch names RMVPE's weights, which {setting('pitch', self.pitch)} has "
                "no use for."
            )
        self.choose("sample rate", str(self.sample_rate), layout.rates)
        if self.piece_seconds and not self.slice:
            raise UsageError(
                f"{setting('piece_seconds')} has no use with {setting('slice', False)}. "
                "Leave out one of them."
            )
