"""What a set's clips are compared with: their speaker's usual level and rate, and each other."""

from __future__ import annotations

import hashlib
import math
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, TypedDict

import numpy as np

from voxprep.blocks.signature import encode
from voxprep.blocks.store import Memo
from voxprep.languages import script_of
from voxprep.stages.measure.duplicates import duplicates_in, joined_signatures
from voxprep.stages.proofread.doubts import DoubtLimits, doubt_limits, telling_scores
from voxprep.stages.voices.doubts import voice_doubts

SLOWEST, FASTEST = 1.3, 9
"""The syllables a second that people can say."""
FEWEST_PEERS = 8
MORAE_PER_SYLLABLE = 1.7
# A speaking rate may differ from its peers' median by this many deviations, within these factors.
RATE_DEVIATIONS, RATE_FACTORS = 3, (1.5, 2.5)
# The medians of more clips than this are rounded, so that one changed clip seldom moves every other's limit.
_MANY_PEERS = 200
_DEVIATIONS_PER_MAD = 1.4826

Group = tuple[str | None, str | None]
"""A speaker and a language."""


@dataclass(frozen=True, slots=True)
class Measured:
    name: str
    speaker: str | None
    language: str | None
    measures: Mapping[str, Any]


class Summary(TypedDict):
    """All that the set's norms need of some clips, in plain values."""

    names: list[str]
    peers: dict[Group, tuple[bytes, bytes]]
    """The loudnesses and the speaking rates, as doubles."""
    doubts: list[tuple[bool, str | None, float]]
    signatures: bytes
    has_turns: bool


class Usual(NamedTuple):
    loudness: float | None
    slowest: float
    fastest: float


@dataclass(frozen=True)
class Norms:
    """What one block of clips is judged by. A clip is known by its place in the block."""

    peers: dict[Group, Usual]
    doubts: DoubtLimits
    originals: dict[int, str]
    """The name of the clip that each copy repeats."""
    voices: list[tuple[int, str, str]]
    """The clips that do not hold their speaker's voice alone, each with the reason and the message."""


def summarise(clips: Sequence[Measured]) -> Summary:
    peers: defaultdict[Group, tuple[array[float], array[float]]] = defaultdict(
        lambda: (array("d"), array("d"))
    )
    for clip in clips:
        for values, name in zip(
            peers[clip.speaker, clip.language], ("loudness", "speaking_rate"), strict=True
        ):
            if (value := clip.measures.get(name)) is not None:
                values.append(value)
    return Summary(
        names=[clip.name for clip in clips],
        peers={group: (levels.tobytes(), rates.tobytes()) for group, (levels, rates) in peers.items()},
        doubts=telling_scores([(clip.language, clip.measures) for clip in clips]),
        signatures=joined_signatures(clip.measures for clip in clips),
        has_turns=any(clip.measures.get("turns") for clip in clips),
    )


def norms_of(
    summaries: Callable[[], Iterable[Summary]],
    clips: Callable[[], Iterable[Measured]],
    memo: Callable[[object], Memo[dict[int, str]]] | None = None,
) -> Iterator[Norms]:
    """Give each block's norms. `clips` are read only if their voices were heard.

    `memo` remembers the copies, by what they depend on.
    """
    values: defaultdict[Group, tuple[bytearray, bytearray]] = defaultdict(lambda: (bytearray(), bytearray()))
    scores: defaultdict[tuple[bool, str | None], array[float]] = defaultdict(lambda: array("d"))
    groups, sizes, sounds, has_turns = [], [], hashlib.sha256(), False
    for summary in summaries():
        for group, (levels, rates) in summary["peers"].items():
            values[group][0].extend(levels)
            values[group][1].extend(rates)
        for is_guess, language, score in summary["doubts"]:
            scores[is_guess, language].append(score)
        groups.append(list(summary["peers"]))
        sizes.append(len(summary["names"]))
        sounds.update(summary["signatures"] + encode(summary["names"]))
        has_turns |= summary["has_turns"]
    usual = {group: _usual(np.frombuffer(a), np.frombuffer(b), group[1]) for group, (a, b) in values.items()}
    limits, starts = doubt_limits(scores), [0, *accumulate(sizes)]
    copies = memo(sounds.hexdigest()).value(lambda: _copies(summaries)) if memo else _copies(summaries)
    norms = [Norms({group: usual[group] for group in own}, limits, {}, []) for own in groups]
    for place, name in copies.items():
        block = bisect_right(starts, place) - 1
        norms[block].originals[place - starts[block]] = name
    for place, *doubt in (
        voice_doubts((c.speaker, c.measures.get("turns")) for c in clips()) if has_turns else ()
    ):
        block = bisect_right(starts, place) - 1
        norms[block].voices.append((place - starts[block], str(doubt[0]), str(doubt[1])))
    return iter(norms)


def _copies(summaries: Callable[[], Iterable[Summary]]) -> dict[int, str]:
    signatures = bytearray()
    for summary in summaries():
        signatures += summary["signatures"]
    firsts = duplicates_in(signatures)
    wanted = set(firsts.values())
    every = (name for summary in summaries() for name in summary["names"])
    names = {place: name for place, name in enumerate(every) if place in wanted} if wanted else {}
    return {copy: names[first] for copy, first in firsts.items()}


def _median(values: Any, digits: int) -> float:
    middle = float(np.median(values))
    return round(middle, digits) if len(values) > _MANY_PEERS else middle


def _usual(levels: Any, rates: Any, language: str | None) -> Usual:
    """The rates are what people can say, narrowed to what this speaker does if enough clips show that."""
    loudness = _median(levels, 1) if len(levels) >= FEWEST_PEERS else None
    unit = MORAE_PER_SYLLABLE if script_of(language) == "kana" else 1
    slowest, fastest = SLOWEST * unit, FASTEST * unit
    logs = np.log(rates[(slowest <= rates) & (rates <= fastest)])
    if len(logs) < FEWEST_PEERS:
        return Usual(loudness, slowest, fastest)
    middle = _median(logs, 2)
    deviation = _DEVIATIONS_PER_MAD * _median(abs(logs - middle), 2)
    least, most = RATE_FACTORS
    factor = min(max(math.exp(RATE_DEVIATIONS * deviation), least), most)
    return Usual(loudness, max(slowest, math.exp(middle) / factor), min(fastest, math.exp(middle) * factor))
