"""Katakana as moras, and moras as OpenJTalk's phones."""

from __future__ import annotations

import re
from functools import lru_cache

VOWELS = ("a", "i", "u", "e", "o")
_ROWS = {
    "": "アイウエオ",
    "k": "カキクケコ",
    "g": "ガギグゲゴ",
    "s": "サシスセソ",
    "z": "ザジズゼゾ",
    "t": "タチツテト",
    "d": "ダヂヅデド",
    "n": "ナニヌネノ",
    "h": "ハヒフヘホ",
    "b": "バビブベボ",
    "p": "パピプペポ",
    "m": "マミムメモ",
    "r": "ラリルレロ",
}
# Consonant -> its moras before a, i, u, e, o. A dash marks a gap.
_IRREGULAR_ROWS = {
    "y": "ヤ - ユ イェ ヨ",
    "w": "ワ ウィ - ウェ ウォ",
    "f": "ファ フィ フ フェ フォ",
    "v": "ヴァ ヴィ ヴ ヴェ ヴォ",
    "sh": "シャ シ シュ シェ ショ",
    "ch": "チャ チ チュ チェ チョ",
    "j": "ジャ ジ ジュ ジェ ジョ",
    "ts": "ツァ ツィ ツ ツェ ツォ",
    "s": "- スィ - - -",
    "z": "- ズィ - - -",
    "t": "- ティ トゥ - -",
    "d": "- ディ ドゥ - -",
    "ty": "テャ - テュ - テョ",
    "dy": "デャ - デュ - デョ",
    **{f"{c}y": "{0}ャ - {0}ュ {0}ェ {0}ョ".format(_ROWS[c][1]) for c in "kgnhbpmr"},
}
# Other ways to write a mora: 1 is read as 2.
_ALIASES = dict(zip("ヂヅヰヱヲァィゥェォャュョヮヵヶ", "ジズイエオアイウエオヤユヨワカケ", strict=True))
_ALIASES |= {"ヂャ": "ジャ", "ヂュ": "ジュ", "ヂョ": "ジョ", "ヂェ": "ジェ", "フュ": "ヒュ", "フョ": "ヒョ"}
_ALIASES |= {
    "ヴャ": "ビャ",
    "ヴュ": "ビュ",
    "ヴョ": "ビョ",
    "ヷ": "ヴァ",
    "ヸ": "ヴィ",
    "ヹ": "ヴェ",
    "ヺ": "ヴォ",
}
_TO_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}


def _sounds() -> dict[str, tuple[str, ...]]:
    rows = [*_ROWS.items(), *((consonant, row.split()) for consonant, row in _IRREGULAR_ROWS.items())]
    return {
        mora: (consonant, vowel) if consonant else (vowel,)
        for consonant, row in rows
        for mora, vowel in zip(row, VOWELS, strict=True)
        if mora != "-" and mora not in _ALIASES
    } | {"ン": ("N",), "ッ": ("cl",)}


MORA_OF = {"".join(sound): mora for mora, sound in _sounds().items()}
"""A mora's phones, joined -> its usual katakana."""
PHONES_OF = _sounds() | {alias: _sounds()[mora] for alias, mora in _ALIASES.items()}
"""Every mora but the lengthening mark -> its phones."""
_MORA = re.compile("|".join(sorted([*PHONES_OF, "ー"], key=len, reverse=True)))


def katakana(text: str) -> str:
    return text.translate(_TO_KATAKANA)


@lru_cache(maxsize=16384)
def moras(kana: str) -> tuple[str, ...]:
    """The moras of katakana. Anything else, such as OpenJTalk's devoicing mark, is passed over."""
    return tuple(_MORA.findall(kana))


def is_kana(text: str) -> bool:
    return bool(text) and "".join(moras(katakana(text))) == katakana(text)
