"""Scores how well each frame of a recording fits each token, by transformers' VITS modules."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize
from transformers import VitsConfig
from transformers.models.vits import modeling_vits

from voxprep.audio.decode import Samples
from voxprep.errors import ClipError, ModelError
from voxprep.models.fbank import resample
from voxprep.models.placement import Placement
from voxprep.models.precision import cuda_settings, load_checked, trial_wave
from voxprep.models.vits.settings import VitsSettings
from voxprep.models.vits.weights import read_weights, text_sizes, wavenet_sizes
from voxprep.models.weights import Weights

Speaker = int | Sequence[float] | None
"""A row of the speaker table, or a d-vector."""
_POWER_FLOOR = 1e-6


class VitsScorer:
    """Scores one clip at a time, in float32, so no frame count is worked out from a batch's."""

    def __init__(self, path: Path, settings: VitsSettings, placement: Placement) -> None:
        self._settings = settings
        build, exact = partial(_Vits, settings=settings), replace(placement, half=False)
        self._network, _ = load_checked(build, _Vits.trial, read_weights(path), exact)
        self.vocabulary_size = len(self._network.tokens)
        self.speakers = len(self._network.speakers)
        self.languages = len(self._network.languages)
        self.speaker_size = self._network.speaker_size

    def scores(
        self, ids: Sequence[int], samples: Samples, speaker: Speaker, language: int | None, seed: int | None
    ) -> NDArray[np.float32]:
        """Return log likelihoods, [frames, tokens]. A `seed` samples the posterior; None takes its mean."""
        settings = self._settings
        with torch.inference_mode(), cuda_settings():
            wave = resample(torch.from_numpy(samples), settings.rate, settings.encoder_rate)
            if len(wave) < settings.fft_size:
                raise ClipError("too-short", "The recording is shorter than one FFT. Check that it is whole.")
            latents = self._network.latents(wave, speaker, seed)
            return _log_likelihoods(latents, *self._network.prior(ids, language)).cpu().numpy()


class _Vits:
    """The text encoder, the posterior encoder and the flow, on one device."""

    def __init__(self, weights: Weights, settings: VitsSettings) -> None:
        self._weights, self._settings, path = weights, settings, weights.path
        text = text_sizes(weights)
        text.update(hidden_act=settings.activation, layer_norm_eps=settings.norm_epsilon)
        posterior = wavenet_sizes(weights, "posterior_encoder")
        posterior["wavenet_dilation_rate"] = settings.posterior_dilation
        flow = wavenet_sizes(weights, "flow.flows.0") | {"wavenet_dilation_rate": settings.flow_dilation}
        if (bins := posterior["spectrogram_bins"]) != settings.fft_size // 2 + 1:
            raise ModelError(
                f"{path} takes {bins} frequency bins, and its config has an FFT of {settings.fft_size}. "
                "Give the config that it was trained with."
            )
        self._encoder = _build(modeling_vits.VitsEncoder, text, weights, "text_encoder.encoder")
        self._posterior = _build(modeling_vits.VitsPosteriorEncoder, posterior, weights, "posterior_encoder")
        self._flow = _build(modeling_vits.VitsResidualCouplingBlock, flow, weights, "flow")
        shape = (2 * flow["flow_size"], text["hidden_size"], 1)
        self._projection = weights.place(weights.get("text_encoder.project.weight", *shape))[..., 0]
        self._projection_bias = weights.place(weights.get("text_encoder.project.bias", shape[0]))
        self.tokens, self.speakers, self.languages = map(
            self._table, ("text_encoder.embed_tokens", "embed_speaker", "embed_language")
        )
        if extra := text["hidden_size"] - self.tokens.shape[1] - self.languages.shape[1]:
            raise ModelError(
                f"The text encoder of {path} takes {extra} values besides the tokens and the language. "
                "voxprep cannot supply that conditioning."
            )
        self.speaker_size: int = posterior["speaker_embedding_size"]

    def _table(self, name: str) -> Tensor:
        name = f"{name}.weight"
        table = self._weights.get(name, None, None) if name in self._weights else torch.zeros(0, 0)
        return self._weights.place(table)

    def trial(self) -> list[Tensor]:
        wave = trial_wave(self._settings.encoder_rate, self._settings.encoder_rate)
        latents = self.latents(wave, [1.0] * self.speaker_size or None, None)
        prior = self.prior(range(min(len(self.tokens), 16)), 0 if len(self.languages) else None)
        return [latents, *prior, _log_likelihoods(latents, *prior)]

    def prior(self, ids: Sequence[int], language: int | None) -> tuple[Tensor, Tensor]:
        """Return each token's mean and log standard deviation, both [tokens, channels]."""
        hidden = self.tokens[list(ids)] * math.sqrt(self.tokens.shape[1])
        if language is not None:
            hidden = torch.cat([hidden, self.languages[language].expand(len(ids), -1)], 1)
        hidden = self._encoder(hidden[None], hidden.new_ones(1, len(ids), 1))[0][0]
        mean, log_deviation = functional.linear(hidden, self._projection, self._projection_bias).chunk(2, 1)
        return mean, log_deviation

    def latents(self, wave: Tensor, speaker: Speaker, seed: int | None) -> Tensor:
        """Return the posterior after the flow, [frames, channels]."""
        magnitudes = self._weights.place(_spectrogram(wave, self._settings))[None]
        mask, voice = magnitudes.new_ones(1, 1, magnitudes.shape[2]), self._voice(speaker)
        _, latents, log_deviation = self._posterior(magnitudes, mask, voice)
        if seed is not None:
            noise = torch.randn(latents.shape, generator=torch.Generator().manual_seed(seed))
            latents = latents + self._weights.place(noise) * log_deviation.exp()
        flowed: Tensor = self._flow(latents, mask, voice)
        return flowed[0].T

    def _voice(self, speaker: Speaker) -> Tensor | None:
        if speaker is None:
            return None
        if isinstance(speaker, int):
            return self.speakers[speaker][None, :, None]
        return functional.normalize(self._weights.place(torch.tensor(speaker))[None, :, None])


def _spectrogram(wave: Tensor, settings: VitsSettings) -> Tensor:
    """Return linear magnitudes, [bins, samples // hop]. The wave must be longer than half an FFT."""
    margin = (settings.fft_size - settings.hop) // 2
    padded = functional.pad(wave[None], (margin, margin), mode="reflect")[0]
    window = torch.hann_window(settings.window)
    bins = torch.stft(
        padded, settings.fft_size, settings.hop, settings.window, window, center=False, return_complex=True
    )
    return (torch.view_as_real(bins).square().sum(-1) + _POWER_FLOOR).sqrt()


def _log_likelihoods(latents: Tensor, mean: Tensor, log_deviation: Tensor) -> Tensor:
    """Return [frames, tokens] of diagonal Gaussians, with the square multiplied out into matrix products."""
    precision = torch.exp(-2 * log_deviation)
    scores = (-0.5 * latents.square()) @ precision.T + latents @ (mean * precision).T
    scores += (-0.5 * math.log(2 * math.pi) - log_deviation).sum(1)
    scores += (-0.5 * mean.square() * precision).sum(1)
    return scores


def _build(kind: type[nn.Module], sizes: dict[str, Any], weights: Weights, prefix: str) -> nn.Module:
    """Build a module from exactly the checkpoint's tensors under `prefix`: none missing or left over."""
    module = kind(VitsConfig(**sizes))
    state = {name: weights.get(f"{prefix}.{name}", *t.shape) for name, t in module.state_dict().items()}
    for name in weights.tensors:
        if name.startswith(f"{prefix}.") and name.removeprefix(f"{prefix}.") not in state:
            raise weights.error(f"it has a tensor {name}, which plain VITS lacks")
    module.load_state_dict(state)
    # Weight normalisation would otherwise be worked out again for each clip.
    for layer in [layer for layer in module.modules() if parametrize.is_parametrized(layer)]:
        parametrize.remove_parametrizations(layer, "weight")
    return module.to(weights.device).eval()
