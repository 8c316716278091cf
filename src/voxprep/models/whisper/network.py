"""Whisper's encoder and decoder, as functions of their weights. No sequence's numbers depend on another's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from voxprep.audio.decode import Samples
from voxprep.models.onnx_kernels import Int8Linear, attend
from voxprep.models.recognisers import RATE
from voxprep.models.weights import Weights

Layer = Callable[[Tensor], Tensor]
Map = Callable[..., Iterable[Any]]
"""`map`, or a pool's."""
FRAME = 320
"""The samples in one frame of the encoder's output."""
SIZES = {
    **{"num_mel_bins": 80, "d_model": 384, "vocab_size": 51865},
    **{"max_source_positions": 1500, "max_target_positions": 448},
    **{"encoder_layers": 4, "encoder_attention_heads": 6, "decoder_layers": 4, "decoder_attention_heads": 6},
}
"""What a config.json means where it is silent."""
_FFT, _HOP = 400, 160
# The encoder's frames go through a layer in this many parts on a CPU, where each then stays in the cache.
_PARTS = 6


class Memory(NamedTuple):
    """Holds what the decoder attends to: each layer's keys and values, as `[1, heads, frames, width]`."""

    keys: list[Tensor]
    values: list[Tensor]

    def between(self, first: int, last: int) -> Memory:
        return Memory(*([tensor[:, :, first:last] for tensor in part] for part in self))


@dataclass
class Past:
    """Holds each layer's keys and values of the tokens so far, as `[2, sequences, heads, tokens, width]`."""

    layers: list[Tensor]
    length: int = 0

    def of(self, rows: Sequence[int]) -> Past:
        """Copy these sequences. Only what is filled is read."""
        layers = [layer.new_empty(2, len(rows), *layer.shape[2:]) for layer in self.layers]
        for new, old in zip(layers, self.layers, strict=True):
            new[:, :, :, : self.length] = old[:, rows, :, : self.length]
        return Past(layers, self.length)


@cache
def _mel_filters(bands: int) -> Tensor:
    """Make Slaney's filters: evenly spaced up to 1 kHz, logarithmic above, and each of unit area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    hz = np.fft.rfftfreq(_FFT, 1 / RATE)
    triangles = [np.interp(hz, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(bands)]
    return torch.from_numpy(np.array(triangles, np.float32))


def log_mel(samples: Samples, bands: int, frames: int) -> Tensor:
    """Give the input for that many of the encoder's frames. Silence follows the samples."""
    wave = functional.pad(torch.tensor(samples), (0, frames * FRAME - len(samples)))
    spectrum = torch.stft(wave, _FFT, _HOP, window=torch.hann_window(_FFT), return_complex=True)[:, :-1]
    mel = (_mel_filters(bands) @ (spectrum.real**2 + spectrum.imag**2)).clamp_(min=1e-10).log10_()
    return (mel.maximum(mel.max() - 8) + 4) / 4


class _Builder:
    def __init__(self, weights: Weights, width: int, int8: bool) -> None:
        self.weights, self.width, self.int8 = weights, width, int8

    def norm(self, name: str) -> Layer:
        weight, bias = (self.weights.take(f"{name}.{part}", self.width) for part in ("weight", "bias"))
        return partial(functional.layer_norm, normalized_shape=(self.width,), weight=weight, bias=bias)

    def linear(self, *names: str, inputs: int | None = None) -> Layer:
        """Join the named layers, which read the same input, into one."""
        weights = self.weights
        matrices = [weights.stored(f"{name}.weight", None, inputs or self.width) for name in names]
        bias = torch.cat(
            [
                weights.get(f"{name}.bias", len(m)) if f"{name}.bias" in weights else torch.zeros(len(m))
                for name, m in zip(names, matrices, strict=True)
            ]
        )
        if self.int8:
            return Int8Linear(matrices, bias)
        return partial(functional.linear, weight=weights.place(torch.cat(matrices)), bias=weights.place(bias))


class _Block:
    """One layer of the encoder, or of the decoder."""

    def __init__(self, build: _Builder, name: str) -> None:
        own, cross = f"{name}.self_attn", f"{name}.encoder_attn"
        self.own_norm, self.own_out = build.norm(f"{own}_layer_norm"), build.linear(f"{own}.out_proj")
        self.own_in = build.linear(*(f"{own}.{part}_proj" for part in "qkv"))
        self._norm, self._up = build.norm(f"{name}.final_layer_norm"), build.linear(f"{name}.fc1")
        self._down = build.linear(f"{name}.fc2", inputs=build.weights.shape(f"{name}.fc1.bias", None)[0])
        if name.startswith("decoder"):
            self.cross_norm, self.query = build.norm(f"{cross}_layer_norm"), build.linear(f"{cross}.q_proj")
            self.remember = build.linear(f"{cross}.k_proj", f"{cross}.v_proj")
            self.cross_out = build.linear(f"{cross}.out_proj")

    def feed_forward(self, x: Tensor) -> Tensor:
        return self._down(functional.gelu(self._up(self._norm(x)))).add_(x)


def _split(x: Tensor, parts: int, heads: int) -> Tensor:
    """Turn `[sequences, rows, parts * width]` into `[parts, sequences, heads, rows, head width]`."""
    return x.view(*x.shape[:2], parts, heads, -1).permute(2, 0, 3, 1, 4)


def _joined(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def _checked(output: Tensor) -> Tensor:
    if not output.sum(dtype=torch.float32).isfinite():
        raise FloatingPointError("Whisper's output is not finite")
    return output


class Network:
    """Runs Whisper on one device. Raises `FloatingPointError` on numbers that are not finite."""

    def __init__(self, config: Mapping[str, Any], weights: Weights, *, int8: bool, spread: Map = map) -> None:
        self._weights, width = weights, config["d_model"]
        self.frames, self.tokens = config["max_source_positions"], config["max_target_positions"]
        self._bands, self._width = config["num_mel_bins"], width
        self._encoder_heads, self._heads = (config[f"{p}_attention_heads"] for p in ("encoder", "decoder"))
        build = _Builder(weights, width, int8)
        self._convolutions = [
            (
                weights.take(f"encoder.{name}.weight", width, size, 3),
                weights.take(f"encoder.{name}.bias", width),
            )
            for name, size in (("conv1", self._bands), ("conv2", width))
        ]
        self._encoder, self._decoder = (
            list(spread(partial(_Block, build), [f"{p}.layers.{i}" for i in range(config[f"{p}_layers"])]))
            for p in ("encoder", "decoder")
        )
        self._frame_positions = weights.take("encoder.embed_positions.weight", self.frames, width)
        self._token_positions = weights.take("decoder.embed_positions.weight", self.tokens, width)
        self._encoder_norm, self._norm = build.norm("encoder.layer_norm"), build.norm("decoder.layer_norm")
        self._logits = build.linear("decoder.embed_tokens")
        # Few of its rows are read, so it stays in its file.
        self._embeddings = weights.stored("decoder.embed_tokens.weight", config["vocab_size"], width)

    def encode(self, samples: Samples, spread: Map = map, frames: int | None = None) -> Memory:
        """Encode one window. Only a trial takes fewer `frames` than the network was trained on."""
        x = self._weights.place(log_mel(samples, self._bands, frames or self.frames))[None]
        for stride, (weight, bias) in enumerate(self._convolutions, 1):
            x = functional.gelu(functional.conv1d(x, weight, bias, stride, 1))
        x = x.transpose(1, 2).contiguous() + self._frame_positions[: x.shape[2]]
        parts, heads = list(x.chunk(_PARTS if x.is_cpu else 1, 1)), self._encoder_heads

        def project(block: _Block, part: Tensor) -> Tensor:
            return _split(block.own_in(block.own_norm(part)), 3, heads)

        def finish(block: _Block, keys: Tensor, values: Tensor, part: Tensor, own: Tensor) -> Tensor:
            attended = functional.scaled_dot_product_attention(own[0], keys, values)
            return block.feed_forward(block.own_out(_joined(attended)).add_(part))

        for block in self._encoder:
            projected = list(spread(partial(project, block), parts))
            keys, values = torch.cat([own[1:] for own in projected], 3)
            parts = list(spread(partial(finish, block, keys, values), parts, projected))
        x = _checked(self._encoder_norm(torch.cat(parts, 1)))

        def remember(block: _Block) -> tuple[Tensor, Tensor]:
            keys, values = _split(block.remember(x), 2, self._heads)
            return keys.mT.contiguous().mT if x.is_cpu else keys.contiguous(), values.contiguous()

        return Memory(*map(list, zip(*spread(remember, self._decoder), strict=True)))

    def past(self, sequences: int, tokens: int) -> Past:
        """Make room for that many tokens."""
        shape = (2, sequences, self._heads, tokens, self._width // self._heads)
        return Past([self._token_positions.new_empty(shape) for _ in self._decoder])

    def decode(
        self, tokens: Sequence[Sequence[int]], memories: Sequence[Memory | None], past: Past
    ) -> tuple[Tensor, Tensor]:
        """Give the states of each sequence's new tokens, and their queries of the memory.

        The queries are `[sequences, layers, heads, tokens, width]`. Several tokens must be the first ones.
        A sequence without a memory only keeps its place.
        """
        first, last = past.length, past.length + len(tokens[0])
        x = self._weights.place(self._embeddings[torch.tensor(tokens)]) + self._token_positions[first:last]
        past.length, queries = last, []
        attention = functional.scaled_dot_product_attention
        for index, (block, held) in enumerate(zip(self._decoder, past.layers, strict=True)):
            own = _split(block.own_in(block.own_norm(x)), 3, self._heads)
            held[:, :, :, first:last] = own[1:]
            keys, values = held[:, :, :, :last]
            x = block.own_out(_joined(attention(own[0], keys, values, is_causal=not first))).add_(x)
            queries.append(_split(block.query(block.cross_norm(x)), 1, self._heads)[0])
            heard = [
                (attend if x.is_cpu else attention)(query, memory.keys[index], memory.values[index])
                if memory
                else query
                for query, memory in zip(torch.split(queries[-1], 1), memories, strict=True)
            ]
            x = block.feed_forward(block.cross_out(_joined(torch.cat(heard))).add_(x))
        return self._norm(x), torch.stack(queries, 1)

    def logits(self, states: Tensor) -> Tensor:
        return _checked(self._logits(states)).float()
