"""Carries an earlier set's cleaned audio, and what its models held against each clip, into this set."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from voxprep.audio.wav import encode_float_wav
from voxprep.clip import Audio, Clip, Sound
from voxprep.engine.atomic import WORK_FOLDER, digest_of
from voxprep.engine.fingerprints import digest
from voxprep.engine.stages import Output, Pieces, Rewrite, Step, Task
from voxprep.stages.edit.spans import SLACK, Interval

_FADE_SECONDS = 0.01


class Earlier(NamedTuple):
    """A clip of the earlier set. `cleaned` is its changed audio, and `doubts` has its flags by cause."""

    clip: Clip
    cleaned: Audio | None
    doubts: Mapping[str, str]


class EarlierClips:
    """The earlier set's clips of one recording, found by time."""

    def __init__(self, clips: Iterable[Earlier]) -> None:
        self._clips = sorted(clips, key=_start)
        self._longest = max(Interval.of(one.clip).length for one in self._clips)

    def within(self, clip: Clip) -> list[Earlier]:
        """Give the same clip if there is one, and else those that it overlaps."""
        span = Interval.of(clip)
        first, last = (
            bisect_left(self._clips, t, key=_start) for t in (span.start - self._longest, span.end)
        )
        near = [one for one in self._clips[first:last] if one.clip.selection == clip.selection]
        same = [one for one in near if Interval.of(one.clip) == span]
        return same[:1] or [one for one in near if span.overlap(Interval.of(one.clip)) > SLACK]


def _start(one: Earlier) -> float:
    return one.clip.start or 0


class Inherited(TypedDict):
    audio: NotRequired[tuple[str, float]]
    """The digest and the seconds of the cleaned audio."""
    doubts: dict[str, str]


@dataclass(frozen=True)
class InheritStep(Step[Inherited]):
    """Copies the cleaned audio, so that this set plays and updates without the earlier one's files.

    If that set had `pieces`, the time between them was silent, and is left so in a cleaned clip.
    """

    name = "inherited"
    reads_audio = True
    pieces: bool
    earlier: Mapping[Path, EarlierClips] = field(compare=False)
    """By recording. Only those need be here of which some clip was cleaned or doubted."""

    def _within(self, clip: Clip) -> list[Earlier]:
        return self.earlier[clip.source].within(clip) if clip.source in self.earlier else []

    def applies(self, clip: Clip) -> bool:
        return any(one.cleaned or one.doubts for one in self._within(clip))

    def reads(self, clip: Clip, value: Inherited | None) -> Any:
        parts = [
            (e.clip.origin.span, e.cleaned and (e.cleaned.digest, e.cleaned.span)) for e in self._within(clip)
        ]
        return parts, self._doubts(clip)

    def _doubts(self, clip: Clip) -> dict[str, str]:
        return {
            cause: message
            for one in self._within(clip)
            for cause, message in one.doubts.items()
            if cause != "transcript" or one.clip.text == clip.text
        }

    def files(self, clip: Clip) -> tuple[str, ...]:
        return (f"{WORK_FOLDER}/audio/{digest([self.name, clip.name])}.wav",)

    def process(self, task: Task) -> Output[Inherited]:
        clip, parts = task.clip, self._within(task.clip)
        if not any(one.cleaned for one in parts):
            return Output({"doubts": self._doubts(clip)})
        first = parts[0]
        sound = (
            first.cleaned.load() if first.cleaned and first.clip.origin == clip.origin else self._laid(clip)
        )
        wav = encode_float_wav(*sound)
        audio = digest_of(wav), len(sound.samples) / sound.rate
        return Output({"audio": audio, "doubts": self._doubts(clip)}, {self.files(clip)[0]: wav})

    def _laid(self, clip: Clip) -> Sound:
        """Lay the earlier clips over the recording, each at its own time. Where they overlap, they fade."""
        original, rate = clip.audio.load()
        total, weights = np.zeros(len(original)), np.zeros(len(original))
        for one in self._within(clip):
            samples = one.cleaned.load(rate).samples if one.cleaned else original
            at = round(((one.clip.start or 0) - (clip.start or 0)) * rate)
            size = len(samples) if one.cleaned else round(one.clip.origin.declared_seconds() * rate)
            places = np.arange(max(at, 0), min(at + size, len(original)))
            weight = np.minimum(np.minimum(places - at + 1, at + size - places), _FADE_SECONDS * rate)
            total[places] += weight * samples[places - at if one.cleaned else places]
            weights[places] += weight
        rest = np.zeros(len(original)) if self.pieces else original.astype(np.float64)
        return Sound(np.divide(total, weights, out=rest, where=weights > 0).astype(np.float32), rate)


def inherited_doubts(task: Task) -> dict[str, str]:
    """Give the messages of the earlier set's flags, by cause."""
    return task[InheritStep]["doubts"] if InheritStep in task else {}


@dataclass(frozen=True)
class TakeInherited(Rewrite):
    """Makes the copy the clip's audio."""

    needs = (InheritStep,)
    step: InheritStep = field(compare=False)
    out: Path

    def rewrite(self, task: Task) -> Pieces:
        clip, inherited = task.clip, task.get(InheritStep)
        if not inherited or "audio" not in inherited:
            return [clip]
        content, seconds = inherited["audio"]
        return [replace(clip, replacement=Audio(self.out / self.step.files(clip)[0], 0.0, seconds, content))]

    def predict(self, clip: Clip) -> Clip:
        return replace(clip, replacement=replace(clip.audio, digest="unknown"))
