"""A run of characters between two marks, cut into words, while its syllables are worked out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import NamedTuple

import rjieba

from voxprep.text.chinese import cedict
from voxprep.text.mandarin.syllables import is_syllable


class TaggedWord(NamedTuple):
    """A word with jieba's part-of-speech tag."""

    text: str
    tag: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


NOTHING = TaggedWord("", "", 0)


@dataclass(slots=True)
class Clause:
    """`syllables` has one item per character. Those at the positions in `given` are the user's."""

    text: str
    tokens: list[TaggedWord]
    syllables: list[str]
    given: Mapping[int, str]
    chosen: set[int] = field(default_factory=set)
    """The positions whose reading an edit or the audio chose."""

    @classmethod
    def of(cls, text: str, given: Mapping[int, str]) -> Clause:
        tokens, start = [], 0
        for word, tag in _cut(text):
            tokens.append(TaggedWord(word, tag, start))
            start += len(word)
        syllables = [given[i] if is_syllable(given.get(i, "")) else "" for i in range(len(text))]
        return cls(text, tokens, syllables, given)

    def token(self, index: int) -> TaggedWord:
        """The token, or `NOTHING` beyond either end."""
        return self.tokens[index] if 0 <= index < len(self.tokens) else NOTHING

    def tone(self, position: int) -> int:
        return int(self.syllables[position][-1])

    def read(self, position: int, syllable: str) -> None:
        if position not in self.given:
            self.syllables[position] = syllable

    def retone(self, position: int, tone: int) -> None:
        if position not in self.chosen:
            self.read(position, f"{self.syllables[position][:-1]}{tone}")

    def raise_third_tone(self, position: int) -> None:
        """Raise a chosen reading too: nobody says two third tones, and the raised one is never offered."""
        self.read(position, f"{self.syllables[position][:-1]}2")


def _cut(text: str) -> Iterator[tuple[str, str]]:
    # Without its guesser of new words, jieba leaves 我/数 apart, where a rule can see them.
    for word, tag in rjieba.tag(text, False):
        if len(word) > 2 and word[-1] == "地" and tag_of(word[:-1]) in ("a", "ad", "an", "d", "z"):
            yield from ((word[:-1], "ad"), ("地", "uv"))
        elif tag.startswith(("nr", "ns")) and len(word) > 1 and cedict.is_common_word(word):
            # jieba's dictionary has many words such as 毛巾 and 海关 as names.
            yield word, "n"
        else:
            yield word, tag


def tag_of(word: str) -> str:
    """The word's part of speech, or "" if it is not one word."""
    tagged = rjieba.tag(word, False)
    return tagged[0][1] if len(tagged) == 1 else ""


def is_word(text: str) -> bool:
    return bool(rjieba.has_word(text))


def first_part(word: str) -> int:
    """The length of the first of the two parts of a word of three characters: 展览/馆, but 纸/老虎."""
    return 2 if is_word(word[:2]) else 1


def word_list(name: str) -> list[list[str]]:
    """The words on each line of one of this package's lists."""
    lines = resources.files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]
