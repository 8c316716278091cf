"""The steps' messages advise options of `voxprep prepare`, which no stand-in takes."""

from __future__ import annotations

import re

_REWORDINGS = (
    (r" with --model\b", ""),
    (r": --model \w+=FILE", ""),
    (r" with fewer --workers", " with more memory free"),
    (r"If it is UTF-16, give --encoding utf-16-le", "Save it as UTF-8"),
    (r" than --max-skipped \S+ allows\.(.*) Mend them, or raise that limit", r" than half.\1 Mend them"),
    (r"Give the cache that Coqui made of these clips with --phoneme-cache", "Check phoneme_cache_path"),
    # A sentence's last alternative.
    (r", or (?:(?!, or )[^.])* --(?:model|encoding|lexicon|transcribe|phoneme-cache)\b[^.]*", ""),
)


def without_options(message: str) -> str:
    for advice, instead in _REWORDINGS:
        message = re.sub(advice, instead, message)
    return message
