"""The sounds that a voice should have been trained on, without stress or tone."""

from __future__ import annotations

import json
from importlib import resources

_LISTED = {
    "en": "AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW "
    "B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH",
    "ja": "a i u e o N cl b by ch d f g gy h hy j k ky m my n ny p py r ry s sh t ts w y z",
}


def sounds_of(language: str) -> frozenset[str]:
    """ARPAbet, OpenJTalk's phones, or pinyin's initials and finals."""
    if language == "zh":
        # Not through the Mandarin package, whose dictionaries take a second to import.
        table = json.loads(resources.files(__package__).joinpath("pinyin-initial-final.json").read_bytes())
        return frozenset(part for pair in table.values() for part in pair)
    return frozenset(_LISTED.get(language, "").split())
