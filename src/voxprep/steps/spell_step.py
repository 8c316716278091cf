"""What the phoneme steps of all trainers share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from voxprep.corpus.clip import Clip
from voxprep.engine.fingerprints import digest
from voxprep.engine.stages import PlainStep, Task
from voxprep.errors import InputError
from voxprep.text.dictionaries import dictionary_versions
from voxprep.text.lexicon import Lexicon


@dataclass(frozen=True)
class SpellStep(PlainStep):
    """Its value must have `norm_text` and `guessed`. Of the lexicon, only a clip's own words count."""

    name = "phonemes"
    lexicon: Lexicon = field(compare=False)

    def reads(self, clip: Clip, value: Any) -> Any:
        if value is None:
            # With no normalised text to go by, any entry may be the one that mends a skipped clip.
            entries: Any = self._whole_lexicon
        else:
            entries = self.lexicon.affecting(clip.text or "", value["norm_text"])
        return [clip.text, clip.language, dictionary_versions(clip.language or ""), entries]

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


def guessed_words(tasks: Iterable[Task], step: str = SpellStep.name) -> dict[str, int]:
    """The words whose pronunciation was guessed, the commonest first."""
    values = (task.values[step] for task in tasks if step in task.values)
    return dict(Counter(word.lower() for value in values for word in value["guessed"]).most_common())
