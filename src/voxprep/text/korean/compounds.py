"""Decides the sound changes where two parts of a noun meet, and inside a Sino-Korean word.

Numbers in brackets are articles of the Standard Pronunciation rules.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import lru_cache

from voxprep.text.korean.analyser import analyse
from voxprep.text.korean.dictionary import syllables_before
from voxprep.text.korean.hangul import Syllable, is_syllable
from voxprep.text.korean.hanja import is_sino, spellings

# Parts of the body, places, times and the like, which own what follows them.
_OWNERS = re.compile("[손발눈몸등산들강땅논길안방물밤봄잠꿈숨땀술글말일돈]|여름|가을|겨울|아침|점심")
# These hanja are tense as the end of a word, and these suffixes after a whole word.
_TENSE_HANJA, _TENSE_AFTER_CODA = "價權券圈件科點症", "法格"
_TENSE_SUFFIXES = "권법성증죄과병"
# The hanja of plain suffixes that sound like those.
_PLAIN_SUFFIXES = "兵城星聲果課菓"
_SOME_COMPOUNDS, _SHARE_WITH_S, _SHARE_AFTER_OWNER = 5, 0.4, 0.05
_GLIDES = "ㅑㅒㅕㅖㅛㅠ"


def is_tensed_after_l(word: str, at: int) -> bool:
    """In a Sino-Korean word, ㄷ, ㅅ and ㅈ are tense after ㄹ, unless a syllable is repeated (26)."""
    left, right = word[at - 1], word[at]
    if Syllable.of(left).coda != "ㄹ" or Syllable.of(right).onset not in "ㄷㅅㅈ" or left == right:
        return False
    # 불도 is more often "the fire too" than 佛道.
    return is_sino(word) and not re.fullmatch("[물불말술일발살]도", word)


def ends_in_tense_hanja(word: str) -> bool:
    """Tell whether most of a word's spellings end in a hanja that is tense there, as 點 is in 시점."""
    tense = _TENSE_HANJA + _TENSE_AFTER_CODA * bool(Syllable.of(word[-2]).coda)
    return 2 * sum(spelling[-1] in tense for spelling in spellings(word)) > len(spellings(word))


def is_tensed(left: str, right: str) -> bool:
    """Tell whether the second part of a compound begins with a tense sound (26, 28)."""
    word = left + right
    is_suffix = len(right) == 1 and len(left) > 1 and is_sino(left) and not _is_modifier(left)
    has_prefix = left in ("불", "몰", "실") and len(right) > 1 and spellings(right)
    if (is_suffix or has_prefix or right == "대" or spellings(word)) and is_tensed_after_l(word, len(left)):
        return True
    if len(right) == 1 and spellings(word) and ends_in_tense_hanja(word):
        return True
    if is_suffix and right in _TENSE_SUFFIXES:
        return not any(spelling[-1] in _PLAIN_SUFFIXES for spelling in spellings(word))
    # After a native word, 국 is soup and no country or bureau.
    if right == "국" and not spellings(word) and not spellings(left):
        return True
    return Syllable.of(left[-1]).coda in ("ㄴ", "ㄹ", "ㅁ", "ㅇ") and _is_owned(left, right)


def _is_owned(left: str, right: str) -> bool:
    """Tell whether the first part is the second's owner, time or place. A half, or what is in rice, is not.

    After a vowel, spelling shows the tensing with a ㅅ, as in 빗줄기. After a consonant it cannot, as in
    강줄기. So the dictionary's compounds with a vowel there decide for the others.
    """
    with_s, without = _spellings_after_vowels(right)
    if _OWNERS.fullmatch(left):
        is_rare = with_s + without < 3 and len(right) > 1 and not _is_verbal(right)
        is_listed = left[-1] in syllables_before().get(right, ())
        return (is_rare and is_listed) or with_s >= max(1, _SHARE_AFTER_OWNER * (with_s + without))
    if left == "반" or right == "밥" or _is_modifier(left):
        return False
    return with_s >= max(_SOME_COMPOUNDS, _SHARE_WITH_S * (with_s + without))


@lru_cache(maxsize=4096)
def _spellings_after_vowels(noun: str) -> tuple[int, int]:
    """Count the compounds that end in the noun after an added ㅅ, and after a bare vowel."""
    codas: Counter[str] = Counter()
    for syllable, count in syllables_before().get(noun, {}).items():
        if is_syllable(syllable):
            codas[Syllable.of(syllable).coda] += count
    return codas["ㅅ"], codas[""]


def adds_n(left: str, right: str) -> bool:
    """Tell whether a ㄴ comes between a coda and the 이, 야, 여, 요 or 유 of the second part (29)."""
    first = Syllable.of(right[0])
    if first.onset != "ㅇ" or first.vowel not in _GLIDES + "ㅣ" or right in ("이", "연", "요일"):
        return False
    if not is_sino(right) or right in ("입", "이불", "이마", "이야기"):
        return True
    is_native = not is_sino(left) or (len(left) == 1 and not spellings(left + right))
    if first.vowel == "ㅣ":
        return right == "일" and is_native
    return is_native or len(left) > 1 or len(right) > 1


def _is_modifier(word: str) -> bool:
    """Tell whether it describes a noun, as 큰 does. In a compound, the dictionary calls it a noun too."""
    return Syllable.of(word[-1]).coda == "ㄴ" and analyse(f"아주 {word} 것")[-2].tags[-1] in ("ETM", "MM")


def _is_verbal(noun: str) -> bool:
    """Tell whether a noun has the ending of one that is made from a verb: 다툼, 쉬기."""
    return noun[-1] in "기이" or Syllable.of(noun[-1]).coda == "ㅁ"
