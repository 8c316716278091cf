"""Sound changes that depend on what a word is made of.

Each rule respells one syllable, so that `rules` can do the rest: 할게 becomes 할께, 담요 becomes 담뇨.
Most follow from the analyser's morphemes. Patterns and lists name what it sees as one piece.
Numbers in brackets are articles of the Standard Pronunciation rules.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

from voxprep.text.korean import compounds
from voxprep.text.korean.analyser import Morpheme, analyse
from voxprep.text.korean.hangul import NEUTRAL, Syllable, beginning_with, ending_in
from voxprep.text.korean.hanja import is_sino
from voxprep.text.korean.rules import TENSE

_START, _END = "(?<![가-힣])", "(?![가-힣])"
_COUNTER = "[단달대동등석성세승시점장절주조종중집]"
_PARTICLE = f"(?:[이가은는을를도만에의과와로다라야죠고]|으로|입니|예요|까지|부터|{_END})"

# In these words the syllable after the hyphen is tense (28), or begins with ㄴ (29).
_TENSE_WORDS = """
    물-가 길-가 강-가 창-가 눈-가 산-골 글-자 잠-자리 비빔-밥 신-바람 문-고리 상-다리 몸-살 장-바구니
    인-권 사-건 조-건 요-건 용-건 안-과 내-과 외-과 성-과 유-가 원-가 인-기 관-점 문제-점 공통-점
    차이-점 한-자 문-자 공-권력 무조-건 싫-증 장난-감 신랑-감 해장-국
"""
_N_WORDS = """
    장-염 담-요 한-여름 집안-일 신-여성 눈-요기 업소-용 학생-용 학-여울 옛-이야기
"""

# The rules for compounds do not hold in these.
_PLAIN_WORDS = re.compile("방법|물건|지점|큰일|손발|논밭|물불|강산|말벌|밤새|(?:훈련|[이일상]등)병")

Change = Callable[[Syllable], Syllable]


def _tensed() -> list[str]:
    rieul = ending_in("ㄹ")
    return [
        # Endings that begin with -(으)ㄹ (27).
        f"{rieul}(?:[게걸](?=요)|수(?=록)|거(?=[야예])|밖(?=에)|지(?=라도|언정)|세(?=라)|진(?=대))",
        # After numbers (26). The analyser often misreads one that is written out.
        f"{_START}[일칠팔](?!대로){_COUNTER}|[십백][일칠팔](?:{_COUNTER}|도)|[칠팔][십도]",
        "여덟 [가-힣]|열두",
    ]


def _with_n() -> list[str]:
    closed = ending_in("ㄱㄴㄹㅁㅂㅇㅅㅊㅌㅍ")
    return [
        # Between the parts of a compound (29): leaves, verbs and numbers.
        f"{closed}잎|{_START}{closed}(?:익(?=[다어었은는고지])|입(?=[다어었는고히혀]))|짓이(?=[기긴길겨겼])",
        "[십백천만일삼칠팔공]육|일일(?=[구이사])",
        "(?:열|스물|서른|마흔|쉰|예순|일흔|여든|아흔)(?:여(?=[섯덟])|일(?=곱))",
        # In place of ㄹ, where a suffix follows a whole word in ㄴ (20).
        f"[가-힣]{ending_in('ㄴ')}(?<![곤혼훈관권진논])[량력론료례령란](?={_PARTICLE})",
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
    before, after = left.tags[-1], right.tags[0]
    if joined and before in ("VV", "VA", "VX") and after[0] == "E":
        # After a stem in ㄴ or ㅁ (24), and in an ending that begins with ㄹ (27).
        if coda in ("ㄴ", "ㅁ", "ㄻ"):
            yield right.start, _tense
        elif right.text[0] == "을" and len(right.text) > 1:
            yield right.start + 1, _tense
    elif coda and before in ("ETM", "MM") and (right.text, after) == ("일", "NNG"):
        yield right.start, _begin_with_n  # Two words that are said as one (29).
    elif left.text in ("못", "잘") and after == "VV" and right.text[0] in "이읽잃입잊익여열":
        yield right.start, _begin_with_n
    elif coda == "ㄹ" and ((before == "ETM" and after[0] == "N") or (left.text, after) == ("열", "NNBC")):
        yield right.start, _tense  # (27)
    elif joined and _is_compound(left, right):
        yield from _in_compound(left.parts[-1], right.parts[0], right.start)


def _is_compound(left: Morpheme, right: Morpheme) -> bool:
    begins = left.tags[-1] in ("NNG", "NNP", "XPN") or left.text == "첫" or right.text in ("역", "용")
    # The particle 로 never follows ㄴ, so that one is the suffix for a road.
    is_road = right.text == "로" and Syllable.of(left.text[-1]).coda == "ㄴ"
    return begins and (is_road or (right.tags[0] in ("NNG", "XSN") and right.text != "들"))


def _in_morpheme(morpheme: Morpheme) -> Iterator[tuple[int, Change]]:
    tag, parts = morpheme.tags[0], morpheme.parts
    for index, (part, at) in enumerate(zip(parts, morpheme.places, strict=False)):
        if index and (tag == "NNG" or part in ("역", "로")) and not _PLAIN_WORDS.fullmatch(morpheme.text):
            # A suffix belongs to the whole word before it: 지하철역.
            whole = len(part) == len(parts[index - 1]) == 1
            yield from _in_compound("".join(parts[:index]) if whole else parts[index - 1], part, at)
        if tag in ("NNG", "NNP", "XR", "MAG"):
            stem = part.removesuffix("히")
            yield from ((at + n, _tense) for n in range(1, len(stem)) if compounds.is_tensed_after_l(stem, n))
        is_noun = tag == "NNG" and len(part) > 1 and not _PLAIN_WORDS.fullmatch(part)
        if is_noun and compounds.ends_in_tense_hanja(part):
            yield at + len(part) - 1, _tense
    # A stem that is fused with an ending in ㄹ (27): 갈게, 할지.
    if (size := len(morpheme.l_ending)) > 1 and len(morpheme.text) >= size:
        yield morpheme.end - size + 1, _tense


def _in_compound(left: str, right: str, at: int) -> Iterator[tuple[int, Change]]:
    """Give the changes where two nouns meet. `at` is the place of the second."""
    coda, first = Syllable.of(left[-1]).coda, Syllable.of(right[0])
    if first.onset in TENSE and compounds.is_tensed(left, right):
        yield at, _tense
    elif coda and compounds.adds_n(left, right):
        yield at, _begin_with_n
    elif first.onset == "ㅇ" and len(right) > 1 and first.vowel not in "ㅡㅣ":
        yield at - 1, _close  # (15)
    elif coda == "ㄴ" and len(left) > 1 and right in "량력로론료류례란":
        yield at, _begin_with_n  # A suffix after a whole word (20).
    if coda and len(right) == 2 and right[1] == "기" and first.coda in ("ㄴ", "ㅁ") and not is_sino(right):
        yield at + 1, _tense  # A verb's stem (24).


def _in_listed_words(phrase: str, morphemes: Sequence[Morpheme]) -> Iterator[tuple[int, Change]]:
    """Give the changes in the listed words, where those begin and end with the parts of morphemes."""
    places = sorted({place for morpheme in morphemes for place in morpheme.places})
    for index, start in enumerate(places):
        for end in places[index + 1 : index + 4]:
            if listed := _LISTED.get(phrase[start:end]):
                yield start + listed[0], listed[1]


_LISTED = {
    word.replace("-", ""): (word.index("-"), change)
    for words, change in ((_TENSE_WORDS, _tense), (_N_WORDS, _begin_with_n))
    for word in words.split()
}


@cache
def _rules() -> list[tuple[re.Pattern[str], Change]]:
    """Patterns, each with the change for the last syllable that it matches."""
    rules: list[tuple[list[str], Change]] = [
        (_tensed(), _tense),
        (_with_n(), _begin_with_n),
        (_final(), _close),
        # ㄷ is palatal before the suffix -이 (17). That is here because the ㄷ of 첫인상 is not.
        ([f"{ending_in('ㄷ')}(?=[이인일임입여였])(?<!곧(?=이어))"], lambda s: replace(s, coda="ㅈ")),
        # Stems whose cluster keeps its other consonant (10, 11).
        ([f"밟(?!{beginning_with('ㅇㅎ')})|넓(?=[죽둥적])"], lambda s: replace(s, coda="ㅂ")),
        ([f"{ending_in('ㄺ')}(?<![닭흙칡삵슭])(?={beginning_with('ㄱ')})"], lambda s: replace(s, coda="ㄼ")),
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
        *_in_listed_words(phrase, morphemes),
        *((match.end() - 1, change) for pattern, change in _rules() for match in pattern.finditer(phrase)),
    ]
    for at, change in changes:
        characters[at] = str(change(Syllable.of(characters[at])))
    return "".join(characters)
