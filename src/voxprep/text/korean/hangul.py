"""Hangul syllables and the letters (compatibility jamo) that they are made of."""

from __future__ import annotations

from dataclasses import dataclass

ONSETS = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"
VOWELS = "ㅏㅐㅑㅒㅓㅔㅕㅖㅗㅘㅙㅚㅛㅜㅝㅞㅟㅠㅡㅢㅣ"
CODAS = ("", *"ㄱㄲㄳㄴㄵㄶㄷㄹㄺㄻㄼㄽㄾㄿㅀㅁㅂㅄㅅㅆㅇㅈㅊㅋㅌㅍㅎ")
CLUSTERS = {
    **{"ㄳ": "ㄱㅅ", "ㄵ": "ㄴㅈ", "ㄶ": "ㄴㅎ", "ㅄ": "ㅂㅅ"},
    **{cluster: "ㄹ" + second for cluster, second in zip("ㄺㄻㄼㄽㄾㄿㅀ", "ㄱㅁㅂㅅㅌㅍㅎ", strict=True)},
}
NEUTRAL = dict(
    zip("ㄲㅋㄳㄺㅅㅆㅈㅊㅌㅎㅍㅄㄿㄵㄶㄼㄽㄾㅀㄻ", "ㄱㄱㄱㄱㄷㄷㄷㄷㄷㄷㅂㅂㅂㄴㄴㄹㄹㄹㄹㅁ", strict=True)
)
"""What a coda sounds like before a consonant or a pause."""


@dataclass(slots=True)
class Syllable:
    onset: str
    vowel: str
    coda: str

    @classmethod
    def of(cls, character: str) -> Syllable:
        rest, coda = divmod(ord(character) - ord("가"), len(CODAS))
        onset, vowel = divmod(rest, len(VOWELS))
        return cls(ONSETS[onset], VOWELS[vowel], CODAS[coda])

    def __str__(self) -> str:
        index = ONSETS.index(self.onset) * len(VOWELS) + VOWELS.index(self.vowel)
        return chr(ord("가") + index * len(CODAS) + CODAS.index(self.coda))


def is_syllable(character: str) -> bool:
    return "가" <= character <= "힣"


def ending_in(codas: str) -> str:
    """A regular expression for any syllable with one of these codas."""
    return f"[{''.join(str(Syllable(o, v, c)) for o in ONSETS for v in VOWELS for c in codas)}]"


def beginning_with(onsets: str) -> str:
    """A regular expression for any syllable with one of these onsets."""
    ranges = (f"{Syllable(o, VOWELS[0], CODAS[0])}-{Syllable(o, VOWELS[-1], CODAS[-1])}" for o in onsets)
    return f"[{''.join(ranges)}]"
