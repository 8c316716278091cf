"""Readings that turn on nearby words, which OpenJTalk's dictionary does not weigh."""

from __future__ import annotations

import re
from collections.abc import Sequence

from voxprep.text.japanese.openjtalk import Morpheme

_FOOD = "カレー|料理|キムチ|ラーメン|唐辛子|わさび|ソース|スープ|麻婆|食べ物|(?<![興意趣地気])味|[麺鍋舌]"
_NO_KANJI = "(?:^|[^一-龥])"
_NEARBY = 12

# The written word, what must end the text before it, what must begin the text after it; then the start
# of the reading to replace, and its replacement.
_RULES = [
    (re.compile(word), re.compile(f"(?:{before})$"), re.compile(after), wrong, right)
    for word, before, after, wrong, right in (
        ("空[いかきくけ]", "(?:腹|なか|小腹|道路?|電車|バス)[がもはの]?(?:少し|とても)?", "", "ア", "ス"),
        ("辛(?:かっ|く|けれ)", "", "", "カラ", "ツラ"),
        ("辛[いかくけさ]っ?", "", f"(?:{_FOOD}|もの[がをは](?:好|食|苦手))", "ツラ", "カラ"),
        ("辛[いかくけさ]?っ?", f"(?:{_FOOD}).{{0,8}}", "", "ツラ", "カラ"),
        ("辛[いく]", "", ".{0,3}(?:美味|おいし|うま[いか])", "ツラ", "カラ"),
        ("辛く", "(?:^|[^が])", "て食べ", "ツラ", "カラ"),
        ("通っ", "(?:[校院塾園学]|ジム|教室)[にへ]", "", "トー", "カヨ"),
        ("吐[いかきくけ]", "(?:嘘|[溜め]息|悪態)[をは]?", "", "ハ", "ツ"),
        ("身体", _NO_KANJI, "[がをはもにで](?!障)", "シンタイ", "カラダ"),
        ("金", _NO_KANJI, "[がはも](?:な[いかく]|無|あ[るっりれ]|かか)|を(?:払|貸|借|返|稼)", "キン", "カネ"),
        # A noun that needs a word before it is "the said" where it has none.
        ("件", "(?:^|[はがをにでも])", "の[一-龥ァ-ヺ]", "ケン", "クダン"),
        ("陽", "", "キャ(?![ァ-ー])|キャラ", "ヒ", "ヨー"),
        ("陰", "", "キャ(?![ァ-ー])|キャラ", "カゲ", "イン"),
        (
            "市場",
            "(?:^|[^一-龥ァ-ー]|魚|朝)",
            "[でへに].{0,3}(?:魚|野菜|果物|肉|買い物|行)",
            "シジョー",
            "イチバ",
        ),
        ("人気", "", "[のが](?:ない|無い)(?:道|場所|夜|路地|公園|通り|森)", "ニンキ", "ヒトケ"),
        ("降り", "[雨雪][がはもの]?", "", "オリ", "フリ"),
        ("方", "(?:あの|どの)", "[はがもを]", "ホー", "カタ"),
        ("何", "", "[をがもかにやよしす]", "ナン", "ナニ"),
        ("何", "", "[でだのとてな]", "ナニ", "ナン"),
        ("時の間", "[一二三四五六七八九十零何]", "", "トキノマ", "ジノアイダ"),
    )
]
_ANY_WORD = re.compile("|".join(word.pattern for word, *_ in _RULES))


def correct(morphemes: Sequence[Morpheme]) -> None:
    """Change the reading of each word that a rule fits."""
    text = "".join(morpheme.text for morpheme in morphemes)
    for noun, particle, verb in zip(morphemes, morphemes[1:], morphemes[2:], strict=False):
        # An action is carried out, and a road is gone along.
        if (noun.subpart, particle.text, verb.text) == ("サ変接続", "を", "行っ"):
            verb.kana = "オコナッ"
    if not _ANY_WORD.search(text):
        return
    end = 0
    for morpheme in morphemes:
        start, end = end, end + len(morpheme.text)
        for word, before, after, wrong, right in _RULES:
            if (
                morpheme.kana.startswith(wrong)
                and word.fullmatch(morpheme.text)
                and before.search(text[max(start - _NEARBY, 0) : start])
                and after.match(text, end)
            ):
                morpheme.kana = right + morpheme.kana.removeprefix(wrong)
