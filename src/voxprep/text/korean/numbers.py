"""Numbers in Korean words: Sino-Korean, native, and digit by digit."""

from __future__ import annotations

import re

_DIGITS = "영일이삼사오육칠팔구"
_GROUPS = ("", "만", "억", "조", "경")
_ONES = ("", "한", "두", "세", "네", "다섯", "여섯", "일곱", "여덟", "아홉")
_TENS = ("", "열", "스물", "서른", "마흔", "쉰", "예순", "일흔", "여든", "아흔")

# Counters that take native numbers, less the Sino-Korean units that begin like one (개월, 달러).
_NATIVE_COUNTER = re.compile(
    "개(?![월국년소사교])|명|사람|마리|살|시(?![즌리])|권|잔|병|장(?!조)|벌|켤레|그루|송이|채|척|통|곳|군데|가지|달(?!러)"
    "|번째|배(?!럴)|대(?![손학기])|그릇|접시|조각|봉지|상자|바퀴|걸음|방울|줄|칸|판|곡|끼|쌍|알|자루|컵|숟|스푼|모금|마디"
    "|차례|글자|문제|과목|식구|갑|편|건(?!물)|골(?!드)|팀|박스|가닥|다발|포기|톨|뼘"
)
# From twenty up, people count these in Sino-Korean.
_SMALL_ONLY = re.compile("배|대|건|편|팀|문제|골|장|곡")
# Volumes, chapters and parts are named by their number before a particle of place.
_NUMBERED = re.compile("[권장편](?:부터|까지|에서|에(?! ?[0-9])|의 (?:[내주표제]|마지막|첫))")
_LABEL = re.compile(
    r" ?(?:출구|버스|문제|선수|방|타자|국도|게이트|출입구|창구|트랙|채널"
    r"|테이블|손님|고객|홈|[이은입]|을 [누눌선]|으로)"
)


def digits(text: str, zero: str = "영") -> str:
    return "".join(_DIGITS[int(digit)] if int(digit) else zero for digit in text)


def sino(number: str) -> str:
    """A whole or decimal number. One with a leading zero, or too long to have a name, goes digit by digit."""
    whole, *fractions = number.split(".")
    if len(whole) > 4 * len(_GROUPS) or (len(whole) > 1 and whole[0] == "0"):
        spoken = digits(whole, "공")
    else:
        groups = [(int(whole) // 10_000**power % 10_000, name) for power, name in enumerate(_GROUPS)]
        spoken = "".join(_below_myriad(value) + name for value, name in reversed(groups) if value)
        spoken = re.sub("^일(?=만)", "", spoken) or "영"
    # The 점 of a number is said 쩜.
    return "쩜".join([spoken, *map(digits, fractions)])


def _below_myriad(value: int) -> str:
    places = zip(f"{value:04}", ("천", "백", "십", ""), strict=True)
    return "".join(
        ("" if digit == "1" and name else digits(digit)) + name for digit, name in places if digit != "0"
    )


def native(value: int) -> str:
    """The form before a counter, for 1 to 99."""
    return "스무" if value == 20 else _TENS[value // 10] + _ONES[value % 10]


def ways(number: str) -> list[str]:
    """Give the ways in which a speaker may say a number."""
    if re.fullmatch("[1-9][0-9]?", number):
        return [sino(number), native(int(number))]
    return [sino(number), digits(number, "공")] if number.isdigit() and len(number) > 2 else []


def counted(number: str, before: str, after: str) -> str:
    """A number in the system that the text around it calls for."""
    if not re.fullmatch("[1-9][0-9]?", number):
        return sino(number)
    value, counter = int(number), after.removeprefix(" ")
    if counter.startswith("월") and value in (6, 10):
        return "유" if value == 6 else "시"
    if re.search("(?<![가-힣])제$|[백천만억]$", before):
        return sino(number)
    if counter.startswith(("번째", "째")):
        return "첫" if value == 1 else native(value) if counter[0] == "번" else _ordinal(value)
    return native(value) if _takes_native(value, counter) else sino(number)


def _ordinal(value: int) -> str:
    return re.sub("^두$", "둘", native(value)).replace("세", "셋").replace("네", "넷")


def _takes_native(value: int, counter: str) -> bool:
    if counter.startswith("번"):
        # 3번 is "three times", or "number three" of something.
        return (
            value < 20 and not counter.startswith(("번지", "번가", "번호")) and not _LABEL.match(counter, 1)
        )
    if _NUMBERED.match(counter):
        return False
    if re.match("시(?!간)", counter) and value > 12:
        return False
    if value == 10 and counter.startswith("대"):
        return False
    return bool(_NATIVE_COUNTER.match(counter)) and not (value >= 20 and _SMALL_ONLY.match(counter))
