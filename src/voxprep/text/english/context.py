"""A word's neighbours, and what they say about its part of speech."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from voxprep.text.english import numbers
from voxprep.text.english.rules import word_set

DETERMINERS = word_set("a an the my your his its our their every each another any some no whose")
POINTERS = word_set("this that these those her")
SUBJECTS = word_set("i you we they who")
SINGULAR_SUBJECTS = word_set("he she it nobody everyone everybody someone somebody")
OBJECTS = word_set(
    "me him us them it you myself yourself himself herself ourselves themselves everything anything something"
)
MODALS = word_set(
    "to can could will would shall should may might must cannot can't couldn't won't wouldn't shouldn't "
    "mustn't do does did don't doesn't didn't please let's gonna wanna"
)
BE = word_set(
    "am is are was were be been being isn't aren't wasn't weren't i'm you're we're they're it's that's"
)
HAVE = word_set("have has had having haven't hasn't hadn't")
PREPOSITIONS = word_set(
    "of in on at for with from by into onto about without against under over through during between upon per"
)
CONJUNCTIONS = word_set("and or but if when while because as so then which what where how why there")
FUNCTION_WORDS = frozenset().union(
    DETERMINERS, POINTERS, SUBJECTS, SINGULAR_SUBJECTS, OBJECTS, MODALS, BE, HAVE, PREPOSITIONS, CONJUNCTIONS
)
DEGREES = word_set("very most so quite too extremely rather")
NUMBERS = frozenset([*numbers.SMALL, *numbers.TENS])
_ADVERBS = word_set(
    "not never always often also just still sometimes ever even already all both now only soon"
)
_NOT_ADVERBS = word_set(
    "family early daily weekly monthly yearly lovely friendly holy ugly likely july supply"
)
_ADJECTIVES = word_set(
    "new old good bad big small great little long short high low strong weak cold warm hot fresh best first "
    "last next other same own main full real much many more most few several such very too quite heavy huge "
    "large nice fine hard soft deep wide sharp poor rough early daily final major whole"
)
_ADJECTIVE_ENDINGS = ("ous", "ful", "ive", "ical", "ial", "ual", "nal", "able", "ible", "less", "ic", "'s")
_LET = word_set("let lets make makes made help helps helped")
_SENTENCE_ENDS = word_set(". ? ! ; …")
_REACH = 12


@dataclass(frozen=True, slots=True)
class Context:
    """The word at `index` among a line's words and marks. `shouted`: its neighbours are in capitals."""

    words: Sequence[str]
    index: int
    shouted: bool

    def word(self, offset: int = 0) -> str:
        """A neighbour as written, or nothing beyond the line's ends."""
        at = self.index + offset
        return self.words[at] if 0 <= at < len(self.words) else ""

    def lower(self, offset: int) -> str:
        return self.word(offset).lower()

    def outward(self, step: int) -> Iterator[str]:
        """The nearby words of the sentence on one side, in lower case, nearest first."""
        for distance in range(1, _REACH):
            if (word := self.lower(distance * step)) in _SENTENCE_ENDS or not word:
                return
            yield word

    def sentence(self) -> tuple[list[str], int]:
        """The nearby words of the sentence, with this one's index. Capitals that only shout are lowered."""
        start = self.index - sum(1 for _ in self.outward(-1))
        words = self.words[start : self.index + 4]
        return [word.lower() if self.shouted else word for word in words], self.index - start

    def governors(self) -> tuple[str, str]:
        """The two words before, nearest first, passing over adverbs."""
        words = [word for word in self.outward(-1) if not _is_adverb(word)]
        words += ["", ""]
        return words[0], words[1]

    def verb_score(self, inflected: bool = False) -> float:
        """Above zero where a verb is likelier than a noun or adjective. `inflected`: the word has an -s."""
        previous, earlier = self.governors()
        score = _score_of_previous(previous, earlier, inflected) + _score_of_next(
            self.lower(1), self.lower(2)
        )
        if inflected and not previous:
            score -= 3
        return score + _is_adverb(self.lower(-1))


def is_plural(word: str) -> bool:
    if word in ("people", "children", "men", "women", "police"):
        return True
    return word.endswith("s") and not word.endswith(("ss", "us", "is", "'s")) and word not in FUNCTION_WORDS


def _is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and word not in _NOT_ADVERBS)


def _score_of_previous(previous: str, earlier: str, inflected: bool) -> float:
    if previous in DETERMINERS or previous in PREPOSITIONS or previous == "-":
        return -5
    if previous in MODALS or previous in SUBJECTS or previous.endswith(("'ll", "'d")):
        return -2 if inflected and previous in MODALS else 5
    if previous in SINGULAR_SUBJECTS:
        return 5 if inflected or previous != "it" or earlier in MODALS or earlier in _LET else -1
    if previous in _LET or (earlier in _LET and previous in OBJECTS):
        return 3 if previous.startswith("help") or previous in OBJECTS else -2
    if previous in ("that", "which", "this"):
        agrees = inflected or (previous != "this" and is_plural(earlier))
        return 2 if agrees else -3
    if previous in BE or previous in HAVE or previous in POINTERS or previous in _ADJECTIVES:
        return -4
    if previous in numbers.SMALL or previous.endswith(_ADJECTIVE_ENDINGS):
        return -3
    if not previous.isalpha() or previous in CONJUNCTIONS:
        return 0
    if is_plural(previous):
        # "Farms produce", but "she sells produce".
        return -2 if inflected or earlier in SINGULAR_SUBJECTS else 2
    if previous.endswith(("ed", "ing")) or earlier in SUBJECTS or earlier == "to":
        return -2
    # After a singular noun, only a form in -s can be its verb.
    return 0.5 if inflected else -1.5


def _score_of_next(following: str, beyond: str) -> float:
    if following == "of" or following in BE or following in HAVE or following in MODALS - {"to", "please"}:
        return -3
    if following in OBJECTS or following in DETERMINERS or (following in POINTERS and following != "that"):
        return 3
    if following == "that":
        return 1 if beyond not in BE else -1
    return -0.5 if not following.isalpha() else 0
