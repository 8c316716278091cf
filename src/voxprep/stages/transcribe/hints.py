"""Finds the lexicon's words that a recogniser seems to have misheard."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import Indel

from voxprep.languages import describe
from voxprep.stages.transcripts import words_of

_LEAST_LIKENESS = 0.7
# Too many words are like a shorter one.
_FEWEST_LETTERS = 4
_MOST_WORDS, _MOST_HINTS = 6, 12


@lru_cache(maxsize=8)
def _keys(names: tuple[str, ...], language: str) -> dict[str, str]:
    keys = {name: "".join(word.key for word in words_of(name, language)) for name in names}
    return {name: key for name, key in keys.items() if len(key) >= _FEWEST_LETTERS}


def misheard(names: Sequence[str], text: str, language: str) -> list[str]:
    """Give the names that sound like some words of the text, and that it does not spell."""
    if not (keys := _keys(tuple(names), language)):
        return []
    heard, folded = [word.key for word in words_of(text, language)], text.casefold()
    runs = {"".join(heard[at : at + size]) for at in range(len(heard)) for size in range(1, _MOST_WORDS + 1)}
    likeness = process.cdist(list(keys.values()), list(runs) or [""], scorer=Indel.normalized_similarity)
    # The keys of Chinese are its sounds already, and any syllable has many that are like it.
    least = 0.9 if describe(language).script == "han" else _LEAST_LIKENESS
    found = sorted((-float(best), name) for best, name in zip(likeness.max(1), keys, strict=True))
    return sorted(
        [name for best, name in found if -best >= least and name.casefold() not in folded][:_MOST_HINTS]
    )
