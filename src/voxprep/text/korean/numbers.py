"""Numbers in Korean words: Sino-Korean, native, and digit by digit."""

from __future__ import annotations

import re

from voxprep.text.korean.analyser import analyse
from voxprep.text.notation import any_of

_DIGITS = "영일이삼사오육칠팔구"
_GROUPS = ("", "만", "억", "조", "경")
_ONES = ("", "한", "두", "세", "네", "다섯", "여섯", "일곱", "여덟", "아홉")
_TENS = ("", "열", "스물", "서른", "마흔", "쉰", "예순", "일흔", "여든", "아흔")

_NATIVE_COUNTERS = """
    개 명 사람 마리 살 시 시간 권 잔 병 장 벌 켤레 그루 송이 채 척 통 곳 군데 가지 달 해 배 대 그릇 접시
    조각 봉지 봉 상자 바퀴 걸음 방울 줄 칸 판 곡 끼 쌍 알 자루 컵 숟가락 숟갈 젓가락 스푼 큰술 작은술 모금
    마디 차례 글자 자리 문제 과목 식구 가족 나라 갑 편 건 골 팀 박스 캔 팩 가닥 다발 포기 톨 뼘 방 발 표
    경기 게임 종류 작품 정거장 통화
"""
_NATIVE_COUNTER = re.compile(any_of(_NATIVE_COUNTERS.split()))
# From twenty up, people count these in Sino-Korean.
_SMALL_ONLY = re.compile("배|대|건|편|팀|문제|골|장|곡|방|발|표|경기|게임|종류|작품|자리")
# The analyser may take a counter and one of these for another noun: 개가, 달째, 시경.
_ENDING = re.compile("[이가은는을를도만의과와로나요당정반째랑경분치]|이[나면다상하]|가량|정도")
_BEFORE_LABEL = re.compile("(?:(?:번호|답)[은는이가]?|문제|보기|채널|기호) ?$")
_AFTER_LABEL = re.compile(
    "[지가호은입]|이(?![나라상고든])|을 (?:[누눌선골택찍]|고[르른를])|으로"
    "| ?(?:출구|버스|문제|선수|방(?![문송])|타자|국도|게이트|출입구|창구|트랙|채널|테이블|손님|고객|홈)"
)
_BOUGHT = re.compile("[만씩]|[을를]? (?:주[세시십]|[줘샀끊]|예매|구[매입])")
_REALM = re.compile("(?:세계|국내|전국|역대|아시아) $")
_PERSON = re.compile("(?:손님|어르신|남자|여자|남성|여성|어른) $")
_HONOURED = re.compile("께|[이은도] [가-힣]{0,3}(?:[오가계]셨|[오계]세요|[오계]십니|[오계]시)")
_TIME = re.compile(" ?(?:[간만뒤후전남기늦]|동안|안에|정도|[0-9])")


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
    if re.search("(?<![가-힣])제$|[백천만억]$|분의 $", before) or (
        before[-2:] == "제 " and counter[:1] in "장권편대"
    ):
        return sino(number)
    if counter.startswith(("번째", "째")):
        return "첫" if value == 1 else native(value) if counter[0] == "번" else _ordinal(value)
    return native(value) if _takes_native(value, before, counter) else sino(number)


def _ordinal(value: int) -> str:
    return re.sub("^두$", "둘", native(value)).replace("세", "셋").replace("네", "넷")


def _takes_native(value: int, before: str, counter: str) -> bool:
    if counter.startswith("번"):
        # 3번 is "three times", or "number three" of something.
        return value < 20 and not (_BEFORE_LABEL.search(before) or _AFTER_LABEL.match(counter, 1))
    if counter.startswith("분"):
        # Minutes, unless it counts people politely.
        return value < 10 and bool(
            _HONOURED.match(counter, 1) or (_PERSON.search(before) and not _TIME.match(counter, 1))
        )
    if not (word := native_counter(counter)):
        return False
    rest = counter[len(word) :]
    if word == "시":
        return value <= 12
    if word == "대" and (value == 10 or _is_rank(before, rest)):
        return False  # An age, or a rank.
    if word in ("권", "장", "편") and _is_numbered(before, word, rest):
        return False
    return value < 20 or not _SMALL_ONLY.fullmatch(word)


def native_counter(text: str) -> str:
    """Give the native counter that the text begins with, unless that only begins a word: 개월, 달러, 병장."""
    if not (match := _NATIVE_COUNTER.match(text)) or re.match("개[사교]", text):
        return ""
    first = analyse(f"3{text}")[1]
    is_longer = len(first.text) > match.end() and first.tags[0][0] == "N"
    return "" if is_longer and not _ENDING.fullmatch(first.text, match.end()) else match[0]


def _is_rank(before: str, rest: str) -> bool:
    """Tell 세계 4대 문명 from 차 4대 추돌, where what is counted comes first."""
    counts = _last_tag(before) in ("NNG", "SL", "JKO", "JKS") and not _REALM.search(before)
    return not counts and [morpheme.tags for morpheme in analyse(rest)[:1]] == [("NNG",)]


def _last_tag(text: str) -> str:
    return morphemes[-1].tags[-1] if (morphemes := analyse(text)) else ""


def _is_numbered(before: str, counter: str, rest: str) -> bool:
    """Tell whether the number names a volume, chapter or part, and does not count them."""
    if re.match(
        rf"부터|까지|에서|에(?! ?[0-9])|의 (?:[내주표제]|마지막|첫)| [0-9]+[절장과화]|[과와] [0-9]+{counter}",
        rest,
    ):
        return True
    is_title = _last_tag(before) == "NNP" and not _BOUGHT.match(rest)
    return is_title or bool(re.search(f"(?:[0-9]{counter}[과와]|시리즈) $", before))
