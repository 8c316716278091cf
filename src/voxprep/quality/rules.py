"""The thresholds, and the sentence that each one gives. docs/measures.md has the reasons for them."""

from __future__ import annotations

from typing import NamedTuple


class Rule(NamedTuple):
    cause: str
    measure: str
    limit: float
    ruin: float
    """Where a clip is plainly unusable. Values on this side of the limit are flagged."""
    message: str


# fmt: off
CLIPPED = Rule(
    "clipping", "clipping", 0.003, 0.03,
    "{value:.2%} of its samples are clipped (limit {limit:.1%}): record it with less gain, or exclude it.",
)
NOISY = Rule(
    "noise", "snr", 20, 10,
    "Its signal-to-noise ratio is {value:.1f} dB (limit {limit:g} dB): remove the noise, or exclude it.",
)
MUFFLED = Rule(
    "bandwidth", "bandwidth", 7000, 3000,
    "Its sound ends at {value:,.0f} Hz (limit {limit:,.0f} Hz): find a fuller copy, or exclude it.",
)
UPSAMPLED = Rule(
    "bandwidth", "bandwidth", 8200, 0,
    "Its sound ends at {value:,.0f} Hz (limit {limit:,.0f} Hz at this sample rate), as if it was "
    "upsampled: use the original if that is fuller.",
)
LATE = Rule(
    "silence", "lead", 2, 20, "It starts with {value:.2f} s of silence (limit {limit:g} s): trim the start."
)
LINGERING = Rule(
    "silence", "trail", 2, 20, "It ends with {value:.2f} s of silence (limit {limit:g} s): trim the end."
)
QUIET = Rule(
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
INAUDIBLE = Rule(
    "level", "peak", -45, -60,
    "It is all but silent, with a peak of {value:.1f} dBFS (limit {limit:g}): exclude it.",
)
POORLY_RATED = Rule(
    "mos", "mos", 2.3, 1.3,
    "DNSMOS rates it {value:.2f} out of 5 (limit {limit:g}): listen for noise, echo or distortion.",
)
FAST = Rule(
    "speaking-rate", "speaking_rate", 9, 18,
    "Its text would take {value:.1f} syllables a second (limit {limit:.1f}): check that the text is "
    "this clip's, and that all of it is spoken.",
)
SLOW = Rule(
    "speaking-rate", "speaking_rate", 1.3, 0.65,
    "Its text gives only {value:.1f} syllables a second (limit {limit:.1f}): check that the text is "
    "this clip's, and that it is complete.",
)
# fmt: on

FIXED = (CLIPPED, NOISY, MUFFLED, LATE, LINGERING, QUIET, POORLY_RATED)

WIDE_RATE = 32000
"""From this sample rate up, a file is expected to hold more than one of 16 kHz does."""
FEWEST_PEERS = 8
LOUDNESS_LEEWAY = 12
MORAE_PER_SYLLABLE = 1.7
# A speaking rate may differ from its peers' median by this many deviations, within these factors.
RATE_DEVIATIONS, RATE_FACTORS = 3, (1.5, 2.5)
# One drawn-out word moves the rate of a short clip a long way.
RATE_LEEWAY_SECONDS = 0.5
