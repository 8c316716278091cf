"""Naming a legacy encoding, but only where the bytes leave no doubt."""

from __future__ import annotations

import re

# The byte pairs in which each standard keeps its punctuation and everyday letters. Korean is first,
# because its bytes are all everyday Chinese too, while a third of Chinese ones are not Korean.
_EVERYDAY = {
    "cp949": rb"[\xa1\xa3\xb0-\xc8][\xa1-\xfe]",
    "gb18030": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "cp950": rb"[\xa1\xa4-\xc6].",
    "cp932": rb"[\x81-\x83\x88-\x98].",
}
_NAMES = {
    "cp949": "EUC-KR",
    "gb18030": "GBK",
    "cp950": "Big5",
    "cp932": "Shift-JIS",
    "cp1252": "Windows-1252",
}
_FEWEST_LETTERS = 20
_HIGH = re.compile(rb"[\x80-\xff]+")
# Typographic marks, or one accented letter, between ASCII characters.
_WESTERN = re.compile("[‘’“”–—…\xa0]{1,3}|[‘“]?[éèêëàâäáçíîïñóôöúûüßÉ£€°½][’”…]?")
_SAMPLE = 2000


def certain_encoding(data: bytes) -> str | None:
    """The codec of text that is not UTF-8, or None if more than one could be right."""
    lines = [line for line in data.splitlines() if not line.isascii()]
    if any(len(b"".join(_HIGH.findall(line))) > 8 and decoded(line, "utf-8") for line in lines):
        return None  # Files of two encodings were joined.
    sample = b"\n".join(line[:_SAMPLE] for line in lines[:: len(lines) // _SAMPLE + 1])
    runs = set(_HIGH.findall(data))
    if all(_WESTERN.fullmatch(run.decode("cp1252", "replace")) for run in runs):
        return "cp1252"
    as_gbk = re.sub(r"[\x00-\x7f]+", "", sample.decode("gb18030", "replace"))
    if len(re.findall("[ぁ-ヶ]", as_gbk)) > len(as_gbk) / 3:
        return None  # GBK and EUC-JP share their kana and differ in their kanji.
    fitting = [codec for codec in _EVERYDAY if _is_everyday(sample, codec) and decoded(data, codec)]
    if "cp949" in fitting:
        fitting = ["cp949"]
    if len(fitting) != 1:
        return None
    from charset_normalizer import from_bytes

    words = " ".join(re.findall(r"[^\x00-\x7f]+", sample.decode(fitting[0], "ignore")))
    return fitting[0] if from_bytes(words.encode(fitting[0]), cp_isolation=fitting).best() else None


def encoding_name(codec: str) -> str:
    return _NAMES[codec]


def decoded(data: bytes, codec: str) -> str | None:
    try:
        return data.decode(codec)
    except UnicodeError:
        return None


def _is_everyday(sample: bytes, codec: str) -> bool:
    letters = {letter for letter in sample.decode(codec, "replace") if not letter.isascii()}
    everyday = sum(
        bool(re.fullmatch(_EVERYDAY[codec], letter.encode(codec, "replace"))) for letter in letters
    )
    return len(letters) >= _FEWEST_LETTERS and everyday >= (0.97 if codec == "cp949" else 0.85) * len(letters)
