"""Runs RMVPE: a U-Net and a GRU that give the salience of 360 pitches every 10 ms.

Maps are [clips, channels, frames, bands], stored channels-last. Batch norms are folded into the convolutions.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from voxprep.audio.decode import Samples
from voxprep.errors import ClipError
from voxprep.models.batches import by_length
from voxprep.models.kernels import Linear, onednn_works
from voxprep.models.pitch import HOP, RATE, Hertz
from voxprep.models.placement import Placement
from voxprep.models.precision import Guarded, trial_wave
from voxprep.models.weights import Weights

_EXPECTED = "an RMVPE pitch checkpoint such as rmvpe.pt"
_FFT, _BANDS, _MEL_HZ, _MEL_FLOOR = 1024, 128, (30, 8000), 1e-5
_LEVELS = 5
_NORM_EPS = 1e-5
_BINS, _FIRST_CENTS, _BIN_CENTS = 360, 1997.3794084376191, 20
_NEIGHBOURS = 4
_VOICED = 0.03
_GPU_BATCH_FRAMES = 6144


class Rmvpe:
    """Tracks pitch. Beside the weights, it takes some 6 MB for each second of a clip, or of a GPU's batch.

    The frames are padded to a multiple of 32: with zeros, or by reflection with `reflect`.
    """

    def __init__(self, path: Path, placement: Placement, *, reflect: bool = False) -> None:
        sample = [torch.from_numpy(_log_mel(trial_wave(RATE, RATE).numpy())[: 2 * 2**_LEVELS])]
        self._network: Guarded[Tensor] = Guarded(_UNet, Weights.read(path, _EXPECTED), placement, sample)
        self._padding: Literal["reflect", "constant"] = "reflect" if reflect else "constant"

    def saliences(self, waves: Sequence[Samples]) -> list[NDArray[np.float32]]:
        """Return [samples // 160 + 1, 360] for each 16 kHz clip."""
        if any(len(wave) <= _FFT // 2 for wave in waves):
            raise ClipError("too-short", "The pitch model needs more than 32 ms of audio. Use a longer clip.")
        mels = list(map(_log_mel, waves))
        padded = (np.pad(mel, ((0, -len(mel) % 2**_LEVELS), (0, 0)), self._padding) for mel in mels)
        found = self._network(list(map(torch.from_numpy, padded)))
        return [salience[: len(mel)].numpy() for salience, mel in zip(found, mels, strict=True)]

    def track(self, wave: Samples) -> Hertz:
        return self.track_all([wave])[0]

    def track_all(self, waves: Sequence[Samples]) -> list[Hertz]:
        saliences = self.saliences(waves)
        if not all(np.isfinite(salience).all() for salience in saliences):
            raise ClipError("not-finite", "Its pitch holds NaN values. Check the recording and the model.")
        return list(map(decode, saliences))


def decode(salience: NDArray[np.float32]) -> Hertz:
    """Return the salience-weighted pitch around each frame's peak, or 0 where that peak is too low."""
    voiced = salience.max(1) > _VOICED
    bins = salience[voiced].argmax(1)[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    padded = np.pad(salience[voiced], ((0, 0), (_NEIGHBOURS, _NEIGHBOURS)))
    weights = np.take_along_axis(padded, bins + _NEIGHBOURS, 1).astype(np.float64)
    cents = _FIRST_CENTS + _BIN_CENTS * (weights * bins).sum(1) / weights.sum(1)
    hertz = np.zeros(len(salience))
    hertz[voiced] = 10 * np.exp2(cents / 1200)
    return hertz


def _log_mel(wave: Samples) -> NDArray[np.float32]:
    samples = torch.from_numpy(np.array(wave, dtype=np.float32))
    spectrum: Tensor = samples.stft(_FFT, HOP, window=torch.hann_window(_FFT), return_complex=True).abs()
    return (spectrum.T @ _mel_filters()).clamp_(min=_MEL_FLOOR).log_().contiguous().numpy()


@functools.cache
def _mel_filters() -> Tensor:
    """[FFT bins, bands]: triangles of equal area, evenly spaced on HTK's mel scale."""
    low, high = np.log1p(np.array(_MEL_HZ) / 700)
    edges = 700 * np.expm1(np.linspace(low, high, _BANDS + 2))
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    triangles = [np.interp(hertz, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners]
    return torch.from_numpy(np.stack(triangles, 1)).float()


def _norm(weights: Weights, name: str, channels: int) -> tuple[Tensor, Tensor]:
    """A batch norm as a scale and a shift."""
    gain, shift, mean, variance = (
        weights.get(f"{name}.{part}", channels) for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale = gain * (variance + _NORM_EPS).rsqrt()
    return scale, shift - mean * scale


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last)


_SAME = ([1, 1], [1, 1], [1, 1], 1)  # padding, stride, dilation, groups


def _repacked(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_convolution_weight(weight, *_SAME)
    return packed


def _fused(x: Tensor, packed: Tensor, bias: Tensor) -> Tensor:
    y: Tensor = torch.ops.mkldnn._convolution_pointwise(x, packed, bias, *_SAME, "relu", [], "")
    return y


@functools.cache
def _can_repack() -> bool:
    """Whether oneDNN's convolution takes weights in its own order. The operators are private to torch."""
    ones = _channels_last(torch.ones(2, 2, 3, 3))
    try:
        return onednn_works() and float(_fused(ones, _repacked(ones), torch.ones(2)).max()) == 19
    except (AttributeError, RuntimeError):
        return False


class _Unit:
    """A 3x3 convolution, a batch norm and a ReLU.

    The deep weights are far larger than their maps, so reordering them at every call would cost as much
    as the arithmetic.
    """

    def __init__(self, weights: Weights, at: str, number: int, outputs: int | None, inputs: int) -> None:
        weight = weights.get(f"{at}.{number}.weight", outputs, inputs, 3, 3)
        self.outputs = len(weight)
        scale, shift = _norm(weights, f"{at}.{number + 1}", self.outputs)
        weight, self._bias = weights.place(weight * scale[:, None, None, None]), weights.place(shift)
        self._packed = weight.is_cpu and weight.dtype == torch.float32 and _can_repack()
        self._weight = _repacked(weight) if self._packed else _channels_last(weight)

    def __call__(self, x: Tensor) -> Tensor:
        if self._packed:
            return _fused(_channels_last(x), self._weight, self._bias)
        return functional.conv2d(x, self._weight, self._bias, padding=1).relu_()


class _ResidualBlock:
    def __init__(self, weights: Weights, at: str, inputs: int) -> None:
        self._first = _Unit(weights, f"{at}.conv", 0, None, inputs)
        self.outputs = outputs = self._first.outputs
        self._second = _Unit(weights, f"{at}.conv", 3, outputs, outputs)
        self._shortcut = None
        if inputs != outputs:
            weight = weights.get(f"{at}.shortcut.weight", outputs, inputs, 1, 1).flatten(1)
            bias = weights.get(f"{at}.shortcut.bias", outputs)
            self._shortcut = Linear(weights.place(weight.clone()), weights.place(bias.clone()))

    def __call__(self, x: Tensor) -> Tensor:
        residual = self._shortcut(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) if self._shortcut else x
        return self._second(self._first(x)).add_(residual)


class _Row:
    """A numbered list of blocks."""

    def __init__(self, weights: Weights, at: str, inputs: int) -> None:
        self._blocks: list[_ResidualBlock] = []
        self.outputs = inputs
        for i in range(max(weights.count(at), 1)):
            self._blocks.append(_ResidualBlock(weights, f"{at}.{i}", self.outputs))
            self.outputs = self._blocks[-1].outputs

    def __call__(self, x: Tensor) -> Tensor:
        for block in self._blocks:
            x = block(x)
        return x


class _Up:
    """Doubles a map's size, and joins it to the one of that size from the way down."""

    def __init__(self, weights: Weights, at: str, inputs: int, skipped: int) -> None:
        weight = weights.get(f"{at}.conv1.0.weight", inputs, skipped, 3, 3)
        scale, shift = _norm(weights, f"{at}.conv1.1", skipped)
        self._weight = _channels_last(weights.place(weight * scale[:, None, None]))
        self._bias = weights.place(shift)
        self.row = _Row(weights, f"{at}.conv2", 2 * skipped)

    def __call__(self, x: Tensor, skip: Tensor) -> Tensor:
        x = functional.conv_transpose2d(x, self._weight, self._bias, stride=2, padding=1, output_padding=1)
        return self.row(torch.cat([x.relu_(), skip], 1))


class _Head:
    def __init__(self, weights: Weights, inputs: int) -> None:
        def take(name: str, *shape: int | None) -> Tensor:
            # A copy, so that nothing keeps the whole checkpoint mapped beside its folded twin.
            return weights.place(weights.get(name, *shape).clone())

        self._weight, self._bias = take("cnn.weight", 3, inputs, 3, 3), take("cnn.bias", 3)
        width = weights.get("fc.0.gru.weight_hh_l0", None, None).shape[1]
        self._gru = torch.nn.GRU(3 * _BANDS, width, bidirectional=True, device="meta").eval()
        state = {name: take(f"fc.0.gru.{name}", *blank.shape) for name, blank in self._gru.named_parameters()}
        self._gru.load_state_dict(state, assign=True)
        self._gru.flatten_parameters()
        self._bins = Linear(take("fc.1.weight", _BINS, 2 * width), take("fc.1.bias", _BINS))

    def __call__(self, x: Tensor) -> Tensor:
        frames = functional.conv2d(x, self._weight, self._bias, padding=1).permute(2, 0, 1, 3).flatten(2)
        return self._bins(self._gru(frames)[0].transpose(0, 1)).float().sigmoid()


class _UNet:
    def __init__(self, weights: Weights) -> None:
        self._device, self._dtype = weights.device, weights.dtype
        self._scale, self._shift = map(float, _norm(weights, "unet.encoder.bn", 1))
        channels = 1
        self._down: list[_Row] = []
        for i in range(_LEVELS):
            self._down.append(_Row(weights, f"unet.encoder.layers.{i}.conv", channels))
            channels = self._down[-1].outputs
        self._middle: list[_Row] = []
        for i in range(max(weights.count("unet.intermediate.layers"), 1)):
            self._middle.append(_Row(weights, f"unet.intermediate.layers.{i}.conv", channels))
            channels = self._middle[-1].outputs
        self._up: list[_Up] = []
        for i, skipped in enumerate(reversed(self._down)):
            self._up.append(_Up(weights, f"unet.decoder.layers.{i}", channels, skipped.outputs))
            channels = self._up[-1].row.outputs
        self._head = _Head(weights, channels)

    def __call__(self, mels: Sequence[Tensor]) -> list[Tensor]:
        frames = _GPU_BATCH_FRAMES if self._device.type == "cuda" else 0
        return by_length(self._saliences, mels, lambda length: max(frames // length, 1), self._device)

    def _saliences(self, mels: Tensor) -> Tensor:
        x = (mels * self._scale + self._shift).to(self._dtype)[:, None]
        skips = []
        for row in self._down:
            skips.append(row(x))
            x = functional.avg_pool2d(skips[-1], 2)
        for row in self._middle:
            x = row(x)
        for up in self._up:
            x = up(x, skips.pop())
        return self._head(x)
