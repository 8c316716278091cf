"""Runs CAM++, 3D-Speaker's network, which turns speech into a vector that tells voices apart."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from voxprep.audio.decode import Samples
from voxprep.models import fbank
from voxprep.models.batches import by_length
from voxprep.models.placement import Placement
from voxprep.models.precision import Guarded, trial_wave
from voxprep.models.weights import Weights

RATE = 16000
_EXPECTED = "a CAM++ speaker checkpoint"
_NORM_EPS = 1e-5
_DILATIONS = (1, 2, 2)
_SEGMENT_FRAMES = 100
_CPU_BATCH, _GPU_BATCH = 8, 128


class VoiceEncoder:
    def __init__(self, path: Path, placement: Placement) -> None:
        weights, sample = Weights.read(path, _EXPECTED), [_features(trial_wave(RATE, RATE))]
        self._network: Guarded[Tensor] = Guarded(_CamPlusPlus, weights, placement, sample)

    def __call__(self, clips: Sequence[Samples]) -> Samples:
        """Give a row of length 1 for each clip of 16 kHz samples. Clips of one length share batches."""
        vectors = self._network([_features(torch.tensor(clip)) for clip in clips])
        return np.asarray(functional.normalize(torch.stack(vectors)))


def _features(wave: Tensor) -> Tensor:
    # The filter banks have a floor, so the level would otherwise change a quiet voice.
    mel = fbank.log_mel(wave / wave.abs().max().clamp(min=1e-5))
    return mel - mel.mean(0)


def _norm(weights: Weights, name: str, size: int) -> tuple[Tensor, Tensor]:
    """Give a batch norm as a scale and a shift."""
    scale, shift = (weights.get(f"{name}.running_var", size) + _NORM_EPS).rsqrt(), torch.zeros(size)
    if f"{name}.weight" in weights:
        scale, shift = scale * weights.get(f"{name}.weight", size), weights.get(f"{name}.bias", size)
    return scale, shift - weights.get(f"{name}.running_mean", size) * scale


def _folded(weights: Weights, name: str, norm: str, dimensions: int) -> tuple[Tensor, Tensor]:
    """Give a convolution's weight and bias, with the batch norm after it folded in."""
    weight = weights.get(f"{name}.weight", *[None] * dimensions)
    scale, shift = _norm(weights, norm, len(weight))
    return weights.place(weight * scale.view(-1, *[1] * (dimensions - 1))), weights.place(shift)


class _Activation:
    """A batch norm and a ReLU, over the last dimension."""

    def __init__(self, weights: Weights, name: str, size: int) -> None:
        self._scale, self._shift = map(weights.place, _norm(weights, f"{name}.batchnorm", size))

    def __call__(self, x: Tensor) -> Tensor:
        return torch.addcmul(self._shift, x, self._scale).relu_()


class _Head:
    """Residual convolutions over bands and time, which leave an eighth of the bands."""

    def __init__(self, weights: Weights) -> None:
        def convolution(name: str, norm: str) -> tuple[Tensor, Tensor]:
            weight, bias = _folded(weights, f"head.{name}", f"head.{norm}", 4)
            return weight.contiguous(memory_format=torch.channels_last), bias

        self._first, self._last = convolution("conv1", "bn1"), convolution("conv2", "bn2")
        self._blocks = [
            (
                convolution(f"{at}.conv1", f"{at}.bn1"),
                convolution(f"{at}.conv2", f"{at}.bn2"),
                convolution(f"{at}.shortcut.0", f"{at}.shortcut.1") if at.endswith("0") else None,
            )
            for at in ("layer1.0", "layer1.1", "layer2.0", "layer2.1")
        ]

    def __call__(self, mels: Tensor) -> Tensor:
        """Turn [clips, frames, bands] into [clips, channels, frames]."""
        x = functional.conv2d(mels.mT[:, None], *self._first, padding=1).relu_()
        x = x.contiguous(memory_format=torch.channels_last)
        for one, two, shortcut in self._blocks:
            stride = (2, 1) if shortcut else (1, 1)
            inner = functional.conv2d(functional.conv2d(x, *one, stride, 1).relu_(), *two, padding=1)
            x = inner.add_(functional.conv2d(x, *shortcut, stride) if shortcut else x).relu_()
        return functional.conv2d(x, *self._last, (2, 1), 1).relu_().flatten(1, 2)


class _DenseLayer:
    """Adds a few channels, gated by the mean of the clip and of each two seconds of it."""

    def __init__(self, weights: Weights, at: str, dilation: int) -> None:
        weight, self._bias = _folded(weights, f"{at}.linear1", f"{at}.nonlinear2.batchnorm", 3)
        self._narrow, self._dilation = weight[..., 0], dilation
        width, self.inputs = self._narrow.shape
        self._activation = _Activation(weights, f"{at}.nonlinear1", self.inputs)
        local = weights.take(f"{at}.cam_layer.linear_local.weight", None, width, 3)
        self._taps, self.outputs = local.permute(2, 0, 1).flatten(0, 1), self.inputs + len(local)
        self._squeeze, self._gate = (
            (weights.take(f"{name}.weight", None, None, 1)[..., 0], weights.take(f"{name}.bias", None))
            for name in (f"{at}.cam_layer.linear1", f"{at}.cam_layer.linear2")
        )

    def __call__(self, x: Tensor) -> None:
        """Read the channels so far of [clips, frames, channels], and fill in the next."""
        hidden = functional.linear(self._activation(x[..., : self.inputs]), self._narrow, self._bias).relu_()
        before, local, after = functional.linear(hidden, self._taps).chunk(3, -1)
        local[:, self._dilation :] += before[:, : -self._dilation]
        local[:, : -self._dilation] += after[:, self._dilation :]
        mean = hidden.mean(1, keepdim=True)
        parts = (torch.split(whole, _SEGMENT_FRAMES, 1) for whole in (hidden, local, x))
        for context, values, out in zip(*parts, strict=True):
            squeezed = functional.linear(mean + context.mean(1, keepdim=True), *self._squeeze).relu_()
            out[..., self.inputs : self.outputs] = (
                values * functional.linear(squeezed, *self._gate).sigmoid_()
            )


class _CamPlusPlus:
    def __init__(self, weights: Weights) -> None:
        self._place, self._device, self._head = weights.place, weights.device, _Head(weights)
        self._batch = _CPU_BATCH if weights.device.type == "cpu" else _GPU_BATCH
        self._first = _folded(weights, "xvector.tdnn.linear", "xvector.tdnn.nonlinear.batchnorm", 3)
        self._blocks = []
        for number, dilation in enumerate(_DILATIONS, 1):
            layers, at = [_DenseLayer(weights, f"xvector.block{number}.tdnnd1", dilation)], f"block{number}"
            while f"xvector.{at}.tdnnd{len(layers) + 1}.linear1.weight" in weights:
                layers.append(_DenseLayer(weights, f"xvector.{at}.tdnnd{len(layers) + 1}", dilation))
            width, at = layers[-1].outputs, f"xvector.transit{number}"
            transit = weights.take(f"{at}.linear.weight", None, width, 1)[..., 0]
            self._blocks.append((layers, _Activation(weights, f"{at}.nonlinear", width), transit))
        self._activation = _Activation(weights, "xvector.out_nonlinear", len(transit))
        self._last = _folded(weights, "xvector.dense.linear", "xvector.dense.nonlinear.batchnorm", 3)

    def __call__(self, clips: Sequence[Tensor]) -> list[Tensor]:
        return by_length(self._encode, clips, lambda _: self._batch, self._device)

    def _encode(self, mels: Tensor) -> Tensor:
        # One clip's maps fit in a processor's cache.
        x = torch.cat(
            [self._head(self._place(part)) for part in torch.split(mels, 1 if mels.is_cpu else len(mels))]
        )
        x = functional.conv1d(x, *self._first, stride=2, padding=2).relu_().transpose(1, 2)
        for layers, activation, transit in self._blocks:
            x = functional.pad(x, (0, layers[-1].outputs - x.shape[-1])).contiguous()
            for layer in layers:
                layer(x)
            x = functional.linear(activation(x), transit)
        x = self._activation(x)
        weight, bias = self._last
        return functional.linear(torch.cat([x.mean(1), x.std(1)], -1), weight[..., 0], bias)
