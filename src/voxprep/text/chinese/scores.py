"""Tells scores and ratios from times and ranges, by the words before and after the two numbers."""

from __future__ import annotations

import re

from voxprep.text.chinese import cedict
from voxprep.text.chinese.measures import begins_with_name, is_counted

# Other scores may stand between the cue and this one: 以21:15、21:18.
_CUE = re.compile(
    "(?:(?:比[分例]?|局分|[战打追扳]成)(?:[是为系]|[来改追扳].了?)?|(?<![可所])以|半场"
    r"|[\d一二三四五六七首末胜][局盘])(?:\d+[-:]\d+[、,和])*$"
)
_RESULT = re.compile("的比[分例]|[战获险大完取]胜|[战打]平|领先|落后|不敌|被?(?:淘汰|逆转|绝杀|横扫)")
_TIME_OR_RANGE = re.compile("开[始赛场球播]|[出到为]|[之以]?[前后间]|左右|不等")
_UNIT = re.compile("[%°月号时楼级]|[A-Za-z]")


def is_score(before: str, first: str, second: str, after: str) -> bool:
    """Tell whether the words around two numbers show a score or a ratio."""
    if _begins_with_result(after, is_draw=first == second):
        return True
    if _TIME_OR_RANGE.match(after) or _has_unit(after):
        return False
    mixes = first == "1" and before.endswith(("按", "按照"))
    return mixes or bool(_CUE.search(before)) or (_ends_in_name(before) and begins_with_name(after))


def is_hyphenated_score(before: str, first: str, second: str, after: str) -> bool:
    """Small numbers that count nothing are also a score if they follow a name, or are no rising range."""
    if is_score(before, first, second, after):
        return True
    if not re.fullmatch(r"[1-9]?\d-[1-9]?\d", f"{first}-{second}") or before.endswith(("第", "周", "期")):
        return False
    if _has_unit(after) or after.startswith(("之间", "左右", "不等")):
        return False
    return int(first) >= int(second) or _ends_in_name(before)


def _begins_with_result(after: str, *, is_draw: bool) -> bool:
    if _RESULT.match(after) or any(cedict.tells_result(after[:size]) for size in (2, 3) if after[1:]):
        return True
    # One character must not be the start of another word, such as 负责.
    is_alone = len(after) < 2 or not cedict.has(after[:2])
    return is_alone and after.startswith(("赢", "输", "胜", "负", *(["平"] if is_draw else [])))


def _has_unit(after: str) -> bool:
    return is_counted(after) or bool(_UNIT.match(after))


def _ends_in_name(text: str) -> bool:
    return text.endswith(("队", "足", "场")) or any(cedict.is_name(text[-size:]) for size in (2, 3, 4))
