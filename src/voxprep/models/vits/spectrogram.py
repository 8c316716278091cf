"""The posterior encoder's input."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models.vits.settings import VitsSettings

_ZERO_CROSSINGS = 6
_ROLLOFF = 0.99
_POWER_FLOOR = 1e-6


def spectrogram(wave: Tensor, settings: VitsSettings) -> Tensor:
    """Linear magnitudes, [bins, samples // hop]. The wave must be longer than half an FFT."""
    margin = (settings.fft_size - settings.hop) // 2
    padded = functional.pad(wave[None], (margin, margin), mode="reflect")[0]
    window = torch.hann_window(settings.window)
    bins = torch.stft(
        padded, settings.fft_size, settings.hop, settings.window, window, center=False, return_complex=True
    )
    return (torch.view_as_real(bins).square().sum(-1) + _POWER_FLOOR).sqrt()


def resample(wave: Tensor, rate: int, new_rate: int) -> Tensor:
    """torchaudio's default filter. It lets some aliasing through, and the encoder was trained on that."""
    if rate == new_rate:
        return wave
    common = math.gcd(rate, new_rate)
    down, up = rate // common, new_rate // common
    cutoff = _ROLLOFF * min(1, up / down)
    side = math.ceil(_ZERO_CROSSINGS / cutoff)
    # One filter for each of the `up` output samples that `down` input samples give.
    outputs = torch.arange(up, dtype=torch.float64) * (down / up)
    distances = torch.arange(-side, side + down, dtype=torch.float64) - outputs[:, None]
    crossings = (distances * cutoff).clamp(-_ZERO_CROSSINGS, _ZERO_CROSSINGS)
    taps = cutoff * crossings.sinc() * (crossings * (torch.pi / 2 / _ZERO_CROSSINGS)).cos().square()
    windows = functional.pad(wave, (side, side + down)).unfold(0, taps.shape[1], down)
    return (windows @ taps.T.to(wave.dtype)).flatten()[: -(-len(wave) * up // down)]
