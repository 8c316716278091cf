"""Matches a script's words with those that were heard, and finds where its text may break."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from voxprep.languages import describe
from voxprep.stages.cut import cuts
from voxprep.stages.cut.cuts import Gap, Limits, choose
from voxprep.stages.cut.slicer import voices_between
from voxprep.stages.transcripts import WordKey, longest_seconds, word_of
from voxprep.stages.voices.turns import Turns
from voxprep.writing import WORD, Mark, mark_between, parting

SENTENCE, CLAUSE = -4.0, 2.0
_COSTS = {Mark.SENTENCE: SENTENCE, Mark.STRONG_CLAUSE: 0.0, Mark.CLAUSE: CLAUSE, Mark.NONE: 7.0}


class Script:
    """Boundary i lies before word i. Its cost is None where the text cannot be parted."""

    def __init__(self, text: str, language: str) -> None:
        self._text = text
        found = list(WORD.finditer(text))
        self.words = [word_of(word[0], language) for word in found]
        between = [(a[0], text[a.end() : b.start()], b[0]) for a, b in pairwise(found)]
        self.costs = [SENTENCE, *(_COSTS.get(mark_between(*parts, language)) for parts in between), SENTENCE]
        inner = (word.end() + parting(marks) for word, (_, marks, _) in zip(found, between, strict=False))
        self._offsets = [0, *inner, len(text)]

    def text(self, first: int, last: int) -> str:
        return self._text[self._offsets[first] : self._offsets[last]].strip()


_ANCHOR_WORDS = 4
# A longer stretch without an anchor is not the same text, and comparing it would take quadratic time.
_MOST_UNANCHORED = 2000
# What a recogniser's mistake can amount to, in syllables; more than that, and the texts differ.
_SLIP, _DIFFERENT_WORDS, _MIN_LIKENESS = 3.0, 7.0, 0.5
_MOST_MISHEARD, _MIN_CLIP_LIKENESS = 20.0, 0.6
# The costs of gaps.
_CLEAR_PAUSE, _ANY_PAUSE = 1.5, 3.0
_GUESSED_COST = 2.0
_LOSS_COST = 5.0

Verdict = Literal["kept", "unfit", "differs"]


class Passage(NamedTuple):
    start: float
    end: float
    text: str
    heard: str
    verdict: Verdict


class Point(NamedTuple):
    """A boundary in the script, and one among the words that were heard."""

    written: int
    heard: int

    def moved(self, words: int) -> Point:
        return Point(self.written + words, self.heard + words)


Stretch = tuple[Point, Point]


def match(
    text: str,
    language: str,
    words: Sequence[str],
    gaps: Sequence[Gap],
    limits: Limits,
    turns: Turns | None = None,
) -> list[Passage]:
    """All of the script and all that was heard, in order. `gaps` lie around and between `words`.

    With `turns`, each change of speaker is a cut.
    """
    script = Script(text, language)
    heard = [
        _heard_word(word, language, b.start - a.end)
        for word, (a, b) in zip(words, pairwise(gaps), strict=True)
    ]
    points, costs, barred = _Matcher(script, heard, gaps).cut_points()
    options = [gaps[point.heard]._replace(cost=cost) for point, cost in zip(points, costs, strict=True)]
    space = " " if describe(language).is_spaced else ""
    passages = []
    for piece in _choose_in_turns(options, limits, barred, turns):
        first, last = points[piece.first], points[piece.last]
        written, spoken = script.words[first.written : last.written], heard[first.heard : last.heard]
        verdict: Verdict = "kept" if piece.kept else "unfit"
        # Small words that are equal by chance can break a wrong sentence into what look like slips.
        unlike = not (written and spoken) or _unlike(written, spoken, _MIN_CLIP_LIKENESS)
        if unlike or not barred.isdisjoint(range(piece.first, piece.last)):
            verdict = "differs"
        said = space.join(word or "…" for word in words[first.heard : last.heard])
        start, end = sorted((round(piece.start, 3), round(piece.end, 3)))
        passages.append(Passage(start, end, script.text(first.written, last.written), said, verdict))
    return passages


def _choose_in_turns(
    gaps: Sequence[Gap], limits: Limits, barred: set[int], turns: Turns | None
) -> Iterator[cuts.Stretch]:
    """Choose the cuts within each run of words that one voice speaks, and within each that several do."""
    voices = list(voices_between(gaps, turns))
    for _, run in groupby(range(len(voices)), voices.__getitem__):
        first, *rest = run
        own = gaps[first : first + len(rest) + 2]
        own_barred = {index - first for index in (first, *rest) if index in barred}
        for piece in choose(own, limits, _LOSS_COST, own_barred):
            yield piece._replace(first=first + piece.first, last=first + piece.last)


def _heard_word(text: str, language: str, seconds: float) -> WordKey:
    """A word that lasts far too long hides speech that Whisper passed over, and so matches nothing."""
    word = word_of(text, language)
    if text and seconds <= longest_seconds(word.syllables):
        return word
    return WordKey("?", 4 * seconds)


def _syllables(words: Sequence[WordKey]) -> float:
    return sum(word.syllables for word in words)


def _in_numbers(words: Sequence[WordKey]) -> float:
    """The syllables in digits, which the other side may have written out."""
    return _syllables([word for word in words if word.key.isdecimal()])


def _unlike(written: Sequence[WordKey], heard: Sequence[WordKey], least: float) -> bool:
    """Whether the two are long enough to judge by their spelling, and less alike than `least`."""
    length = max(_syllables(written), _syllables(heard))
    spelled = length - 1.5 * _in_numbers([*written, *heard])
    a, b = ("".join(word.key for word in words) for words in (written, heard))
    return spelled >= _DIFFERENT_WORDS and Indel.normalized_similarity(a, b) < least * spelled / length


@dataclass(frozen=True)
class _Matcher:
    script: Script
    heard: Sequence[WordKey]
    gaps: Sequence[Gap]

    def cut_points(self) -> tuple[list[Point], list[float], set[int]]:
        """Where both can be cut, at what cost, and the indexes of the points after which the two differ."""
        end = Point(len(self.script.words), len(self.heard))
        extra: dict[Point, float] = {}
        differing: list[Stretch] = []
        position = Point(0, 0)
        for first, last in [*self._disagreements(end), (end, end)]:
            extra |= {position.moved(i): 0.0 for i in range(first.written - position.written + 1)}
            if self._differ(first, last):
                differing.append((first, last))
            else:
                extra |= {
                    point: _GUESSED_COST for point in self._guessed_points(first, last) if point not in extra
                }
            position = last
        costs = {point: self._cost(point) + more for point, more in extra.items()}
        points = sorted(
            p for p in costs if p in (Point(0, 0), end) or self.script.costs[p.written] is not None
        )
        return points, [costs[point] for point in points], self._barred(points, differing)

    def _barred(self, points: list[Point], differing: list[Stretch]) -> set[int]:
        """Where a difference begins and ends is unsure, so it reaches out to the nearest pauses."""
        barred: set[int] = set()
        for first, last in differing:
            low, high = bisect_right(points, first) - 1, bisect_left(points, last)
            while low > 0 and low not in barred and self.gaps[points[low].heard].cost > _ANY_PAUSE:
                low -= 1
            while high < len(points) - 1 and self.gaps[points[high].heard].cost > _ANY_PAUSE:
                high += 1
            barred.update(range(low, high))
        return barred

    def _cost(self, point: Point) -> float:
        return (self.script.costs[point.written] or 0) + self.gaps[point.heard].cost

    def _disagreements(self, end: Point) -> list[Stretch]:
        """The stretches between the runs of equal words."""
        stretches: list[Stretch] = []
        position = Point(0, 0)
        for start, size in [*self._equal_runs(end), (end, 0)]:
            if start != position:
                # One equal word amid a long difference is chance.
                chance = stretches and position.written - stretches[-1][1].written == 1
                if chance and self._differ(*stretches[-1]) and self._differ(position, start):
                    position = stretches.pop()[0]
                stretches.append((position, start))
            position = start.moved(size)
        for i, stretch in enumerate(stretches):
            after = stretches[i + 1][0] if i + 1 < len(stretches) else end
            stretches[i] = self._slid(*stretch, stretches[i - 1][1] if i else Point(0, 0), after)
        return stretches

    def _equal_runs(self, end: Point) -> Iterator[tuple[Point, int]]:
        """Long runs from one fast pass. Between them the longest run is taken first, which scatters less."""
        written, heard = ([word.key for word in words] for words in (self.script.words, self.heard))
        blocks = Levenshtein.opcodes(written, heard).as_matching_blocks()
        position = Point(0, 0)
        for start, size in [
            *((Point(b.a, b.b), b.size) for b in blocks if b.size >= _ANCHOR_WORDS),
            (end, 0),
        ]:
            a, b = written[position.written : start.written], heard[position.heard : start.heard]
            if 0 < min(len(a), len(b)) <= _MOST_UNANCHORED:
                for i, j, run in SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()[:-1]:
                    yield Point(position.written + i, position.heard + j), run
            yield from [(start, size)] if size else []
            position = start.moved(size)

    def _slid(self, first: Point, last: Point, earliest: Point, latest: Point) -> Stretch:
        """Words that one side lacks may be placed in several ways, as in a retake. The best cuts decide."""
        words: Sequence[WordKey]
        if first.heard == last.heard:
            words, a, b = self.script.words, first.written, last.written
        elif first.written == last.written:
            words, a, b = self.heard, first.heard, last.heard
        else:
            return first, last
        low = high = 0
        while first.moved(low) > earliest and words[a + low - 1].key == words[b + low - 1].key:
            low -= 1
        while last.moved(high) < latest and words[a + high].key == words[b + high].key:
            high += 1
        shift = min(
            range(low, high + 1), key=lambda n: self._cost(first.moved(n)) + self._cost(last.moved(n))
        )
        return first.moved(shift), last.moved(shift)

    def _differ(self, first: Point, last: Point) -> bool:
        """Whether a disagreement is more than the recogniser's mistake."""
        written, heard = self.script.words[first.written : last.written], self.heard[first.heard : last.heard]
        if any(word.key == "?" for word in heard):
            return True
        if (
            written
            and not heard
            and self.script.costs[first.written] == self.script.costs[last.written] == SENTENCE
        ):
            return True
        if (
            heard
            and not written
            and max(self.gaps[first.heard].cost, self.gaps[last.heard].cost) < _CLEAR_PAUSE
        ):
            return True
        shorter, longer = sorted((_syllables(written), _syllables(heard)))
        slack = _in_numbers([*written, *heard]) if shorter else 0
        if longer >= 1.3 * shorter + _SLIP + slack or longer >= _MOST_MISHEARD + 1.5 * slack:
            return True
        return _unlike(written, heard, _MIN_LIKENESS)

    def _guessed_points(self, first: Point, last: Point) -> Iterator[Point]:
        """The marks among misheard words, where the spelling shows which boundary is theirs."""
        a = " ".join(word.key for word in self.script.words[first.written : last.written])
        b = " ".join(word.key for word in self.heard[first.heard : last.heard])
        for block in Levenshtein.opcodes(a, b).as_matching_blocks():
            for i in range(block.size):
                if a[block.a + i] == " ":
                    written = first.written + a.count(" ", 0, block.a + i + 1)
                    if (cost := self.script.costs[written]) is not None and cost <= CLAUSE:
                        yield Point(written, first.heard + b.count(" ", 0, block.b + i + 1))
