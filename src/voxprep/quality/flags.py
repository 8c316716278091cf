"""Which clips are doubtful, and why. The thresholds live here, apart from the stored measures."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from voxprep.quality.duplicates import find_duplicates

CAUSES = (
    "clipping",
    "noise",
    "bandwidth",
    "duplicate",
    "transcript",
    "speaking-rate",
    "silence",
    "level",
    "mos",
)


@dataclass(frozen=True, slots=True)
class Measured:
    name: str
    speaker: str | None
    language: str | None
    measures: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Flag:
    cause: str
    severity: float
    """1 at the limit, 2 for a clip that is plainly unusable, and at most 3."""
    message: str
    measure: str
    value: float | None
    limit: float | None
    other: str | None = None
    """The name of the clip that a duplicate repeats."""


@dataclass(frozen=True, slots=True)
class Verdict:
    flags: list[list[Flag]]
    """For each clip, the worst first."""
    notes: list[str]


@dataclass(frozen=True, slots=True)
class _Rule:
    cause: str
    measure: str
    limit: float
    ruin: float
    """Where a clip is plainly unusable. Values on this side of the limit are flagged."""
    message: str

    def flag(self, value: float) -> Flag:
        excess = (value - self.limit) / (self.ruin - self.limit)
        message = self.message.format(value=value, limit=self.limit)
        return Flag(self.cause, round(3 - 2 / (1 + excess), 3), message, self.measure, value, self.limit)


_RULES = (
    _Rule(
        "clipping",
        "clipping",
        0.001,
        0.02,
        "{value:.2%} of the samples are clipped (limit {limit:.1%}): record it again with less gain, or exclude it.",
    ),
    _Rule(
        "noise",
        "snr",
        20,
        10,
        "The speech is only {value:.1f} dB above the noise (limit {limit:g} dB): remove the noise, or exclude it.",
    ),
    _Rule(
        "bandwidth",
        "bandwidth",
        6000,
        3000,
        "The sound ends at {value:,.0f} Hz (limit {limit:,.0f} Hz): find a copy that was not filtered or upsampled, or exclude it.",
    ),
    _Rule(
        "silence",
        "lead",
        2,
        10,
        "It starts with {value:.1f} s of silence (limit {limit:g} s): trim the start.",
    ),
    _Rule(
        "silence", "trail", 2, 10, "It ends with {value:.1f} s of silence (limit {limit:g} s): trim the end."
    ),
    _Rule(
        "level",
        "loudness",
        -45,
        -65,
        "It is very quiet, at {value:.1f} LUFS (limit {limit:g}): turn it up, or exclude it.",
    ),
    _Rule(
        "mos",
        "mos",
        2.3,
        1.3,
        "DNSMOS rates it {value:.2f} out of 5 (limit {limit:g}): listen for noise, echo or distortion.",
    ),
    _Rule(
        "speaking-rate",
        "speaking_rate",
        11,
        16,
        "Its text makes {value:.1f} syllables a second (limit {limit:.1f}): check that all of the text is spoken.",
    ),
    _Rule(
        "speaking-rate",
        "speaking_rate",
        1.5,
        0.5,
        "Its text makes only {value:.1f} syllables a second (limit {limit:.1f}): check that the text is complete.",
    ),
)


def judge(clips: Sequence[Measured]) -> Verdict:
    flags: list[list[Flag]] = [[] for _ in clips]
    for rule in _RULES:
        for found, clip in zip(flags, clips, strict=True):
            value = clip.measures.get(rule.measure)
            if value is not None and (value - rule.limit) * (rule.ruin - rule.limit) > 0:
                found.append(rule.flag(value))
    for found, clip in zip(flags, clips, strict=True):
        if clip.measures.get("misfit"):
            found.append(
                Flag(
                    "transcript",
                    2.0,
                    "The text does not fit the sound: listen, and correct it.",
                    "fit",
                    clip.measures.get("fit"),
                    None,
                )
            )
    for copy, first in find_duplicates([clip.measures for clip in clips]).items():
        other = clips[first].name
        flags[copy].append(
            Flag(
                "duplicate",
                1.5,
                f"It is the same recording as {other}: exclude one of them.",
                "signature",
                None,
                None,
                other,
            )
        )
    for found in flags:
        found.sort(key=lambda flag: -flag.severity)
    rates = Counter(clip.measures.get("sample_rate") for clip in clips)
    return Verdict(
        flags,
        [
            f"{count} clips were recorded at {rate:,} Hz, so they hold nothing above {rate // 2000} kHz."
            for rate, count in rates.items()
            if rate and rate < 32000
        ],
    )
