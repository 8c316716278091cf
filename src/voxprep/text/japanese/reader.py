"""Cuts a line into runs of Japanese, Latin words, lexicon entries and marks, and reads each."""

from __future__ import annotations

import re
import unicodedata
from itertools import dropwhile

from voxprep.text.choices import Chooser
from voxprep.text.japanese import accent, heteronyms, latin, readings, sudachi
from voxprep.text.japanese.kana import is_kana, katakana, moras
from voxprep.text.japanese.normalise import DIGIT_BY_DIGIT, expand, fold
from voxprep.text.japanese.openjtalk import Morpheme, analyse
from voxprep.text.lexicon import Lexicon, Pronunciation
from voxprep.text.notation import may_be_spoken

MARK = "記号"

_KANJI = "々\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_TOKEN = re.compile(
    rf"(?P<japanese>(?:[ぁ-ゖゝゞァ-ヺーヽヾ{_KANJI}0-9]|(?<=[0-9])\.(?=[0-9]))+)"
    r"|(?P<latin>[A-Za-z]+(?:[-'’][A-Za-z]+)*)"
    rf"|{DIGIT_BY_DIGIT}(?P<digits>[0-9]+)|.",
    re.DOTALL,
)
# At most 100 characters, ending if possible where hiragana does.
_SHORT_RUN = re.compile(r".{1,100}$|.{20,99}[ぁ-ん](?![ぁ-んー])|.{100}")
_DIGITS = ("ゼロ", "イチ", "ニー", "サン", "ヨン", "ゴー", "ロク", "ナナ", "ハチ", "キュー")
_IN_KANJI = str.maketrans("0123456789.", "零一二三四五六七八九点")
# Forms that the dictionary has only in their other shape.
_VARIANTS = str.maketrans("𠮟剝塡頰𠮷髙﨑", "叱剥填頬吉高崎")
# Stands in for a word that OpenJTalk did not read, while it analyses what follows.
_NOUN = "カメラ"


def read(text: str, lexicon: Lexicon) -> list[Morpheme]:
    """Morphemes that cover the normalised line. One that is no `MARK` and has no kana cannot be read."""
    morphemes: list[Morpheme] = []
    for written, entry in lexicon.split(fold(text), "ja"):
        if entry:
            morphemes.append(_from_entry(written, entry))
        else:
            for token in _TOKEN.finditer(expand(written)):
                _add(morphemes, token, lexicon)
    return morphemes


def _add(morphemes: list[Morpheme], token: re.Match[str], lexicon: Lexicon) -> None:
    if token["japanese"]:
        for run in _SHORT_RUN.findall(token[0]):
            _add_japanese(morphemes, run, lexicon.chooser)
    elif token["latin"]:
        around = token.string[max(token.start() - 2, 0) : token.end() + 2]
        morphemes += latin.read(token[0], lexicon, in_sentence=bool(re.search("[A-Za-z] [A-Za-z]", around)))
    elif token["digits"]:
        # Digits go in pairs, with the fall inside the last of each.
        for pair in re.findall("..?", token["digits"]):
            kana = "".join(_DIGITS[int(digit)] for digit in pair)
            morphemes.append(Morpheme(kana, kana, 2 * len(pair) - 1))
    else:
        morphemes.append(Morpheme(token[0], "", part="名詞" if may_be_spoken(token[0]) else MARK))


def _add_japanese(morphemes: list[Morpheme], run: str, chooser: Chooser | None) -> None:
    """Read a run after what precedes it: は is a particle after a word or a closing quote."""
    before = morphemes[-1] if morphemes else None
    context = ""
    if before and before.kana:
        context = _NOUN
    elif before and (before.text in " \u3000\"'" or unicodedata.category(before.text[0]) in ("Pe", "Pf")):
        context = "」"
    plain = _repeat_kana(run.translate(_VARIANTS))
    found = analyse(context + plain)
    if context:
        found = found[1:] if found and found[0].text == context else analyse(plain)
    _take_text(found, run)
    found = sudachi.corrected(found)
    readings.correct(found)
    head = found[0]
    bound = head.part in ("助詞", "助動詞") or head.subpart == "接尾"
    joins = head.attached and context == _NOUN and bound
    if head.attached:
        _detach_or_join(morphemes, found, joins=joins)
    else:
        accent.restore_boundaries(found)
    if chooser:
        # A word that joins the phrase before the run is a particle or a suffix, and stays.
        heteronyms.choose_readings(list(dropwhile(lambda m: m.attached, found)), chooser)
    morphemes += found


def _detach_or_join(morphemes: list[Morpheme], found: list[Morpheme], *, joins: bool) -> None:
    """The first phrase began in the stand-in context, so its nucleus has yet to be worked out."""
    found[0].attached = joins
    first, *rest = accent.phrases([morphemes[-1], *found] if joins else found)
    accent.combine(first)
    for phrase in (first, *rest):
        accent.restore_boundaries(phrase)


def _repeat_kana(run: str) -> str:
    def repeat(match: re.Match[str]) -> str:
        base = unicodedata.normalize("NFD", match[1])[0]
        return match[1] + unicodedata.normalize("NFC", base + "\u3099" * (match[2] in "ゞヾ"))[0]

    return re.sub("([ぁ-ゖァ-ヺ])([ゝゞヽヾ])", repeat, run)


def _take_text(found: list[Morpheme], run: str) -> None:
    """Give the morphemes the line's own characters; where OpenJTalk spelled out a number, keep its kanji."""
    exact = sum(len(m.text) for m in found) == len(run) and not re.search("[0-9]", run)
    at = 0
    for morpheme in found:
        written = run[at : at + len(morpheme.text)] if exact else unicodedata.normalize("NFKC", morpheme.text)
        at += len(morpheme.text)
        morpheme.text = written if exact else _without_digits(written, morpheme.kana)
        if morpheme.part == MARK:
            morpheme.part = "名詞"
        if morpheme.guessed and not _used_in_japan(morpheme.text):
            morpheme.kana = ""


def _without_digits(text: str, kana: str) -> str:
    """The dictionary has a few words in digits: the months, and others such as 110番."""
    text = re.sub("^1([012])(?=月)", lambda month: "十" + month[1].strip("0"), text)
    return kana if re.search("[0-9]{2}", text) and kana else text.translate(_IN_KANJI)


def _used_in_japan(text: str) -> bool:
    """Whether a Japanese character set has them all. A guess at any other would hide a line of Chinese."""
    return all(c.encode("shift_jis_2004", "ignore") or c.encode("cp932", "ignore") for c in text)


def _from_entry(written: str, entry: Pronunciation) -> Morpheme:
    kana = katakana(entry[0]) if is_kana(entry[0]) else ""
    if len(entry) > 1:
        return Morpheme(written, kana, int(entry[1]))
    # No accent is given: take the dictionary's for the same reading.
    for spelling in (written, kana):
        found = analyse(spelling) if re.fullmatch(f"[ぁ-ゖァ-ヺー{_KANJI}]{{1,30}}", spelling) else []
        if len(found) == 1 and found[0].part != "フィラー" and moras(found[0].kana) == moras(kana):
            return Morpheme(written, kana, found[0].nucleus)
    return Morpheme(written, kana, accent.loanword_nucleus(kana))
