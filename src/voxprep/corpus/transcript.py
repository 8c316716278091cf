"""Making a transcript one clean line, and telling when it cannot be used."""

from __future__ import annotations

import re
import unicodedata

from voxprep.corpus.languages import ACCEPTED
from voxprep.corpus.scripts import is_other_script
from voxprep.errors import ClipError

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]|\x1b\\[[0-9;]*m")
# Any white space but the ideographic one, which is part of the text in Chinese and Japanese.
_SPACES = re.compile(r"(?:[^\S\u3000]|[\x00-\x1f\x7f])+")
# A longer passage in round brackets is an aside, which is spoken.
_SOUND_TAGS = re.compile(r"(?:[\s♪♫.。-]|\[[^\]]*\]|<[^>]*>|【[^】]{1,6}】|\([\w ]{1,16}\)|（\w{1,4}）)++")
_REPLACED = re.compile(r"[?_] ?[?_]")
# The replacement character, a lost accent or apostrophe, UTF-8 taken for Windows-1252, a formula's error.
_DAMAGED = re.compile(r"\ufffd|\?(?<=[a-z]\?)[a-z]|â€|Ã[\xa0-\xbf]|锟斤拷|#(?:NAME\?|VALUE!|REF!)")


def tidy(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return unicodedata.normalize("NFC", text).strip()
    return unicodedata.normalize("NFC", _SPACES.sub(" ", _INVISIBLE.sub("", text))).strip()


def says_nothing(text: str) -> bool:
    return not any(map(str.isalnum, text)) or bool(_SOUND_TAGS.fullmatch(text))


def fault_of(text: str, language: str | None) -> ClipError | None:
    """Why a tidy text cannot be used, if it cannot."""
    if _DAMAGED.search(text) or (language != "en" and text.isascii() and _REPLACED.search(text)):
        return ClipError(
            "lost-characters",
            "Characters of the text were lost when the file was saved. Restore them and save as UTF-8.",
        )
    if "[ __ ]" in text:
        return ClipError("lost-characters", "The captions hide a word behind [ __ ]. Write what is said.")
    if says_nothing(text):
        found = f"only {text[:80]!r}" if text else "no text"
        return ClipError("empty-text", f"The clip has {found}. Write what is said, or give --transcribe.")
    if "|" in text:
        return ClipError("malformed-line", "The text holds a |, which ends a field in a list. Remove it.")
    if language and is_other_script(text, language):
        return ClipError(
            "wrong-script",
            f"The text is not in the script of {language!r}. Correct the language: the codes are {ACCEPTED}.",
        )
    return None
