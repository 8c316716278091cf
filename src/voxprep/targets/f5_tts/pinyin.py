"""Finds the Mandarin syllables that the lexicon, an edit or the audio puts in place of the trainer's."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz.distance import Indel

from voxprep.clip import Clip
from voxprep.engine.stages import Stage, Task
from voxprep.errors import ClipError
from voxprep.stages.numbers import NumberStep
from voxprep.stages.pronounce import Spelled, SpellStep
from voxprep.targets.f5_tts.text import cut, syllables_of
from voxprep.text.chinese.line import from_lexicon, write_out
from voxprep.text.chinese.script import HAN, comparable
from voxprep.text.choices import Chooser, Priors, likeliest
from voxprep.text.words import Utterance

_CHARACTER = re.compile(f"[{HAN}]")
# The trainer's reading comes first, but only just: where our dictionaries differ, they are mostly right.
_LEAD = 0.1
# Whether a syllable has lost its tone is hard to hear, and is the trainer's notation as much as a fact.
_NEUTRAL = -4.0


class Pinyin(Spelled):
    syllables: list[tuple[int, str]]
    """Each position in the clip's text that is not left to the trainer, with its token."""


class _TrainerFirst(Chooser):
    """Reads one line with the trainer's pinyin as each character's first choice, and notes in `chooser`."""

    def __init__(
        self, chooser: Chooser, written: str, entries: Container[int], known: Container[str]
    ) -> None:
        super().__init__(chooser.given, chooser.choices, chooser.uses)
        self._known = known
        self.taken: dict[int, str] = {}
        """The given readings that were taken, by position."""
        self._usual = [_with_tone(one) for word in cut(written) for one in syllables_of(word, sandhi=False)]
        self._unread: dict[str, deque[int]] = defaultdict(deque)
        for position, character in enumerate(comparable(written)):
            if position not in entries and _CHARACTER.match(character):
                self._unread[character].append(position)

    def choose(self, written: str, priors: Priors) -> str:
        from voxprep.text.mandarin.readings import known_readings

        if not (unread := self._unread[written.replace("著", "着")]):
            return super().choose(written, priors)
        usual, ours = self._usual[position := unread.popleft()], likeliest(written, priors)
        # The tones of 一 and 不 follow from the next syllable, and are no readings of their own.
        if written not in "一不" and usual in known_readings(written):
            priors = {usual: _LEAD} | {
                one: min(odds, _NEUTRAL) if one[:-1] == usual[:-1] and "5" in one + usual else odds
                for one, odds in priors.items()
                # A syllable that the vocabulary lacks would cost the clip.
                if one != usual and one.removesuffix("5") in self._known
            }
        chosen = super().choose(written, priors)
        if self.given.get(f"{written}#{self.uses[written]}") == chosen:
            self.taken[position] = chosen
        # The trainer writes full tones where speakers drop them, as ge4 for 个. The audio holds what is said.
        return ours if chosen == usual and ours == f"{usual[:-1]}5" else chosen


@dataclass(frozen=True)
class PinyinStep(SpellStep[Pinyin]):
    name = "pinyin"
    follows_numbers: bool
    """Whether the numbers have been written out. The readings belong to the text as it was before."""
    vocabulary: Sequence[str]

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    @property
    def needs(self) -> Sequence[type[Stage]]:
        return (NumberStep,) if self.follows_numbers else ()

    def applies(self, clip: Clip) -> bool:
        return clip.language == "zh" and bool(clip.readings or self.lexicon.words("zh"))

    def pronounces(self, language: str, word: str | None = None) -> bool:
        return language == "zh" and (word is None or bool(_CHARACTER.fullmatch(word)))

    def read(self, text: str, language: str, chooser: Chooser) -> Utterance:
        written, entries = self._written(text, chooser.given)
        return super().read(text, language, _TrainerFirst(chooser, written, entries, self._known))

    def _written(self, text: str, given: Mapping[str, str]) -> tuple[str, dict[int, str]]:
        """Give the normalised line, and the lexicon's syllables by their positions in it."""
        written = write_out(text, "zh", self.chinese, self.lexicon.for_line(Chooser(given)))
        return written, from_lexicon(written, "zh", self.lexicon)

    def process(self, task: Task) -> Pinyin:
        text, given = task.clip.text or "", dict(task.clip.readings)
        numbers = task.get(NumberStep) if self.follows_numbers else None
        original = numbers["written"] if numbers else text
        written, entries = self._written(original, given)
        chooser = _TrainerFirst(Chooser(given), written, entries, self._known)
        if given:
            # A character that has no reading, such as a kana, is for the trainer's vocabulary to judge.
            with suppress(ClipError):
                super().read(original, "zh", chooser)
        places = _shared_characters(written, text)
        syllables = _spoken(text, {places[n]: one for n, one in chooser.taken.items() if n in places})
        syllables |= {places[n]: one for n, one in entries.items() if n in places}
        tokens = [(position, one.removesuffix("5")) for position, one in sorted(syllables.items())]
        return {"norm_text": written, "guessed": [], "syllables": tokens}


def pinyin_in(task: Task) -> dict[int, str]:
    return dict(task[PinyinStep]["syllables"]) if PinyinStep in task else {}


def _with_tone(syllable: str) -> str:
    """The trainer writes a neutral tone without a digit."""
    return syllable if syllable[-1:].isdigit() else f"{syllable}5"


def _shared_characters(written: str, text: str) -> dict[int, int]:
    """Give the position in `text` of each Chinese character of its normalised form."""
    return {
        block.a + offset: block.b + offset
        for block in Indel.opcodes(written, text).as_matching_blocks()
        for offset in range(block.size)
        if _CHARACTER.match(written[block.a + offset])
    }


def _spoken(text: str, readings: Mapping[int, str]) -> dict[int, str]:
    """Keep the readings that are not the trainer's. Like it, raise a third tone before another in a word."""
    spoken, start = {}, 0
    for word in cut(text) if readings else ():
        usual = list(map(_with_tone, syllables_of(word, sandhi=False)))
        said = [readings.get(position, one) for position, one in enumerate(usual, start)]
        for offset, (one, following) in enumerate(zip(said, [*said[1:], ""], strict=True)):
            if one != usual[offset]:
                is_raised = one.endswith("3") and following.endswith("3")
                spoken[start + offset] = f"{one[:-1]}2" if is_raised else one
        start += len(word)
    return spoken
