"""Runs CLAP's two towers, which turn a clip or a text into one vector of length 1."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from voxprep.audio.decode import Samples
from voxprep.models import htsat
from voxprep.models.bert import PackedBert
from voxprep.models.folders import read_config, read_settings, weights_file, wrong_model
from voxprep.models.kernels import Linear
from voxprep.models.placement import Placement
from voxprep.models.precision import Guarded, trial_wave
from voxprep.models.weights import Weights

RATE = 48000

_EXPECTED = "a CLAP model with fusion, such as laion/clap-htsat-fused"
_WINDOW, _HOP, _BANDS, _LOW_HZ, _HIGH_HZ = 1024, 480, htsat.BANDS, 50, 14000
_SAMPLES = 10 * RATE
_FRAMES = _SAMPLES // _HOP + 1
_FRONT_END = {
    "sampling_rate": RATE,
    "fft_window_size": _WINDOW,
    "hop_length": _HOP,
    "feature_size": _BANDS,
    "frequency_min": _LOW_HZ,
    "frequency_max": _HIGH_HZ,
    "max_length_s": _SAMPLES // RATE,
    "truncation": "fusion",
    "padding": "repeatpad",
}
_BLOCK_FRAMES = 2048
_GPU_BATCH = 32
# In narrower layers, rounding the input costs what the product saves.
_INT8_WIDTH = 192
_TEXT_DEFAULTS: dict[str, Any] = {
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-12,
    "max_position_embeddings": 514,
}


class ClapEncoder:
    """Loads a transformers folder, without its text tower.

    transformers' extractor marks any clip that it is given alone as longer than ten seconds, and the trainers
    rely on that. Without `as_longer`, clips are marked as they were in training, to be held against text.
    With `int8`, a CPU computes the wide layers in 8 bits. That will do for a check, and not for features.
    """

    def __init__(
        self, path: Path, placement: Placement, *, as_longer: bool = True, int8: bool = False
    ) -> None:
        if not _tower_settings(path, "audio", htsat.SETTINGS).get("enable_fusion"):
            raise wrong_model(path, _EXPECTED, "its audio tower has no fusion")
        _require(path, read_settings(path / "preprocessor_config.json"), _FRONT_END)
        weights = Weights.read(weights_file(path, _EXPECTED), _EXPECTED)
        sample = [trial_wave(RATE, RATE).numpy()]
        # A GPU is tried against the CPU, which must then be exact.
        build = partial(_Tower, as_longer=as_longer, int8=int8 and placement.device == "cpu")
        self._network: Guarded[Samples] = Guarded(build, weights, placement, sample)

    def encode(self, clips: Sequence[Samples]) -> list[Tensor]:
        """Return a vector for each clip at `RATE`, the same in any batch and run. None may be empty."""
        return self._network(clips)


def encode_texts(path: Path, texts: Sequence[str]) -> Tensor:
    """Return a row of length 1 for each text, from the text tower on the CPU."""
    from tokenizers import Tokenizer

    config = _TEXT_DEFAULTS | _tower_settings(path, "text", {"hidden_act": "gelu", "pad_token_id": 1})
    weights = Weights.read(weights_file(path, _EXPECTED), _EXPECTED).renamed([(r"^text_model\.", "")])
    try:
        tokenizer = Tokenizer.from_buffer((path / "tokenizer.json").read_bytes())
    except Exception as error:  # tokenizers raises a bare Exception.
        raise wrong_model(path, _EXPECTED, f"its tokenizer.json cannot be read ({error})") from error
    tokenizer.no_padding()
    # RoBERTa is BERT with positions that are counted from after the padding token.
    bert = PackedBert(weights, config, config["num_hidden_layers"], first_position=2)
    width = config["hidden_size"]
    with torch.no_grad():
        firsts = [rows[0] for rows in bert([torch.tensor(tokenizer.encode(text).ids) for text in texts])]
        pooled = Linear.read(weights, "pooler.dense", width, width)(torch.stack(firsts)).tanh()
        return _Projection(weights, "text_projection", width)(pooled)


def _tower_settings(path: Path, tower: str, implemented: Mapping[str, Any]) -> dict[str, Any]:
    config = read_config(path, _EXPECTED, ("clap",), {})
    _require(path, config, {"projection_hidden_act": "relu"})
    settings = config.get(f"{tower}_config")
    if not isinstance(settings, dict):
        raise wrong_model(path, _EXPECTED, f"its config.json describes no {tower} tower")
    _require(path, settings, implemented)
    return settings


def _require(path: Path, settings: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    for name, value in wanted.items():
        if settings.get(name, value) != value:
            raise wrong_model(path, _EXPECTED, f"its {name} is {settings[name]!r}, not {value!r}")


class _Projection:
    """Takes a tower's rows into the space that the two share, at a length of 1."""

    def __init__(self, weights: Weights, name: str, width: int) -> None:
        self._first = Linear.read(weights, f"{name}.linear1", None, width)
        self._second = Linear.read(weights, f"{name}.linear2", None, len(self._first.weight))

    def __call__(self, x: Tensor) -> Tensor:
        return functional.normalize(self._second(self._first(x).relu_()).float())


def _int8_if_wide(weight: Tensor, bias: Tensor) -> htsat.Product:
    from voxprep.models.onnx_kernels import Int8Linear

    return Int8Linear([weight], bias) if min(weight.shape) >= _INT8_WIDTH else Linear(weight, bias)


class _Tower:
    def __init__(self, weights: Weights, as_longer: bool, int8: bool) -> None:
        make = _int8_if_wide if int8 else Linear
        self._network = htsat.Htsat(weights, "audio_model.audio_encoder", make)
        self._project = _Projection(weights, "audio_projection", self._network.width)
        self._place, self._views = weights.place, 4 if as_longer else 1
        self._batch = 1 if weights.device.type == "cpu" else _GPU_BATCH

    def __call__(self, clips: Sequence[Samples]) -> list[Tensor]:
        vectors: list[Tensor] = []
        for start in range(0, len(clips), self._batch):
            views = torch.stack([_views(clip)[: self._views] for clip in clips[start : start + self._batch]])
            vectors += self._project(self._network(self._place(views)))
        return vectors


def crop_seed(clip: Samples) -> int:
    """Derive the seed of a clip's crops. With NumPy seeded by it, transformers takes the same ones."""
    return int.from_bytes(hashlib.sha256(clip.tobytes()).digest()[:4], "little")


def _views(clip: Samples) -> Tensor:
    """Return [4, frames, bands]: the whole clip, then a crop from each third of the possible starts."""
    if len(clip) < _SAMPLES:
        repeated = np.tile(clip, _SAMPLES // len(clip))
        clip = np.pad(repeated, (0, _SAMPLES - len(repeated)))
    mel = _log_mel(clip)
    if len(mel) == _FRAMES:
        return mel.expand(4, -1, -1)
    random = np.random.RandomState(crop_seed(clip))
    thirds = np.array_split(np.arange(len(mel) - _FRAMES + 1), 3)
    starts = [int(random.choice(third)) if len(third) else 0 for third in thirds]
    whole = functional.interpolate(mel[None, None], (_FRAMES, _BANDS), mode="bilinear")[0, 0]
    return torch.stack([whole, *(mel[start : start + _FRAMES] for start in starts)])


def _log_mel(clip: Samples) -> Tensor:
    """Work in float64, since bands that a recording lacks lie below float32's rounding of the others."""
    frames = torch.from_numpy(np.pad(clip, _WINDOW // 2, mode="reflect")).unfold(0, _WINDOW, _HOP)
    window = torch.hann_window(_WINDOW, dtype=torch.float64)
    spectra = (torch.fft.rfft(block * window) for block in torch.split(frames, _BLOCK_FRAMES))
    power = torch.cat([(spectrum.real**2 + spectrum.imag**2) @ _filters() for spectrum in spectra])
    return (10 * power.clamp(min=1e-10).log10()).float()


@cache
def _filters() -> Tensor:
    """Build [FFT bins, bands] of triangles whose corners are evenly spaced in mels."""
    corners = 700 * np.expm1(np.linspace(np.log1p(_LOW_HZ / 700), np.log1p(_HIGH_HZ / 700), _BANDS + 2))
    bins = np.fft.rfftfreq(_WINDOW, 1 / RATE)
    triangles = [np.interp(bins, corners[band : band + 3], [0, 1, 0]) for band in range(_BANDS)]
    return torch.from_numpy(np.stack(triangles, 1))
