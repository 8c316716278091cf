"""Any audio or video file as blocks of mono float32 samples. The content decides, not the extension."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from voxprep.errors import ClipError

Samples = NDArray[np.float32]

_BLOCK_FRAMES = 1 << 18
# MP3 is left to PyAV: libsndfile trusts its estimated length and writes warnings to stderr.
_SOUNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"FORM", b"OggS", b"NIST")
# Programs that stream a WAV cannot know its size, and write zero or a number near 2 or 4 GiB.
_UNKNOWN_WAV_BYTES = 0x7FFF0000
_UNKNOWN_FRAMES = 1 << 40
_CANCELLED_ENERGY = 0.01


@dataclass(frozen=True, slots=True)
class Stream:
    """A recording being decoded, at its own sample rate."""

    rate: int
    blocks: Iterator[Samples]


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    """Decode in bounded memory. Opening or reading the blocks raises `ClipError` if the file is bad."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        magic = file.read(4)
        if not magic:
            raise ClipError("empty-audio", "The file is empty. Copy or export the recording again.")
        if magic == b"RIFF":
            _refuse_cut_off_wav(file)
        opened = _with_soundfile(file, stack) if magic in _SOUNDFILE_MAGIC else None
        rate, blocks = opened or _with_pyav(file, stack)
        yield Stream(rate, _mono(blocks))


def _corrupt(cause: object) -> ClipError:
    return ClipError("corrupt-audio", f"The file cannot be decoded ({cause}). Copy or export it again.")


def _cut_off(have: int, declared: int) -> ClipError:
    return ClipError(
        "corrupt-audio",
        f"The file is cut off: it holds {have / declared:.0%} of the sound that its header declares. "
        "Copy or export it again.",
    )


def _refuse_cut_off_wav(file: BinaryIO) -> None:
    size = file.seek(0, os.SEEK_END)
    file.seek(12)
    while len(header := file.read(8)) == 8:
        kind, declared = struct.unpack("<4sI", header)
        if kind == b"data":
            have = size - file.tell()
            # Some writers count their header in, so a small excess is no loss.
            if have + 128 < declared < _UNKNOWN_WAV_BYTES:
                raise _cut_off(have, declared)
            return
        file.seek(declared + declared % 2, os.SEEK_CUR)


def _with_soundfile(file: BinaryIO, stack: ExitStack) -> tuple[int, Iterator[Samples]] | None:
    file.seek(0)
    try:
        sound = stack.enter_context(soundfile.SoundFile(file))
    except soundfile.SoundFileError:
        return None
    if not 0 < sound.frames < _UNKNOWN_FRAMES or sound.subtype.startswith("MPEG"):
        return None

    def blocks() -> Iterator[Samples]:
        frames = 0
        try:
            while len(block := sound.read(_BLOCK_FRAMES, dtype="float32", always_2d=True)):
                frames += len(block)
                yield block.T
        except soundfile.SoundFileError as error:
            raise _corrupt(f"it is damaged or cut off: {str(error).rstrip('.')}") from None
        if sound.format == "FLAC" and frames < sound.frames:
            raise _cut_off(frames, sound.frames)

    return sound.samplerate, blocks()


def _with_pyav(file: BinaryIO, stack: ExitStack) -> tuple[int, Iterator[Samples]]:
    import av

    file.seek(0)
    try:
        # With no protocol allowed, a playlist cannot make FFmpeg open other files or addresses.
        container = stack.enter_context(
            av.open(file, "r", options={"protocol_whitelist": "none"}, metadata_errors="ignore")
        )
        if not container.streams.audio:
            raise ClipError("corrupt-audio", "The file has no sound track. Give a recording instead.")
        frames = container.decode(container.streams.audio[0])
        first = next(frames, None)
    except (av.FFmpegError, OSError) as error:
        raise _corrupt(error.strerror) from None
    if first is None:
        raise ClipError("empty-audio", "The file holds no samples. Export the recording again.")

    def converted() -> Iterator[av.AudioFrame]:
        shape, converter = None, None
        for frame in chain([first], frames):
            # Joined files may change rate or layout midway, which one converter cannot follow.
            if converter is None or shape != (frame.format.name, frame.layout.name, frame.rate):
                yield from converter.resample(None) if converter else ()
                shape = (frame.format.name, frame.layout.name, frame.rate)
                converter = av.AudioResampler("flt", rate=first.rate)
            frame.pts = None
            yield from converter.resample(frame)
        yield from converter.resample(None) if converter else ()

    def blocks() -> Iterator[Samples]:
        pending: list[Samples] = []
        try:
            for frame in converted():
                block = frame.to_ndarray().astype(np.float32, copy=False).reshape(frame.samples, -1).T
                if pending and (len(pending) == 256 or len(block) != len(pending[0])):
                    yield np.concatenate(pending, axis=1)
                    pending = []
                pending.append(block)
        except (av.FFmpegError, OSError) as error:
            raise _corrupt(f"it is damaged or cut off: {error.strerror}") from None
        if pending:
            yield np.concatenate(pending, axis=1)

    return first.rate, blocks()


def _mono(blocks: Iterator[Samples]) -> Iterator[Samples]:
    """The mean of the channels of `[channels, frames]` blocks."""
    apart = mixed = 0.0
    for block in blocks:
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
        raise ClipError(
            "channels-cancel",
            "The channels are in opposite phase, so their mix is nearly silent. Export one channel alone.",
        )
