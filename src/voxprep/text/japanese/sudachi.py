"""Corrects OpenJTalk where it cut a word that its dictionary lacks, by Sudachi's much larger one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from typing import Any

from voxprep.text.japanese.kana import PHONES_OF, is_kana, moras
from voxprep.text.japanese.openjtalk import Morpheme

_KANJI = re.compile("[々\u3400-\u9fff]")
_PARTICLES = {"は": "ワ", "へ": "エ"}
_LENGTHENED = {("o", "ウ"), ("u", "ウ"), ("e", "イ")}


@cache
def _tokenizer() -> Any:
    import sudachipy

    return sudachipy.Dictionary().tokenizer()


def corrected(morphemes: list[Morpheme]) -> list[Morpheme]:
    """Give the morphemes with Sudachi's words in place of those that are likely misread.

    pyopenjtalk-plus brings Sudachi along, and stock pyopenjtalk does not.
    """
    text = "".join(morpheme.text for morpheme in morphemes)
    if not _KANJI.search(text) or not find_spec("sudachidict_core"):
        return morphemes
    stretches = _stretches(morphemes, list(_tokenizer().tokenize(text)))
    return [
        m for ours, theirs in stretches for m in (_taken(ours, theirs) if _is_better(ours, theirs) else ours)
    ]


def _stretches(ours: list[Morpheme], theirs: list[Any]) -> Iterator[tuple[list[Morpheme], list[Any]]]:
    """Cut both analyses at the boundaries that they share."""
    their_ends = {word.end(): count for count, word in enumerate(theirs, 1)}
    first = their_first = 0
    for count, end in enumerate(accumulate(len(morpheme.text) for morpheme in ours), 1):
        if end in their_ends or count == len(ours):
            their_count = their_ends.get(end, len(theirs))
            yield ours[first:count], theirs[their_first:their_count]
            first, their_first = count, their_count


def _is_better(ours: Sequence[Morpheme], theirs: Sequence[Any]) -> bool:
    if not theirs or any(word.is_oov() or not is_kana(word.reading_form()) for word in theirs):
        return False
    if not _KANJI.search("".join(m.text for m in ours)) or any(m.subpart == "数" for m in ours):
        return False
    if _sounds("".join(m.kana for m in ours)) == _sounds("".join(map(_pronounced, theirs))):
        return False
    if any(m.guessed or not m.kana or m.text == "々" for m in ours):
        return True
    if len(ours) == 1:
        # One word of OpenJTalk's stands, unless it swallowed a particle or is a lone kanji that is a name.
        kinds = theirs[-1].part_of_speech()
        is_name = (
            kinds[1:3] == ("固有名詞", "地名")
            and len(ours[0].text) == 1
            and ours[0].subpart in ("一般", "固有名詞")
        )
        return is_name or (
            len(theirs) == 2 and len(ours[0].text) == 2 and theirs[1].surface() in "とがをにで"
        )
    # Sudachi's compounds of kanji alone are wrong as often as OpenJTalk's parts, unless those are lone kanji.
    in_pieces = all(len(m.text) == 1 and m.subpart != "接尾" for m in ours)
    return len(theirs) == 1 and (in_pieces or bool(re.search("[々ぁ-ヺ]", theirs[0].surface())))


def _sounds(kana: str) -> str:
    """Give the phones, with the ways to write a long vowel as one."""
    phones = "".join("".join(PHONES_OF.get(mora, "ー")) for mora in moras(kana))
    return re.sub("(?<=[ou])u|(?<=e)i|(?<=a)a|(?<=i)i|(?<=e)e|(?<=o)o", "ー", phones)


def _pronounced(word: Any) -> str:
    """Turn a reading in kana spelling into its pronunciation: ショウ is ショー."""
    part = word.part_of_speech()[0]
    if part == "助詞" and word.surface() in _PARTICLES:
        return _PARTICLES[word.surface()]
    said = list(moras(word.reading_form()))
    for at in range(1, len(said) - (part == "動詞")):
        if (PHONES_OF.get(said[at - 1], "ー")[-1], said[at]) in _LENGTHENED:
            said[at] = "ー"
    return "".join(said)


def _taken(ours: Sequence[Morpheme], theirs: Sequence[Any]) -> list[Morpheme]:
    """Sudachi has no accents. The words take the place of ours in their phrase, and its fall."""
    taken = [
        Morpheme(word.surface(), _pronounced(word), attached=True, part=word.part_of_speech()[0])
        for word in theirs
    ]
    taken[0].attached = ours[0].attached
    taken[0].nucleus = min(ours[0].nucleus, sum(m.length for m in taken)) if len(ours) == 1 else 0
    return taken
