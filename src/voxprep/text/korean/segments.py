"""Cuts a line into what is said in Korean, English words, spaces and marks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from voxprep.text.korean.hangul import NEUTRAL, Syllable, is_syllable
from voxprep.text.korean.normalise import LETTERS, expand, fold
from voxprep.text.lexicon import Lexicon, Pronunciation
from voxprep.text.notation import may_be_spoken


class Kind(Enum):
    HANGUL = auto()
    ENTRY = auto()
    JAMO = auto()
    ENGLISH = auto()
    SPACE = auto()
    MARK = auto()
    UNKNOWN = auto()


@dataclass(frozen=True, slots=True)
class Segment:
    """`hangul` is what stands for the text: before the sound changes, or for an `ENTRY` after them."""

    kind: Kind
    text: str
    hangul: str = ""


_TOKEN = re.compile(r"([가-힣]+)|([ㄱ-ㅣ]+)|([A-Za-z]+(?:(?:[-'’]| )[A-Za-z]+)*)|.")


def split(text: str, lexicon: Lexicon) -> Iterator[Segment]:
    for part, entry in lexicon.split(fold(text), "ko"):
        if entry:
            yield from _entry(part, entry)
        else:
            for token in _TOKEN.finditer(re.sub(" +", " ", expand(part, lexicon.choose))):
                yield from _token(token, lexicon)


def _entry(written: str, spoken: Pronunciation) -> Iterator[Segment]:
    words = written.split(" ")
    pairs = zip(words, spoken, strict=True) if len(words) == len(spoken) else [(written, "".join(spoken))]
    for at, (word, hangul) in enumerate(pairs):
        if at:
            yield Segment(Kind.SPACE, " ")
        if is_syllable(word[-1]):
            # The written coda comes back before a vowel: 꽃잎 is 꼰닙, but 꽃잎이 is 꼰니피.
            last, coda = Syllable.of(hangul[-1]), Syllable.of(word[-1]).coda
            last.coda = coda if NEUTRAL.get(coda) == last.coda else last.coda
            yield Segment(Kind.ENTRY, word, hangul[:-1] + str(last))
        else:
            yield Segment(Kind.ENTRY, word, hangul)


def _token(token: re.Match[str], lexicon: Lexicon) -> Iterator[Segment]:
    text = token[0]
    if token[1]:
        yield Segment(Kind.HANGUL, text, text)
    elif token[2]:
        yield Segment(Kind.JAMO, text)
    elif token[3]:
        yield from _latin(text, lexicon)
    elif text == " ":
        yield Segment(Kind.SPACE, text)
    else:
        yield Segment(Kind.UNKNOWN if may_be_spoken(text) else Kind.MARK, text)


def _latin(run: str, lexicon: Lexicon) -> Iterator[Segment]:
    """Initialisms take the letters' Korean names; words are left to the English front end."""
    parts = re.findall(r"[A-Za-z'’]+|.", run)
    words = [part for part in parts if part not in " -"]
    shouted = run.isupper() and any(len(word) > 3 and not _is_spelled(word, lexicon) for word in words)
    spelled = {word for word in words if _is_spelled(word.lower() if shouted else word, lexicon)}
    if len(spelled) < len(set(words)) and " " in run:
        spelled -= {"a", "I", "i"}
    english = ""
    for at, part in enumerate(parts):
        between_words = part in " -" and not {parts[at - 1], parts[at + 1]} & spelled
        if between_words or (part not in " -" and part not in spelled):
            english += part
            continue
        if english:
            yield Segment(Kind.ENGLISH, english)
            english = ""
        if part in spelled:
            yield Segment(Kind.HANGUL, part, "".join(LETTERS.get(letter, "") for letter in part.lower()))
        else:
            yield Segment(Kind.SPACE if part == " " else Kind.MARK, part)
    if english:
        yield Segment(Kind.ENGLISH, english)


def _is_spelled(word: str, lexicon: Lexicon) -> bool:
    if word.casefold() in lexicon.words("en"):
        return False
    if len(word) == 1 or not re.search("[aeiouy]", word.lower()) or (word.isupper() and len(word) <= 3):
        return True
    if not word.isupper():
        return False
    from voxprep.text.english import pronounce_run

    # A longer word in capitals is spelled if English spells it, which takes a syllable for each letter.
    phones = [phone for part in pronounce_run(word, 0, lexicon) for phone in part.pronunciation]
    return sum(phone[-1].isdigit() for phone in phones) >= len(word)
