"""Finds the clips, among those that the user cut, that do not hold their speaker's voice alone."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from voxprep.engine.report import OTHER_VOICE, SEVERAL_SPEAKERS
from voxprep.stages.spool import Spool
from voxprep.stages.voices.grouping import Floats, group_recordings
from voxprep.stages.voices.turns import Turns

_SHARED = "More than one voice is heard in it: trim it to one, or exclude it."
_FOREIGN = "Its voice is not that of this speaker's other clips: give it its own speaker, or exclude it."


def voice_doubts(clips: Iterable[tuple[str | None, Turns | None]]) -> Iterator[tuple[int, str, str]]:
    """Give the index, the reason and the message of each such clip. A clip is its speaker and its turns."""
    vectors = Spool[Floats]()
    indexes, seconds = array("q"), array("d")
    speakers: defaultdict[str | None, array[int]] = defaultdict(lambda: array("q"))
    for index, (speaker, turns) in enumerate(clips):
        if turns and not turns.is_plain:
            yield index, SEVERAL_SPEAKERS, _SHARED
        elif turns and turns.voices:
            speakers[speaker].append(len(vectors))
            vectors.append(turns.voices[0].vector)
            indexes.append(index)
            seconds.append(turns.voices[0].seconds)
    for rows in speakers.values():
        labels = group_recordings((vectors[row] for row in rows), np.asarray(seconds)[rows]).labels
        yield from ((indexes[rows[place]], OTHER_VOICE, _FOREIGN) for place in np.flatnonzero(labels))
