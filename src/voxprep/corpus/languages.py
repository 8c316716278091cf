"""Language codes, as people and trainers write them."""

from __future__ import annotations

from voxprep.errors import UsageError

LANGUAGES = ("zh", "en", "ja", "ko", "yue")
_CODES = {**{code: code for code in LANGUAGES}, "jp": "ja"}
ACCEPTED = "zh, en, ja (or jp), ko and yue, in any case"


def language_of(code: str) -> str | None:
    return _CODES.get(code.strip().lower())


def require_language(code: str) -> str:
    if language := language_of(code):
        return language
    raise UsageError(f"Unknown language {code!r}. The codes are {ACCEPTED}.")
