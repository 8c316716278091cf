"""Runs the recogniser on windows, each of which holds the phrases of one recording or of several."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from voxprep.clip import Clip
from voxprep.engine.stages import Model, Part, Step, Task, Value
from voxprep.errors import ClipError, setting
from voxprep.languages import describe, language_among, language_named
from voxprep.models.locate import ModelFiles
from voxprep.models.placement import Placement
from voxprep.models.recognisers import Heard, Needs, Recogniser, recogniser_type
from voxprep.stages.cut.phrases import Phrase
from voxprep.stages.transcribe.hints import misheard
from voxprep.stages.transcribe.transcript import NO_CUT, Said, is_doubtful
from voxprep.stages.transcribe.windows import Window, assemble
from voxprep.stages.transcribe.words import share_out

BEAMS = 5
_USUAL_OPERATIONS_PER_SECOND = 8e10
_LONG_SECONDS, _VERY_LONG_SECONDS = 120, 2 * 3600
_LIKELY = 0.005


@dataclass(frozen=True)
class RecogniserStep(Step[Value, Model]):
    """Runs the recogniser that `asr` holds, on the parts of an `InParts`."""

    accelerated = True
    reads_audio = True
    needs = (Part,)
    threads = 6
    asr: ModelFiles

    @cached_property
    def _demands(self) -> Needs:
        return recogniser_type(self.asr).needs(self.asr)

    def memory_bytes(self) -> int:
        return self._demands.memory_bytes

    def cost(self, task: Task) -> float:
        return self._demands.operations / _USUAL_OPERATIONS_PER_SECOND

    def least_batch(self, threads: int) -> int:
        """Decoding waits for the weights to be read, which the windows of a thread's batch then share."""
        return threads * (6 if self._demands.operations < 5 * _USUAL_OPERATIONS_PER_SECOND else 3)

    def forecast(self, count: int, operations_per_second: float) -> str | None:
        if (seconds := count * self._demands.operations / operations_per_second) < _LONG_SECONDS:
            return None
        hours, minutes = divmod(round(seconds / 60), 60)
        length = f"{hours:,} h {minutes} min" if hours else f"{minutes} min"
        told = f"The {self.name} step will take about {length} on this machine."
        if seconds < _VERY_LONG_SECONDS or self._demands.operations < 10 * _USUAL_OPERATIONS_PER_SECOND:
            return told
        parakeet, small = (
            setting("model", {self.asr.role: name})
            for name in ("nvidia/parakeet-tdt-0.6b-v3", "openai/whisper-small")
        )
        return (
            f"{told} For 25 European languages, {parakeet} is about twice as fast. For any other, "
            f"{small} is several times as fast, with more errors."
        )


class Asked(NamedTuple):
    """What a window is to hold: the phrases of each of its clips, and their language if it is known."""

    phrases: Sequence[Sequence[Phrase]]
    language: str | None
    has_script: bool


class Answer(TypedDict):
    """What was heard of one clip in one window."""

    said: list[Said]
    languages: dict[str, float]
    """The likely ones, if the language was detected."""
    unguided: list[str]
    """The texts from before the lexicon had a say. The window's own is with its first clip."""


@dataclass
class _Hearing:
    asked: Asked
    window: Window
    encoded: Any
    detected: list[dict[str, float]]
    language: str

    def shared_out(self, heard: Heard) -> list[Said]:
        phrases = [phrase for own in self.asked.phrases for phrase in own]
        spans = [span for own in self.window.spans for span in own]
        said = share_out(heard, self.language, self.window.samples, phrases, spans)
        # A word that lies across two recordings may be either's, so neither text is known to be whole.
        for first in accumulate(map(len, self.asked.phrases[:-1])):
            if said[first - 1]["phrase"][3] == NO_CUT:
                said[first - 1]["finished"] = said[first]["finished"] = False
        return said


@dataclass(frozen=True)
class HearStep(RecogniserStep[list[Answer], Recogniser]):
    """Transcribes each window. `names` are the lexicon's words, by language."""

    name = "transcripts"
    revision = 2
    beams = 1
    names: Mapping[str, Sequence[str]] = field(compare=False)

    def reads(self, clip: Clip, value: list[Answer] | None) -> Any:
        """A new entry in the lexicon counts only for the windows that seem to hold it."""
        found = [
            misheard(self.names.get(answer["said"][0]["language"], ()), text, answer["said"][0]["language"])
            for answer in (value or () if self.names else ())
            for text in answer["unguided"]
        ]
        return found if any(found) else None

    def model_key(self) -> object:
        return self.asr

    def load(self, placement: Placement, first: Task, out: Path) -> Recogniser:
        return recogniser_type(self.asr).load(self.asr, placement)

    def run(self, model: Recogniser, tasks: Sequence[Task], out: Path) -> Iterator[list[Answer] | ClipError]:
        for first in range(0, len(tasks), model.batch_size):
            yield from self.hear(model, [task[Part] for task in tasks[first : first + model.batch_size]])

    def hear(self, model: Recogniser, parts: Sequence[Part[Asked]]) -> Iterator[list[Answer] | ClipError]:
        windows = [assemble(zip((c.audio for c in p.clips), p.data.phrases, strict=True)) for p in parts]
        encoded = model.encode([window.samples for window in windows])
        hearings = [_begin(model, p.data, *rest) for p, *rest in zip(parts, windows, encoded, strict=True)]
        heard: dict[int, Heard] = {}
        codes = [_code(model, hearing) for hearing in hearings]
        for code in sorted(filter(None, set(codes))):
            rows = [row for row, own in enumerate(codes) if own == code]
            prompt = _prompts(code)[0]
            texts = model.transcribe([encoded[row] for row in rows], code, prompt, self.beams)
            heard.update(zip(rows, texts, strict=True))
        for row, (hearing, own_code) in enumerate(zip(hearings, codes, strict=True)):
            yield (
                self._answers(model, hearing, own_code, heard[row])
                if own_code
                else _unknown(hearing.language)
            )

    def _answers(self, model: Recogniser, hearing: _Hearing, code: str, heard: Heard) -> list[Answer]:
        language, said = hearing.language, hearing.shared_out(heard)
        first_prompt, other_prompt = _prompts(code)
        is_stray = any(one["stray"] for one in said)
        is_doubted = self.beams == 1 and _doubted(said) > _doubted(said, all_of_it=True) / 4
        if model.takes_prompts and (is_stray or is_doubted):
            # Whisper may copy a prompt into a gap, so none is added without cause.
            (again,) = model.transcribe(
                [hearing.encoded], code, other_prompt if is_stray else first_prompt, BEAMS
            )
            said = min(said, hearing.shared_out(again), key=_doubted)
        unguided = "".join(word for one in said for word in one["words"])
        if model.takes_prompts and (names := misheard(self.names.get(language, ()), unguided, language)):
            prompt = f"{first_prompt} {', '.join(names)}.".strip()
            (again,) = model.transcribe([hearing.encoded], code, prompt, self.beams)
            said = [
                _guided(old, new, names) for old, new in zip(said, hearing.shared_out(again), strict=True)
            ]
        answers: list[Answer] = []
        for phrases, languages in zip(hearing.asked.phrases, hearing.detected, strict=True):
            own, said = said[: len(phrases)], said[len(phrases) :]
            answers.append(Answer(said=own, languages=languages, unguided=[] if answers else [unguided]))
        return answers


def _begin(model: Recogniser, asked: Asked, window: Window, encoded: Any) -> _Hearing:
    if asked.language:
        return _Hearing(asked, window, encoded, [{} for _ in asked.phrases], asked.language)
    spans = [(own[0][0], own[-1][1]) for own in window.spans]
    detected = [
        {language_named(code) or code: round(share, 3) for code, share in shares.items() if share > _LIKELY}
        for shares in model.detect(encoded, spans)
    ]
    votes: Counter[str] = Counter()
    for shares, (start, end) in zip(detected, spans, strict=True):
        votes.update({code: share * (end - start) for code, share in shares.items()})
    return _Hearing(asked, window, encoded, detected, votes.most_common(1)[0][0])


def _code(model: Recogniser, hearing: _Hearing) -> str | None:
    """Give the recogniser's code for a window's language. To follow a script, a near one will do."""
    near = describe(hearing.language).heard_as if hearing.asked.has_script else None
    return language_among(hearing.language, model.languages) or (
        near and language_among(near, model.languages)
    )


def _prompts(code: str) -> tuple[str, str]:
    """Give the usual prompt, and that for a text with a stray character."""
    first, *others = describe(language_named(code) or code).prompts
    return first, next(iter(others), first)


def _unknown(language: str) -> ClipError:
    return ClipError(
        "asr-language",
        f"This recogniser does not know the language {language!r}. Name one that does with "
        f"{setting('model', {'asr': 'WHERE'})}, or give the text.",
    )


def _doubted(said: Sequence[Said], *, all_of_it: bool = False) -> float:
    """Count the seconds of speech that are in doubt."""
    return sum(one["phrase"][2] for one in said if all_of_it or is_doubtful(one))


def _guided(old: Said, new: Said, names: Sequence[str]) -> Said:
    """Take a phrase from the guided text only where that gives it one of the names."""
    before, after = ("".join(said["words"]).casefold() for said in (old, new))
    gained = any(name.casefold() in after and name.casefold() not in before for name in names)
    is_alike = abs(len(after) - len(before)) <= max(map(len, names))
    return new if gained and is_alike and not is_doubtful(new) else old
