"""From recordings to pieces: one pass finds their spans, and another writes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxprep.audio import filters
from voxprep.audio.decode import Samples, Seconds, Stream, open_stream
from voxprep.audio.float_wav import encode_float_wav
from voxprep.audio.load import SILENT_PEAK, refuse_silence
from voxprep.audio.resample import resample, resample_blocks
from voxprep.audio.spans import Span, cut, hop_energies
from voxprep.corpus.clip import Clip
from voxprep.engine.stages import Made, PlainStep, Split, Step, Task
from voxprep.errors import ClipError
from voxprep.models.placement import Placement
from voxprep.targets.rvc import slicer
from voxprep.targets.rvc.files import seconds
from voxprep.targets.rvc.layout import MODEL_RATE, Folders

_HIGH_PASS_HZ, _HIGH_PASS_ORDER = 48, 5
_MAX_PEAK = 2.5
# Levelling blends the piece as it is with the piece brought to this peak.
_LEVELLED_PEAK, _LEVELLED_SHARE = 0.9, 0.75


class Decoding(NamedTuple):
    """How both passes read a recording."""

    rate: int
    quality: str
    high_pass: bool

    @contextmanager
    def open(self, path: Path, span: Seconds | None = None) -> Iterator[Stream]:
        """Blocks at our rate. The stream's `rate` is still the recording's own."""
        with open_stream(path, span) as stream:
            blocks = resample_blocks(stream.blocks, stream.rate, self.rate, self.quality)
            if self.high_pass:
                blocks = filters.high_pass(blocks, self.rate, _HIGH_PASS_HZ, _HIGH_PASS_ORDER)
            yield Stream(stream.rate, blocks)


def span_of(clip: Clip, rate: int) -> Span:
    """In samples. A clip with no end runs past that of any recording."""
    return round((clip.start or 0) * rate), 1 << 62 if clip.end is None else round(clip.end * rate)


@dataclass(frozen=True)
class SliceStep(PlainStep):
    """Its value is the pieces' spans and the recording's own rate. No `piece_seconds`, no cuts."""

    name = "slice"
    revision = 2
    reads_audio = True
    decoding: Decoding
    piece_seconds: float | None

    def cost(self, task: Task) -> float:
        return 0.003 + task.clip.source.stat().st_size / 2e7

    def make(self, task: Task, out: Path) -> Made:
        rate = self.decoding.rate
        hop, (first, _) = round(rate * slicer.HOP_SECONDS), span_of(task.clip, rate)
        with self.decoding.open(task.clip.source, task.clip.span) as stream:
            energies, length, peak = hop_energies(stream.blocks, hop)
        refuse_silence(length, peak)
        spans = [(0, length)]
        if self.piece_seconds:
            stretches = slicer.stretches(energies, hop, length)
            spans = [span for one in stretches for span in slicer.windows(one, rate, self.piece_seconds)]
        return Made({"spans": [[first + a, first + b] for a, b in spans], "source_rate": stream.rate})


@dataclass(frozen=True)
class Pieces(Split):
    name = "pieces"
    rate: int

    def needs(self) -> tuple[str, ...]:
        return ("slice",)

    def pieces(self, task: Task) -> Iterator[Clip]:
        clip = task.clip
        for number, (start, end) in enumerate(task.values["slice"]["spans"]):
            yield replace(clip, name=f"{clip.name}_{number}", start=start / self.rate, end=end / self.rate)


@dataclass(frozen=True)
class AudioStep(Step[None]):
    """Writes each piece at the trainer's rate and at 16 kHz.

    A pass always begins at the recording's start, so a piece's bytes do not depend on which others are due.
    """

    name = "audio"
    revision = 2
    reads_audio = True
    decoding: Decoding
    level: bool
    folders: Folders

    def files(self, clip: Clip) -> tuple[str, ...]:
        return self.folders.wav(clip.name), self.folders.wav_16k(clip.name)

    def cost(self, task: Task) -> float:
        return 0.002 + 0.002 * seconds(task.clip)

    def group(self, clip: Clip) -> str:
        return str(clip.source)

    def load(self, placement: Placement, first: Task, out: Path) -> None:
        return None

    def run(self, model: None, tasks: Sequence[Task], out: Path) -> Iterator[Made | ClipError]:
        for clips in _passes([task.clip for task in tasks]):
            spans = [span_of(clip, self.decoding.rate) for clip in clips]
            with self.decoding.open(clips[0].source) as stream:
                # A span was measured by seeking, which may put the recording's end a few samples later.
                blocks = chain(stream.blocks, [np.zeros(self.decoding.rate // 100, np.float32)])
                for clip, samples in zip(clips, cut(blocks, spans), strict=True):
                    peak = float(np.abs(samples).max())
                    yield _objection(peak) or self._made(clip, samples, peak)

    def _made(self, clip: Clip, samples: Samples, peak: float) -> Made:
        if self.level:
            samples = samples * np.float32(_LEVELLED_SHARE * _LEVELLED_PEAK / peak + 1 - _LEVELLED_SHARE)
        rate = self.decoding.rate
        copy = resample(samples, rate, MODEL_RATE, self.decoding.quality)
        wavs = encode_float_wav(samples, rate), encode_float_wav(copy, MODEL_RATE)
        return Made(None, dict(zip(self.files(clip), wavs, strict=True)))


def _passes(clips: Sequence[Clip]) -> list[list[Clip]]:
    """Runs of clips that follow one another in one recording."""
    runs = [[clips[0]]]
    for clip in clips[1:]:
        before = runs[-1][-1]
        if clip.source != before.source or (clip.start or 0) < (before.start or 0):
            runs.append([])
        runs[-1].append(clip)
    return runs


def _objection(peak: float) -> ClipError | None:
    if peak < SILENT_PEAK:
        return ClipError("silent", "The piece is silent (its peak is below -80 dBFS). Cut the silence out.")
    if peak > _MAX_PEAK:
        return ClipError(
            "too-loud",
            f"The piece peaks at {peak:.2f} times full scale, and the trainer takes at most {_MAX_PEAK}. "
            "Lower the recording's level.",
        )
    return None
