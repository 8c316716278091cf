"""Offers the other readings that OpenJTalk's dictionary has for a word in kanji."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from voxprep.text.choices import Chooser
from voxprep.text.japanese import accent
from voxprep.text.japanese.openjtalk import Entry, Morpheme, entries

_KANJI = re.compile("[\u3400-\u9fff]")
# The log odds of another reading that is as common as the first, and the cost that lowers them by one.
_EQUAL, _COST_PER_NAT = -2.0, 2000
_MOST = 4


def choose_readings(morphemes: Sequence[Morpheme], chooser: Chooser) -> None:
    """Give each word the reading that `chooser` takes, and its phrase the accent that follows."""
    for phrase in accent.phrases(morphemes):
        for at, word in enumerate(phrase):
            if word.kana and _KANJI.search(word.text) and (others := _others(word)):
                own = min((e.cost for e in entries(word.text) if e.kana == word.kana), default=10**6)
                priors = {kana: _EQUAL - max(e.cost - own, 0) / _COST_PER_NAT for kana, e in others.items()}
                if entry := others.get(chooser.choose(word.text, {word.kana: 0.0, **priors})):
                    _reread(phrase, at, entry)


def _others(word: Morpheme) -> dict[str, Entry]:
    """Give the commonest entries of the same kind. Names and suffixes have many readings of their own."""
    others: dict[str, Entry] = {}
    for entry in sorted(entries(word.text), key=lambda entry: entry.cost):
        is_special = entry.subpart in ("固有名詞", "接尾") or word.subpart == "数"
        if entry.part == word.part and (entry.subpart == word.subpart or not is_special):
            others.setdefault(entry.kana, entry)
    # Whether a word is voiced in a compound, or clipped before a counter, follows from its neighbours.
    distinct = [(kana, entry) for kana, entry in others.items() if _plain(kana) != _plain(word.kana)]
    return {} if word.subpart == "数" and word.kana.endswith("ッ") else dict(distinct[:_MOST])


def _plain(kana: str) -> str:
    return unicodedata.normalize("NFD", kana[0].replace("ズ", "ヅ"))[0] + kana[1:]


def _reread(phrase: Sequence[Morpheme], at: int, entry: Entry) -> None:
    head, word = phrase[0], phrase[at]
    before, length = sum(morpheme.length for morpheme in phrase[:at]), word.length
    word.kana = entry.kana
    if word is head:
        head.nucleus = entry.nucleus
        accent.combine(phrase)
    elif head.nucleus >= before + length:
        head.nucleus += word.length - length
    else:
        head.nucleus = min(head.nucleus, before + word.length)
