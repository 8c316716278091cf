"""What a VITS checkpoint's tensors do not tell. Imports no torch."""

from __future__ import annotations

from typing import NamedTuple


class VitsSettings(NamedTuple):
    """Recordings are read at `rate`. The spectrogram, whose sizes follow, is taken at `encoder_rate`."""

    rate: int
    encoder_rate: int
    fft_size: int
    window: int
    hop: int
    posterior_dilation: int = 1
    flow_dilation: int = 1
    activation: str = "relu"
    norm_epsilon: float = 1e-5

    def frames(self, samples: int) -> int:
        """How many frames a recording of that many samples at `rate` gives."""
        return -(-samples * self.encoder_rate // self.rate) // self.hop
