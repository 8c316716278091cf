"""What the user may add to the built-in dictionaries."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from voxprep.text.lexicon import Lexicon


@dataclass(frozen=True, slots=True)
class Resources:
    """The user's lexicon, and the folder of a G2PW polyphone model."""

    lexicon: Lexicon = field(default_factory=Lexicon)
    g2pw: Path | None = None
