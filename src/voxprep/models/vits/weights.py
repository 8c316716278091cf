"""A VITS checkpoint's tensors under transformers' names, and the sizes that they imply."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxprep.errors import ModelError
from voxprep.models.checkpoints import load_checkpoint
from voxprep.models.weights import Weights

EXPECTED = "a VITS checkpoint"
_USED = ("text_encoder.", "posterior_encoder.", "flow.", "embed_speaker.", "embed_language.")
_NAMES = (
    (r"^module\.", ""),
    (r"^emb_g\.", "embed_speaker."),
    (r"^emb_l\.", "embed_language."),
    (r"^text_encoder\.emb\.", "text_encoder.embed_tokens."),
    (r"^text_encoder\.proj\.", "text_encoder.project."),
    (r"\.attn_layers\.(\d+)\.", r".layers.\1.attention."),
    (r"\.attention\.conv_([qkv])\.", r".attention.\1_proj."),
    (r"\.attention\.conv_o\.", ".attention.out_proj."),
    (r"\.norm_layers_1\.(\d+)\.", r".layers.\1.layer_norm."),
    (r"\.norm_layers_2\.(\d+)\.", r".layers.\1.final_layer_norm."),
    (r"\.ffn_layers\.(\d+)\.", r".layers.\1.feed_forward."),
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
    (r"\.(pre|post|proj)\.", r".conv_\1."),
    (r"\.enc\.", ".wavenet."),
    (r"\.weight_g$", ".parametrizations.weight.original0"),
    (r"\.weight_v$", ".parametrizations.weight.original1"),
)
_DIRECTION = "parametrizations.weight.original1"


def read_weights(path: Path) -> Weights:
    """The tensors that alignment needs, from a Coqui checkpoint or transformers' weight file."""
    content = load_checkpoint(path, EXPECTED)
    if isinstance(content, Mapping) and isinstance(content.get("model"), Mapping):
        content = content["model"]
    weights = Weights.of(content, path, EXPECTED).renamed(_NAMES)
    if "text_encoder.embed_tokens.weight" not in weights:
        raise weights.error("it has no text encoder under Coqui's or transformers' names")
    if "posterior_encoder.conv_pre.weight" not in weights:
        raise ModelError(
            f"{path} has no posterior encoder, so it can speak but cannot align. It was probably stripped "
            "for release. Give a checkpoint that training saved, or align with no checkpoint."
        )
    # Coqui's attention uses convolutions one frame wide, where transformers has linear layers.
    tensors = {
        name: tensor.squeeze(-1) if ".attention." in name and name.endswith("_proj.weight") else tensor
        for name, tensor in weights.tensors.items()
        if name.startswith(_USED)
    }
    return replace(weights, tensors=tensors)


def text_sizes(weights: Weights) -> dict[str, Any]:
    """The text encoder's part of a `VitsConfig`. A language embedding makes it wider than its tokens."""
    layer = "text_encoder.encoder.layers.0"
    inner, width, kernel = weights.get(f"{layer}.feed_forward.conv_1.weight", None, None, None).shape
    _, positions, head_width = weights.get(f"{layer}.attention.emb_rel_k", 1, None, None).shape
    return {
        "hidden_size": width,
        "num_hidden_layers": weights.count("text_encoder.encoder.layers"),
        "num_attention_heads": width // head_width,
        "window_size": positions // 2,
        "use_bias": f"{layer}.attention.q_proj.bias" in weights,
        "ffn_dim": inner,
        "ffn_kernel_size": kernel,
    }


def wavenet_sizes(weights: Weights, owner: str) -> dict[str, Any]:
    """The part of a `VitsConfig` for the posterior encoder or a flow, which Coqui sizes separately."""
    _, width, kernel = weights.get(f"{owner}.wavenet.in_layers.0.{_DIRECTION}", None, None, None).shape
    layers = weights.count(f"{owner}.wavenet.in_layers")
    conditioning = f"{owner}.wavenet.cond_layer.{_DIRECTION}"
    speaker_size = weights.get(conditioning, None, None, 1).shape[1] if conditioning in weights else 0
    return {
        "hidden_size": width,
        "flow_size": len(weights.get("posterior_encoder.conv_proj.bias", None)) // 2,
        "spectrogram_bins": weights.get("posterior_encoder.conv_pre.weight", None, None, 1).shape[1],
        "wavenet_kernel_size": kernel,
        "speaker_embedding_size": speaker_size,
        "posterior_encoder_num_wavenet_layers": layers,
        "prior_encoder_num_wavenet_layers": layers,
        "prior_encoder_num_flows": weights.count("flow.flows"),
    }
