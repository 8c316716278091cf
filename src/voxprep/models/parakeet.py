"""NVIDIA's Parakeet TDT, on transformers. It takes no language, and does not say which it hears."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream
from torch import Tensor

from voxprep.audio.decode import Samples
from voxprep.models.folders import wrong_model
from voxprep.models.placement import Placement
from voxprep.models.precision import cuda_settings
from voxprep.models.recognisers import RATE, Heard, spoken_at

_EXPECTED = "a Parakeet TDT model in transformers' format"
_EUROPEAN = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"
# The models of English alone have 1,025 tokens.
_ENGLISH_TOKENS = 2048


class Parakeet:
    """Decodes greedily, in float32."""

    batch_size = 1
    takes_prompts = False

    def __init__(self, folder: Path, placement: Placement) -> None:
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            network: Any = transformers.ParakeetForTDT.from_pretrained(folder, local_files_only=True)
            self._features: Any = transformers.AutoFeatureExtractor.from_pretrained(folder)
            self._tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
        except Exception as error:  # transformers refuses a file with any type of error.
            raise wrong_model(
                folder, _EXPECTED, f"this release of transformers refuses it ({error})"
            ) from error
        self._network, self._config = network.to(placement.device, torch.float32), network.config
        self._frame = self._features.hop_length * self._config.encoder_config.subsampling_factor / RATE
        self.languages = tuple(_EUROPEAN.split()) if self._config.vocab_size > _ENGLISH_TOKENS else ("en",)

    @torch.inference_mode()
    @cuda_settings()
    def encode(self, windows: Sequence[Samples]) -> list[Tensor]:
        inputs = (self._features(window, sampling_rate=RATE, return_tensors="pt") for window in windows)
        outputs = (self._network.get_audio_features(**one.to(self._network.device)) for one in inputs)
        return [output.pooler_output[0] for output in outputs]

    def detect(self, encoded: Tensor, spans: Sequence[tuple[float, float]]) -> list[dict[str, float]]:
        raise NotImplementedError("Parakeet does not name the language")

    def transcribe(
        self, encoded: Sequence[Tensor], language: str, prompt: str = "", beams: int = 1
    ) -> list[Heard]:
        return list(map(self._write, encoded))

    @torch.inference_mode()
    @cuda_settings()
    def _write(self, frames: Tensor) -> Heard:
        """At each step the network gives a token or a blank, and how many frames to move on by."""
        config, decoder, stream = self._config, self._network.decoder, DecodeStream(skip_special_tokens=True)
        pieces, scores, times = [], [], []
        token, state, at, repeats = config.blank_token_id, None, 0, 0
        while at < len(frames):
            if token != config.blank_token_id or state is None:
                hidden, state = decoder.lstm(
                    decoder.embedding(torch.tensor([token], device=frames.device)), state
                )
                context = decoder.decoder_projector(hidden[0])
            logits = self._network.joint(encoder_hidden_states=frames[at], decoder_hidden_states=context)
            score, token = (part.item() for part in logits[: config.vocab_size].log_softmax(0).max(0))
            step = config.durations[int(logits[config.vocab_size :].argmax())]
            if token != config.blank_token_id and (piece := stream.step(self._tokenizer, token)):
                pieces.append(piece)
                scores.append(score)
                times.append(at * self._frame)
            repeats = 0 if step else repeats + 1
            if not step and (token == config.blank_token_id or repeats >= config.max_symbols_per_step):
                step, repeats = 1, 0
            at += step
        return spoken_at(pieces, scores, times, len(frames) * self._frame)
