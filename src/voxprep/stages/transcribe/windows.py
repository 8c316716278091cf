"""Fills the recogniser's windows, since a window costs the same however little it holds."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from voxprep.audio.decode import Samples
from voxprep.clip import Audio
from voxprep.engine.execute import FAILED
from voxprep.errors import ClipError
from voxprep.models.recognisers import MAX_SECONDS, RATE
from voxprep.stages.cut.phrases import Phrase

T = TypeVar("T")
FULL = MAX_SECONDS - 0.2
APART = 0.4
"""The silence after each recording of a window."""
# With the phrases' margins, this leaves half a second of a longer pause.
_MOST_SILENCE = 0.15
# One more window is worth a cut in a brief pause, and not one in a word.
_WINDOW_COST = 8.0
# A file changes only the windows of its own run of files, which holds about this much.
_RUN_SECONDS = 180
# Phrases that lie closer than this are decoded in one go.
_NEAR = 10.0
_PEAK = 0.5


def _pauses(phrases: Sequence[Phrase]) -> list[float]:
    return [*(min(max(b.start - a.end, 0), _MOST_SILENCE) for a, b in pairwise(phrases)), 0]


def seconds_of(phrases: Sequence[Phrase]) -> float:
    """Tell how much of a window these phrases of one recording take."""
    return sum(phrase.end - phrase.start for phrase in phrases) + sum(_pauses(phrases))


def divide(phrases: Sequence[Phrase], room: float = FULL) -> list[Sequence[Phrase]]:
    """Divide a recording's phrases among the fewest windows, at the best pauses."""
    pauses = _pauses(phrases)
    starts = [0.0, *accumulate(p.end - p.start + pause for p, pause in zip(phrases, pauses, strict=True))]
    totals, firsts, reach = [0.0], [0], 0
    for last, phrase in enumerate(phrases, 1):
        while reach < last - 1 and starts[last] - pauses[last - 1] - starts[reach] > room:
            reach += 1
        firsts.append(min(range(reach, last), key=totals.__getitem__))
        totals.append(totals[firsts[-1]] + _WINDOW_COST + max(phrase.cost, -1))
    edges = [len(phrases)]
    while edges[-1]:
        edges.append(firsts[edges[-1]])
    return [phrases[first:last] for first, last in pairwise(reversed(edges))]


def pack(
    items: Iterable[T], name: Callable[[T], str], seconds: Callable[[T], float], room: float = FULL
) -> Iterator[list[T]]:
    """Put short items together. Which share a window depends only on the names and lengths near theirs."""
    windows: list[list[T]] = []
    filled: list[float] = []
    for item in sorted(items, key=name):
        length = seconds(item) + APART
        if zlib.crc32(name(item).encode()) / 2**32 < length / _RUN_SECONDS:
            yield from windows
            windows, filled = [], []
        place = next((at for at, own in enumerate(filled) if own + length <= room + APART), len(filled))
        if place == len(filled):
            windows.append([])
            filled.append(0.0)
        windows[place].append(item)
        filled[place] += length
    yield from windows


class Window(NamedTuple):
    """`spans` are the seconds of the window at which each recording's phrases lie."""

    samples: Samples
    spans: list[list[tuple[float, float]]]


def joined(recordings: Iterable[Sequence[tuple[Samples, float]]]) -> Window:
    """Join each recording's sounds and the pauses after them, with all recordings at the same level."""
    parts, spans, position = [], [], 0
    for sounds in recordings:
        gain = _PEAK / max(max(float(np.abs(sound).max(initial=0)) for sound, _ in sounds), 1e-4)
        own = []
        for sound, pause in [*sounds[:-1], (sounds[-1][0], APART)]:
            own.append((position / RATE, (position + len(sound)) / RATE))
            parts += [sound * gain, np.zeros(round(pause * RATE), np.float32)]
            position += len(sound) + len(parts[-1])
        spans.append(own)
    return Window(np.concatenate(parts)[: MAX_SECONDS * RATE], spans)


def assemble(recordings: Iterable[tuple[Audio, Sequence[Phrase]]]) -> Window:
    """Make a window of these phrases."""
    return joined(list(zip(_sounds(audio, own), _pauses(own), strict=True)) for audio, own in recordings)


def _sounds(audio: Audio, phrases: Sequence[Phrase]) -> Iterator[Samples]:
    far = [at for at in range(1, len(phrases)) if phrases[at].start - phrases[at - 1].end > _NEAR]
    for near in (phrases[first:last] for first, last in pairwise([0, *far, len(phrases)])):
        origin = near[0].start
        try:
            samples = audio.between(origin, near[-1].end).load(RATE).samples
        except ClipError as error:
            # It was whole a moment ago, and the fault is not that of the others in its window.
            message = f"{audio.path.name} changed while it was being read ({error}) The next run tries again."
            raise ClipError(FAILED, message) from None
        yield from (samples[round((p.start - origin) * RATE) : round((p.end - origin) * RATE)] for p in near)
