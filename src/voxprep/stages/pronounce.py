"""Pronounces a clip's text: what all trainers' phoneme steps share, and the aligner's own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, TypedDict, TypeVar

from voxprep.blocks.sequence import facts
from voxprep.clip import Clip
from voxprep.engine.fingerprints import digest
from voxprep.engine.stages import Step, Task, results_of
from voxprep.errors import InputError
from voxprep.models.aligner.sounds import Phone, SpokenWord
from voxprep.models.locate import ModelFiles
from voxprep.text import front_end
from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.choices import Chooser
from voxprep.text.dictionaries import dictionary_versions
from voxprep.text.lexicon import Lexicon
from voxprep.text.resources import G2pwFiles, Resources
from voxprep.text.words import Utterance


class Spelled(TypedDict):
    norm_text: str
    guessed: list[str]
    """The words whose pronunciation no dictionary gave."""


Result = TypeVar("Result", bound=Spelled)


@dataclass(frozen=True)
class SpellStep(Step[Result]):
    """Pronounces a clip's text. Of the lexicon, only the entries for its own words enter the fingerprint."""

    name = "phonemes"
    revision = 3
    value_is_all = True
    chinese: ClassVar[ChineseConventions] = ChineseConventions()
    """How it says a Chinese number, where there are several ways."""
    lexicon: Lexicon = field(compare=False)

    def reads(self, clip: Clip, value: Result | None) -> Any:
        if value is None:
            # With no normalised text to go by, any entry may be the one that mends a skipped clip.
            entries: Any = self._whole_lexicon
        else:
            entries = self.lexicon.affecting(clip.text or "", value["norm_text"])
        return [clip.text, clip.language, dictionary_versions(clip.language or ""), entries, *clip.readings]

    def lexicon_for(self, clip: Clip) -> Lexicon:
        """Give the lexicon together with the clip's own readings."""
        return self.lexicon.for_line(Chooser(dict(clip.readings)))

    @property
    def polyphone_model(self) -> ModelFiles | None:
        """The G2PW model, if the step has one in a field `g2pw`."""
        return getattr(self, "g2pw", None)

    def pronounces(self, language: str, word: str | None = None) -> bool:
        """Tell whether what it writes follows the readings of this language's words, or of one of them."""
        return True

    def read(self, text: str, language: str, chooser: Chooser) -> Utterance:
        """Pronounce a text in the front end's notation, with the first choices that this step makes."""
        lexicon, model = self.lexicon.for_line(chooser), self.polyphone_model
        if language == "zh":
            from voxprep.text import mandarin
            from voxprep.text.mandarin.tones import ToneConventions

            resources = Resources(lexicon, G2pwFiles(*model.files) if model else None)
            return mandarin.pronounce(text, resources, self.chinese, ToneConventions())
        if language == "yue":
            from voxprep.text import cantonese

            return cantonese.pronounce(text, Resources(lexicon), self.chinese)
        return front_end(language).read(text, lexicon)

    @cached_property
    def _whole_lexicon(self) -> str:
        return digest(self.lexicon.entries)

    def cost(self, task: Task) -> float:
        return 0.001


def require_text(clips: Iterable[Clip], target: str, supported: Iterable[str]) -> None:
    """Stop unless every clip has a transcript, and the front end of its language is installed."""
    languages = set()
    for clip in clips:
        if clip.text is None or clip.language is None:
            raise InputError(
                f"{target} needs transcripts, and the input has recordings only. "
                "Give a list of path|speaker|language|text lines."
            )
        languages.add(clip.language)
    for language in languages.intersection(supported):
        dictionary_versions(language)


def guessed_words(tasks: Sequence[Task], step: type[SpellStep[Result]]) -> dict[str, int]:
    """Count the words whose pronunciation was guessed, the commonest first."""

    def words(own: list[Task]) -> list[str]:
        return [word.lower() for spelled in results_of(step, own) for word in spelled["guessed"]]

    return dict(Counter(chain.from_iterable(facts(tasks, words))).most_common())


class Pronounced(Spelled):
    words: list[tuple[int, int, list[list[str]], bool]]
    """Each word's span of `norm_text`, its phones as a label and sounds, and whether a mark follows."""


@dataclass(frozen=True)
class WordStep(SpellStep[Pronounced]):
    name = "pronunciations"

    def process(self, task: Task) -> Pronounced:
        return spell(task.clip.text or "", task.clip.language or "", self.lexicon_for(task.clip))


def spell(text: str, language: str, lexicon: Lexicon) -> Pronounced:
    return pronounced(front_end(language).read(text, lexicon))


def pronounced(utterance: Utterance) -> Pronounced:
    from voxprep.models.aligner.inventory import phones_of

    words = []
    for word in utterance.words:
        if phones := phones_of(word):
            words.append((word.start, word.end, [[phone.label, *phone.sounds] for phone in phones], False))
        elif words:
            words[-1] = (*words[-1][:3], True)
    guessed = [word.text for word in utterance.words if word.guessed]
    return {"norm_text": utterance.text, "words": words, "guessed": guessed}


def spoken_words(value: Pronounced) -> list[SpokenWord]:
    """Give the words as the aligner takes them."""
    return [
        SpokenWord(tuple(Phone(label, tuple(sounds)) for label, *sounds in phones), before_mark)
        for _, _, phones, before_mark in value["words"]
    ]
