"""Tells scores and ratios from times and ranges, by the words before and after the two numbers."""

from __future__ import annotations

import re

from voxprep.text.chinese import cedict
from voxprep.text.chinese.measures import QUANTITY, begins_with_name, first_tag, is_counted, last_tag
from voxprep.text.notation import is_round_time

# Other scores may stand between a cue and this one: 以21:15、21:18.
_EARLIER = r"(?:\d+[-:]\d+[、,和])*$"
_CUE = re.compile(
    f"(?:比[分例]?|局分|[战打追扳]成|(?:屏幕|画[面幅])(?=[是为系]))(?:[是为系]|[来改追扳].了?)?{_EARLIER}"
)
_WEAK_CUE = re.compile(f"(?:(?<![可所难])以|半场|(?:第.|[首末胜])[局盘]){_EARLIER}")
_RESULT = re.compile(
    "的比[分例]|的?(?:屏幕|画幅|宽屏)|[战获险大完取]胜|[战打]平|领先|落后|不敌|被?(?:淘汰|逆转|绝杀|横扫)"
)
_PART_OF_DAY = re.compile("(?:[上中下]午|[早晚]上|[今昨明傍][早晚]|凌晨)$")
_TIME_OR_RANGE = re.compile("开[始赛场球播]|[出到]|作?为|[之以]?[前后间]|左右|不等")
_UNIT = re.compile("[%°月号时楼级]|[A-Za-z]")


def is_score(before: str, first: str, second: str, after: str) -> bool:
    """Tell whether the words around two numbers show a score or a ratio."""
    if _begins_with_result(after, is_draw=first == second):
        return True
    if _TIME_OR_RANGE.match(after) or _has_unit(after):
        return False
    is_team = before.endswith("队") and _ends_in_name(before[:-1])
    is_mixture = first == "1" and before.endswith(("按", "按照")) and not after.startswith("的")
    return is_mixture or bool(_CUE.search(before) or _WEAK_CUE.search(before)) or is_team


def is_score_not_time(before: str, first: str, second: str, after: str) -> bool:
    """Tell whether numbers that could be a time of day are a score or a ratio."""
    if _PART_OF_DAY.search(before) or (second[0] == "0" and not _CUE.search(before)):
        return False
    if is_round_time(second):
        before = _WEAK_CUE.sub("", before).removesuffix("队")
    return is_score(before, first, second, after)


def is_hyphenated_score(before: str, first: str, second: str, after: str) -> bool:
    """Numbers that count nothing are also a score after a name, between teams, or if they do not rise."""
    if is_score(before, first, second, after):
        return True
    if not all(re.fullmatch(r"\d|[1-9]\d|1[0-5]\d", number) for number in (first, second)):
        return False
    if (
        before.endswith(("第", "周", "期"))
        or _has_unit(after)
        or re.match("之间|左右|不等|[晴阴]|多云", after)
    ):
        return False
    low, high = int(first), int(second)
    if _ends_in_name(before) and (high < 100 or begins_with_name(after)):
        return True
    # Basketball teams are named by common nouns. A range of that size has round ends.
    is_basketball = min(low, high) >= 60 and (low % 5 or high % 5) and not QUANTITY.search(before)
    return low >= high or bool(is_basketball and last_tag(before)[:1] == first_tag(after)[:1] == "n")


def _begins_with_result(after: str, *, is_draw: bool) -> bool:
    if _RESULT.match(after) or any(cedict.tells_result(after[:size]) for size in (2, 3) if after[1:]):
        return True
    # One character must not be the start of another word, such as 负责.
    is_alone = len(after) < 2 or not cedict.has(after[:2])
    return is_alone and after.startswith(("赢", "输", "胜", "负", *(["平"] if is_draw else [])))


def _has_unit(after: str) -> bool:
    return is_counted(after) or bool(_UNIT.match(after))


def _ends_in_name(text: str) -> bool:
    return bool(re.search("(?<!排)队$|[足场]$", text)) or any(
        cedict.is_name(text[-size:]) for size in (2, 3, 4)
    )
