"""What the clips of each speaker hold of each voice of each recording. A set may have millions of these."""

from __future__ import annotations

import hashlib
from array import array
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from voxprep.clip import Clip
from voxprep.stages.spool import Spool
from voxprep.stages.voices.grouping import Floats, Labels
from voxprep.stages.voices.turns import LocalVoice


class ShareKey(NamedTuple):
    speaker: str
    source: str
    channel: int | None
    start: float
    voice: int

    def digest(self) -> bytes:
        return hashlib.blake2b(ascii(self).encode(), digest_size=14).digest()


class Shares:
    """Numbers the shares in the order in which they come, and keeps their vectors and clips out of memory."""

    def __init__(self) -> None:
        self.of_speakers: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self._rows: dict[bytes, int] = {}
        self._vectors, self._samples = Spool[Floats](), Spool[Clip]()
        self._speech, self._spanned = array("d"), array("d")

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, key: ShareKey, clip: Clip, voice: LocalVoice, seconds: float) -> None:
        """Count a clip of that many seconds towards its share."""
        row = self._rows.setdefault(key.digest(), len(self._rows))
        if row == len(self._speech):
            self.of_speakers[key.speaker].append(row)
            self._vectors.append(voice.vector)
            self._samples.append(replace(clip, start=voice.sample[0], end=voice.sample[1]))
            self._speech.append(voice.seconds)
            self._spanned.append(0)
        self._spanned[row] += seconds

    def find(self, key: ShareKey) -> int | None:
        return self._rows.get(key.digest())

    def vector(self, row: int) -> Floats:
        return self._vectors[row]

    def sample(self, row: int) -> Clip:
        """Give a span of the recording that is typical of the voice."""
        return self._samples[row]

    def speech(self, rows: Labels) -> Floats:
        """Give the seconds that each vector was made from."""
        return np.asarray(self._speech)[rows]

    def seconds(self, rows: Labels) -> Floats:
        """Give the speech that the clips hold. A recording that stays whole spans its silence too."""
        return np.asarray(self._spanned)[rows].clip(max=self.speech(rows))
