"""Whisper as a recogniser. On a CPU it computes in 8-bit integers, and its threads share the weights."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from voxprep.audio.decode import Samples
from voxprep.models.folders import read_config, read_settings, weights_files
from voxprep.models.placement import DeviceWarning, Placement
from voxprep.models.precision import cuda_settings, load_checked, trial_wave
from voxprep.models.recognisers import RATE, Heard
from voxprep.models.weights import Weights
from voxprep.models.whisper.network import FRAME, SIZES, Map, Memory, Network
from voxprep.models.whisper.search import Search, Written
from voxprep.models.whisper.timing import attention, start_times
from voxprep.models.whisper.tokens import EXPECTED, Tokens

T = TypeVar("T")
# Twice what fast Chinese needs, at two tokens a character. It ends a loop early.
_TOKENS_PER_SECOND, _SPARE_TOKENS = 25, 16
_MAX_BATCH = 16
# What one thread may hold of its windows' keys and values.
_CPU_MEMORY_BYTES = 320 << 20
_TRIAL_FRAMES = 50


class Encoded(NamedTuple):
    memory: Memory
    samples: int


class Whisper:
    """Recognises windows of at most 30 s. They are encoded once, for their language and their text."""

    takes_prompts = True

    def __init__(self, folder: Path, placement: Placement, *, int8: bool = True) -> None:
        self._config = config = read_config(folder, EXPECTED, ("whisper",), SIZES)
        settings = config | read_settings(folder / "generation_config.json")
        self.tokens = Tokens(folder, settings)
        self.languages = tuple(self.tokens.languages) if self.tokens.multilingual else ("en",)
        layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
        # A distilled model may still name the heads of its teacher.
        named = [(layer, head) for layer, head in settings.get("alignment_heads") or () if layer < layers]
        self.heads = named or [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
        shards = [Weights.read(file, EXPECTED) for file in weights_files(folder, EXPECTED)]
        tensors = {name: tensor for shard in shards for name, tensor in shard.tensors.items()}
        self._weights, self._int8 = replace(shards[0], tensors=tensors).renamed([(r"^model\.", "")]), int8
        self._pool = ThreadPoolExecutor(placement.threads, initializer=partial(torch.set_num_threads, 1))
        self._load(replace(placement, half=placement.half and placement.device.startswith("cuda")))
        memory_bytes = 2 * 4 * layers * config["max_source_positions"] * config["d_model"]
        each = max(min(_CPU_MEMORY_BYTES // memory_bytes, _MAX_BATCH), 1)
        self.batch_size: int = each * self.threads if self._placement.device == "cpu" else _MAX_BATCH

    def _load(self, placement: Placement) -> None:
        # An accelerator is held against the CPU in float32.
        int8 = self._int8 and placement.device == "cpu"
        build = partial(Network, self._config, int8=int8, spread=self._pool.map)
        self.network, self._placement = load_checked(build, self._trial, self._weights, placement)
        self.threads = placement.threads if self._placement.device == "cpu" else 1
        self.spread: Map = self._pool.map if self._placement.device == "cpu" else map

    def _trial(self, network: Network) -> list[Tensor]:
        """Run every layer on one second, to compare devices. A whole window is slow on a CPU."""
        memory = network.encode(trial_wave(_TRIAL_FRAMES * FRAME, RATE).numpy(), frames=_TRIAL_FRAMES)
        states, _ = network.decode([[self.tokens.start, 0]], [memory], network.past(1, 2))
        return [memory.values[-1], network.logits(states)]

    def _finite(self, compute: Callable[[], T]) -> T:
        """Compute. After numbers that are not finite, go down to float32 and then to the CPU for good.

        The error is still raised, since what was encoded is of no use now. The engine then tries again.
        """
        try:
            with cuda_settings():
                return compute()
        except FloatingPointError:
            if (failed := self._placement).device == "cpu":
                raise
        # The device may not hold two networks.
        del self.network
        self._load(replace(failed, half=False) if failed.half else replace(failed, device="cpu"))
        message = f"{self._weights.path} went on in {self._placement}, as {failed} gave no finite numbers."
        warnings.warn(DeviceWarning(message, self._placement), stacklevel=2)
        raise FloatingPointError(message)

    def encode(self, windows: Sequence[Samples]) -> list[Encoded]:
        """Give each thread whole windows, and share out each of those that are left over."""
        whole = len(windows) - len(windows) % self.threads

        def compute() -> list[Memory]:
            memories = list(self.spread(self.network.encode, windows[:whole]))
            return memories + [self.network.encode(window, self.spread) for window in windows[whole:]]

        return list(map(Encoded, self._finite(compute), map(len, windows)))

    def detect(self, encoded: Encoded, spans: Sequence[tuple[float, float]]) -> list[dict[str, float]]:
        if not self.tokens.multilingual:
            return [{"en": 1.0}] * len(spans)
        frames = (np.array(spans) * RATE / FRAME).astype(int).tolist()
        memories = [encoded.memory.between(first, last + 1) for first, last in frames]

        def compute() -> Tensor:
            past = self.network.past(len(spans), 1)
            return self.network.logits(
                self.network.decode([[self.tokens.start]] * len(spans), memories, past)[0]
            )

        logits = self._finite(compute)[:, 0, list(self.tokens.languages.values())]
        return [dict(zip(self.languages, row, strict=True)) for row in logits.softmax(-1).tolist()]

    def transcribe(
        self, encoded: Sequence[Encoded], language: str, prompt: str = "", beams: int = 1
    ) -> list[Heard]:
        size = 1 if beams > 1 else min(-(-len(encoded) // self.threads), self.batch_size)
        groups = [encoded[first : first + size] for first in range(0, len(encoded), size)]
        write = partial(self._write, self.tokens.prefix(language, prompt), beams)
        return self._finite(lambda: [heard for group in self.spread(write, groups) for heard in group])

    @torch.inference_mode()
    def _write(self, prefix: list[int], beams: int, encoded: Sequence[Encoded]) -> list[Heard]:
        budgets = [_SPARE_TOKENS + one.samples * _TOKENS_PER_SECOND // RATE for one in encoded]
        places = _MAX_BATCH if beams == 1 and self._placement.device.startswith("cuda") else 0
        search = Search(self.network, self.tokens, prefix, [one.memory for one in encoded], budgets, places)
        written = [search.with_beams(beams)] if beams > 1 else search.greedy()
        return list(map(self._heard, encoded, written, search.no_speech))

    def _heard(self, encoded: Encoded, written: Written, no_speech: float) -> Heard:
        pieces, firsts = self.tokens.pieces(written.tokens[:-1])
        edges = [*firsts, len(written.tokens) - 1]
        frames = -(-encoded.samples // FRAME)
        belonging = attention(torch.stack(written.queries), encoded.memory, self.heads, frames)
        times = start_times(np.maximum.reduceat(belonging, edges))
        scores = np.add.reduceat(written.scores, edges)[:-1].tolist()
        return Heard(pieces, scores, times, no_speech, written.tokens[-1] == self.tokens.end)
