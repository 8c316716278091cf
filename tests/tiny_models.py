"""Tiny random models of the real architectures, written in the real file formats.

Norms and biases are random too, so that code which forgets one gets another result.
"""

import io
import json
import math
import string
import sys
import types
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import safetensors.torch
import torch

KERNELS = [10, 3, 3, 3, 3, 2, 2]
STRIDES = [5, 2, 2, 2, 2, 2, 2]
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


class RandomState(dict):
    """A state dict that is filled one module at a time."""

    def __init__(self, seed):
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)

    def noise(self, *shape, scale=1.0):
        return torch.randn(shape, generator=self.generator) * scale

    def layer(self, name, *shape, bias=True, gain=1.0):
        self[f"{name}.weight"] = self.noise(*shape, scale=gain / math.sqrt(math.prod(shape[1:])))
        if bias:
            self[f"{name}.bias"] = self.noise(shape[0], scale=0.1)

    def norm(self, name, width):
        self[f"{name}.weight"] = 1 + self.noise(width, scale=0.1)
        self[f"{name}.bias"] = self.noise(width, scale=0.1)

    def batch_norm(self, name, width):
        self.norm(name, width)
        self[f"{name}.running_mean"] = self.noise(width, scale=0.3)
        self[f"{name}.running_var"] = self.noise(width, scale=0.3).exp()
        self[f"{name}.num_batches_tracked"] = torch.tensor(1)


@contextmanager
def foreign_class(module, name):
    """An empty class that pickles as `module.name`, as if that library were installed."""
    cls = type(name, (), {"__module__": module})
    parts = module.split(".")
    fakes = {n: types.ModuleType(n) for n in (".".join(parts[: i + 1]) for i in range(len(parts)))}
    setattr(fakes[module], name, cls)
    with mock.patch.dict(sys.modules, fakes):
        yield cls


def write_checkpoint(path, content, tag=None):
    buffer = io.BytesIO()
    torch.save(content, buffer)
    data = buffer.getvalue()
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if tag is None else (tag.encode() if isinstance(tag, str) else tag) + data[2:])
    return path


def _write_folder(folder, state, **json_files):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.safetensors").write_bytes(safetensors.torch.save(dict(state), {"format": "pt"}))
    for name, content in json_files.items():
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
    return folder


def speech_model(folder, seed=0, width=32, layers=2, projection=None, normalize=False):
    """HuBERT-base in small. `width` is a multiple of 4; `projection` adds a `final_proj` that wide."""
    channels, groups, positions = 16, 4, 16
    state = RandomState(seed)
    for i, kernel in enumerate(KERNELS):
        name = f"feature_extractor.conv_layers.{i}.conv"
        state.layer(name, channels, channels if i else 1, kernel, bias=False, gain=1.5)
        # Filters that sum to zero keep the frames of a clip unlike each other, as real ones are.
        state[f"{name}.weight"] -= state[f"{name}.weight"].mean(2, keepdim=True) * bool(i)
    state.norm("feature_extractor.conv_layers.0.layer_norm", channels)
    state.norm("feature_projection.layer_norm", channels)
    state.layer("feature_projection.projection", width, channels)
    state["masked_spec_embed"] = state.noise(width)
    state["encoder.pos_conv_embed.conv.weight_g"] = 1 + state.noise(1, 1, positions, scale=0.1)
    state["encoder.pos_conv_embed.conv.weight_v"] = state.noise(width, width // groups, positions)
    state["encoder.pos_conv_embed.conv.bias"] = state.noise(width, scale=0.1)
    state.norm("encoder.layer_norm", width)
    for i in range(layers):
        at = f"encoder.layers.{i}"
        for part in ("q", "k", "v", "out"):
            state.layer(f"{at}.attention.{part}_proj", width, width)
        state.norm(f"{at}.layer_norm", width)
        state.layer(f"{at}.feed_forward.intermediate_dense", 2 * width, width)
        state.layer(f"{at}.feed_forward.output_dense", width, 2 * width)
        state.norm(f"{at}.final_layer_norm", width)
    if projection:
        state.layer("final_proj", projection, width)
    config = {
        "model_type": "hubert",
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "intermediate_size": 2 * width,
        "conv_dim": [channels] * len(KERNELS),
        "conv_kernel": KERNELS,
        "conv_stride": STRIDES,
        "num_conv_pos_embeddings": positions,
        "num_conv_pos_embedding_groups": groups,
    }
    preprocessor = {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "do_normalize": normalize}
    return _write_folder(folder, state, config=config, preprocessor_config=preprocessor)


def bert_model(folder, seed=0, width=16, layers=3):
    """A Chinese BERT that knows U+4E00 to U+9FA5, ASCII and the usual punctuation. `width` is even."""
    letters = string.ascii_lowercase + string.digits
    vocabulary = [*SPECIAL_TOKENS, *letters, *string.punctuation, *"，。！？、：；…—“”‘’（）《》·"]
    vocabulary += [f"##{letter}" for letter in letters] + [chr(code) for code in range(0x4E00, 0x9FA6)]
    state = RandomState(seed)
    for name, rows in (("word", len(vocabulary)), ("position", 512), ("token_type", 2)):
        state[f"bert.embeddings.{name}_embeddings.weight"] = state.noise(rows, width)
    state.norm("bert.embeddings.LayerNorm", width)
    for i in range(layers):
        at = f"bert.encoder.layer.{i}"
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            state.layer(f"{at}.attention.{part}", width, width)
        state.norm(f"{at}.attention.output.LayerNorm", width)
        state.layer(f"{at}.intermediate.dense", 32, width)
        state.layer(f"{at}.output.dense", width, 32)
        state.norm(f"{at}.output.LayerNorm", width)
    config = {
        "model_type": "bert",
        "vocab_size": len(vocabulary),
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "max_position_embeddings": 512,
    }
    folder = _write_folder(folder, state, config=config, tokenizer_config={"do_lower_case": True})
    (folder / "vocab.txt").write_bytes("".join(f"{token}\n" for token in vocabulary).encode())
    return folder


def s2g_checkpoint(path, seed=0, width=32, tag=None):
    """A SoVITS generator's token tensors and their look-alikes. `tag`, such as "05", replaces "PK"."""
    state = RandomState(seed)
    state.layer("ssl_proj", width, width, 2)
    state.layer("enc_p.ssl_proj", 8, width, 1)
    # Entries on a sphere compete evenly, so that clips get varied tokens.
    state["quantizer.vq.layers.0._codebook.embed"] = torch.nn.functional.normalize(state.noise(1024, width))
    state["quantizer.vq.layers.0._codebook.embed_avg"] = state.noise(1024, width)
    with foreign_class("utils", "HParams") as hparams:
        config = hparams()
        config.model = hparams()
        config.model.semantic_frame_rate = "25hz"
        weight = {key: tensor.half() for key, tensor in state.items()}
        return write_checkpoint(path, {"weight": weight, "config": config, "info": "1epoch"}, tag)


def speaker_checkpoint(path, seed=0):
    """A thin ERes2NetV2 whose last stage is as wide as the real one: its vectors have 20480 values."""
    state = RandomState(seed)
    split, channels = 4, 8

    def unit(conv, norm, outputs, inputs, kernel=1, bias=False):
        state.layer(conv, outputs, inputs, kernel, kernel, bias=bias)
        state.batch_norm(norm, outputs)

    def fusion(name, width):
        unit(f"{name}.local_att.0", f"{name}.local_att.1", 2, 2 * width, bias=True)
        unit(f"{name}.local_att.3", f"{name}.local_att.4", width, 2, bias=True)

    unit("conv1", "bn1", channels, 1, kernel=3)
    for stage, (blocks, outputs) in enumerate([(2, 12), (1, 16), (2, 16), (1, 2048)], start=1):
        for block in range(blocks):
            at = f"layer{stage}.{block}"
            unit(f"{at}.conv1", f"{at}.bn1", 4 * split, channels)
            for i in range(4):
                unit(f"{at}.convs.{i}", f"{at}.bns.{i}", split, split, kernel=3)
            for i in range(3 if stage > 2 else 0):
                fusion(f"{at}.fuse_models.{i}", split)
            unit(f"{at}.conv3", f"{at}.bn3", outputs, 4 * split)
            if block == 0:
                unit(f"{at}.shortcut.0", f"{at}.shortcut.1", outputs, channels)
            channels = outputs
    state.layer("layer3_ds", 2048, 16, 3, 3, bias=False)
    fusion("fuse34", 2048)
    return write_checkpoint(path, dict(state))
