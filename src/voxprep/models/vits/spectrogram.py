"""The posterior encoder's input."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from voxprep.models.vits.settings import VitsSettings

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
