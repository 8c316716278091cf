"""What the user may add to the built-in dictionaries."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from voxprep.text.lexicon import Lexicon


class G2pwFiles(NamedTuple):
    """Every file that a G2PW polyphone model is read from."""

    model: Path
    config: Path
    polyphones: Path
    bopomofo: Path
    vocabulary: Path


@dataclass(frozen=True, slots=True)
class Resources:
    """The user's lexicon, and a G2PW polyphone model."""

    lexicon: Lexicon = field(default_factory=Lexicon)
    g2pw: G2pwFiles | None = None
