"""Finds the sounds of each clip's text, whatever the trainer, and those that a set lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from voxprep.clip import Clip
from voxprep.engine.run import Run
from voxprep.engine.stages import Task
from voxprep.errors import VoxprepError
from voxprep.languages import LANGUAGES
from voxprep.stages.pronounce import Spelled, SpellStep, spell
from voxprep.text.dictionaries import dictionary_versions, sounds_of
from voxprep.text.lexicon import Lexicon

_FIRST_CLIPS = 500
_KOREAN = "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎㅏㅐㅑㅓㅔㅕㅗㅘㅛㅜㅝㅟㅠㅡㅣ"


class Sounded(Spelled):
    sounds: str
    """Phones without stress or tone, joined by spaces."""


@dataclass(frozen=True)
class SoundStep(SpellStep[Sounded]):
    name = "sounds"

    def applies(self, clip: Clip) -> bool:
        return bool(clip.text) and _can_pronounce(clip.language)

    def process(self, task: Task) -> Sounded:
        spelled = spell(task.clip.text or "", task.clip.language or "", self.lexicon)
        labels = (phone[0].rstrip("0123456") for _, _, phones, _ in spelled["words"] for phone in phones)
        return {"norm_text": spelled["norm_text"], "guessed": [], "sounds": " ".join(labels)}


@cache
def _can_pronounce(language: str | None) -> bool:
    try:
        return language in LANGUAGES and bool(dictionary_versions(language))
    except VoxprepError:
        return False


def sounds_in(task: Task) -> Sequence[str]:
    """Give a clip's sounds in order. Where its language has no front end, its letters stand for them."""
    if SoundStep(Lexicon()).applies(task.clip):
        return task[SoundStep]["sounds"].split() if SoundStep in task else ()
    return [letter for letter in (task.clip.text or "").casefold() if letter.isalpha()]


def _inventory(language: str) -> set[str]:
    if language == "zh":
        # The others are the trainers' spellings of these in certain syllables.
        return {sound for sound in sounds_of("zh") if sound.islower()} - {"i0", "ir"}
    return set(_KOREAN if language == "ko" else sounds_of(language))


def missing_sounds(kept: Sequence[Task], lexicon: Lexicon, run: Run) -> dict[str, list[str]]:
    """Give the sounds that no clip has, by language. It pronounces no more clips than it takes to know."""
    step, missing = SoundStep(lexicon), {}
    languages: defaultdict[str, list[Clip]] = defaultdict(list)
    for task in filter(lambda task: step.applies(task.clip), kept):
        languages[task.clip.language or ""].append(task.clip)
    for language, clips in sorted(languages.items()):
        if not (lacking := _inventory(language)):
            continue
        done = 0
        while lacking and (more := clips[done : done + max(done, _FIRST_CLIPS)]):
            for item in run.beside(step, more):
                lacking.difference_update(sounds_in(item.task()))
            done += len(more)
        missing[language] = sorted(lacking)
    return missing
