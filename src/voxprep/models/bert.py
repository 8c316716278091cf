"""Runs BERT and its relatives, which give one feature vector for each token."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from voxprep.errors import ClipError
from voxprep.models.fallback import OneAtATime
from voxprep.models.folders import read_config, weights_file, wrong_model
from voxprep.models.kernels import LayerNorm, upload
from voxprep.models.packed import LayerNames, PackedEncoder, depth_of
from voxprep.models.placement import Placement
from voxprep.models.precision import encoder_network
from voxprep.models.weights import Weights

_EXPECTED = "a BERT, DeBERTa-v2/v3 or MegatronBert text model"
_MODEL_TYPES = ("bert", "deberta-v2", "megatron-bert")
_DEFAULTS = {
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-12,
    "max_position_embeddings": 512,
}
# The packed path implements exactly these choices, which are also transformers' defaults.
_PACKED = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
}
_RENAMES = ((r"^(bert|deberta)\.", ""), (r"\.gamma$", ".weight"), (r"\.beta$", ".bias"))
_WORDS = "embeddings.word_embeddings.weight"
_LAYER = LayerNames(
    query="encoder.layer.{}.attention.self.query",
    key="encoder.layer.{}.attention.self.key",
    value="encoder.layer.{}.attention.self.value",
    merge="encoder.layer.{}.attention.output.dense",
    attention_norm="encoder.layer.{}.attention.output.LayerNorm",
    expand="encoder.layer.{}.intermediate.dense",
    contract="encoder.layer.{}.output.dense",
    final_norm="encoder.layer.{}.output.LayerNorm",
)


class TextEncoder:
    """Loads a transformers folder, up to the layer that gives `hidden_states[layer]`."""

    def __init__(self, path: Path, placement: Placement, *, layer: int = -3) -> None:
        config = read_config(path, _EXPECTED, _MODEL_TYPES, _DEFAULTS)
        weights = Weights.read(weights_file(path, _EXPECTED), _EXPECTED).renamed(_RENAMES)
        depth = depth_of(layer, config["num_hidden_layers"], weights)
        self.width: int = config["hidden_size"]
        self._longest = config["max_position_embeddings"]
        self._path, self._vocabulary = weights.path, weights.shape(_WORDS, None, None)[0]
        packed = all(config.get(name, value) == value for name, value in _PACKED.items())
        build = partial(PackedBert if packed else OneAtATime, config=config, depth=depth)
        sample = torch.split(torch.linspace(0, self._vocabulary - 1, 24).long(), min(self._longest, 16))
        self._network = encoder_network(build, weights, placement, sample, may_be_lossy=packed)

    def encode(self, token_ids: Sequence[Sequence[int]]) -> list[Tensor]:
        """Return one [tokens, width] tensor a sentence, special tokens included, the same in any batch."""
        for ids in token_ids:
            if not ids:
                raise ClipError("empty-text", "The text has no tokens. Give the clip a transcript.")
            if len(ids) > self._longest:
                message = f"The text has {len(ids)} tokens and BERT takes {self._longest}. Split the clip."
                raise ClipError("text-too-long", message)
            if max(ids) >= self._vocabulary:
                cause = f"it knows {self._vocabulary} tokens, but its tokenizer gave number {max(ids)}"
                raise wrong_model(self._path, _EXPECTED, cause)
        return self._network([torch.tensor(ids) for ids in token_ids])


class PackedBert:
    def __init__(
        self, weights: Weights, config: Mapping[str, Any], depth: int, first_position: int = 0
    ) -> None:
        width, eps = config["hidden_size"], config["layer_norm_eps"]
        self._device, self._dtype = weights.device, weights.dtype
        # On a CPU the tables stay in the file, and only the rows that are used get read.
        take = weights.on(str(weights.device), torch.float32).take
        self._words = take(_WORDS, None, width)
        self._positions = take(
            "embeddings.position_embeddings.weight", config["max_position_embeddings"], width
        )[first_position:]
        self._segment = take("embeddings.token_type_embeddings.weight", None, width)[0]
        self._norm = LayerNorm.read(weights, "embeddings.LayerNorm", width, eps)
        self._encoder = PackedEncoder(
            weights, _LAYER, depth=depth, width=width, heads=config["num_attention_heads"], eps=eps
        )

    def __call__(self, sentences: Sequence[Tensor]) -> list[Tensor]:
        lengths = [len(ids) for ids in sentences]
        return self._encoder(lengths, lambda batch: self._embed([sentences[i] for i in batch]))

    def _embed(self, sentences: Sequence[Tensor]) -> Tensor:
        words = self._words[upload(sentences, self._device)]
        positions = self._positions[upload([torch.arange(len(ids)) for ids in sentences], self._device)]
        return self._norm((words + self._segment + positions).to(self._dtype))
