"""Tone changes: 不 and 一, neutral tones, third tones and erhua, in that order."""

from __future__ import annotations

import re
from dataclasses import dataclass

from voxprep.text.mandarin.clause import Clause, TaggedWord, first_part
from voxprep.text.mandarin.neutral import neutral_positions

_NUMERALS = "零〇幺一二三四五六七八九十百千万亿两"
_YI_KEEPS_ITS_TONE = re.compile(
    f"""
      (?<=[第初十零〇幺统唯])一 | (?<=星期|礼拜|分之)一
    | (?<=[一二三四五六七八九])一(?![百千万亿]) | 一(?=[零〇一二三四五六七八九十]) | ^一(?=是)
    | (?<=[{_NUMERALS}]点)一(?![刻点]) | 一(?=点[零一二三四五六七八九](?!十|分))   # decimals
    | (?<=月)一(?=[日号]) | 一(?=月|号|年级|楼|等奖|审|季度|比[{_NUMERALS}]|[加减乘][{_NUMERALS}])
    | (?<=[加减乘比])一(?=等于) | (?<=[午晨])一(?=点)
    """,
    re.VERBOSE,
)
_FULL_ER = re.compile(
    "(?:[女婴幼孤胎健男宠少患弃孙妻侄育生托乳产]|幸运|混血|弄潮|流浪|宁馨|低能|畸形|试管)儿$"
)


@dataclass(frozen=True, slots=True)
class ToneConventions:
    """The points on which two correct ways of writing tones may differ."""

    neutral_guo: bool = True
    """过 after a verb has the neutral tone."""
    erhua_copies_tone: bool = False
    """The suffix 儿 is written with the tone of the syllable that it joins."""


def change_tones(clause: Clause, conventions: ToneConventions) -> None:
    """Turn the dictionary's tones into the spoken ones."""
    groups = _tone_groups(clause)
    for token in clause.tokens:
        for position, character in enumerate(token.text, token.start):
            if character == "不" and clause.syllables[position][:-1] == "bu":
                clause.retone(position, _tone_of_bu(clause, token, position))
    for token in clause.tokens:
        for position, character in enumerate(token.text, token.start):
            if character == "一":
                clause.retone(position, _tone_of_yi(clause, token, position))
    for position in list(neutral_positions(clause, conventions.neutral_guo)):
        clause.retone(position, 5)
    for group in groups:
        _third_tones(clause, group)
    if conventions.erhua_copies_tone:
        for token in clause.tokens:
            if token.text[-1] == "儿" and token.end > 1 and not _is_full_er(token):
                clause.retone(token.end - 1, clause.tone(token.end - 2))


def _is_full_er(token: TaggedWord) -> bool:
    return bool(_FULL_ER.search(token.text)) or (token.tag == "nr" and len(token.text) > 2)


def _between_twins(text: str, position: int) -> bool:
    """看一看 and 去不去, but not 一步一步."""
    if not 0 < position < len(text) - 1 or text[position - 1] in _NUMERALS + "不":
        return False
    return text[position - 1] == text[position + 1] and text[position - 2 : position - 1] not in ("一", "不")


def _tone_of_bu(clause: Clause, token: TaggedWord, position: int) -> int:
    inside = len(token.text) == 3 and position == token.start + 1
    if (inside and token.text[0] not in "只并绝决从毫永也都还就才再又更很太") or _between_twins(
        clause.text, position
    ):
        return 5
    following = clause.text[position + 1 : position + 2]
    return 2 if following not in ("", "一") and clause.tone(position + 1) == 4 else 4


def _tone_of_yi(clause: Clause, token: TaggedWord, position: int) -> int:
    text = clause.text
    ends_word = (
        len(token.text) > 1 and position == token.end - 1 and token.text[-2] not in "这那哪每另某上下前后同"
    )
    if position == len(text) - 1 or ends_word or _YI_KEEPS_ITS_TONE.match(text, position):
        return 1
    if _between_twins(text, position):
        return 5
    return 2 if clause.tone(position + 1) == 4 or text[position + 1] == "个" else 4


def _tone_groups(clause: Clause) -> list[TaggedWord]:
    """The stretches within which third tones act on each other: words, with short neighbours joined."""
    groups: list[TaggedWord] = []
    for token in clause.tokens:
        last = groups[-1].text if groups else None
        if last in ("不", "一", token.text) or (last and token.text == "儿"):
            groups[-1] = groups[-1]._replace(text=f"{last}{token.text}")
        else:
            groups.append(token)
    return _join_thirds(clause, _join_thirds(clause, groups, whole=True), whole=False)


def _join_thirds(clause: Clause, groups: list[TaggedWord], whole: bool) -> list[TaggedWord]:
    """Pair off neighbours that meet on third tones, or with `whole` those that have no other tone."""
    joined: list[TaggedWord] = []
    free = False
    for right in groups:
        left = joined[-1] if free else None
        free = True
        if left and right.end - left.start <= 3 and left.text != left.text[0] * 2:
            span = range(left.start, right.end) if whole else (left.end - 1, right.start)
            if all(clause.tone(position) == 3 for position in span):
                joined[-1] = left._replace(text=left.text + right.text)
                free = False
                continue
        joined.append(right)
    return joined


def _third_tones(clause: Clause, group: TaggedWord) -> None:
    """Raise a third tone before another. Each offset is the first of a pair, the closest-knit first."""
    size = len(group.text)
    if size == 3:
        offsets = [0, 1] if first_part(group.text) == 2 else [1, 0]
    else:
        offsets = [0, 2] if size == 4 else list(range(size - 1))
    for offset in offsets:
        position = group.start + offset
        if clause.tone(position) == clause.tone(position + 1) == 3:
            clause.raise_third_tone(position)
