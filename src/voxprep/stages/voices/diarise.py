"""Works out who speaks when in a recording, from its activity and the voice vectors of short windows.

Grouping finds the voices. Each window is then held against them, and what is in doubt is nobody's.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from voxprep.models.segmentation import HOP, RATE
from voxprep.stages.voices.activity import STEP, Activity, runs
from voxprep.stages.voices.grouping import Floats, Labels, group, pooled, unit
from voxprep.stages.voices.turns import MIXED, LocalVoice, Turn, Turns

_SILENT = -2
WINDOW_FRAMES = round(1.5 / STEP)
_SHORTEST_WINDOW, _PAUSE = round(0.3 / STEP), round(0.2 / STEP)
_CHANGE, _SURE_CHANGE = 0.25, 0.6
# Where several people speak, a hint of overlap counts. With one voice, it must be plain and last a while.
_OVERLAP, _HINT_OF_OVERLAP, _SHORTEST_OVERLAP = 0.5, 0.15, round(0.3 / STEP)
_GUARD = 2
# With this share of its speech in doubt, and at least this much, a recording is a conversation, though only
# one voice says much.
_CONVERSATION, _LEAST_DOUBT = 0.02, round(1.5 / STEP)
_CHUNK_SECONDS, _LEAST_VOICE_SECONDS = 2.5, 4.0
# Shares of the cosine that a voice's windows usually have with it: one that proves a window to be its, one
# that will do for a stretch by itself, and one below which speech is not its, whatever its neighbours are.
_SURE, _LIKELY, _FOREIGN = 0.55, 0.45, 0.4
_MARGIN, _LEAST_USUAL = 0.1, 0.6
_SAMPLE_FRAMES = round(6 / STEP)


class Window(NamedTuple):
    """Holds frames of speech with no pause. Within one `stretch` there is no sign of a change."""

    first: int
    last: int
    stretch: int
    seconds: float
    """Its share of the speech, since windows overlap."""


def plan_windows(activity: Activity) -> list[Window]:
    """Cover each run of one voice's speech with windows that overlap by half at most."""
    solo, windows, stretch, before = _solo(activity), [], 0, 0
    for first, last in runs(solo):
        stretch += bool((activity.change[before:first] >= _CHANGE).any())
        before = last
        if (spare := last - first - WINDOW_FRAMES) + WINDOW_FRAMES >= _SHORTEST_WINDOW:
            count = 1 + max(-(-2 * spare // WINDOW_FRAMES), 0)
            for start in np.linspace(first, first + max(spare, 0), count).round().astype(int).tolist():
                windows.append(
                    Window(start, min(start + WINDOW_FRAMES, last), stretch, (last - first) * STEP / count)
                )
    return windows


def _solo(activity: Activity) -> NDArray[np.bool_]:
    speech = activity.speech > 0.5
    for first, last in runs(~speech):
        speech[first:last] = last - first < _PAUSE and first > 0 and last < len(speech)
    return np.asarray(speech & (activity.overlap < _OVERLAP) & (activity.change < _CHANGE))


def diarise(activity: Activity, windows: list[Window], vectors: Floats, origin: float) -> Turns:
    """Give the turns of a recording that begins at `origin`. `vectors` are those of the `windows`."""
    frames = np.where(activity.speech > 0.5, 0, _SILENT).astype(np.int16)
    if not windows:
        return _turns(activity, frames, origin, [])
    seconds = np.array([window.seconds for window in windows])
    centres = _find_voices(windows, vectors, seconds)
    labels = _label(windows, vectors @ centres.T)
    # A voice whose every window is in doubt is none.
    present = np.unique(labels[labels != MIXED])
    if not len(present):
        return _turns(activity, np.where(frames == 0, MIXED, frames), origin, [])
    labels = np.where(labels == MIXED, MIXED, np.searchsorted(present, labels))
    frames = _painted(activity, windows, labels, several=len(present) > 1)
    doubt = (frames == MIXED).sum()
    if len(present) == 1 and doubt > max(_CONVERSATION * (frames != _SILENT).sum(), _LEAST_DOUBT):
        frames = _painted(activity, windows, labels, several=True)
    voices = []
    for voice in range(len(present)):
        own = np.flatnonzero(labels == voice)
        vector = unit(seconds[own] @ vectors[own])
        sample = _sample(frames, voice, [windows[row] for row in own], vectors[own] @ vector)
        span = (round(origin + sample[0] * STEP, 3), round(origin + sample[1] * STEP, 3))
        voices.append(LocalVoice(vector, round(float(seconds[own].sum()), 2), span))
    return _turns(activity, frames, origin, voices)


def without_voices(activity: Activity, origin: float) -> Turns:
    """Give one voice's turns, and mark as mixed each place where another is plainly heard."""
    frames = np.where(activity.speech > 0.5, 0, _SILENT).astype(np.int16)
    frames[(activity.change >= _SURE_CHANGE) | _overlaps(activity, several=False)] = MIXED
    return _turns(activity, frames, origin, [])


def _find_voices(windows: list[Window], vectors: Floats, seconds: Floats) -> Floats:
    """Give the centre of each voice that has enough speech to be one."""
    chunks, held = np.zeros(len(windows), np.intp), 0.0
    for row in range(1, len(windows)):
        held += seconds[row - 1]
        is_new = held >= _CHUNK_SECONDS or windows[row].stretch != windows[row - 1].stretch
        chunks[row], held = chunks[row - 1] + is_new, 0 if is_new else held
    means, weights = pooled(vectors, seconds, chunks)
    _, centres, totals = group(means, weights)
    # In a short recording, a little speech is much of it.
    least = min(_LEAST_VOICE_SECONDS, max(totals.sum() / 4, _CHUNK_SECONDS), totals[0])
    return unit(centres[totals >= least])


def _label(windows: list[Window], cosines: Floats) -> Labels:
    """Give each window's voice. One that proves nothing goes with its neighbours, if it can be theirs."""
    lengths = np.array([window.last - window.first for window in windows]) / WINDOW_FRAMES
    best, top = cosines.argmax(1), cosines.max(1)
    second = np.sort(cosines, axis=1)[:, -2] if cosines.shape[1] > 1 else np.zeros(len(top))
    # A short window's vector says less, so its cosines are lower.
    shares = cosines / lengths[:, None] ** 0.25
    for voice in np.unique(best):
        shares[:, voice] /= max(np.median(shares[best == voice, voice]), _LEAST_USUAL)
    is_sure = (shares[np.arange(len(best)), best] >= _SURE) & (top - second >= _MARGIN)
    labels = np.where(is_sure, best, MIXED)
    for _, members in groupby(range(len(windows)), lambda row: windows[row].stretch):
        rows = np.fromiter(members, np.intp)
        for first, last in runs(~is_sure[rows]):
            unsure, sides = rows[first:last], [rows[at] for at in (first - 1, last) if 0 <= at < len(rows)]
            if len(voices := {int(best[row]) for row in sides or unsure}) != 1:
                continue
            voice, weights = voices.pop(), lengths[unsure]
            own = np.average(shares[unsure, voice], weights=weights)
            is_foreign = (own < _FOREIGN and weights.sum() >= 1) if sides else own < _LIKELY
            if not is_foreign and (top[unsure] - cosines[unsure, voice]).max() < _MARGIN:
                labels[unsure] = voice
    return labels


def _overlaps(activity: Activity, *, several: bool) -> NDArray[np.bool_]:
    found = np.zeros(len(activity.overlap), np.bool_)
    for first, last in runs(activity.overlap >= _HINT_OF_OVERLAP):
        if several or (activity.overlap[first:last] >= _OVERLAP).sum() >= _SHORTEST_OVERLAP:
            found[max(first - _GUARD, 0) : last + _GUARD] = True
    return found


def _painted(
    activity: Activity, windows: list[Window], labels: Labels, *, several: bool
) -> NDArray[np.int16]:
    """Give each frame's voice: that of all the windows which cover it."""
    frames = np.full(len(activity.speech), _SILENT, np.int16)
    for (first, last, _, _), label in zip(windows, labels, strict=True):
        frames[first:last] = np.where(np.isin(frames[first:last], (_SILENT, label)), label, MIXED)
    # Speech that was too short for a window is a neighbour's, if nothing says that the voice changes.
    for first, last in runs(frames == _SILENT):
        sides = {int(frames[at]) for at in (first - 1, last) if 0 <= at < len(frames)}
        is_calm = (activity.change[first:last] < (_CHANGE if several else _SURE_CHANGE)).all()
        speech = activity.speech[first:last] > 0.5
        if len(sides) == 1 and is_calm:
            frames[first:last][speech] = sides.pop()
            continue
        for start, end in runs(speech):
            start, end = first + start, first + end
            touched = {
                int(frames[at])
                for at in (start - 1, end)
                if at in (first - 1, last) and 0 <= at < len(frames)
            }
            is_edge = len(touched) == 1 and end - start <= _PAUSE
            frames[start:end] = touched.pop() if is_edge else MIXED
    frames[_overlaps(activity, several=several)] = MIXED
    return frames


def _sample(frames: NDArray[np.int16], voice: int, windows: list[Window], cosines: Floats) -> tuple[int, int]:
    """Give a few seconds of the voice alone, around its most typical window."""
    clear = ndimage.uniform_filter1d(np.isin(frames, (voice, _SILENT)).astype(np.float32), _SAMPLE_FRAMES)
    middles = np.array([(window.first + window.last) // 2 for window in windows])
    middle = int(middles[(cosines + 2 * clear[middles]).argmax()])
    first = max(middle - _SAMPLE_FRAMES // 2, 0)
    own = runs(np.isin(frames[first : first + _SAMPLE_FRAMES], (voice, _SILENT))) or [(0, 1)]
    start, end = max(own, key=lambda run: (frames[first + run[0] : first + run[1]] == voice).sum())
    return first + start, first + end


def _turns(activity: Activity, frames: NDArray[np.int16], origin: float, voices: list[LocalVoice]) -> Turns:
    def found() -> Iterator[Turn]:
        heard = np.flatnonzero(frames != _SILENT)
        for own in np.split(heard, np.flatnonzero(np.diff(frames[heard])) + 1) if len(heard) else ():
            start, end = (round(origin + int(at) * HOP / RATE, 3) for at in (own[0], own[-1] + 1))
            yield Turn(start, end, int(frames[own[0]]))

    return Turns(origin, origin + activity.length * 1000 // RATE / 1000, list(found()), voices)
