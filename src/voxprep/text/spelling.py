"""An utterance in one trainer's symbols, with each phone tied to its place in the text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Piece:
    """The phones spoken for `[start, end)` of the text: a syllable, a word or a mark. Never an empty span."""

    start: int
    end: int
    language: str
    phones: tuple[str, ...]
    tones: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Spelling:
    """A line as a trainer reads it.

    The pieces are in order and refer to `text`, which is what a BERT model is given. It differs from
    `norm_text`, the form that the trainer's lists hold, only where the trainer makes that difference.
    """

    norm_text: str
    text: str
    pieces: tuple[Piece, ...]
    guessed: tuple[str, ...] = ()

    @property
    def phones(self) -> list[str]:
        return [phone for piece in self.pieces for phone in piece.phones]

    @property
    def tones(self) -> list[int]:
        return [tone for piece in self.pieces for tone in piece.tones]

    def phones_per_character(self) -> list[int]:
        """How many phones each character of `text` has; a piece's are dealt evenly over its characters."""
        counts = [0] * len(self.text)
        for piece in self.pieces:
            for offset, share in enumerate(deal(len(piece.phones), piece.end - piece.start)):
                counts[piece.start + offset] += share
        return counts

    @property
    def groups(self) -> list[tuple[int, int, int]]:
        """The start, end and number of phones of each piece."""
        return [(piece.start, piece.end, len(piece.phones)) for piece in self.pieces]

    def phones_per_token(self, tokens: Sequence[tuple[int, int]]) -> list[int]:
        return phones_per_token(self.groups, tokens)


def phones_per_token(groups: Iterable[Sequence[int]], tokens: Sequence[tuple[int, int]]) -> list[int]:
    """Deal each group's phones over the tokens that it overlaps. There must be at least one token.

    Groups are `(start, end, phones)` and tokens `(start, end)`, both in order. A group that the tokenizer
    passed over goes to the token before it.
    """
    counts = [0] * len(tokens)
    first = 0
    for start, end, phones in groups:
        while first < len(tokens) and tokens[first][1] <= start:
            first += 1
        last = first
        while last < len(tokens) and tokens[last][0] < end:
            last += 1
        owners = range(first, last) or [max(first - 1, 0)]
        for owner, share in zip(owners, deal(phones, len(owners)), strict=True):
            counts[owner] += share
    return counts


def deal(count: int, hands: int) -> list[int]:
    """Split `count` evenly, the earlier hands taking the remainder."""
    share, remainder = divmod(count, hands)
    return [share + (hand < remainder) for hand in range(hands)]
