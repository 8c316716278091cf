"""Telling a line's language from its script."""

from __future__ import annotations

import re

# Kana and Hangul first, since their lines may hold Chinese characters too.
_SCRIPTS = (("ja", "[ぁ-ゖァ-ヺ]"), ("ko", "[가-힣]"), ("zh", "[\u3400-\u9fff]"))


def likely_language(text: str) -> str:
    """Cantonese, and Japanese without kana, look like Mandarin."""
    return next((language for language, letters in _SCRIPTS if re.search(letters, text)), "en")
