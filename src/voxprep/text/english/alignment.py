"""Which letter of a dictionary word says which of its phones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from voxprep.text.english.dictionary import Phones

Integers = NDArray[np.int64]

LETTERS = "abcdefghijklmnopqrstuvwxyz'"
# A letter says nothing (0), one phone (its number), or two (first * BASE + second).
BASE = 128
_ROUNDS = 4
_SAMPLE = 8
_IMPOSSIBLE = -(10**9)


def align(words: Sequence[tuple[str, Phones]]) -> tuple[list[str], list[tuple[Integers, Integers]]]:
    """The phones by number, and for each length of word a matrix of letters and one of what they say.

    The alignment is learnt by Viterbi training on a sample, with stress left out. Scores are integers,
    so that ties break alike on every machine.
    """
    names = ["", *sorted({phone for _, phones in words for phone in phones})]
    bare = [name.rstrip("012") for name in names]
    unstressed = np.array([bare.index(name) for name in bare])
    groups = list(_groups(words, names))
    sample = [(letters[::_SAMPLE], unstressed[phones[::_SAMPLE]]) for letters, phones in groups]

    # Words with as many phones as letters mostly pair them off in order, which is a fair start.
    counts = _count([(letters, phones) for letters, phones in sample if letters.shape == phones.shape])
    counts[:, 0] = counts.sum(axis=1) / 8
    for _ in range(_ROUNDS):
        scores = _scores(counts)
        counts = _count(
            [(letters, _say(phones, _viterbi(letters, phones, scores))) for letters, phones in sample]
        )
    scores = _scores(counts)
    return names, [
        (letters, _say(phones, _viterbi(letters, unstressed[phones], scores))) for letters, phones in groups
    ]


def _groups(words: Sequence[tuple[str, Phones]], names: list[str]) -> Iterator[tuple[Integers, Integers]]:
    """Matrices of letters and of phones, one pair for each combination of lengths."""
    number = {name: index for index, name in enumerate(names)}
    letter = {name: index for index, name in enumerate(LETTERS)}
    groups: dict[tuple[int, int], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for word, phones in words:
        if len(phones) <= len(word) + 2 <= 3 * len(word) - 2:  # anything longer is an abbreviation
            letters, sounds = groups[len(word), len(phones)]
            letters += [letter[character] for character in word]
            sounds += [number[phone] for phone in phones]
    for (width, height), (letters, sounds) in sorted(groups.items()):
        yield np.array(letters, np.int64).reshape(-1, width), np.array(sounds, np.int64).reshape(-1, height)


def _count(pairs: Sequence[tuple[Integers, Integers]]) -> NDArray[np.float64]:
    cells = np.concatenate([(letters * BASE**2 + said).ravel() for letters, said in pairs])
    return np.bincount(cells, minlength=len(LETTERS) * BASE**2).reshape(len(LETTERS), -1).astype(np.float64)


def _scores(counts: NDArray[np.float64]) -> Integers:
    shares = (counts + 0.01) / (counts.sum(axis=1, keepdims=True) + 1)
    return np.asarray(np.rint(100 * np.log(shares)), np.int64)


def _viterbi(letters: Integers, phones: Integers, scores: Integers) -> Integers:
    """How many phones each letter takes on the best path."""
    count, height = phones.shape
    pairs = phones[:, :-1] * BASE + phones[:, 1:]
    best = np.full((count, height + 1), _IMPOSSIBLE, np.int64)
    best[:, 0] = 0
    choices = []
    for column in letters.T[:, :, None]:
        options = np.full((3, count, height + 1), _IMPOSSIBLE, np.int64)
        options[0] = best + scores[column, 0]
        options[1, :, 1:] = best[:, :-1] + scores[column, phones]
        options[2, :, 2:] = best[:, :-2] + scores[column, pairs]
        choices.append(options.argmax(axis=0))
        best = options.max(axis=0)
    taken = np.empty_like(letters)
    rows, position = np.arange(count), np.full(count, height)
    for index in reversed(range(len(choices))):
        taken[:, index] = choices[index][rows, position]
        position -= taken[:, index]
    return taken


def _say(phones: Integers, taken: Integers) -> Integers:
    ends = taken.cumsum(axis=1)
    last = np.take_along_axis(phones, np.maximum(ends - 1, 0), axis=1)
    before = np.take_along_axis(phones, np.maximum(ends - 2, 0), axis=1)
    return np.asarray(last * (taken > 0) + before * BASE * (taken > 1), np.int64)
