"""Words that the dictionary lacks and that follow from words it has."""

from __future__ import annotations

import re
from collections.abc import Iterator

from voxprep.text.english.dictionary import Phones, look_up
from voxprep.text.english.rules import table

_SUFFIXES = table(
    "ing IH0 NG, ness N AH0 S, less L AH0 S, ment M AH0 N T, able AH0 B AH0 L, ful F AH0 L, ish IH0 SH, "
    "est AH0 S T, er ER0, ly L IY0"
)
_CLITICS = table("ll L, d D, ve V, re ER0, m M")
_PREFIXES = table(
    "un AH0 N, re R IY0, non N AA2 N, pre P R IY2, mis M IH2 S, dis D IH0 S, sub S AH2 B, anti AE2 N T IY0, "
    "over OW2 V ER0, under AH2 N D ER0, multi M AH2 L T IY0, micro M AY2 K R OW0, kilo K IH2 L AH0, "
    "milli M IH2 L IH0, nano N AE2 N OW0, giga G IH2 G AH0, mega M EH2 G AH0, tera T EH2 R AH0"
)
_BRITISH = (
    (r"(?<=\w\w)our", "or"),
    (r"(?<=\w\w[iy])s(?=e|ing|ation)", "z"),
    (r"(?<=[tb])re(?=s?$)", "er"),
    (r"ence(?=s?$)", "ense"),
    (r"ll(?=ed|ing|er|or|ous)", "l"),
    (r"(?<=\w)[ao]e(?=\w\w)", "e"),
)
_SHORTEST_STEM = 3
_SHORTEST_HALF = 5
_LONGEST_WORD = 40

CLITIC = re.compile(rf"(?i)(.+)'(s|{'|'.join(_CLITICS)})")


def attach(stem: Phones, ending: str) -> Phones:
    """Add -s or 's, -ed, a clitic such as 'll, or a suffix, as the stem's last phone demands."""
    last = stem[-1]
    if ending == "s":
        added = "S" if last in ("P", "T", "K", "F", "TH") else "Z"
        added = "AH0 Z" if last in ("S", "Z", "SH", "ZH", "CH", "JH") else added
    elif ending == "ed":
        added = "T" if last in ("P", "K", "F", "TH", "S", "SH", "CH") else "D"
        added = "IH0 D" if last in ("T", "D") else added
    elif ending in _CLITICS:
        syllabic = not last[-1].isdigit() and ending != "re" and (ending != "d" or last in ("T", "D"))
        added = "AH0 " * syllabic + _CLITICS[ending]
    else:
        added = "IY0" if (last, ending) == ("L", "ly") else _SUFFIXES[ending]
    return (*stem, *added.split())


def derive(word: str, depth: int = 2) -> Phones:
    """The phones of an inflected, prefixed, British or drawn-out form of a dictionary word, or nothing."""
    if (phones := look_up(word)) or not depth or len(word) > _LONGEST_WORD:
        return phones
    for spelling in _respellings(word):
        if phones := look_up(spelling):
            return phones
    if word.endswith("in") and (phones := look_up(word + "g"))[-1:] == ("NG",):
        return (*phones[:-1], "N")
    # A stem that the dictionary has comes before one that must itself be derived.
    for remaining in range(depth):
        for stem, ending in _stems(word):
            if len(stem) >= _SHORTEST_STEM and (phones := derive(stem, remaining)):
                return attach(phones, ending)
    for prefix, sounds in _PREFIXES.items():
        rest = word.removeprefix(prefix)
        if _SHORTEST_STEM < len(rest) < len(word) and (phones := derive(rest, depth - 1)):
            return (*sounds.split(), *phones)
    return ()


def compound(word: str) -> Phones:
    """The phones of a word that is two long dictionary words, as even in length as may be, or nothing."""
    if len(word) > _LONGEST_WORD:
        return ()
    for cut in sorted(
        range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1), key=lambda n: abs(2 * n - len(word))
    ):
        if word[cut - 1] != word[cut] and (head := look_up(word[:cut])) and (tail := look_up(word[cut:])):
            return (*head, *(phone.replace("1", "2") for phone in tail))
    return ()


def _respellings(word: str) -> Iterator[str]:
    if re.search(r"(.)\1\1", word):
        yield re.sub(r"(.)\1\1+", r"\1", word) if re.search(r"([aeiou])\1\1$", word) else ""
        yield re.sub(r"(.)\1\1+", r"\1\1", word)
        yield re.sub(r"(.)\1\1+", r"\1", word)
    for pattern, american in _BRITISH:
        yield re.sub(pattern, american, word)


def _stems(word: str) -> Iterator[tuple[str, str]]:
    if word.endswith("s") and not word.endswith("ss"):
        yield word[:-1], "s"
        if word.endswith("ies"):
            yield word[:-3] + "y", "s"
        elif re.search("(?:[sxzo]|[cs]h)es$", word):
            yield word[:-2], "s"
    for ending in ("ed", *_SUFFIXES):
        if (stem := word.removesuffix(ending)) == word:
            continue
        if ending[0] in "aei":
            # One vowel and one consonant mean a dropped e: hoping is not from hop.
            if re.search("(?<![aeiou])[aeiouy][^aeiouwxy]$|[cguv]$|[^aeiou]l$|[aeiou][sz]$", stem):
                yield stem + "e", ending
            if re.search(r"([^aeiouls])\1$", stem):
                yield stem[:-1], ending
        yield re.sub("i$", "y", stem), ending
