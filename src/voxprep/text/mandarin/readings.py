"""Weighs each character's readings, before any change of tone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from pypinyin.constants import PHRASES_DICT, PINYIN_DICT
from pypinyin.contrib.tone_convert import to_tone3

from voxprep.text.chinese import cedict
from voxprep.text.mandarin.clause import Clause, TaggedWord, tag_of, word_list
from voxprep.text.mandarin.context import reading_in_context
from voxprep.text.mandarin.names import is_surname, stands_alone
from voxprep.text.mandarin.syllables import is_syllable

_LONGEST_PHRASE = 8

# What each source adds to a reading's log odds. The network's own are cut off at `_MOST_DOUBT`: it learned
# from an encyclopedia, and is sure of itself on everyday speech too.
_MOST_DOUBT = 12.0
_SETTLED, _LISTED, _AGREED = 40.0, 6.0, 14.0
_SURNAME, _RULE, _USUAL, _EVERYDAY, _VERB = 21.0, 16.0, 3.0, 8.0, 11.5
_NO_VERBS = ("a", "d", "p", "y", "f", "j", "nr", "ng")
_AFTER_VERB = re.compile("[了着住]|[进出起回]|[上下过][来去了]|一[下个]|[紧满掉完个]")


class Weighed(NamedTuple):
    """The log odds of a character's readings, and whether a listed word holds it."""

    odds: dict[str, float]
    listed: bool


def weigh_readings(clause: Clause, network: Callable[[int], dict[str, float]]) -> list[Weighed]:
    """Add up, for each character, the votes of dictionaries, rules of context and the network."""
    edges = {0, *(token.end for token in clause.tokens)}
    weighed = []
    for index, token in enumerate(clause.tokens):
        for position, (in_phrase, phrase) in enumerate(_from_phrases(token.text), token.start):
            character = clause.text[position]
            settled = _from_own_words(clause.text, position, token, edges, phrase)
            if not (settled or in_phrase or character in _own_usual()):
                settled = _from_name(token, position)
            candidates = _candidates(character)
            if len(candidates) < 2 or (in_phrase.endswith("5") and in_phrase not in candidates):
                weighed.append(Weighed({settled or in_phrase or usual_reading(character): 0.0}, True))
                continue
            if len(guessed := network(position)) < 2 and character in _own_usual():
                guessed = {}
            entries = _from_entries(clause.text, position, token, edges)
            listed = bool(settled or in_phrase or entries)
            ruled = None if settled or in_phrase else reading_in_context(clause, index, position)
            votes = [
                (settled, _SETTLED),
                (in_phrase, _phrase_vote(character, in_phrase, phrase, entries)),
                (ruled, _RULE),
            ]
            # The network knows nothing of a reading that it cannot give, and little of idioms.
            trusted = len(entries) == 1 and (entries[0] not in guessed or token.tag in ("i", "l"))
            votes += [(reading, 2 * _LISTED if trusted and not in_phrase else _LISTED) for reading in entries]
            if not listed:
                votes += _votes_without_word(clause, index, position, ruled)
            odds = {reading: max(guessed.get(reading, -_MOST_DOUBT), -_MOST_DOUBT) for reading in candidates}
            for reading, weight in votes:
                if reading:
                    odds[reading] = odds.get(reading, -_MOST_DOUBT) + weight
            weighed.append(Weighed(odds, listed))
    return weighed


def _from_name(token: TaggedWord, position: int) -> str | None:
    """Give a listed name's own syllable, as in 单县. CC-CEDICT's tones for names are too unsure to decide."""
    offset = position - token.start
    # A short name that ends in a particle is more often a phrase, as the brand 美的 is.
    if not cedict.is_name(token.text) or (len(token.text) == 2 and token.text[1] in "的地得了着"):
        return None
    named, *others = {syllables[offset] for syllables in cedict.readings(token.text)} or {""}
    is_own = (
        named in known_readings(token.text[offset]) and named[:-1] != usual_reading(token.text[offset])[:-1]
    )
    return named if is_own and not others else None


def _phrase_vote(character: str, reading: str, phrase: str, entries: list[str]) -> float:
    """pypinyin filled many phrases with each character's first reading, so that alone says little.

    It still counts in an idiom, of which the network knows less.
    """
    if reading in (*entries, _own_usual().get(character)) or (len(phrase) > 3 and not entries):
        return _AGREED
    if reading == known_readings(character)[0]:
        return _USUAL
    return _LISTED if entries else _AGREED


def _votes_without_word(
    clause: Clause, index: int, position: int, ruled: str | None
) -> Iterator[tuple[str, float]]:
    """Vote for a character that no listed word holds: as a surname, as a verb, or as it usually is."""
    token, character = clause.tokens[index], clause.text[position]
    if (surname := cedict.surname(character)) and is_surname(clause, index, position):
        yield surname, _SURNAME
    if ruled:
        return
    usual, verbs = usual_reading(character), cedict.verb_readings(character)
    if verbs and _acts_as_verb(clause, token, position):
        # An adjective takes an aspect too (好了), and an adverb stands before what looks like one (更紧).
        fits = usual in verbs or character in _own_usual() or tag_of(character).startswith(_NO_VERBS)
        yield from ((reading, _VERB) for reading in verbs if usual in verbs or not fits)
        yield usual, _MOST_DOUBT if fits else 0.0
        return
    # Nouns, rare characters and the parts of names are what the network knows best.
    everyday = token.tag[0] in "vapdceyoz" and (token.text != character or stands_alone(clause, position))
    if token.tag[0] in "eyo" or character in _own_usual() or _is_common(character):
        yield usual, _EVERYDAY if everyday else _USUAL
    elif everyday:
        yield usual, _USUAL


def _is_common(character: str) -> bool:
    """Tell whether it is among the 3,755 commonest characters, which GB 2312 puts first."""
    return b"\xb0" <= character.encode("gb2312", "ignore") < b"\xd8"


def _acts_as_verb(clause: Clause, token: TaggedWord, position: int) -> bool:
    """Tell whether an aspect or a complement follows. jieba's tag for a lone character is always the same."""
    ends_word = position > token.start and cedict.has(token.text[: position - token.start + 1])
    return (
        not ends_word
        and clause.text[position] not in "着了得"
        and bool(_AFTER_VERB.match(clause.text, position + 1))
    )


@cache
def _candidates(character: str) -> tuple[str, ...]:
    """Give the readings that are in use. pypinyin also has those of old rhyme books."""
    in_use = {reading for (reading,) in cedict.readings(character)} | {
        usual_reading(character),
        *cedict.variants(character),
    }
    return tuple(reading for reading in known_readings(character) if reading in in_use)


def _from_entries(text: str, position: int, token: TaggedWord, edges: set[int]) -> list[str]:
    """Give the character's readings in the longest word of CC-CEDICT that fits the tokens."""
    spans = [
        (start, end)
        for start in range(max(position - _LONGEST_PHRASE + 1, 0), position + 1)
        if start >= token.start or start in edges
        for end in range(max(position + 1, start + 2), min(start + _LONGEST_PHRASE, len(text)) + 1)
        if cedict.has(text[start:end]) and _fits(start, end, token, edges)
    ]
    if not spans:
        return []
    start, end = max(spans, key=lambda span: span[1] - span[0])
    listed = {syllables[position - start] for syllables in cedict.readings(text[start:end])}
    # A neutral tone stands for the full one that it was reduced from, and is restored with the sandhi.
    candidates = _candidates(text[position])
    reduced = {reading[:-1] for reading in listed.difference(candidates) if reading[-1] == "5"}
    # Some readings occur only in words, as that of 陂 in 黄陂.
    in_words = [
        r for r in known_readings(text[position]) if r in listed and r[-1] != "5" and r not in candidates
    ]
    return [reading for reading in candidates if reading in listed or reading[:-1] in reduced] + in_words


def _fits(start: int, end: int, token: TaggedWord, edges: set[int]) -> bool:
    """Tell whether a word lies within the token or is made of whole tokens: 空调/低 holds no 调低."""
    return (token.start <= start and end <= token.end) or (start in edges and end in edges)


@cache
def known_readings(character: str) -> tuple[str, ...]:
    """Give every reading that the character has, the commonest first."""
    return _syllables(PINYIN_DICT.get(ord(character), "").split(","))


@lru_cache(maxsize=50_000)
def _from_phrases(word: str) -> tuple[tuple[str, str], ...]:
    """Give each character's reading in a phrase of pypinyin's, and that phrase; both may be empty."""
    found: list[tuple[str, str]] = []
    while (start := len(found)) < len(word):
        ends = range(min(len(word), start + _LONGEST_PHRASE), start + 1, -1)
        phrase = next((word[start:end] for end in ends if word[start:end] in PHRASES_DICT), "")
        found += [(_first(_syllables(options)), phrase) for options in PHRASES_DICT.get(phrase, [[]])]
    return tuple(found[: len(word)])


def _from_own_words(text: str, position: int, token: TaggedWord, edges: set[int], phrase: str) -> str | None:
    for word, reading in _own_words().get(text[position], ()):
        start = text.find(word, max(position - len(word) + 1, 0), position + len(word))
        if (
            start >= 0
            and _fits(start, start + len(word), token, edges)
            and (word == phrase or len(word) > len(phrase))
        ):
            return reading
    return None


@cache
def _own_words() -> dict[str, list[tuple[str, str]]]:
    """Give each character's words, the longest first, each with the character's reading there."""
    words: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for character, reading, *listed in word_list("polyphones.txt"):
        words[character] += [(word, reading) for word in listed if word != "*"]
    return {c: sorted(pairs, key=lambda pair: -len(pair[0])) for c, pairs in words.items()}


@cache
def _own_usual() -> dict[str, str]:
    return {
        character: reading for character, reading, *listed in word_list("polyphones.txt") if "*" in listed
    }


@cache
def usual_reading(character: str) -> str:
    """Return the reading that a character has when no word or rule decides."""
    return _own_usual().get(character) or _first(known_readings(character))


def _syllables(marked: list[str]) -> tuple[str, ...]:
    """Turn tone marks into numbers, without the hums that have no initial and final."""
    numbered = (to_tone3(reading, neutral_tone_with_five=True) for reading in marked if reading)
    return tuple(filter(is_syllable, numbered))


def _first(syllables: tuple[str, ...]) -> str:
    return syllables[0] if syllables else ""
