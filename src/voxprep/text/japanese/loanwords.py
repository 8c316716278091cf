"""English in katakana, as a Japanese speaker says it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from string import ascii_lowercase

from voxprep.text.japanese.kana import MORA_OF

_NAMES = (
    "エー ビー シー ディー イー エフ ジー エイチ アイ ジェー ケー エル エム "
    "エヌ オー ピー キュー アール エス ティー ユー ブイ ダブリュー エックス ワイ ゼット"
)
LETTERS = dict(zip(ascii_lowercase, _NAMES.split(), strict=True))
# Each ARPAbet consonant as a mora: its Japanese consonant, and the vowel that supports it when none follows.
_MORAS = (
    "B:bu CH:chi D:do DH:zu F:fu G:gu HH:hu JH:ji K:ku L:ru M:mu N:nu NG:gu P:pu R:ru S:su SH:shu T:to "
    "TH:su TS:tsu V:bu W:wu Y:yi Z:zu ZH:ju"
)
_CONSONANTS = dict(re.findall(r"(\w+):(\w+)", _MORAS))
# ARPAbet -> a vowel, and the mora that completes it.
_VOWELS = {
    **{"AA": "a", "AE": "a", "AH": "a", "AO": "oー", "AW": "aウ", "AY": "aイ", "EH": "e", "ER": "aー"},
    **{"EY": "eイ", "IH": "i", "IY": "iー", "OW": "oー", "OY": "oイ", "UH": "u", "UW": "uー"},
}
_CHECKED = ("AA", "AE", "AH", "EH", "IH", "UH")
_GLIDING = ("P", "B", "T", "D", "K", "G", "M", "N", "F", "V", "HH", "L")
_STOPS = ("P", "T", "K", "CH", "SH", "JH", "D", "G", "TS")
_RESPELLED = {
    "si": "shi",
    "zi": "ji",
    "hu": "fu",
    "wu": "u",
    "yi": "i",
    "tu": "tsu",
    "syu": "shu",
    "zyu": "ju",
}
_RESPELLED |= {"fyu": "hyu", "tyu": "chu"}
_ROMAJI = re.compile(r"(?:[kgnhbpmr]y|sh|ch|ts|[kgsztdnhbpmrywfj])?[aiueo]|n|([kstp])(?=\1)|t(?=ch)")


def from_romaji(word: str) -> str | None:
    """The katakana of a Japanese word in Hepburn spelling, or None if it cannot be one."""
    syllables = [match[0] for match in _ROMAJI.finditer(word)]
    if "".join(syllables) != word:
        return None
    special = {"n": "ン", "k": "ッ", "s": "ッ", "t": "ッ", "p": "ッ"}
    return "".join(
        "ー" if syllable == "u" and before.endswith(("o", "u")) else special.get(syllable) or _mora(syllable)
        for before, syllable in pairwise(["", *syllables])
    )


def from_english(word: str, arpabet: Sequence[str]) -> str:
    """Adapt a pronunciation. Loanwords take their weak vowels from the spelling, so `word` is needed too."""
    phones = " ".join(arpabet).replace("T S ", "TS ").split()
    if phones[-2:] in (["T", "S"], ["D", "Z"]):
        phones[-2:] = ["TS" if phones[-1] == "S" else "Z"]
    if phones[-2:] == ["AH0", "L"] and word.endswith("le"):
        del phones[-2]
    names = [phone.rstrip("012") for phone in phones]
    letters = _vowel_letters(word.lower(), names)
    kana, onset = "", ""
    for at, name in enumerate(names):
        following = names[at + 1] if at + 1 < len(names) else ""
        if name in _VOWELS:
            vowel = _vowel(phones[at], letters.get(at, ""), following)
            glide = "y" if name == "AE" and onset in ("k", "g") else ""
            kana += _mora(onset + glide + vowel[0]) + vowel[1:]
            onset = ""
        elif name == "Y" and onset:
            onset += "y"
        elif following in _VOWELS or _glides(names, at):
            kana += "ン" * (name == "NG")
            onset = _CONSONANTS[name][:-1]
        else:
            kana += _coda(names, at, kana)
        if name in _VOWELS and following in _VOWELS and name == "ER":
            kana, onset = kana.removesuffix("ー"), "r"
    return kana


def _glides(names: Sequence[str], at: int) -> bool:
    """Whether the consonant makes one mora with a following "you", as in music."""
    return names[at] in _GLIDING and tuple(names[at + 1 : at + 3]) in (("Y", "UW"), ("Y", "UH"), ("Y", "AH"))


def _vowel_letters(word: str, names: Sequence[str]) -> dict[int, str]:
    """The letters that spell each vowel, if the two can be paired off."""
    places = [at for at, name in enumerate(names) if name in _VOWELS]
    groups = re.findall(r"[aeiou]+|(?<=[^aeiou])y", word)
    if len(groups) > len(places) and groups[-1] == "e":
        groups.pop()
    return dict(zip(places, groups, strict=True)) if len(groups) == len(places) else {}


def _vowel(phone: str, letters: str, following: str) -> str:
    name = phone.rstrip("012")
    if name == "AA" and following != "R" and letters != "a":
        return "o"
    if name == "AO" and letters == "o" and following != "R":
        return "o"
    if phone in ("AH0", "IH0") and letters in ("a", "i", "e", "o", "io"):
        return letters[-1]
    if phone == "AH0" and letters == "u" and following == "L":
        return "u"
    if name == "IY" and following in (*_VOWELS, "R"):
        return "i"
    return _VOWELS[name]


def _coda(names: Sequence[str], at: int, kana: str) -> str:
    """A consonant with no vowel after it."""
    name, before, rest = names[at], names[at - 1] if at else "", list(names[at + 1 :])
    if name == "R" and before in _VOWELS:
        return "" if kana.endswith("ー") else "ー" if before == "AA" else "ア"
    if name == "NG":
        return "ン" if rest[:1] in (["K"], ["G"]) else "ング"
    if before and (name == "N" or (name == "M" and rest[:1] in (["P"], ["B"]))):
        return "ン"
    doubled = before in _CHECKED and name in _STOPS and rest in ([], ["S"], ["Z"], ["L"])
    return "ッ" * doubled + _mora(_CONSONANTS[name])


def _mora(sound: str) -> str:
    sound = _RESPELLED.get(sound, sound)
    # Japanese lacks a few glides, such as the one in "few" before a: they take two moras.
    return MORA_OF.get(sound) or _mora(sound[:-2] + "i") + _mora(sound[-2:])
