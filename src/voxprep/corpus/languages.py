"""Language codes, as people and trainers write them."""

from __future__ import annotations

from functools import lru_cache

from voxprep.errors import UsageError

LANGUAGES = ("zh", "en", "ja", "ko", "yue")
_CODES = {**{code: code for code in LANGUAGES}, "jp": "ja"}
ACCEPTED = "zh, en, ja (or jp), ko and yue, in any case"
_NAMES = {
    **dict.fromkeys(("chinese", "mandarin", "cmn", "zho", "中文"), "zh"),
    **dict.fromkeys(("english", "eng"), "en"),
    **dict.fromkeys(("japanese", "jpn"), "ja"),
    **dict.fromkeys(("korean", "kor"), "ko"),
    **dict.fromkeys(("cantonese", "zh-hk", "zh-yue"), "yue"),
}


@lru_cache(maxsize=256)
def language_named(name: str) -> str | None:
    """Also takes what data sets write: `en-US`, `zh_CN`, `English`."""
    name = name.strip().lower().replace("_", "-")
    return _NAMES.get(name) or language_of(name.partition("-")[0])


def language_of(code: str) -> str | None:
    return _CODES.get(code.strip().lower())


def require_language(code: str) -> str:
    if language := language_of(code):
        return language
    raise UsageError(f"Unknown language {code!r}. The codes are {ACCEPTED}.")
