"""Making a transcript one clean line, and telling when it cannot be used."""

from __future__ import annotations

import re
import unicodedata

from voxprep.errors import ClipError

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]|\x1b\\[[0-9;]*m")
# Any white space but the ideographic one, which is part of the text in Chinese and Japanese.
_SPACES = re.compile(r"(?:[^\S\u3000]|[\x00-\x1f\x7f])+")
_SOUND_TAGS = re.compile(r"(\s*(\[[^\]]*\]|<[^>]*>))+")
_REPLACED = re.compile(r"[?_]{3}")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", _SPACES.sub(" ", _INVISIBLE.sub("", text))).strip()


def refuse_unusable(text: str, language: str) -> None:
    if "\ufffd" in text or (language != "en" and text.isascii() and _REPLACED.search(text)):
        raise ClipError(
            "lost-characters",
            "Characters of the text were lost when the list was saved. Restore them and save as UTF-8.",
        )
    if not any(character.isalnum() for character in text) or _SOUND_TAGS.fullmatch(text):
        found = f"only {text!r}" if text else "no text"
        raise ClipError("empty-text", f"The line has {found}. Write what is said, or remove the line.")
