"""Cleans a transcript, and checks that it can be used."""

from __future__ import annotations

import re
import unicodedata

from voxprep.errors import ClipError, advice, setting
from voxprep.languages import ACCEPTED, LANGUAGES, base_of, describe, script_of
from voxprep.readers.markup import placeholder_in
from voxprep.readers.scripts import is_other_script, likely_language
from voxprep.writing import characters_of

# The joiner and the non-joiner are part of the spelling in Persian and the scripts of India.
_INVISIBLE = re.compile(
    "[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
    "|(?<![\u0620-\u0dff])[\u200c\u200d]|\x1b\\[[0-9;]*m"
)
# Any white space but the ideographic one, which is part of the text in Chinese and Japanese.
_SPACES = re.compile(r"(?:[^\S\u3000]|[\x00-\x1f\x7f])+")
# A longer passage in round brackets is an aside, which is spoken.
_SOUND_TAGS = re.compile(r"(?:[\s♪♫.。-]|\[[^\]]*\]|<[^>]*>|【[^】]{1,6}】|\([\w ]{1,16}\)|（\w{1,4}）)++")
_REPLACED, _REPLACED_IN_WORD = re.compile(r"[?_] ?[?_]"), re.compile(r"[?_]{2}[a-z]")
# The replacement character, a lost accent or apostrophe, UTF-8 taken for Windows-1252, a formula's error.
_DAMAGED = re.compile(r"\ufffd|\?(?<=[a-z]\?)[a-z]|â€|Ã[\xa0-\xbf]|锟斤拷|#(?:NAME\?|VALUE!|REF!)")
# UTF-8 with at least one character of three bytes, which legacy text all but never is.
_UTF8 = re.compile(rb"(?=.*[\xe0-\xef])(?:[\0-\x7f]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3})++")
# The code pages of the languages in Latin letters that Western Europe's lacks letters of.
_CODE_PAGES = {
    **dict.fromkeys(("bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sr"), ("cp1250", "iso8859_2")),
    **dict.fromkeys(("et", "lt", "lv"), ("cp1257", "iso8859_13")),
    **dict.fromkeys(("az", "tr"), ("cp1254",)),
    "vi": ("cp1258",),
}
_OR_TRANSCRIBE = advice(f", or give {setting('transcribe', True)}")


def tidy(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return unicodedata.normalize("NFC", text).strip()
    return unicodedata.normalize("NFC", _SPACES.sub(" ", _INVISIBLE.sub("", text))).strip()


def _says_nothing(text: str) -> bool:
    return not any(map(str.isalnum, text)) or bool(_SOUND_TAGS.fullmatch(text))


def fault_of(text: str, language: str | None) -> ClipError | None:
    """Return the reason why a tidy text cannot be used, if there is one."""
    replaced = _REPLACED_IN_WORD if script_of(language) == "latin" else _REPLACED
    if _DAMAGED.search(text) or (language != "en" and text.isascii() and replaced.search(text)):
        return ClipError(
            "lost-characters",
            "Characters of the text were lost when the file was saved. Restore them and save as UTF-8.",
        )
    if "[ __ ]" in text:
        return ClipError("lost-characters", "The captions hide a word behind [ __ ]. Write what is said.")
    if placeholder := placeholder_in(text):
        return ClipError(
            "placeholder",
            f"The text holds the placeholder {placeholder[:80]}. Write what is said{_OR_TRANSCRIBE}.",
        )
    if _says_nothing(text):
        found = f"only {text[:80]!r}" if text else "no text"
        return ClipError("empty-text", f"The clip has {found}. Write what is said{_OR_TRANSCRIBE}.")
    if "|" in text:
        return ClipError("malformed-line", "The text holds a |, which ends a field in a list. Remove it.")
    return _wrong_script(language) if language and is_other_script(text, language) else None


def decoding_error(text: str, language: str | None, encoding: str) -> ClipError | None:
    """Look for what a wrong guess of the encoding leaves, more strictly than `fault_of` does."""
    if re.search("[\x80-\x9f\ue000-\uf8ff]", text):
        return ClipError("lost-characters", "The text holds control codes or characters for private use.")
    if _UTF8.fullmatch(text.encode(encoding, "replace")):
        return ClipError("lost-characters", "The text is UTF-8, and other parts of the file are not.")
    if language and language not in LANGUAGES and script_of(language) != "han":
        is_foreign = not _suits(text, language, encoding)
    elif language == "en":
        is_foreign = any(not letter.encode("cp1252", "ignore") for letter in text if letter.isalpha())
    elif script_of(likely := likely_language(text)) == "han":
        # Almost any bytes are Chinese characters in some encoding, so it must be one of this language.
        is_foreign = encoding.startswith(("gb", "big5")) != (script_of(language) == "han")
    else:
        is_foreign = likely != language and not text.isascii()
    return _wrong_script(language) if language and is_foreign else None


def _suits(text: str, language: str, encoding: str) -> bool:
    """Tell whether a text is in the language's own script, or reads the same in one of its code pages."""
    scripts, data = describe(language).scripts, text.encode(encoding, "ignore")
    pages = _CODE_PAGES.get(base_of(language), ("cp1252", "iso8859_15")) if "latin" in scripts else ()
    if any(data.decode(page, "replace") == data.decode(encoding, "replace") for page in pages):
        return True
    others = [script for script in scripts if script != "latin"]
    letters = (letter for letter in text if letter.isalpha() and not letter.isascii())
    return bool(others) and all(map(characters_of(*others).match, letters))


def _wrong_script(language: str) -> ClipError:
    return ClipError(
        "wrong-script",
        f"The text is not in the script of {language!r}. Correct the language: the codes are {ACCEPTED}."
        + ("" if base_of(language) in LANGUAGES else " Another script goes in the code, as in hi-Latn."),
    )
