"""The options of `voxprep prepare rvc`."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from voxprep.cli.options import option

_option = partial(option, "RVC and Applio")

Pitch = Annotated[str | None, _option("METHOD", "rmvpe (the default), pm, swiftf0 or none.")]
PieceSeconds = Annotated[float | None, _option("S", "The length of a piece: 3.7, and for Applio 3.")]
Slice = Annotated[
    bool | None, _option(None, "Cut recordings into pieces (the default).", "--slice/--no-slice")
]
Level = Annotated[
    bool | None, _option(None, "Even out the pieces' peaks (the default).", "--level/--no-level")
]
HighPass = Annotated[
    bool | None, _option(None, "Filter out rumble below 48 Hz (the default).", "--high-pass/--no-high-pass")
]
Index = Annotated[
    bool | None, _option(None, "Build the retrieval index (the default).", "--index/--no-index")
]
