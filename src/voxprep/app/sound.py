"""A row's audio, as a WAV file that any browser plays."""

from __future__ import annotations

import math
import stat
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxprep.app.guard import Refusal
from voxprep.audio.decode import Samples, open_stream
from voxprep.audio.resample import resample, resample_blocks
from voxprep.audio.selection import Selection
from voxprep.audio.wav import encode_pcm16
from voxprep.clip import Clip
from voxprep.engine.atomic import digest_of_file
from voxprep.errors import ClipError
from voxprep.reports.catalog import CLEANED_FOLDER, Row
from voxprep.stages.edit.log import Changes
from voxprep.stages.voices.samples import SampleStep

LONGEST_SECONDS = 300
_LOWEST_RATE, _HIGHEST_RATE = 8000, 48000


class Heard(NamedTuple):
    """Samples from `start` in the recording's seconds. `goes_on` says that they were cut short."""

    samples: Samples
    rate: int
    start: float
    goes_on: bool

    def wav(self) -> bytes:
        # A float recording may pass full scale, and must not gain clipping that it does not have.
        scaled = self.samples * (32767 / max(1.0, float(np.abs(self.samples).max())))
        return encode_pcm16(np.rint(scaled).astype("<i2"), self.rate)


def sound_of(row: Row, edit: Changes, margin: float) -> Heard:
    """Decode the span before any trim, with what an edit extends it by and `margin` seconds on each side."""
    if not row["audio"]:
        raise Refusal(404, "no-audio", "This row has no recording that could be read.")
    path = Path(row["source"])
    try:
        status = path.stat()
        seen = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if not stat.S_ISREG(status.st_mode) or _digest(path, seen) != row["audio"]:
            raise Refusal(
                409, "audio-changed", f"{path} has changed since the last run. Apply reads it again."
            )
        starts, ends = zip((row["start"] or 0, row["end"]), *filter(None, [edit.get("trim")]), strict=True)
        end = None if None in ends else max(ends) + margin
        return _decoded(path, max(min(starts) - margin, 0), end, Selection(*row.get("selection") or ()))
    except OSError as error:
        raise Refusal(409, "audio-gone", f"{path} cannot be read: {error.strerror}.") from None
    except ClipError as error:
        raise Refusal(422, error.reason, error.message) from None


def with_cleaned(heard: Heard, row: Row, out: Path) -> Heard:
    """Put the sound that the set has in the place of the recording's, so that the two can be compared."""
    if not (cleaned := row.get("cleaned")):
        raise Refusal(404, "not-cleaned", "This clip has its recording's own sound.")
    name, start, end = cleaned
    try:
        own = _decoded(out / CLEANED_FOLDER / Path(name).name, start or 0, end, Selection())
    except (OSError, ClipError):
        raise Refusal(409, "cleaned-gone", "The cleaned sound is gone. Apply makes it again.") from None
    first = round(((row["span"][0] or 0) - heard.start) * heard.rate)
    samples, part = heard.samples.copy(), resample(own.samples, own.rate, heard.rate)[max(-first, 0) :]
    room = samples[max(first, 0) :][: len(part)]
    room[:] = part[: len(room)]
    return heard._replace(samples=samples)


@lru_cache(maxsize=4096)
def _digest(path: Path, _seen: tuple[int, int, int]) -> str:
    return digest_of_file(path)


def _decoded(path: Path, start: float, end: float | None, selection: Selection) -> Heard:
    held, length = [], 0
    seconds = math.inf if end is None else end - start
    # With no end, since a margin may reach past the recording's.
    with open_stream(path, (start, None) if start else None, selection) as stream:
        rate = min(max(stream.rate, _LOWEST_RATE), _HIGHEST_RATE)
        most = round(min(seconds, LONGEST_SECONDS) * rate)
        for block in resample_blocks(stream.blocks, stream.rate, rate):
            held.append(block)
            length += len(block)
            if length > most:
                break
    if not min(length, most):
        raise ClipError("empty-audio", "The clip holds no samples.")
    return Heard(np.concatenate(held)[:most], rate, start, length > most and seconds > LONGEST_SECONDS)


def sample_of(out: Path, voice: int) -> Heard:
    """Decode the few seconds that a run saved of one of the set's voices."""
    (name,) = SampleStep().files(Clip(out, name=str(voice)))
    try:
        return _decoded(out / name, 0, None, Selection())
    except (OSError, ClipError):
        raise Refusal(404, "no-sample", "This voice has no sample.") from None
