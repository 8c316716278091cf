"""Finds the parts of a file that are decoded one after another: one, unless files were joined or chained."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from io import BufferedReader
from itertools import pairwise
from mmap import ACCESS_READ, mmap
from pathlib import Path

from voxprep.audio import completeness
from voxprep.audio.container import ByteRange, open_container, require_pyav
from voxprep.audio.pcm import Pcm, find_pcm
from voxprep.audio.stream import Quirk, corrupt
from voxprep.errors import ClipError

# MP3 is left to PyAV: libsndfile trusts its estimated length and writes warnings to stderr.
_SOUNDFILE_MAGIC = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"FORM", b"OggS", b"NIST", b".snd", b"caff")
_OTHER_CONTAINERS = re.compile(rb"....ftyp|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|FLV|G.{187}G", re.S)
_FLAC_START = re.compile(rb"fLaC[\0\x80]\0\0\x22")
_OGG_START = re.compile(rb"OggS\0\x02\0{8}")
# A tag, or the frame without sound in which an encoder describes the file.
_MP3_START = re.compile(
    rb"ID3[\2-\4]\0[\0\x10\x20\x40\x80\xc0](?P<size>[\0-\x7f]{4})|APETAGEX|LYRICSBEGIN"
    rb"|\xff[\xe2\xe3\xf2\xf3\xfa\xfb].{4}\0{7,32}(?:Xing|Info|VBRI)",
    re.S,
)
_MP3_FRAME_COUNT = re.compile(
    rb"\xff.{5}\0{7,32}(?:(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f]|VBRI.{10})(.{4})", re.S
)
_SLACK_FRAMES = 2
# Other bytes can look like one frame, and hardly like this many in a row.
_SURE_FRAMES = 3


@dataclass(eq=False, slots=True)
class Part:
    """A range of a file's bytes that can be decoded alone."""

    path: Path
    start: int
    stop: int
    for_soundfile: bool = False
    format: str | None = None
    """FFmpeg's name for it, if it is a bare run of frames."""
    quirk: Quirk | None = None
    pcm: Pcm | None = None
    offsets: array[int] = field(default_factory=lambda: array("q"))
    """For a bare run of frames, which has no index of its own: where each frame lies in the part."""
    timestamps: array[int] = field(default_factory=lambda: array("q"))


def find_parts(path: Path) -> list[Part]:
    """Give a file's parts, which are remembered. Raises `ClipError` if it is empty or cut off."""
    status = path.stat()
    if not status.st_size:
        raise ClipError("empty-audio", "The file is empty. Copy or export the recording again.")
    return _parts(path, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=32)
def _parts(path: Path, _seen: tuple[int, int, int]) -> list[Part]:
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        if pcm := find_pcm(data):
            return [Part(path, 0, len(data), True, pcm=pcm)]
        completeness.check_container(data)
        magic = data[:4]
        whole = [Part(path, 0, len(data), magic in _SOUNDFILE_MAGIC)]
        if magic == b"OggS":
            return _ogg_parts(path, data) or whole
        if magic == b"fLaC":
            starts = sorted({0, *(match.start() for match in _FLAC_START.finditer(data))})
            return [Part(path, *span, True) for span in pairwise([*starts, len(data)])]
        if completeness.sound_chunk(data):
            return list(_chunked_parts(path, data))
        if completeness.is_unfinished(data):
            return [Part(path, 0, len(data), quirk="unfinished")]
        if magic in _SOUNDFILE_MAGIC or _OTHER_CONTAINERS.match(data):
            return whole
        return _frame_parts(path, file, data) or whole


def _ogg_parts(path: Path, data: mmap) -> list[Part]:
    """Each link of a chain begins with one short page for each of its tracks."""
    parts: list[Part] = []
    page_end = -1
    for at in [match.start() for match in _OGG_START.finditer(data)]:
        if at == page_end:
            parts[-1].for_soundfile = False
        else:
            if parts:
                parts[-1].stop = at
            parts.append(Part(path, at, len(data), True))
        segments = sum(data[at + 26 : at + 27])
        page_end = at + 27 + segments + sum(data[at + 27 : at + 27 + segments])
    return parts


def _chunked_parts(path: Path, data: mmap) -> Iterator[Part]:
    start = 0
    while sound := completeness.sound_chunk(data, start):
        following = data.find(data[:4], sound.stop) if sound.stop < len(data) else -1
        if following > 0 and completeness.sound_chunk(data, following):
            yield Part(path, start, following, True)
            start = following
            continue
        overruns = completeness.has_undeclared_sound(data, sound)
        if overruns and data[:4] not in (b"RIFF", b"RIFX"):
            raise ClipError("corrupt-audio", "The file holds more than its header declares. Export it again.")
        yield Part(path, start, len(data), not overruns, quirk="mended" if overruns else None)
        return


def _frame_parts(path: Path, file: BufferedReader, data: mmap) -> list[Part]:
    """Index an MP3 or ADTS file. Give nothing for any other."""
    require_pyav()
    import av

    format = None
    with suppress(av.FFmpegError), open_container(ByteRange(file, 0, len(data))) as container:
        format = container.format.name
    if format not in ("mp3", "aac"):
        return []
    parts = []
    for start, stop in pairwise([*(_mp3_starts(data) if format == "mp3" else [0]), len(data)]):
        part = Part(path, start, stop, format=format)
        try:
            _index(part, file)
        except av.FFmpegError as error:
            if part.offsets:
                raise corrupt(f"it is damaged or cut off: {error.strerror}") from None
        first = start + part.offsets[0] if part.offsets else stop
        if header := _MP3_FRAME_COUNT.search(data[max(first - 2048, start) : first]):
            declared = int.from_bytes(header[1])
            if len(part.offsets) + _SLACK_FRAMES < declared:
                raise completeness.cut_off(len(part.offsets) / declared)
        parts += [part] if part.offsets else []
    if parts and data[parts[-1].stop : parts[-1].stop + 3] not in (b"", b"TAG"):
        parts[-1].quirk = "mended"
    return parts


def _mp3_starts(data: mmap) -> Iterator[int]:
    yield 0
    after_tag = 0
    for match in _MP3_START.finditer(data):
        if match.start() > after_tag:
            yield match.start()
        if match["size"] and match.start() >= after_tag:
            after_tag = match.end() + sum(byte << 7 * (3 - i) for i, byte in enumerate(match["size"]))


def _index(part: Part, file: BufferedReader) -> None:
    """List the part's frames, and end it at the last, before any tag or padding."""
    start, in_a_row, count = part.start, 0, 0
    with open_container(ByteRange(file, start, part.stop), part.format) as container:
        for packet in container.demux(container.streams.audio[0]):
            if packet.pos is None or packet.pts is None:
                continue
            part.offsets.append(packet.pos)
            part.timestamps.append(packet.pts)
            in_a_row = in_a_row + 1 if bytes(packet) >= b"\xff\xe0" else 0
            if in_a_row >= _SURE_FRAMES:
                count, part.stop = len(part.offsets), start + packet.pos + packet.size
    del part.offsets[count:], part.timestamps[count:]
