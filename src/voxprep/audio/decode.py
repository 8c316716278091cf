"""Decodes any audio or video file into blocks of mono float32 samples, whatever its extension."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
import soxr

from voxprep.audio import completeness
from voxprep.audio.container import ByteRange, require_pyav
from voxprep.audio.parts import Part, find_parts
from voxprep.audio.pcm import read_pcm
from voxprep.audio.selection import USUAL, Selection
from voxprep.audio.stream import BLOCK_FRAMES, Block, Quirk, corrupt
from voxprep.audio.stream import Samples as Samples
from voxprep.audio.stream import Seconds as Seconds
from voxprep.errors import ClipError, advice, setting

_UNKNOWN_FRAMES = 1 << 40
_CANCELLED_ENERGY = 0.01
# Subtitles often run a little past the end.
_OVERSHOOT_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Stream:
    """A recording being decoded, at its own sample rate."""

    rate: int
    blocks: Iterator[Samples]


@contextmanager
def open_stream(path: Path, span: Seconds | None = None, selection: Selection = USUAL) -> Iterator[Stream]:
    """Decode in bounded memory. Opening or reading the blocks raises `ClipError` if the file is bad."""
    with open_channels(path, span, selection, set()) as stream:
        yield Stream(stream.rate, _mono(stream.blocks, selection.channels))


@contextmanager
def open_channels(
    path: Path, span: Seconds | None, selection: Selection, quirks: set[Quirk]
) -> Iterator[Stream]:
    """Decode into blocks of `[channels, frames]`, and add to `quirks` what the file needs."""
    with closing(_joined(find_parts(path), span or (0, None), selection, quirks)) as blocks:
        rate, _, start = next(blocks)
        samples = _at_rate(blocks, rate, quirks)
        yield Stream(rate, _spanned(samples, round(start * rate), span, rate) if span else samples)


def declared_duration(path: Path) -> float:
    """Return a recording's length in seconds without decoding it, or 0 if the file is bad."""
    with suppress(OSError, ClipError):
        return sum(map(_declared_seconds, find_parts(path)))
    return 0


def _declared_seconds(part: Part) -> float:
    if part.pcm:
        return part.pcm.frames / part.pcm.rate
    with open_soundfile(part) as sound:
        if sound:
            return float(sound.frames / sound.samplerate)
    require_pyav()
    from voxprep.audio.packets import declared_seconds

    return declared_seconds(part)


def _joined(
    parts: list[Part], span: Seconds, selection: Selection, quirks: set[Quirk]
) -> Generator[Block, None, None]:
    """Decode the parts as one, from the part that holds the span's start."""
    if quirk := "joined" if len(parts) > 1 else parts[0].quirk:
        quirks.add(quirk)
    (start, end), passed, first = span, 0.0, 0
    while start and first < len(parts) - 1:
        seconds, _ = _extent(parts[first], selection.track)
        if passed + seconds > start:
            break
        passed, first = passed + seconds, first + 1
    blocks = _decode(parts[first], (start - passed, end and end - passed), selection, quirks)
    rate, _, begins = next(blocks)
    yield Block(_extent(parts[0], selection.track)[1] if first else rate, start=passed + begins)
    yield from blocks
    for part in parts[first + 1 :]:
        yield from _decode(part, (0, None), selection, quirks)


@lru_cache(maxsize=1024)
def _extent(part: Part, track: int) -> tuple[float, int]:
    """Return a part's exact length in seconds, and its sample rate."""
    blocks = _decode(part, (0, None), Selection(track), set())
    rate = next(blocks).rate
    return sum(block.samples.shape[1] / block.rate for block in blocks), rate


def _decode(part: Part, span: Seconds, selection: Selection, quirks: set[Quirk]) -> Iterator[Block]:
    if part.pcm:
        yield from read_pcm(part.path, part.pcm, span[0])
        return
    with open_soundfile(part) as sound:
        if sound:
            yield from _read(sound, span[0])
            return
    require_pyav()
    from voxprep.audio.packets import decode

    yield from decode(part, span, selection, quirks)


@contextmanager
def open_soundfile(part: Part) -> Iterator[soundfile.SoundFile | None]:
    """Open the part with libsndfile, or give None if it is one for PyAV."""
    with part.path.open("rb") as file:
        sound = None
        with suppress(soundfile.SoundFileError):
            sound = (
                soundfile.SoundFile(ByteRange(file, part.start, part.stop)) if part.for_soundfile else None
            )
        if sound is None:
            yield None
            return
        with sound:
            completeness.check_log(sound.extra_info)
            # libsndfile leaves Ogg's surround channels in an order of their own.
            for_pyav = sound.subtype.startswith("MPEG") or (sound.format == "OGG" and sound.channels > 2)
            yield sound if 0 < sound.frames < _UNKNOWN_FRAMES and not for_pyav else None


def _read(sound: soundfile.SoundFile, start: float) -> Iterator[Block]:
    rate = sound.samplerate
    frames = min(round(start * rate), sound.frames)
    yield Block(rate, start=frames / rate)
    if frames == sound.frames:
        return
    try:
        if frames:
            sound.seek(frames)
        while len(block := sound.read(BLOCK_FRAMES, dtype="float32", always_2d=True)):
            frames += len(block)
            yield Block(rate, block.T)
    except soundfile.SoundFileError as error:
        raise corrupt(f"it is damaged or cut off: {str(error).rstrip('.')}") from None
    if sound.format == "FLAC" and frames < sound.frames:
        raise completeness.cut_off(frames / sound.frames)


def _at_rate(blocks: Iterator[Block], rate: int, quirks: set[Quirk]) -> Iterator[Samples]:
    """Joined files and broadcasts may change their rate midway."""
    for (own, channels), alike in groupby(blocks, lambda block: (block.rate, len(block.samples))):
        if own == rate:
            yield from (block.samples for block in alike)
            continue
        quirks.add("rates")
        resampler = soxr.ResampleStream(own, rate, channels, "float32")
        for block in alike:
            yield resampler.resample_chunk(np.ascontiguousarray(block.samples.T)).T
        yield resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True).T


def _spanned(blocks: Iterator[Samples], position: int, span: Seconds, rate: int) -> Iterator[Samples]:
    first, last = round(span[0] * rate), _UNKNOWN_FRAMES if span[1] is None else round(span[1] * rate)
    for block in blocks:
        yield block[:, max(first - position, 0) : last - position]
        position += block.shape[1]
        if position >= last:
            return
    if position <= first or (span[1] is not None and last - position > _OVERSHOOT_SECONDS * rate):
        raise ClipError(
            "bad-span",
            f"The recording ends at {position / rate:.2f} s, before the span does. "
            "Check that the times are this recording's.",
        )


def _mono(blocks: Iterator[Samples], channels: tuple[int, ...]) -> Iterator[Samples]:
    """Average the chosen channels. Where the layout changes to one that lacks them, average all."""
    apart = mixed = 0.0
    for block in blocks:
        if channels and max(channels) < len(block):
            block = block[list(channels)]
        if not np.isfinite(block).all():
            raise ClipError("corrupt-audio", "Some samples are NaN or infinite. Export the recording again.")
        if len(block) == 1:
            yield block[0]
            continue
        mean = block.mean(axis=0)
        apart += float(np.square(block, dtype=np.float64).sum()) / len(block)
        mixed += float(np.square(mean, dtype=np.float64).sum())
        yield mean
    if mixed < _CANCELLED_ENERGY * apart:
        remedy = advice(f"Take one with {setting('channel', 1)}.", "Export one channel alone.")
        raise ClipError(
            "channels-cancel", f"The channels are in opposite phase, so their mix is nearly silent. {remedy}"
        )
