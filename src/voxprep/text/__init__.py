"""Turns text into pronunciations, with one trainer-neutral front end for each language."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from voxprep.errors import ClipError
from voxprep.languages import LANGUAGES

if TYPE_CHECKING:
    from voxprep.text.lexicon import Lexicon
    from voxprep.text.words import Utterance


class FrontEnd(Protocol):
    """The module that a row of `LANGUAGES` names."""

    def read(self, text: str, lexicon: Lexicon) -> Utterance:
        """Normalise and pronounce a line by the language's everyday conventions, or raise `ClipError`."""


def front_end(language: str) -> FrontEnd:
    """Import one language's front end. Their dictionaries are slow to load, so none is imported sooner."""
    if language not in LANGUAGES:
        raise ClipError(
            "unsupported-language",
            f"voxprep has no phonemes for {language!r}; it has {', '.join(LANGUAGES)}.",
        )
    return cast("FrontEnd", import_module(f"{__name__}.{LANGUAGES[language].front_end}"))
