"""Sound changes that depend on what a word is made of.

Each rule respells one syllable, so that `rules` can do the rest: 할게 becomes 할께, 담요 becomes 담뇨.
Most follow from the analyser's morphemes. Patterns name what it sees as one piece.
Numbers in brackets are articles of the Standard Pronunciation rules.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise

from voxprep.text.korean.analyser import Morpheme, analyse, is_tensed_in_compounds
from voxprep.text.korean.hangul import NEUTRAL, Syllable, beginning_with, ending_in
from voxprep.text.korean.hanja import is_sino
from voxprep.text.korean.rules import TENSE

_START, _END = "(?<![가-힣])", "(?![가-힣])"
_PARTICLE = f"(?:[이가은는을를도만에의과와로다라야죠고]|으로|입니|예요|까지|부터|{_END})"

# In these words the syllable after the hyphen is tense (28), or begins with ㄴ (29).
_TENSE_WORDS = """
    물-가 길-가 강-가 창-가 눈-가 눈-동자 물-고기 물-감 물-병 손-등 발-걸음 산-골 글-자 술-잔 술-병 잠-자리
    일-자리 비빔-밥 아침-밥 점심-밥 봄-비 봄-바람 강-바람 신-바람 문-고리 문-법 헌-법 상-다리 몸-살 몸-속
    마음-속 가슴-속 장-바구니 여-권 인-권 증-권 정-권 채-권 상품-권 입장-권 승차-권 사-건 조-건 요-건 용-건
    안-과 내-과 외-과 치-과 성-과 평-가 유-가 원-가 인-기 성-격 장-점 단-점 초-점 관-점 요-점 문제-점
    공통-점 차이-점 한-자 문-자 가능-성 면허-증 영수-증 신분-증 우울-증 공-권력
"""
_N_WORDS = """
    담-요 한-여름 맨-입 물-약 집안-일 별-일 막-일 신-여성 눈-요기 업소-용 학생-용 학-여울 첫-여름 첫-이야기
    옛-이야기
"""

# Sino-Korean syllables in ㄹ, and those that follow them with a tense ㄷ, ㅅ or ㅈ (26).
_SINO = "결골굴궐멸몰밀설실절철출칠탈필혈활월율솔돌"
_SINO_OR_NATIVE = "갈달말물발별불살술열일질팔"
_SINO_SECOND = (
    "단달담당대동등두둘사산상색생서석선설성소속송수순술습승시식신실심십"
    "작장재저적전절점접정제조족존종주준중증직진질집"
)
_GLIDES = "ㅑㅒㅕㅖㅛㅠ"

Change = Callable[[Syllable], Syllable]


def _listed(words: str) -> str:
    """A pattern that ends on the syllable after each word's hyphen."""
    after = f"(?:{_PARTICLE}|[하해했한할들적처마보])"
    pairs = (word.split("-") for word in words.split())
    return f"{_START}(?:{'|'.join(f'{head}{tail[0]}(?={tail[1:]}{after})' for head, tail in pairs)})"


def _tensed() -> list[str]:
    rieul = ending_in("ㄹ")
    return [
        # Endings that begin with -(으)ㄹ (27).
        f"{rieul}(?:[게걸](?=요)|수(?=록)|거(?=[야예])|밖(?=에)|지(?=라도|언정)|세(?=라)|진(?=대))",
        # In Sino-Korean words (26). After a syllable that is a native word too, 도 and 지 are grammar.
        f"{_START}[{_SINO}][도지자{_SINO_SECOND}]",
        f"{_START}[{_SINO_OR_NATIVE}](?!대로|서{_END})[{_SINO_SECOND}]",
        f"{rieul}적|[가-힣][찰술실출]성|경찰서|[칠팔]십|십[일칠팔][대도동등세점장절주조]",
        "여덟 [가-힣]",
        _listed(_TENSE_WORDS),
    ]


def _with_n() -> list[str]:
    closed = ending_in("ㄱㄴㄹㅁㅂㅇㅅㅊㅌㅍ")
    return [
        # Between the parts of a compound (29): leaves, verbs and numbers.
        f"{closed}잎|{_START}{closed}(?:익(?=[다어었은는고지])|입(?=[다어었는고히혀]))",
        "[십백천만일삼칠팔공]육|일일(?=[구이사])",
        "(?:열|스물|서른|마흔|쉰|예순|일흔|여든|아흔)(?:여(?=[섯덟])|일(?=곱))",
        # In place of ㄹ, where a suffix follows a whole word in ㄴ (20).
        f"[가-힣]{ending_in('ㄴ')}(?<![곤혼훈관권진논])[량력론료례령란](?={_PARTICLE})",
        _listed(_N_WORDS),
    ]


def _final() -> list[str]:
    """A coda sounds as at a word's end before a part with its own meaning (15): 맛없다, 겉옷, 첫인상."""
    return [
        f"{ending_in('ㅅㅈㅊㅌㅍㅋㄳㅄㄺ')}(?=[없옷안앞알약월위웃얼억열오])",
        f"{_START}(?:[첫헛]|[웃윗겉옷](?=어른|입[지다고어])|값(?=어치|있)|뜻(?=있))(?={beginning_with('ㅇ')})",
        "키읔|피읖",
    ]


def _tense(syllable: Syllable) -> Syllable:
    return replace(syllable, onset=TENSE.get(syllable.onset, syllable.onset))


def _begin_with_n(syllable: Syllable) -> Syllable:
    return replace(syllable, onset="ㄴ")


def _close(syllable: Syllable) -> Syllable:
    return replace(syllable, coda=NEUTRAL.get(syllable.coda, syllable.coda))


def _between_morphemes(left: Morpheme, right: Morpheme) -> Iterator[tuple[int, Change]]:
    coda, joined = Syllable.of(left.text[-1]).coda, left.end == right.start
    if joined and left.tags[-1] in ("VV", "VA", "VX") and right.tags[0][0] == "E":
        # After a stem in ㄴ or ㅁ (24), and in an ending that begins with ㄹ (27).
        if coda in ("ㄴ", "ㅁ", "ㄻ"):
            yield right.start, _tense
        elif right.text[0] == "을" and len(right.text) > 1:
            yield right.start + 1, _tense
    elif coda == "ㄹ" and left.tags[-1] == "ETM" and right.tags[0][0] == "N":
        yield right.start, _begin_with_n if right.text == "일" else _tense
    elif (
        joined
        and (left.tags[-1] in ("NNG", "XPN") or right.text in ("역", "용"))
        and right.tags[0] in ("NNG", "XSN")
    ):
        yield from _in_compound(left.parts[-1], right.parts[0], right.start)


def _in_morpheme(morpheme: Morpheme) -> Iterator[tuple[int, Change]]:
    places = accumulate(map(len, morpheme.parts), initial=morpheme.start)
    for (left, right), at in zip(pairwise(morpheme.parts), list(places)[1:], strict=False):
        if morpheme.tags[0] == "NNG" or right == "역":
            yield from _in_compound(left, right, at)
    # A stem that is fused with an ending in ㄹ (27): 갈게, 할지.
    if (size := len(morpheme.l_ending)) > 1 and len(morpheme.text) >= size:
        yield morpheme.end - size + 1, _tense


def _in_compound(left: str, right: str, at: int) -> Iterator[tuple[int, Change]]:
    """Give the changes where two nouns meet. `at` is the place of the second."""
    coda, first = Syllable.of(left[-1]).coda, Syllable.of(right[0])
    if not coda:
        return
    if first.onset == "ㅇ" and (first.vowel in _GLIDES or first.vowel == "ㅣ"):
        if _adds_n(left, right):
            yield at, _begin_with_n  # (29)
    elif first.onset == "ㅇ" and len(right) > 1 and first.vowel != "ㅡ":
        yield at - 1, _close  # (15)
    elif first.onset == "ㄹ" and coda == "ㄴ" and len(left) > 1 and right in "량력로론료류례란":
        yield at, _begin_with_n  # A suffix after a whole word (20).
    elif first.onset in TENSE and coda in "ㄴㄹㅁㅇ" and _is_owned(left, right):
        yield at, _tense  # (28)
    if len(right) == 2 and right[1] == "기" and first.coda in ("ㄴ", "ㅁ") and not is_sino(right):
        yield at + 1, _tense  # A verb's stem (24).


def _is_owned(left: str, right: str) -> bool:
    """An owner, a time or a place tenses what follows. A half, or what rice is mixed with, does not."""
    return left != "반" and right != "밥" and is_tensed_in_compounds(right)


def _adds_n(left: str, right: str) -> bool:
    if right in ("이", "연", "요일"):
        return False
    if not is_sino(right) or right in ("이불", "이야기"):
        return True
    if Syllable.of(right[0]).vowel == "ㅣ":
        return right == "일" and not is_sino(left)
    return len(left) > 1 or not is_sino(left) or len(right) > 1


@cache
def _rules() -> list[tuple[re.Pattern[str], Change]]:
    """Patterns, each with the change for the last syllable that it matches."""
    rules: list[tuple[list[str], Change]] = [
        (_tensed(), _tense),
        (_with_n(), _begin_with_n),
        (_final(), _close),
        # ㄷ is palatal before the suffix -이 (17). That is here because the ㄷ of 첫인상 is not.
        ([f"{ending_in('ㄷ')}(?=[이인일임입여였])"], lambda s: replace(s, coda="ㅈ")),
        # Stems whose cluster keeps its other consonant (10, 11).
        ([f"밟(?!{beginning_with('ㅇㅎ')})|넓(?=[죽둥적])"], lambda s: replace(s, coda="ㅂ")),
        ([f"{ending_in('ㄺ')}(?<![닭흙칡삵])(?={beginning_with('ㄱ')})"], lambda s: replace(s, coda="ㄼ")),
        # The names of letters (16).
        (["디귿|지읒|치읓|티읕|히읗"], lambda s: replace(s, coda="ㅅ")),
    ]
    return [(re.compile(pattern), change) for patterns, change in rules for pattern in patterns]


def respell(phrase: str) -> str:
    """Respell words of Hangul syllables between single spaces. The length stays the same."""
    characters = list(phrase)
    morphemes = analyse(phrase)
    changes = [
        *(change for morpheme in morphemes for change in _in_morpheme(morpheme)),
        *(change for pair in pairwise(morphemes) for change in _between_morphemes(*pair)),
        *((match.end() - 1, change) for pattern, change in _rules() for match in pattern.finditer(phrase)),
    ]
    for at, change in changes:
        characters[at] = str(change(Syllable.of(characters[at])))
    return "".join(characters)
