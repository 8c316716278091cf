"""Gives the words of a window back to its phrases, and finds the place to cut between each two."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.models.recognisers import Heard
from voxprep.stages.cut.pauses import Contour
from voxprep.stages.cut.phrases import Phrase
from voxprep.stages.transcribe.transcript import NO_CUT, Said
from voxprep.stages.transcripts import stray_characters
from voxprep.writing import WORD, parting

# How far a recogniser's times may be from a pause, and from a boundary that has none.
_PAUSE_REACH, _BOUNDARY_REACH = 0.35, 0.05
# A phrase's margin is silence at least this far.
_MARGIN = 0.08
_MARK_BONUS = 0.15


def share_out(
    heard: Heard,
    language: str,
    samples: Samples,
    phrases: Sequence[Phrase],
    spans: Sequence[tuple[float, float]],
) -> list[Said]:
    """Say what each phrase holds. `spans` are their places among the window's `samples`."""
    text = heard.text
    found = list(WORD.finditer(text))
    offsets = [0, *accumulate(map(len, heard.pieces))]
    # Boundary i lies before word i, and reaches over the marks there. A space is part of the next token.
    ends = np.interp([0, *(word.end() for word in found)], offsets, heard.times)
    starts = np.interp([*(len(text[: w.start()].rstrip()) for w in found), len(text)], offsets, heard.times)
    if found:
        starts[-1] = np.inf
    inner = (a.end() + parting(text[a.end() : b.start()]) for a, b in pairwise(found))
    words = [text[first:last] for first, last in pairwise([0, *inner, len(text)])]
    covering = [np.searchsorted(offsets, [word.start() + 1, word.end()]) for word in found]
    scores = [heard.scores[first - 1 : last] for first, last in covering]
    edges, is_sure = _edges(ends, starts, spans)
    contour = Contour.of_speech(samples)
    result = []
    for index, (phrase, (begin, end)) in enumerate(zip(phrases, spans, strict=True)):
        first, last = edges[index : index + 2]
        cuts, position = [], begin
        for at in range(first + 1, last):
            cut = contour.best_cut(ends[at] - _BOUNDARY_REACH, starts[at] + _BOUNDARY_REACH)
            # Where two cuts cross, the words between them cannot be parted.
            time, cost = (cut.start, cut.cost) if position < cut.start < end else (position, NO_CUT)
            cuts.append((round(phrase.start + time - begin, 3), round(cost, 2)))
            position = time
        own = [score for word in scores[first:last] for score in word]
        said = Said(
            phrase=phrase if is_sure[index] else phrase._replace(cost=NO_CUT),
            language=language,
            words=words[first:last],
            cuts=cuts,
            scores=[round(min(word), 2) for word in scores[first:last]],
            confidence=round(sum(own) / max(len(own), 1), 3),
            no_speech=round(heard.no_speech, 3),
            finished=heard.finished,
            stray=stray_characters("".join(words[first:last]), language),
        )
        result.append(said)
    return result


def _edges(
    earliest: NDArray[np.float64], latest: NDArray[np.float64], spans: Sequence[tuple[float, float]]
) -> tuple[list[int], list[bool]]:
    """Give each pause the nearest boundary, and tell whether that is near enough to cut there."""
    edges, is_near = [0], []
    for (_, start), (end, _) in pairwise(spans):
        distances = np.maximum(np.maximum(start - _MARGIN - latest, earliest - end - _MARGIN), 0)
        # Of several within the pause, the one nearest to its middle.
        ranks = distances - _MARK_BONUS * (latest > earliest) + 0.01 * np.abs(earliest - (start + end) / 2)
        edges.append(edges[-1] + int(ranks[edges[-1] :].argmin()))
        is_near.append(bool(distances[edges[-1]] <= _PAUSE_REACH))
    return [*edges, len(earliest) - 1], [*is_near, True]
