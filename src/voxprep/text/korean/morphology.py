"""Sound changes that depend on what a word is made of, found without a dictionary.

Each rule respells one syllable, so that `rules` can do the rest: 할게 becomes 할께, 담요 becomes 담뇨.
A pattern names the common stems and endings only. A word that it misses is read as it is written.
Numbers in brackets are articles of the Standard Pronunciation rules.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from voxprep.text.korean.hangul import NEUTRAL, Syllable, beginning_with, ending_in
from voxprep.text.korean.rules import TENSE

_START, _END = "(?<![가-힣])", "(?![가-힣])"
_PARTICLE = f"(?:[이가은는을를도만에의과와로다라야죠고]|으로|입니|예요|까지|부터|{_END})"

# In these words the syllable after the hyphen is tense (28), or begins with ㄴ (29).
_TENSE_WORDS = """
    물-가 길-가 강-가 창-가 눈-가 눈-동자 눈-길 눈-빛 불-빛 달-빛 별-빛 물-결 물-고기 물-감 물-병 물-방울
    발-바닥 손-바닥 발-가락 손-가락 손-등 발-걸음 손-길 발-길 밤-길 산-길 산-골 산-불 등-불 길-거리 일-거리
    글-자 술-잔 술-집 술-병 빵-집 잠-자리 일-자리 비빔-밥 아침-밥 점심-밥 봄-비 봄-바람 강-바람 신-바람
    보름-달 초승-달 용-돈 문-고리 문-법 헌-법 방-바닥 상-다리 몸-살 몸-짓 몸-속 마음-속 가슴-속 꿈-속 산-속
    숨-소리 웃음-소리 울음-소리 바람-소리 종-소리 장-바구니 여-권 인-권 증-권 정-권 채-권 상품-권 입장-권
    승차-권 사-건 조-건 요-건 용-건 안-과 내-과 외-과 치-과 성-과 평-가 유-가 원-가 인-기 성-격 장-점 단-점
    초-점 관-점 요-점 문제-점 공통-점 차이-점 한-자 문-자 가능-성 면허-증 영수-증 신분-증 우울-증 공-권력
"""
_N_WORDS = """
    담-요 색-연필 솜-이불 홑-이불 한-여름 늦-여름 맨-입 한-입 식용-유 휘발-유 알-약 물-약 눈-약 두통-약
    집안-일 큰-일 별-일 볼-일 웬-일 앞-일 옛-일 막-일 밭-일 부엌-일 농삿-일 신-여성 남존-여비 내복-약 콩-엿
    물-엿 눈-요기 영업-용 업소-용 가정-용 여행-용 학생-용 학-여울 첫-여름 첫-이야기 옛-이야기 뒷-이야기
    뒷-일 전철-역 공권-력
"""

# Sino-Korean syllables in ㄹ, and those that follow them with a tense ㄷ, ㅅ or ㅈ (26).
_SINO = "결골굴궐멸몰밀설실절철출칠탈필혈활월율솔돌"
_SINO_OR_NATIVE = "갈달말물발별불살술열일질팔"
_SINO_SECOND = (
    "단달담당대동등두둘사산상색생서석선설성소속송수순술습승시식신실심십"
    "작장재저적전절점접정제조족존종주준중증직진질집"
)
# Nouns that follow the ending -(으)ㄹ far more often than anything else in ㄹ.
_BOUND_NOUN = (
    f"(?:[것듯]|겁(?=니)|거(?=[예야에라다죠지니든였])|곳(?={_PARTICLE})|수(?=[가는도있없]|밖에|조차)"
    f"|줄(?=[은도을]{_END})|[바데](?=[가는도를에]{_END})|적(?=[에이]{_END})|[거수줄바적데게걸건]{_END})"
)
_VERBS_IN_L = "그럴|이럴|저럴|어떨|만날|마실|걸릴|기다릴|힘들|만들|다닐|보낼|배울|나올|쓸|탈|놀"


def _listed(words: str) -> str:
    """A pattern that ends on the syllable after each word's hyphen."""
    after = f"(?:{_PARTICLE}|[하해했한할들적처마보])"
    pairs = (word.split("-") for word in words.split())
    return f"{_START}(?:{'|'.join(f'{head}{tail[0]}(?={tail[1:]}{after})' for head, tail in pairs)})"


def _tensed() -> list[str]:
    rieul = ending_in("ㄹ")
    ending = f"(?:[고다게지]{_END}|다(?=[가는고면])|고(?=[서는도]{_END})|지(?=[만도는요])|[겠습던더죠])"
    return [
        # After a stem in ㄴ or ㅁ (24), but not in 옮기다, nor in the nouns 삶, 신고 and 참고.
        f"{ending_in('ㄻ')}(?<![삶앎])[고다게지자겠습던더죠도소]|삶[고다지]",
        f"{_START}(?:껴안|끌어안|안(?!다)|[감남넘담숨삼심검품뿜]|[더다]듬|쓰다듬|살아남|뛰어넘){ending}",
        f"(?:(?<=[을를] )[신참]|{_START}[신참](?!고)){ending}",
        # After the ending -(으)ㄹ (27).
        f"{rieul}(?<![를들늘말일물잘울]) {_BOUND_NOUN}",
        "(?:[일울잘]|[힘만]들) (?:것|거(?=[예야])|겁(?=니)|수(?= ?[있없]))|잘 때|살 집",
        f"(?:[할될](?<!역할)|{_START}(?:[갈볼올]|{_VERBS_IN_L})) [가-힣]",
        f"(?:[없않먹좋받찾읽앉같싶많]|{ending_in('ㅆ')})을 [가-힣]",
        f"{rieul}(?:[게걸](?=요)|(?<![길멀달들])[게걸]$|수(?=록)|거(?=[야예])|밖(?=에)|지(?=라도|언정))",
        f"[할될을볼줄올갈]게{_END}|(?:[할될을갈올볼]|[가-힣]일)지(?=[도는를]?{_END})",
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
        # Between the parts of a compound (29): leaves, stations and numbers.
        f"{closed}잎|[가-힣]{closed}(?<![영통번면징광검방병전현])역(?={_PARTICLE})",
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


@cache
def _rules() -> list[tuple[re.Pattern[str], Callable[[Syllable], Syllable]]]:
    """Patterns, each with the change for the last syllable that it matches."""
    rules: list[tuple[list[str], Callable[[Syllable], Syllable]]] = [
        (_tensed(), lambda s: replace(s, onset=TENSE.get(s.onset, s.onset))),
        (_with_n(), lambda s: replace(s, onset="ㄴ")),
        (_final(), lambda s: replace(s, coda=NEUTRAL.get(s.coda, s.coda))),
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
    for pattern, change in _rules():
        for match in pattern.finditer(phrase):
            at = match.end() - 1
            characters[at] = str(change(Syllable.of(characters[at])))
    return "".join(characters)
