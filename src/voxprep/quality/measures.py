"""Everything that is measured of every clip, in one pass over its samples. Nothing here judges."""

from __future__ import annotations

from typing import Any

import numpy as np

from voxprep.audio.decode import Stream
from voxprep.quality.bandwidth import bandwidth
from voxprep.quality.clipping import clipped_samples
from voxprep.quality.frames import BIN_HZ, Floats, decibels, hop_of, pieces
from voxprep.quality.loudness import integrated, k_weights
from voxprep.quality.noise import live_frames, noise_power
from voxprep.quality.signature import outline, signature

_OF_SOUND = (
    "peak",
    "loudness",
    "clipping",
    "noise",
    "snr",
    "bandwidth",
    "lead",
    "trail",
    "speech",
    "signature",
)
_VOICE_FROM = 100 // BIN_HZ
_SILENCE_SHARE = 1e-3
_OVER_NOISE = 4
_SHORTEST_SOUND_FRAMES = 3
_LONGEST_GAP_FRAMES = 10


def measure(stream: Stream) -> dict[str, Any]:
    """The measures of docs/measures.md, ready for JSON. One that cannot be had is None."""
    rate, hop = stream.rate, hop_of(stream.rate)
    count = clipped = live_count = 0
    peak = noise = 0.0
    spectrum = np.zeros(hop + 1)
    weighted, energies, outlines = [], [], []
    for piece in pieces(stream.blocks, rate):
        count += len(piece.samples)
        peak = max(peak, float(piece.highs.max()), -float(piece.lows.min()))
        weighted.append(np.einsum("ij,j->i", piece.power, k_weights(rate)))
        energies.append(piece.power.sum(axis=1))
        if found := outline(piece.power):
            outlines.append(found)
        live = live_frames(piece)
        if live.any():
            power = piece.power if live.all() else piece.power[live]
            clipped += clipped_samples(piece)
            noise += noise_power(power) * len(power)
            spectrum += power.sum(axis=0)
            live_count += len(power)
    duration = count / rate
    measures = {"duration": round(duration, 3), "sample_rate": rate, **dict.fromkeys(_OF_SOUND)}
    if peak:
        measures["peak"] = _rounded(2 * decibels(peak), 2)
    if not spectrum.any():
        return measures | {"clipping": 0.0, "lead": round(duration, 2), "trail": 0.0, "speech": 0.0}
    noise /= live_count
    loudness = integrated(np.concatenate(weighted))
    sounding = _sounding(np.concatenate(energies), noise)
    seconds = hop / rate
    return measures | {
        "loudness": None if loudness is None else _rounded(loudness, 1),
        "clipping": round(clipped / count, 5),
        "noise": _rounded(decibels(noise), 1),
        "snr": _rounded(decibels(max(spectrum.sum() / live_count / max(noise, 1e-30) - 1, 0.01)), 1),
        "bandwidth": round(min(bandwidth(spectrum), rate / 2)),
        "lead": _rounded(sounding[0] * seconds, 2),
        "trail": _rounded(max(duration - (sounding[-1] + 1) * seconds, 0), 2),
        "speech": _rounded(
            min((np.minimum(np.diff(sounding), _LONGEST_GAP_FRAMES).sum() + 1) * seconds, duration), 2
        ),
        "signature": signature(outlines),
    }


def _sounding(energies: Floats, noise: float) -> Floats:
    loud = float(np.square(energies, dtype=np.float64).sum() / energies.sum(dtype=np.float64))
    return np.flatnonzero(energies >= min(max(loud * _SILENCE_SHARE, noise * _OVER_NOISE), loud / 4)).astype(
        float
    )


def _rounded(value: float, digits: int) -> float:
    # Adding zero turns -0.0 into 0.0.
    return round(float(value), digits) + 0.0
