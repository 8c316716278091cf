"""Each language's phones, from a word as its front end pronounces it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from voxprep.models.aligner.sounds import Phone
from voxprep.text.words import UnpronounceableError, Word


def _table(entries: str) -> dict[str, tuple[str, ...]]:
    """From entries such as `ang=a+ŋ`. A bare entry is its own sound."""
    pairs = (entry.partition("=") for entry in entries.split())
    return {label: tuple((sounds or label).split("+")) for label, _, sounds in pairs}


_ENGLISH = _table(
    "AA=ɑ AE=æ AH=ʌ AH0=ə AO=ɔ AW=aʊ AY=aɪ EH=ɛ ER=ɝ ER0=ɚ EY=eɪ IH=ɪ IY=i OW=oʊ OY=ɔɪ UH=ʊ UW=u "
    "B=b CH=tʃ D=d DH=ð F=f G=ɡ HH=h JH=dʒ K=k L=l M=m N=n NG=ŋ P=p R=ɹ S=s SH=ʃ T=t TH=θ V=v W=w Y=j "
    "Z=z ZH=ʒ"
)
_MANDARIN_INITIALS = _table(
    "b=p p=pʰ m f d=t t=tʰ n l g=k k=kʰ h=x j=tɕ q=tɕʰ x=ɕ zh=ʈʂ ch=ʈʂʰ sh=ʂ r=ɹ z=ts c=tsʰ s y=j w"
)
_MANDARIN_FINALS = _table(
    "a o e=ɤ E=ɛ i u v=y i0=ɯ ir=ɨ er=ɚ ai=aɪ ei=eɪ ao=aʊ ou=oʊ an=a+n En=ɛ+n en=ə+n ang=ɑ+ŋ eng=ɤ+ŋ "
    "ong=ʊ+ŋ ia=j+a ie=j+ɛ iao=j+aʊ iu=j+oʊ ian=j+ɛ+n in=i+n iang=j+ɑ+ŋ ing=i+ŋ iong=j+ʊ+ŋ ua=w+a uo=w+o "
    "uai=w+aɪ ui=w+eɪ uan=w+a+n un=w+ə+n uang=w+ɑ+ŋ ve=ɥ+ɛ van=ɥ+ɛ+n vn=y+n"
)
_PINYIN_SPELLING = {"E": "e", "En": "an", "i0": "i", "ir": "i"}
_CANTONESE_INITIALS = _table("b=p p=pʰ m f d=t t=tʰ n l g=k k=kʰ ng=ŋ h gw=k+w kw=kʰ+w w z=ts c=tsʰ s j")
_CANTONESE_VOWELS = _table("aa=a a=ɐ e=ɛ i o=ɔ u oe=œ eo=ə yu=y m ng=ŋ")
_CANTONESE_CODAS = _table("i=j u=w m n ng=ŋ p=p̚ t=t̚ k=k̚")
_JYUTPING = re.compile(
    f"({'|'.join(_CANTONESE_INITIALS)})?(({'|'.join(_CANTONESE_VOWELS)})({'|'.join(_CANTONESE_CODAS)})?[1-6])"
)
_JAPANESE = _table(
    "a i u=ɯ e o N=ɴ cl=ʔ k g=ɡ s z t d n h b p m r=ɾ y=j w f v sh=ɕ ch=tɕ j=dʑ ts "
    "ky=k+j gy=ɡ+j ny=n+j hy=h+j by=b+j py=p+j my=m+j ry=ɾ+j ty=t+j dy=d+j"
)
_KOREAN_ONSETS = _table(
    "ㄱ=k ㄲ=k͈ ㅋ=kʰ ㄷ=t ㄸ=t͈ ㅌ=tʰ ㅂ=p ㅃ=p͈ ㅍ=pʰ ㅈ=tɕ ㅉ=t͈ɕ ㅊ=tɕʰ ㅅ=s ㅆ=s͈ ㅎ=h ㄴ=n ㅁ=m ㄹ=ɾ"
)
_KOREAN_VOWELS = _table(
    "ㅏ=a ㅐ=e ㅔ=e ㅓ=ʌ ㅗ=o ㅜ=u ㅡ=ɯ ㅣ=i ㅑ=j+a ㅒ=j+e ㅖ=j+e ㅕ=j+ʌ ㅛ=j+o ㅠ=j+u ㅘ=w+a ㅙ=w+e ㅚ=w+e "
    "ㅞ=w+e ㅝ=w+ʌ ㅟ=ɥ+i ㅢ=ɯ+i"
)
_KOREAN_CODAS = _table("ㄱ=k̚ ㄷ=t̚ ㅂ=p̚ ㄴ=n ㅁ=m ㅇ=ŋ ㄹ=l")


def phones_of(word: Word) -> tuple[Phone, ...]:
    """Nothing for punctuation. Raises `ClipError` for a pronunciation that is not of its language."""
    try:
        return tuple(phone for item in word.pronunciation for phone in _READERS[word.language](item))
    except KeyError:
        raise UnpronounceableError(word.text) from None


def _english(phone: str) -> Iterator[Phone]:
    yield Phone(phone, _ENGLISH.get(phone) or _ENGLISH[phone.rstrip("012")])


def _mandarin(syllable: str) -> Iterator[Phone]:
    # Importing a front end loads its dictionaries, which the other languages do without.
    from voxprep.text.mandarin import syllables

    initial, final, tone = syllables.split(syllable)
    if initial in _MANDARIN_INITIALS:
        yield Phone(initial, _MANDARIN_INITIALS[initial])
    yield Phone(f"{_PINYIN_SPELLING.get(final, final)}{tone}", _MANDARIN_FINALS[final])


def _cantonese(item: str) -> Iterator[Phone]:
    # A few characters are read as two syllables.
    for syllable in item.split():
        if not (match := _JYUTPING.fullmatch(syllable)):
            raise KeyError(syllable)
        initial, final, vowel, coda = match.groups()
        if initial:
            yield Phone(initial, _CANTONESE_INITIALS[initial])
        yield Phone(final, _CANTONESE_VOWELS[vowel] + _CANTONESE_CODAS.get(coda, ()))


def _japanese(phone: str) -> Iterator[Phone]:
    yield Phone(phone, _JAPANESE[phone])


def _korean(item: str) -> Iterator[Phone]:
    from voxprep.text.korean.hangul import NEUTRAL, Syllable, is_syllable

    if not is_syllable(item):
        letters = _KOREAN_CODAS | _KOREAN_ONSETS | _KOREAN_VOWELS
        yield Phone(item, letters.get(item) or letters[NEUTRAL[item]])
        return
    syllable = Syllable.of(item)
    if syllable.onset in _KOREAN_ONSETS:
        yield Phone(syllable.onset, _KOREAN_ONSETS[syllable.onset])
    yield Phone(syllable.vowel, _KOREAN_VOWELS[syllable.vowel])
    if coda := NEUTRAL.get(syllable.coda, syllable.coda):
        yield Phone(coda, _KOREAN_CODAS[coda])


_READERS: dict[str, Callable[[str], Iterator[Phone]]] = {
    "en": _english,
    "zh": _mandarin,
    "yue": _cantonese,
    "ja": _japanese,
    "ko": _korean,
}
