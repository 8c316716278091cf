"""Which runs of letters are spelled out (FBI, html) and which are said as words (NASA, STOP)."""

from __future__ import annotations

import re

from voxprep.text.english import dictionary, endings
from voxprep.text.english.rules import word_set

# Short words, which stay words when they are written in capitals.
SHORT_WORDS = word_set(
    """
    ah an as at aw be by do eh go ha he hi if in is me my no of oh on or ow so to uh um up we ya ye yo
    ace act add age ago aha aid aim air all and ant any ape app are arm art ash ask ate bad bag ban bar bat
    bay bed bee beg bet bid big bin bit boo bow box boy bug bus but buy bye cab can cap car cat cop cow cry
    cup cut dad day den did die dig dog dot dry due ear eat egg end eye fan far fat fax fed fee few fit fix
    fly fog for fox fun fur gap gas get god got gum gun gut guy gym had ham has hat her hey hid him hip his
    hit hop hot how hug huh hut ice ill ink its jam jar jaw jet job joy key kid kit lab lap law lay leg let
    lid lie lip lit log lot low mad man map mat max may men met mid mix mob mom mud mug mum nap net new nod
    nor not now nut oak odd off oil old one ooh our out owe owl own pad pan pay pen pet pie pig pit pop pot
    pro pub put ran rat raw red rid rob rod rot row rub rug run sad saw say sea see set sex she shy sin sip
    sir sit six ski sky son spy sum sun tab tag tan tap tax tea ten the tie tin tip toe ton too top toy try
    tub two ugh use van war was wax way web wet why win won wow yay yep yes yet you yum zoo
    ban dos gif lan pin ram rom sim wan zip
    """
)
# Words only where all around them is in capitals.
_EITHER = word_set("am it us who led sat era oat")
_INITIALISMS = word_set(
    "aaa ai api ar asap atm ceo cia cpu diy eta eu faq gpu ide ieee imo ios iou irs iucn la lmao os ucla "
    "ui un url usa usda ussr ux vip wwe"
)
_LOWER_CASE_WORDS = word_set("la un")
_ONSET = r"(?:[bcfgp][lr]?|[dt][rw]?|[cst]h|ph|[ct]hr|s(?:[ckp][lr]?|tr?|[lmnw])?|wh|wr|kn|qu|[hjklmnrvwxyz])"
_CODA = r"(?:[lr]?(?:[bdfgkmnpt]|[cst]h|ct?|s[kpt]?)?|n[cdgkt]|m[bp]|[fpx]t|ck|ght|[hvwxz]|ff|ll|ss|tt|zz)s?"
_START, _END = re.compile(f"{_ONSET}?"), re.compile(_CODA)
_MIDDLE = re.compile(f"{_CODA}{_ONSET}?")


def is_spelled(word: str, shouted: bool) -> bool:
    """Whether two or more letters are said one by one. `shouted`: the words around are in capitals too."""
    key = word.lower()
    known = dictionary.look_up(key)
    if not word.isupper():
        if key in _INITIALISMS and (word.islower() or not known):
            return key not in _LOWER_CASE_WORDS
        return not known and not (_is_syllable(key) if len(key) <= 3 else re.search(r"[aeiouy]|(.)\1\1", key))
    if key in SHORT_WORDS or key in _EITHER:
        return key in _EITHER and not shouted
    if key in _INITIALISMS or len(key) == 2 or (len(key) == 3 and not shouted):
        return True
    if known:
        return dictionary.unstressed(known) == dictionary.unstressed(dictionary.spell_out(key))
    if len(key) > 4 and endings.derive(key):
        return False
    return not (_is_pronounceable(key) and (shouted or len(key) > 4 or _has_four_letter_shape(key)))


def _is_syllable(key: str) -> bool:
    return bool(re.fullmatch(f"{_ONSET}[aeiou]+[^aeiou]?", key))


def _has_four_letter_shape(key: str) -> bool:
    return key[0] not in "aeiou" and not re.search("[aeiou]{2}$", key)


def _is_pronounceable(key: str) -> bool:
    start, *rest = re.split("(?:(?<!q)u|[aeio]|(?<=.)y)+", key)
    if not rest:
        return False
    return bool(
        _START.fullmatch(start) and _END.fullmatch(rest[-1]) and all(map(_MIDDLE.fullmatch, rest[:-1]))
    )
