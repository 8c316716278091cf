"""The two passes of recognition: every phrase once, and again what was doubtful or in the wrong language."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, groupby
from typing import Any, NamedTuple

from voxprep.clip import Clip
from voxprep.engine.stages import InParts, Part, Stage, Task
from voxprep.errors import UsageError, setting
from voxprep.models.locate import ModelFiles
from voxprep.models.recognisers import recogniser_type
from voxprep.stages.cut.phrases import Phrase, PhraseStep
from voxprep.stages.transcribe.hear import Answer, Asked, HearStep
from voxprep.stages.transcribe.retry import HearAgainStep
from voxprep.stages.transcribe.transcript import Said, Transcript, better, is_doubtful
from voxprep.stages.transcribe.windows import FULL, divide, pack, seconds_of

# Below this probability, a window is not in its recording's language, nor a brief file in its window's.
_UNLIKELY = 0.02
# Longer files are told more surely.
_DOUBTFUL, _BRIEF_SECONDS = 0.2, 2.0
# Whisper passes over less in a window that is half full, and no script's text is then too long for it.
_RETRY_ROOM = 16.0
_BRIEF = 0.05


class _Share(NamedTuple):
    clip: Clip
    language: str | None
    phrases: Sequence[Phrase]

    @property
    def name(self) -> str:
        return f"{self.clip.name}@{self.phrases[0].start}"


def _part(shares: Sequence[_Share]) -> Part[Asked]:
    first = shares[0]
    asked = Asked([share.phrases for share in shares], first.language, first.clip.script)
    return Part(first.name, [share.clip for share in shares], asked)


def _windows(shares: Iterable[_Share], room: float) -> Iterator[Part[Asked]]:
    """Give a long recording windows of its own, and pack the short ones of each language."""
    short: defaultdict[tuple[str | None, bool], list[_Share]] = defaultdict(list)
    for share in shares:
        if seconds_of(share.phrases) <= room:
            short[share.language, share.clip.script].append(share)
        else:
            yield from (_part([share._replace(phrases=own)]) for own in divide(share.phrases, room))
    for alike in short.values():
        yield from map(_part, pack(alike, lambda one: one.name, lambda one: seconds_of(one.phrases), room))


class _Transcribed(InParts[Transcript]):
    @classmethod
    def encode(cls, value: Transcript) -> Any:
        return vars(value)

    @classmethod
    def decode(cls, stored: Any) -> Transcript:
        return Transcript(**stored)


class FirstPass(_Transcribed):
    needs = (PhraseStep,)

    def applies(self, task: Task) -> bool:
        return PhraseStep in task

    def split(self, tasks: Sequence[Task]) -> Iterator[Part[Asked]]:
        return _windows((_Share(t.clip, t.clip.language, t[PhraseStep].phrases) for t in tasks), FULL)

    def join(self, task: Task, values: Sequence[Answer]) -> Transcript:
        language = task.clip.language or _language(values)
        said: list[Said] = []
        for answer in values:
            is_foreign = bool(answer["languages"]) and answer["languages"].get(language, 0) < _UNLIKELY
            said[-1:] = [_before(last, answer["said"][0]) for last in said[-1:]]
            said += [{**one, "foreign": True} if is_foreign else one for one in answer["said"]]
        return Transcript(language, said)


def _language(answers: Sequence[Answer]) -> str:
    heard_as = answers[0]["said"][0]["language"]
    is_brief = sum(said["phrase"][2] for said in answers[0]["said"]) < _BRIEF_SECONDS
    if len(answers) == 1 and answers[0]["languages"].get(heard_as, 0) >= (
        _UNLIKELY if is_brief else _DOUBTFUL
    ):
        return heard_as
    votes: Counter[str] = Counter()
    for answer in answers:
        speech = sum(said["phrase"][2] for said in answer["said"]) + 0.01
        votes.update({code: share * speech for code, share in answer["languages"].items()})
    return votes.most_common(1)[0][0]


class Transcribed(_Transcribed):
    """The second pass, whose result is the recording's transcript."""

    needs = (FirstPass, PhraseStep)

    def applies(self, task: Task) -> bool:
        return FirstPass in task

    def split(self, tasks: Sequence[Task]) -> Iterator[Part[Asked]]:
        shares = []
        for task in tasks:
            first = task[FirstPass]
            if phrases := list(compress(task[PhraseStep].phrases, _due(first))):
                shares.append(_Share(task.clip, first.language, phrases))
        return _windows(shares, _RETRY_ROOM)

    def join(self, task: Task, values: Sequence[Answer]) -> Transcript:
        first = task[FirstPass]
        again = {said["phrase"][0]: said for answer in values for said in answer["said"]}
        said: list[Said] = []
        for is_retried, run in groupby(first.said, lambda old: old["phrase"][0] in again):
            old = list(run)
            new = [again[one["phrase"][0]] for one in old] if is_retried else old
            is_misheard = any(one["language"] != first.language for one in old)
            said += better(old, new) if is_retried and not is_misheard else new
        return Transcript(first.language, said)


def _before(said: Said, after: Said) -> Said:
    """A recogniser ends a window with a full stop even where the sentence goes on."""
    last, following = "".join(said["words"][-1:]), "".join(after["words"][:1]).lstrip()
    if following[:1].islower() and re.search(r"\w{4}\.$", last):
        return {**said, "words": [*said["words"][:-1], f"{last[:-1]},"]}
    return said


def _due(first: Transcript) -> list[bool]:
    """Mark the phrases to hear again. A word beside a brief pause may lie on its wrong side, so both go."""
    said = first.said
    own = [not s.get("foreign") and (s["language"] != first.language or is_doubtful(s)) for s in said]
    due = list(own)
    for at in range(1, len(said)):
        if said[at]["phrase"][0] - said[at - 1]["phrase"][1] < _BRIEF and (own[at - 1] or own[at]):
            due[at - 1] = due[at] = True
    return [is_due and not one.get("foreign") for is_due, one in zip(due, said, strict=True)]


def transcription(
    vad: ModelFiles, asr: ModelFiles, names: Mapping[str, Sequence[str]], clips: Iterable[Clip]
) -> list[Stage]:
    """Give the stages whose last result is `Transcribed`. `names` are the words to listen for."""
    if asr.files and not recogniser_type(asr).detects_language and not all(c.language for c in clips):
        raise UsageError(f"{asr.origin} does not say which language it hears. Give {setting('language')}.")
    return [PhraseStep(vad), FirstPass(HearStep(asr, names)), Transcribed(HearAgainStep(asr, names))]
