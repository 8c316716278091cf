"""How long a recording is, without decoding it, and how long it may be."""

from __future__ import annotations

from contextlib import suppress
from typing import BinaryIO

import soundfile

from voxprep.corpus.clip import Clip
from voxprep.errors import ClipError

MAX_HOURS = 24
_EXACT_HEADERS = (b"RIFF", b"RF64", b"fLaC", b"OggS")
_UNKNOWN_FRAMES = 1 << 40


def refuse_too_long(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise ClipError(
            "too-long", f"The recording lasts over {MAX_HOURS} hours, which is the limit. Split the file."
        )


def declared_seconds(clip: Clip) -> float:
    """The length by the file's header; 0 for a bad file, which the step that decodes it will report."""
    if clip.start is not None and clip.end is not None:
        return clip.end - clip.start
    try:
        with clip.source.open("rb") as file:
            return max((_by_soundfile(file) or _by_pyav(file)) - (clip.start or 0), 0)
    except OSError:
        return 0


def _by_soundfile(file: BinaryIO) -> float:
    if file.read(4) in _EXACT_HEADERS:
        file.seek(0)
        with suppress(soundfile.SoundFileError), soundfile.SoundFile(file) as sound:
            return float(sound.frames / sound.samplerate) if sound.frames < _UNKNOWN_FRAMES else 0
    return 0


def _by_pyav(file: BinaryIO) -> float:
    import av

    file.seek(0)
    options = {"protocol_whitelist": "none"}
    with suppress(av.FFmpegError), av.open(file, "r", options=options, metadata_errors="ignore") as container:
        if container.duration:
            return container.duration / av.time_base
        # A file that was written as a stream declares nothing, but its packets can be counted.
        packets = container.demux(container.streams.audio[0]) if container.streams.audio else ()
        return float(sum(p.duration * p.time_base for p in packets if p.duration and p.time_base))
    return 0
