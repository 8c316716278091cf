"""Text in Bert-VITS2's symbols and tones: one module per language, each with a function `spell`."""

from __future__ import annotations

import json
from functools import cache
from importlib import import_module, resources

from voxprep.errors import ClipError
from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.dictionaries import sounds_of
from voxprep.text.resources import Resources
from voxprep.text.spelling import Spelling

LANGUAGES = ("zh", "en", "ja")
CHINESE = ChineseConventions(
    marks={**dict.fromkeys("\"'“”‘’()[]《》【】「」", "'"), "—": "-", "~": "-", ":": "", ";": ""},
    rate_first=True,
    below_zero="负",
)


@cache
def symbols() -> tuple[str, ...]:
    """The phone table; a symbol's id is its index."""
    return tuple(json.loads(resources.files(__name__).joinpath("symbols.json").read_bytes()))


def sounds(language: str) -> dict[str, str]:
    """The sound that each of the language's symbols is."""
    if language == "en":
        return {sound if sound == "V" else sound.lower(): sound for sound in sounds_of("en")}
    if language == "ja":
        # The table has one n for both nasals.
        return {"q" if sound == "cl" else sound: sound for sound in sounds_of("ja") - {"N"}}
    return {sound: sound for sound in sounds_of(language)}


def spell(text: str, language: str, extras: Resources) -> Spelling:
    """Spell one line, without the `_` that the lists have at both ends, or raise `ClipError`."""
    if language not in LANGUAGES:
        raise ClipError(
            "unsupported-language", f"Bert-VITS2 has no language {language!r}; it has {', '.join(LANGUAGES)}."
        )
    spelling: Spelling = import_module(f"{__name__}.{language}").spell(text, extras)
    return spelling
