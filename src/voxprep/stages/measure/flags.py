"""Flags doubtful clips. docs/review.md explains the thresholds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from voxprep.errors import word
from voxprep.stages.measure.noise import WORD_SECONDS
from voxprep.stages.measure.norms import FASTEST, SLOWEST, Measured, Norms, norms_of, summarise
from voxprep.stages.measure.speaking import speech_seconds
from voxprep.stages.proofread.doubts import wrong_words


class Threshold(NamedTuple):
    cause: str
    measure: str
    limit: float
    ruin: float
    """Where a clip is plainly unusable. Values on this side of the limit are flagged."""
    message: str


# fmt: off
CLIPPED = Threshold(
    "clipping", "clipping", 0.003, 0.03,
    "{value:.2%} of its samples are clipped (limit {limit:.1%}): record it with less gain, or exclude it.",
)
NOISY = Threshold(
    "noise", "snr", 20, 10,
    "Its signal-to-noise ratio is {value:.1f} dB (limit {limit:g} dB): remove the noise, or exclude it.",
)
MUFFLED = Threshold(
    "bandwidth", "bandwidth", 7000, 3000,
    "Its sound ends at {value:,.0f} Hz (limit {limit:,.0f} Hz): find a fuller copy, or exclude it.",
)
UPSAMPLED = Threshold(
    "bandwidth", "bandwidth", 8200, 0,
    "Its sound ends at {value:,.0f} Hz (limit {limit:,.0f} Hz at this sample rate), as if it was "
    "upsampled: use the original if that is fuller.",
)
LATE = Threshold(
    "silence", "lead", 2, 20, "It starts with {value:.2f} s of silence (limit {limit:g} s): trim the start."
)
LINGERING = Threshold(
    "silence", "trail", 2, 20, "It ends with {value:.2f} s of silence (limit {limit:g} s): trim the end."
)
DEAD_AIR = Threshold(
    "silence", "pause", 2, 20,
    "It holds a pause of {value:.2f} s (limit {limit:g} s): cut it in two there, or exclude it.",
)
QUIET = Threshold(
    "level", "loudness", -45, -70,
    "It is very quiet, at {value:.1f} LUFS (limit {limit:.1f}): turn it up, or exclude it.",
)
QUIETER = QUIET._replace(
    message="At {value:.1f} LUFS it is far quieter than this speaker's other clips (limit {limit:.1f}): "
    "turn it up, or exclude it."
)
LOUDER = QUIET._replace(
    message="At {value:.1f} LUFS it is far louder than this speaker's other clips (limit {limit:.1f}): "
    "turn it down, or exclude it."
)
INAUDIBLE = Threshold(
    "level", "peak", -45, -60,
    "It is all but silent, with a peak of {value:.1f} dBFS (limit {limit:g}): exclude it.",
)
POORLY_RATED = Threshold(
    "mos", "mos", 2.3, 1.3,
    "DNSMOS rates it {value:.2f} out of 5 (limit {limit:g}): listen for noise, echo or distortion.",
)
FAST = Threshold(
    "speaking-rate", "speaking_rate", FASTEST, 18,
    "Its text would take {value:.1f} syllables a second (limit {limit:.1f}): check that the text is "
    "this clip's, and that all of it is spoken.",
)
SLOW = Threshold(
    "speaking-rate", "speaking_rate", SLOWEST, 0.65,
    "Its text gives only {value:.1f} syllables a second (limit {limit:.1f}): check that the text is "
    "this clip's, and that it is complete.",
)
# fmt: on

FIXED = (CLIPPED, MUFFLED, LATE, LINGERING, DEAD_AIR, QUIET, POORLY_RATED)

WIDE_RATE = 32000
"""From this sample rate up, a file is expected to hold more than one of 16 kHz does."""
WORD_SNR = 18
"""The limit for a single word, whose quietest moments may still be speech."""
LOUDNESS_LEEWAY = 12
# One drawn-out word moves the rate of a short clip a long way.
RATE_LEEWAY_SECONDS = 0.5

CAUSES = (
    *(
        "clipping",
        "noise",
        "bandwidth",
        "duplicate",
        "transcript",
        "speaking-rate",
        "silence",
        "level",
        "mos",
    ),
    *("other-voice", "several-speakers", "music", "reverberation"),
)
_AT_LIMIT, _UNUSABLE, _WORST = 1.0, 2.0, 3.0
_DUPLICATE = _BACKGROUND = 1.5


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


_Found = Iterator[tuple[int, Flag]]


def judge(clips: Sequence[Measured], norms: Norms | None = None) -> list[list[Flag]]:
    """Each clip's flags, the worst first. Without `norms`, these clips are the whole set."""
    norms = norms or next(norms_of(lambda: [summarise(clips)], lambda: clips))
    flags: list[list[Flag]] = [[] for _ in clips]
    # Where two checks find the same measure at fault, the first one speaks.
    for check in (
        _without_sound,
        _past_limits,
        _noisy,
        _upsampled,
        partial(_odd_levels, norms),
        partial(_odd_rates, norms),
        _misfits,
        partial(_wrong_words, norms),
        _numbers,
        partial(_copies, norms),
        partial(_heard, norms),
    ):
        for index, flag in check(clips):
            if all(flag.measure != earlier.measure for earlier in flags[index]):
                flags[index].append(flag)
    for found in filter(None, flags):
        found.sort(key=lambda flag: -flag.severity)
    return flags


def _flag(rule: Threshold, value: float, limit: float | None = None, ruin: float | None = None) -> Flag:
    limit, ruin = rule.limit if limit is None else limit, rule.ruin if ruin is None else ruin
    severity = _WORST - (_WORST - _AT_LIMIT) / (1 + (value - limit) / (ruin - limit))
    message = rule.message.format(value=value, limit=limit)
    return Flag(rule.cause, round(severity, 3), message, rule.measure, value, round(limit, 3))


def _values(clips: Sequence[Measured], measure: str) -> list[tuple[int, float]]:
    return [(at, value) for at, clip in enumerate(clips) if (value := clip.measures.get(measure)) is not None]


def _without_sound(clips: Sequence[Measured]) -> _Found:
    for index, clip in enumerate(clips):
        if clip.measures.get("loudness") is not None:
            continue
        if clip.measures.get("speech") == 0:
            yield index, Flag("level", _WORST, "It holds no sound at all: exclude it.", "speech", 0, None)
        elif (peak := clip.measures.get("peak")) is not None and peak < INAUDIBLE.limit:
            yield index, _flag(INAUDIBLE, peak)


def _past_limits(clips: Sequence[Measured]) -> _Found:
    for rule in FIXED:
        limit, side = rule.limit, rule.ruin - rule.limit
        for index, value in _values(clips, rule.measure):
            if (value - limit) * side > 0 and clips[index].measures.get("speech") != 0:
                yield index, _flag(rule, value)


def _noisy(clips: Sequence[Measured]) -> _Found:
    for index, value in _values(clips, "snr"):
        limit = WORD_SNR if clips[index].measures.get("duration", math.inf) < WORD_SECONDS else NOISY.limit
        if value < limit:
            yield index, _flag(NOISY, value, limit)


def _upsampled(clips: Sequence[Measured]) -> _Found:
    for index, value in _values(clips, "bandwidth"):
        if value < UPSAMPLED.limit and (clips[index].measures.get("sample_rate") or 0) >= WIDE_RATE:
            yield index, _flag(UPSAMPLED, value)


def _odd_levels(norms: Norms, clips: Sequence[Measured]) -> _Found:
    for index, value in _values(clips, "loudness"):
        usual = norms.peers[clips[index].speaker, clips[index].language].loudness
        if usual is not None and abs(value - usual) > LOUDNESS_LEEWAY:
            step = math.copysign(LOUDNESS_LEEWAY, value - usual)
            yield index, _flag(LOUDER if step > 0 else QUIETER, value, usual + step, usual + 3 * step)


def _odd_rates(norms: Norms, clips: Sequence[Measured]) -> _Found:
    for index, rate in _values(clips, "speaking_rate"):
        _, slowest, fastest = norms.peers[clips[index].speaker, clips[index].language]
        if slowest <= rate <= fastest:
            continue
        seconds = speech_seconds(clips[index].measures)
        leeway = 1 + RATE_LEEWAY_SECONDS / seconds if seconds > 0 else 1
        if rate > (limit := fastest * leeway):
            yield index, _flag(FAST, rate, limit, limit * 2)
        elif rate < (limit := slowest / leeway):
            yield index, _flag(SLOW, rate, limit, limit / 2)


def _misfits(clips: Sequence[Measured]) -> _Found:
    for index, clip in enumerate(clips):
        if clip.measures.get("misfit"):
            fit, worst = clip.measures.get("fit"), clip.measures.get("worst_word")
            amount = "" if fit is None else f" (fit {fit:.2f}, under a third of the set's usual)"
            where = f", least of all at “{worst}”" if worst else ""
            message = f"Its text does not fit its sound{amount}{where}: listen, and correct the text."
            severity = _UNUSABLE + min(max(0.3 - (fit or 0), 0), 1)
            yield index, Flag("transcript", round(severity, 3), message, "fit", fit, None)


def _wrong_words(norms: Norms, clips: Sequence[Measured]) -> _Found:
    for place, score, limit, message in wrong_words([(c.language, c.measures) for c in clips], norms.doubts):
        severity = round(_WORST - (_WORST - _AT_LIMIT) * limit / score, 3)
        yield place, Flag("transcript", severity, message, "doubts", None, None)


def _numbers(clips: Sequence[Measured]) -> _Found:
    for index, clip in enumerate(clips):
        if doubt := clip.measures.get("numbers"):
            yield index, Flag("transcript", _AT_LIMIT, doubt, "numbers", None, None)


def _copies(norms: Norms, clips: Sequence[Measured]) -> _Found:
    for copy, other in norms.originals.items():
        message = f"It is the same recording as {other}: exclude one of them."
        yield copy, Flag("duplicate", _DUPLICATE, message, "signature", None, None, other)


def _heard(norms: Norms, clips: Sequence[Measured]) -> _Found:
    """Flag what the networks heard. Noise that the signal-to-noise ratio shows has its flag already."""
    for index, cause, message in norms.voices:
        yield index, Flag(cause, _UNUSABLE, message, cause, None, None)
    for index, clip in enumerate(clips):
        for cause, message in clip.measures.get("backgrounds", {}).items():
            if cause != NOISY.cause or not any(_noisy([clip])):
                severity = _UNUSABLE if cause == "music" else _BACKGROUND
                yield index, Flag(cause, severity, word(message), f"heard-{cause}", None, None)
