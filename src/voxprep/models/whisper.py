"""Whisper: transformers' network, decoded greedily. Nothing is sampled and no clip sees another."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.ndimage import median_filter
from torch import Tensor

from voxprep.audio.decode import Samples
from voxprep.models.folders import read_config, read_settings, weights_file, wrong_model
from voxprep.models.placement import Placement
from voxprep.models.weights import Weights

RATE = 16000
FRAME = 320
"""The samples in one frame of the encoder."""
_EXPECTED = "a Whisper model in transformers' format"
_START, _END, _PLAIN = "<|startoftranscript|>", "<|endoftext|>", "<|notimestamps|>"
# Twice what fast Chinese needs, at two tokens a character. It ends a loop early.
_TOKENS_PER_SECOND, _SPARE_TOKENS = 25, 16


@dataclass(frozen=True, slots=True)
class Heard:
    """What Whisper wrote for one clip, in the smallest pieces that are whole characters."""

    pieces: list[str]
    confidence: float
    """The mean log probability of the tokens."""
    no_speech: float
    """The probability that nothing is said."""
    finished: bool
    """False if it would not stop."""
    attention: Samples | None = None
    """How much each piece, and then the end, belongs to each frame."""


class Whisper:
    """Clips are 16 kHz and at most 30 s. They are encoded once, for both language and text."""

    def __init__(self, folder: Path, placement: Placement) -> None:
        import transformers

        config = read_config(folder, _EXPECTED, ("whisper",), {"num_mel_bins": 80})
        generation = config | read_settings(folder / "generation_config.json")
        half = placement.half and placement.device.startswith("cuda")
        self._weights = Weights.read(weights_file(folder, _EXPECTED), _EXPECTED).renamed([(r"^model\.", "")])
        self._weights = self._weights.on(placement.device, torch.float16 if half else torch.float32)
        try:
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, local_files_only=True)
            with torch.device("meta"):
                self._network: Any = transformers.WhisperModel(transformers.WhisperConfig.from_dict(config))
        except Exception as error:  # transformers refuses a file with any type of error.
            raise wrong_model(folder, _EXPECTED, f"transformers refuses it ({error})") from error
        state = {
            name: self._weights.place(self._weights.get(name, *blank.shape))
            for name, blank in self._network.named_parameters()
        }
        self._network.load_state_dict(state, assign=True)
        self._network.train(False).requires_grad_(False)
        # Its name differs between releases of transformers.
        arguments = inspect.signature(self._network.decoder.forward).parameters
        self._cache_argument = "cache" if "cache" in arguments else "past_key_values"
        self._features: Any = transformers.WhisperFeatureExtractor(config["num_mel_bins"])  # type: ignore[no-untyped-call]
        self._ids: dict[str, int] = self._tokenizer.get_vocab()
        if missing := [token for token in (_START, _END, _PLAIN) if token not in self._ids]:
            raise wrong_model(folder, _EXPECTED, f"its tokenizer has no {missing[0]}")
        # The English-only models have the language tokens too, and were never trained on them.
        self._multilingual = generation.get("is_multilingual", self._network.config.vocab_size != 51864)
        codes = sorted(token[2:-2] for token in self._ids if re.fullmatch(r"<\|[a-z]{2,3}\|>", token))
        self.languages = tuple(codes) if self._multilingual else ("en",)
        self._banned = [token for token in generation.get("suppress_tokens") or () if token < self._ids[_END]]
        layers, heads = self._network.config.decoder_layers, self._network.config.decoder_attention_heads
        named = [(layer, head) for layer, head in generation.get("alignment_heads") or () if layer < layers]
        self._heads = named or [
            (layer, head) for layer in range(layers // 2, layers) for head in range(heads)
        ]

    def encode(self, clips: Sequence[Samples]) -> Tensor:
        # One clip fills a processor, so a batch would only take memory there.
        batches = [[clip] for clip in clips] if self._weights.device.type == "cpu" else [list(clips)]
        features = (self._features(batch, sampling_rate=RATE, return_tensors="pt") for batch in batches)
        return torch.cat([self._network.encoder(self._weights.place(f.input_features))[0] for f in features])

    def detect(self, encoded: Tensor) -> list[dict[str, float]]:
        """The probability of each language, for each clip."""
        if not self._multilingual:
            return [{"en": 1.0}] * len(encoded)
        states, _ = self._decode([[self._ids[_START]]] * len(encoded), encoded)
        logits = self._logits(states[:, 0])[:, [self._ids[f"<|{code}|>"] for code in self.languages]]
        return [dict(zip(self.languages, row, strict=True)) for row in logits.softmax(-1).tolist()]

    def transcribe(
        self, encoded: Tensor, lengths: Sequence[int], language: str, prompt: str = "", timed: bool = False
    ) -> list[Heard]:
        """`lengths` are in samples. `prompt` is text in the style that is wanted."""
        prefix = self._prefix(language, prompt)
        room = self._network.config.max_target_positions - len(prefix)
        budgets = [min(_SPARE_TOKENS + length * _TOKENS_PER_SECOND // RATE, room) for length in lengths]
        with self._watching({layer for layer, _ in self._heads if timed}) as seen:
            tokens, scores, no_speech = self._greedy(encoded, prefix, budgets)
        heard = []
        for row, (written, length) in enumerate(zip(tokens, lengths, strict=True)):
            finished = written[-1] == self._ids[_END]
            pieces, firsts = self._pieces(written[:-1])
            attention = None
            if timed and pieces:
                by_token = self._attention(seen, row, len(written), -(-length // FRAME))
                attention = np.maximum.reduceat(by_token, [*firsts, len(written) - 1])
            heard.append(Heard(pieces, scores[row] / len(written), no_speech[row], finished, attention))
        return heard

    def _prefix(self, language: str, prompt: str) -> list[int]:
        task = [f"<|{language}|>", "<|transcribe|>"] if self._multilingual else []
        before = self._tokenizer.encode(f" {prompt}", add_special_tokens=False) if prompt else []
        start = [self._ids[token] for token in (_START, *task, _PLAIN)]
        return [self._ids["<|startofprev|>"], *before, *start] if before else start

    def _decode(self, tokens: list[list[int]], encoded: Tensor, cache: Any = None) -> tuple[Tensor, Any]:
        """The states of the new tokens, and the cache that holds them too."""
        ids = torch.tensor(tokens, device=encoded.device)
        output = self._network.decoder(
            ids, encoder_hidden_states=encoded, use_cache=True, **{self._cache_argument: cache}
        )
        return output[0], output[1]

    def _logits(self, states: Tensor) -> Tensor:
        logits: Tensor = states @ self._network.decoder.embed_tokens.weight.T
        if not logits.isfinite().all():
            raise FloatingPointError("Whisper's output is not finite; try --precision float32")
        return logits.float()

    def _greedy(
        self, encoded: Tensor, prefix: list[int], budgets: list[int]
    ) -> tuple[list[list[int]], list[float], list[float]]:
        """Each clip's tokens with the closing one, their total log probability, and that of no speech."""
        end = self._ids[_END]
        states, cache = self._decode([prefix] * len(encoded), encoded)
        opening = self._logits(states[:, prefix.index(self._ids[_START])])
        # The token for no speech has two names, and one place.
        no_speech = opening.softmax(-1)[:, self._ids[_PLAIN] - 1].tolist()
        tokens: list[list[int]] = [[] for _ in budgets]
        scores = [0.0] * len(budgets)
        going = list(range(len(budgets)))
        while True:
            # Every token after the closing one is special.
            logits = self._logits(states[:, -1])[:, : end + 1]
            logits[:, self._banned] = -torch.inf
            best, chosen = (part.tolist() for part in logits.log_softmax(-1).max(-1))
            for row in going:
                tokens[row].append(chosen[row])
                scores[row] += best[row]
            going = [row for row in going if chosen[row] != end and len(tokens[row]) < budgets[row]]
            if not going:
                return tokens, scores, no_speech
            states, cache = self._decode([[token] for token in chosen], encoded, cache)

    def _pieces(self, tokens: list[int]) -> tuple[list[str], list[int]]:
        """The text and first token of each piece. A token may hold a part of a character's bytes."""
        pieces, firsts, first = [], [], 0
        for last in range(1, len(tokens) + 1):
            text = self._tokenizer.convert_tokens_to_string(
                self._tokenizer.convert_ids_to_tokens(tokens[first:last])
            )
            if not text.endswith("\ufffd") or last == len(tokens):
                pieces.append(text)
                firsts.append(first)
                first = last
        return pieces, firsts

    @contextmanager
    def _watching(self, layers: set[int]) -> Iterator[dict[tuple[int, str], list[Tensor]]]:
        """Collect the cross-attention's queries and keys, since the fast kernels give no weights."""
        seen: dict[tuple[int, str], list[Tensor]] = defaultdict(list)
        with ExitStack() as hooks:
            for layer in layers:
                for part in ("q_proj", "k_proj"):
                    module = getattr(self._network.decoder.layers[layer].encoder_attn, part)
                    kept = seen[layer, part]
                    hooks.enter_context(
                        module.register_forward_hook(lambda *call, to=kept: to.append(call[2]))
                    )
            yield seen

    def _attention(
        self, seen: dict[tuple[int, str], list[Tensor]], row: int, tokens: int, frames: int
    ) -> Samples:
        """`[tokens, frames]`, from the heads that follow the speech."""
        width = self._network.config.d_model // self._network.config.decoder_attention_heads
        total = np.zeros((tokens, frames), np.float32)
        for layer, head in self._heads:
            part = slice(head * width, (head + 1) * width)
            queries = torch.stack([step[row, -1, part] for step in seen[layer, "q_proj"][:tokens]]).float()
            keys = seen[layer, "k_proj"][0][row, :frames, part].float()
            weights = (queries @ keys.T / width**0.5).softmax(-1).cpu().numpy()
            total += median_filter((weights - weights.mean(0)) / (weights.std(0) + 1e-9), (1, 7))
        return total
