"""The sound changes of the Standard Pronunciation rules (표준 발음법) that spelling alone decides.

Article numbers are those of the rules. What depends on the word is in `morphology`.
"""

from __future__ import annotations

from itertools import pairwise

from voxprep.text.korean.hangul import CLUSTERS, NEUTRAL, Syllable

TENSE = dict(zip("ㄱㄷㅂㅅㅈ", "ㄲㄸㅃㅆㅉ", strict=True))
_ASPIRATED = dict(zip("ㄱㄷㅂㅈ", "ㅋㅌㅍㅊ", strict=True))
_NASAL = {"ㄱ": "ㅇ", "ㄷ": "ㄴ", "ㅂ": "ㅁ"}


def say(words: list[str]) -> list[str]:
    """Words of Hangul syllables that are said in one breath, as they sound. An empty one stays empty."""
    spoken = [[Syllable.of(character) for character in word] for word in words]
    for word in spoken:
        for syllable in word:
            _simplify_vowel(syllable)
    for word, following in pairwise([*filter(None, spoken), []]):
        for left, right in pairwise(word):
            _join(left, right)
        last = word[-1]
        last.coda = NEUTRAL.get(last.coda, last.coda)
        # Consonants meet across a space, but a coda is not carried over to a vowel.
        if following and following[0].onset != "ㅇ":
            _join(last, following[0])
    return ["".join(map(str, word)) for word in spoken]


def _simplify_vowel(syllable: Syllable) -> None:
    """져 is 저, and 희 is 히 (5)."""
    if syllable.vowel == "ㅕ" and syllable.onset in "ㅈㅉㅊ":
        syllable.vowel = "ㅓ"
    elif syllable.vowel == "ㅢ" and syllable.onset != "ㅇ":
        syllable.vowel = "ㅣ"


def _join(left: Syllable, right: Syllable) -> None:
    if not left.coda:
        return
    if left.coda in "ㅎㄶㅀ":
        _release_h(left, right)
    if right.onset == "ㅇ":
        _carry_over(left, right)
    elif right.onset == "ㅎ":
        _aspirate(left, right)
    else:
        _assimilate(left, right)


def _release_h(left: Syllable, right: Syllable) -> None:
    """A final ㅎ colours the next consonant and is lost (12)."""
    rest = CLUSTERS.get(left.coda, "")[:1]
    left.coda = rest or ("ㄴ" if right.onset in "ㄴㅁ" else "")
    right.onset = "ㅆ" if right.onset == "ㅅ" else _ASPIRATED.get(right.onset, right.onset)


def _carry_over(left: Syllable, right: Syllable) -> None:
    """A coda becomes the next onset (13, 14), and ㅌ is palatal before 이 (17)."""
    if left.coda in ("", "ㅇ"):
        return
    letters = CLUSTERS.get(left.coda, left.coda)
    left.coda, right.onset = letters[:-1], letters[-1]
    if left.coda and right.onset == "ㅅ":
        right.onset = "ㅆ"
    if right.vowel in "ㅣㅕ" and right.onset == "ㅌ":
        right.onset = "ㅊ"
    if right.vowel == "ㅕ":
        _simplify_vowel(right)


def _aspirate(left: Syllable, right: Syllable) -> None:
    """A stop merges with ㅎ (12). Before the suffix -히- it keeps its written sound: 앉히다, 닫히다."""
    suffix = right.vowel == "ㅣ" or (right.vowel == "ㅕ" and right.coda in ("", "ㅆ"))
    if suffix and left.coda in ("ㄵ", "ㄺ", "ㄼ", "ㅈ", "ㄷ"):
        letters = CLUSTERS.get(left.coda, left.coda)
        left.coda, right.onset = letters[:-1], "ㅊ" if letters == "ㄷ" else _ASPIRATED[letters[-1]]
        _simplify_vowel(right)
        return
    left.coda = NEUTRAL.get(left.coda, left.coda)
    if left.coda in _ASPIRATED:
        left.coda, right.onset = "", _ASPIRATED[left.coda]


def _assimilate(left: Syllable, right: Syllable) -> None:
    """Tensing (23 to 25), nasals (18, 19) and laterals (20)."""
    written, left.coda = left.coda, NEUTRAL.get(left.coda, left.coda)
    if right.onset in TENSE and (left.coda in _NASAL or written in ("ㄵ", "ㄼ", "ㄾ", "ㄽ")):
        right.onset = TENSE[right.onset]
    if right.onset == "ㄹ" and left.coda not in ("", "ㄴ", "ㄹ"):
        right.onset = "ㄴ"
    if right.onset in "ㄴㅁ":
        left.coda = _NASAL.get(left.coda, left.coda)
    if {left.coda, right.onset} == {"ㄴ", "ㄹ"}:
        left.coda = right.onset = "ㄹ"
