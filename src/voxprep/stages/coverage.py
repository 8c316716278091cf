"""Finds the sounds of each clip's text, whatever the trainer, and those that a set lacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

from voxprep.blocks.sequence import Blocks, facts
from voxprep.clip import Clip
from voxprep.clips import as_blocks, kinds
from voxprep.engine.items import Item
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


def missing_sounds(clips: Sequence[Clip], lexicon: Lexicon, run: Run) -> dict[str, list[str]]:
    """Give the sounds that no clip has, by language. It pronounces no more clips than it takes to know."""
    step, missing, every = SoundStep(lexicon), {}, as_blocks(run.store, clips)
    for language in sorted({clip.language or "" for clip in kinds(every) if step.applies(clip)}):
        if not (lacking := _inventory(language)):
            continue
        rounds = (
            own.view(partial(_between, start, end))
            for own in (block.view(partial(_spoken_in, language)) for block in every.blocks)
            for start, end in pairwise([0, *_doubling(len(own))])
        )
        done = 0
        while lacking:
            more, room = [], max(done, 1)
            for block in rounds:
                more.append(block)
                if (room := room - len(block)) <= 0:
                    break
            if not more:
                break
            lacking.difference_update(*facts(run.beside(step, Blocks(run.store, more)), _sounds))
            done += sum(map(len, more))
        missing[language] = sorted(lacking)
    return missing


def _doubling(count: int) -> Iterator[int]:
    end = _FIRST_CLIPS
    while end < count:
        yield end
        end *= 2
    yield count


def _between(start: int, end: int, clips: list[Clip]) -> list[Clip]:
    return clips[start:end]


def _spoken_in(language: str, clips: list[Clip]) -> list[Clip]:
    return [clip for clip in clips if clip.language == language and clip.text]


def _sounds(items: list[Item]) -> list[str]:
    return sorted({sound for item in items for sound in sounds_in(item.task())})
