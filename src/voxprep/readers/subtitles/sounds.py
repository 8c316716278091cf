"""Tells the descriptions of sounds and the songs in a cue from what is spoken."""

from __future__ import annotations

import re

from voxprep.readers.subtitles.words import LEAD_IN, LINKING, PERSONAL, SOUND
from voxprep.writing import STOPS

BRACKETED = re.compile(
    r"[\[［][^\[\]［］]{1,200}[\]］]|[(（][^()（）]{1,200}[)）]|[【〔][^【】〔〕]{1,200}[】〕]"
    r"|(?<!\w)\*\w[^*]{0,40}\*(?!\w)|(?m:^)\* \w[^*\n]{0,40} \*(?!\w)"
)
_NOTES = "♪♫♬♩🎵🎶¶"
# A note straight after Chinese, Japanese or Korean only shows good cheer.
_LYRICS = re.compile(
    rf"(?m)(?:^[-–—> ]{{0,4}}(?:[#＃] |[{_NOTES}])|\s[{_NOTES}])[^\w\n]{{0,5}}\w|\w\W{{0,3}} [{_NOTES}#]+$"
)
_SINGING = re.compile(r"(?i)\W(?:singing|sings|唱|唱歌|歌|노래)\W")
_SIGNS = re.compile(rf"(?m)[{_NOTES}]+[~～〜]*|[→➡]$")
_FURIGANA = re.compile(r"([\u3400-\u9fff々]{1,8})[(（]([ぁ-ゖァ-ヺー]+)[)）]")
_KANA_PER_KANJI = 4
_MOST_WORDS, _MOST_CHARACTERS = 6, 14


def is_sung(text: str) -> bool:
    """Tell whether a cue holds lyrics, or nothing but the sign of music."""
    said = BRACKETED.sub("", text)
    if not re.search(r"\w", said):
        return any(note in text for note in _NOTES)
    return bool(_LYRICS.search(said) or _SINGING.match(text))


def without_sounds(text: str) -> str:
    """Remove what is in brackets, unless it is a spoken aside."""

    def reading(found: re.Match[str]) -> str:
        kanji, kana = found.groups()
        return kanji if len(kana) <= _KANA_PER_KANJI * len(kanji) and not PERSONAL.search(kana) else found[0]

    said = _SIGNS.sub("", _FURIGANA.sub(reading, text))
    said = BRACKETED.sub(lambda found: "\0" if _is_unspoken(found) else found[0], said)
    said = re.sub(r"(?<=[^\W\u2e80-\uabff])\0+(?=[^\W\u2e80-\uabff])", " ", said)
    said = re.sub(r"(?m)^\0[\0 .,:。，、：]*+(?<!\.\.)|(?<=[,，、]) ?\0[,，、]| ?\0(?=[.,!?;:])", "", said)
    return re.sub(" {2,}", " ", said.replace("\0", ""))


def _is_unspoken(found: re.Match[str]) -> bool:
    inner = " ".join(found[0][1:-1].split())
    before, after = found.string[: found.start()][-20:], found.string[found.end() :][:20]
    if not any(map(str.isalpha, inner)):
        return False
    if found[0][0] in "[［":
        # Square brackets are the subtitler's own, unless they hold a remark.
        return not PERSONAL.search(inner) or (bool(SOUND.search(inner)) and not _is_remark(inner))
    if found[0][:2] == "* ":
        return True  # German broadcasters' sign for a sound.
    if _is_remark(inner) or len(inner.split()) > _MOST_WORDS:
        return False
    is_apart = (
        bool(re.search(rf"(^|[\n{STOPS}…:：)）\]-]) *$", before)) and not after.lstrip(" ")[:1].islower()
    )
    if not inner.isascii() and re.search("[\u2e80-\ud7ff]", inner):
        is_short = len(inner) <= _MOST_CHARACTERS and not PERSONAL.search(inner)
        return is_short and (bool(SOUND.search(inner)) or (not before.strip() and not after.strip()))
    is_plain = not (LINKING.search(inner) or PERSONAL.search(inner) or LEAD_IN.fullmatch(inner))
    if SOUND.search(inner):
        is_only_sounds = not any(map(str.isalpha, LINKING.sub("", SOUND.sub("", inner))))
        return is_apart or inner.isupper() or ((is_plain or is_only_sounds) and not inner.endswith("ly"))
    return is_apart and found[0][0] in "(（" and (is_plain or (inner.isupper() and not after.isupper()))


def _is_remark(inner: str) -> bool:
    """Tell whether it is punctuated or worded as speech is."""
    return bool(
        re.search(
            r"[?!？！。]|[a-z]{2}\.$|(?i:\b(?:i|me|my|we|us|our|you|your|it|that|this)\b)|[我你]", inner
        )
    )
