"""How far one TextGrid's boundaries lie from another's."""

import re
from difflib import SequenceMatcher

from praatio import textgrid

_PAUSES = {"", "sil", "sp"}
# The symbols of the EMU `ae` database, as ARPAbet.
_EMU_PAIRS = "V=ah @=ah @:=er E=eh I=ih i:=iy u:=uw o:=ao A=ae ai=ay ei=ey @u=ow N=ng S=sh tS=ch T=th D=dh"
_EMU = dict(pair.split("=") for pair in _EMU_PAIRS.split()) | {"h": "hh", "j": "y"}


def read_tiers(path):
    """The words and the phones, each as (label, start, end) without the pauses."""
    words, phones = textgrid.openTextgrid(str(path), includeEmptyIntervals=False).tiers[:2]
    symbols = _EMU if phones.name == "phonemes" else {}
    return [
        [
            (" ".join(table.get(part, part) for part in label.split()), start, end)
            for start, end, label in tier.entries
            if label.strip() not in _PAUSES
        ]
        for tier, table in ((words, {}), (phones, symbols))
    ]


def errors_ms(ours, reference):
    """Ours less the reference, at the start and at the end of each interval that both have.

    Intervals are paired by their labels, and so are stretches of equal length between those, where one
    vowel stands for another. Labels that share an interval give only its two outer boundaries.
    """
    ours, reference = _spread(ours), _spread(reference)
    matcher = SequenceMatcher(None, [i[0] for i in ours], [i[0] for i in reference], autojunk=False)
    return [
        1000 * (mine - theirs)
        for _, a, a_end, b, b_end in matcher.get_opcodes()
        if a_end - a == b_end - b
        for first, second in zip(ours[a:a_end], reference[b:b_end], strict=True)
        if second[0] != "spn"
        for mine, theirs in zip(first[1:], second[1:], strict=True)
        if mine is not None and theirs is not None
    ]


def _spread(intervals):
    spread = []
    for label, start, end in intervals:
        parts = re.findall("[a-z']+", label.lower())
        spread += [
            (part, start if number == 0 else None, end if number == len(parts) - 1 else None)
            for number, part in enumerate(parts)
        ]
    return spread
