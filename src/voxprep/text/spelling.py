"""An utterance in one trainer's symbols, with each phone tied to its place in the text."""

from __future__ import annotations

from collections.abc import Sequence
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

    def phones_per_token(self, tokens: Sequence[tuple[int, int]]) -> list[int]:
        """The same for tokens, given as their ordered spans in `text`. There must be at least one.

        A piece that the tokenizer passed over goes to the token before it.
        """
        counts = [0] * len(tokens)
        first = 0
        for piece in self.pieces:
            while first < len(tokens) and tokens[first][1] <= piece.start:
                first += 1
            last = first
            while last < len(tokens) and tokens[last][0] < piece.end:
                last += 1
            owners = range(first, last) or [max(first - 1, 0)]
            for owner, share in zip(owners, deal(len(piece.phones), len(owners)), strict=True):
                counts[owner] += share
        return counts


def deal(count: int, hands: int) -> list[int]:
    """Split `count` evenly, the earlier hands taking the remainder."""
    share, remainder = divmod(count, hands)
    return [share + (hand < remainder) for hand in range(hands)]
