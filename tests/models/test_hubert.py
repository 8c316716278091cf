import argparse
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

from tests.models.support import (
    CPU,
    OTHER_PLACEMENTS,
    assert_close,
    edit_json,
    hub_model,
    put_state,
    take_state,
    voice,
)
from tests.tiny_models import bert_model, foreign_class, s2g_checkpoint, speech_model, write_checkpoint
from voxprep.errors import ClipError, ModelError
from voxprep.models import packed
from voxprep.models.hubert import SpeechEncoder
from voxprep.models.placement import Placement

GPT_SOVITS_SCALE = 1145.14
# One frame, the last length with one frame, two of equal length, and some on either side of a tile's edge.
WAVES = [voice(n, seed) for seed, n in enumerate([400, 719, 9000, 9000, 20559, 20560, 20880, 50001])]


@pytest.fixture
def folder(tmp_path):
    return speech_model(tmp_path / "模型", projection=8)


@torch.no_grad()
def reference(folder, waves, layer=None):
    model = transformers.AutoModel.from_pretrained(folder).eval()
    outputs = [model(torch.from_numpy(wave)[None], output_hidden_states=True) for wave in waves]
    return [(out.last_hidden_state if layer is None else out.hidden_states[layer])[0] for out in outputs]


@pytest.mark.parametrize("rows", [1, 100, 4096])
def test_matches_transformers_in_any_batch(folder, either_kernels, monkeypatch, rows):
    monkeypatch.setattr(packed, "CPU_ROWS", rows)
    assert_close(SpeechEncoder(folder, CPU).encode(WAVES), reference(folder, WAVES))


def test_real_weights_match_transformers():
    folder = hub_model("facebook/wav2vec2-base-960h")
    waves = [voice(22000) * GPT_SOVITS_SCALE, (voice(5000, 1) + 0.3) * GPT_SOVITS_SCALE]
    encoder = SpeechEncoder(folder, CPU)
    assert (encoder.width, encoder.normalizes_input) == (768, True)
    assert_close(encoder.encode(waves), reference(folder, waves))


@pytest.mark.parametrize(
    "wave",
    [
        voice(8000) * GPT_SOVITS_SCALE,
        (voice(8000) * 0.01 + 0.9) * GPT_SOVITS_SCALE,
        np.sin(np.arange(8000, dtype=np.float32) / 50) * GPT_SOVITS_SCALE,
        voice(8000) * 1e-4,
        np.zeros(8000, np.float32),
    ],
    ids=["loud", "offset", "hum", "faint", "silent"],
)
def test_the_folded_norm_holds_at_any_level(folder, wave):
    exact = transformers.AutoModel.from_pretrained(folder).double().eval()
    with torch.no_grad():
        expected = exact(torch.from_numpy(wave).double()[None]).last_hidden_state
    assert_close(SpeechEncoder(folder, CPU).encode([wave]), expected)


def test_results_are_ordinary_tensors_that_own_their_storage(folder):
    encoder = SpeechEncoder(folder, CPU)
    assert encoder.encode([]) == []
    for features in encoder.encode(WAVES[:3]):
        assert features.untyped_storage().nbytes() == features.numel() * 4
        assert not features.is_inference()


def test_a_broken_clip_does_not_touch_its_neighbours(folder):
    broken = np.full(9000, np.nan, np.float32)
    first, middle, last = SpeechEncoder(folder, CPU).encode([WAVES[2], broken, WAVES[3]])
    assert not middle.isfinite().all()
    assert_close([first, last], reference(folder, WAVES[2:4]))


@pytest.mark.parametrize(("placement", "tolerance"), OTHER_PLACEMENTS)
def test_other_placements(folder, placement, tolerance):
    waves = [wave * GPT_SOVITS_SCALE for wave in WAVES[2:6]]
    assert_close(SpeechEncoder(folder, placement).encode(waves), reference(folder, waves), tolerance)


def test_overflow_in_half_precision_is_redone(folder):
    state = take_state(folder)
    state["feature_projection.projection.weight"] *= 1e6
    put_state(folder, state)
    encoder = SpeechEncoder(folder, Placement(half=True))
    assert_close(encoder.encode(WAVES[2:4]), reference(folder, WAVES[2:4]))


def rvc_v1(folder, waves):
    states = reference(folder, waves, layer=1)
    state = take_state(folder)
    put_state(folder, state)
    return [x @ state["final_proj.weight"].T + state["final_proj.bias"] for x in states]


def test_an_inner_layer_with_its_projection(folder):
    expected = rvc_v1(folder, WAVES[:3])
    encoder = SpeechEncoder(folder, CPU, layer=1, project=True)
    assert encoder.width == 8
    assert_close(encoder.encode(WAVES[:3]), expected)


def test_prefixed_names_new_weight_norm_and_a_pickle(folder):
    expected = reference(folder, WAVES[2:3])
    spelling = {
        "weight_g": "parametrizations.weight.original0",
        "weight_v": "parametrizations.weight.original1",
    }
    state = {
        "hubert." + re.sub("weight_[gv]", lambda match: spelling[match[0]], name): tensor
        for name, tensor in take_state(folder).items()
    }
    write_checkpoint(folder / "pytorch_model.bin", state)
    assert_close(SpeechEncoder(folder, CPU).encode(WAVES[2:3]), expected)


def fairseq_names(state):
    swaps = [
        ("conv_layers.0.layer_norm", "conv_layers.0.2"),
        ("pos_conv_embed.conv", "pos_conv.0"),
        (".conv.", ".0."),
        ("feature_projection.layer_norm", "layer_norm"),
        ("feature_projection.projection", "post_extract_proj"),
        (".attention.", ".self_attn."),
        ("0.layer_norm", "0.self_attn_layer_norm"),
        ("1.layer_norm", "1.self_attn_layer_norm"),
        ("feed_forward.intermediate_dense", "fc1"),
        ("feed_forward.output_dense", "fc2"),
        ("masked_spec_embed", "mask_emb"),
    ]
    for ours, theirs in swaps:
        state = {name.replace(ours, theirs): tensor for name, tensor in state.items()}
    return state


@pytest.mark.parametrize("settings", ["dict", "namespace", "omegaconf"])
def test_a_fairseq_checkpoint(folder, tmp_path, settings):
    expected = rvc_v1(folder, WAVES[2:3])
    cfg = {"model": {"encoder_attention_heads": 2}, "task": {"normalize": True}}
    with (
        foreign_class("fairseq.data.dictionary", "Dictionary") as dictionary,
        foreign_class("omegaconf.dictconfig", "DictConfig") as branch,
        foreign_class("omegaconf.nodes", "AnyNode") as leaf,
    ):

        def node(value):
            if not isinstance(value, dict):
                vars(made := leaf())["_val"] = value
            else:
                vars(made := branch())["_content"] = {key: node(item) for key, item in value.items()}
            return made

        content = {"model": fairseq_names(take_state(folder)), "task_state": {"dictionaries": [dictionary()]}}
        content |= {
            "dict": {"cfg": cfg, "args": None},
            "namespace": {"args": argparse.Namespace(**cfg["model"], **cfg["task"])},
            "omegaconf": {"cfg": node(cfg)},
        }[settings]
        path = write_checkpoint(tmp_path / "hubert_base.pt", content)
    encoder = SpeechEncoder(path, CPU, layer=1, project=True)
    assert encoder.normalizes_input
    assert_close(encoder.encode(WAVES[2:3]), expected)


@pytest.mark.parametrize("normalize", [True, False])
def test_the_normalising_flag_is_reported_and_not_applied(tmp_path, normalize):
    folder = speech_model(tmp_path, normalize=normalize)
    encoder, faint = SpeechEncoder(folder, CPU), [voice(4000) * 1e-3]
    assert encoder.normalizes_input is normalize
    assert_close(encoder.encode(faint), reference(folder, faint))


@pytest.mark.parametrize(
    ("kind", "options", "layer"),
    [
        ("wav2vec2", {"conv_bias": True, "num_conv_pos_embeddings": 15}, None),
        ("hubert", {"conv_kernel": (8, 4, 3), "conv_stride": (4, 3, 1), "conv_dim": (8, 12, 6)}, None),
        ("wav2vec2", {"feat_extract_norm": "layer", "do_stable_layer_norm": True}, None),
        ("hubert", {"feat_extract_norm": "layer", "do_stable_layer_norm": True}, 1),
        ("wavlm", {}, None),
    ],
)
def test_other_architectures(tmp_path, kind, options, layer):
    torch.manual_seed(0)
    small = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(kind, **small | {"conv_dim": (8,) * 7} | options)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    waves = [voice(2000), voice(3333)]
    assert_close(SpeechEncoder(tmp_path, CPU, layer=layer).encode(waves), reference(tmp_path, waves, layer))


def test_the_packed_paths_import_no_transformers(folder, tmp_path):
    script = (
        "import sys, numpy; from pathlib import Path\n"
        "from voxprep.models.tokenizer import Tokenizer\n"
        "ids = Tokenizer(Path(sys.argv[2])).encode('a').ids\n"
        "print('torch' in sys.modules)\n"
        "from voxprep.models import bert, hubert, placement\n"
        "hubert.SpeechEncoder(Path(sys.argv[1]), placement.Placement()).encode([numpy.ones(800)])\n"
        "bert.TextEncoder(Path(sys.argv[2]), placement.Placement()).encode([ids])\n"
        "print('transformers' in sys.modules)"
    )
    command = [sys.executable, "-c", script, folder, bert_model(tmp_path / "bert")]
    assert subprocess.run(command, capture_output=True, check=True).stdout.split() == [b"False", b"False"]


@pytest.mark.parametrize("changes", [{}, {"hidden_act": "relu"}], ids=["packed", "fallback"])
def test_a_missing_tensor_is_never_left_random(folder, changes):
    state = take_state(folder)
    del state["encoder.layers.1.attention.k_proj.bias"]
    put_state(folder, state)
    edit_json(folder / "config.json", **changes)
    with pytest.raises(ModelError, match=r"model\.safetensors is not a HuBERT.*layers\.1\.attention\.k_proj"):
        SpeechEncoder(folder, CPU)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: (folder / "config.json").unlink(), "config.json"),
        (lambda folder: (folder / "config.json").write_bytes(b"{"), "config.json cannot be read"),
        (lambda folder: (folder / "model.safetensors").unlink(), "pytorch_model.bin"),
        (lambda folder: edit_json(folder / "config.json", hidden_size=64), "instead of"),
        (lambda folder: edit_json(folder / "config.json", hidden_size="wide"), "hidden_size"),
        (lambda folder: edit_json(folder / "config.json", conv_stride=[5]), "convolutions"),
        (lambda folder: edit_json(folder / "config.json", num_attention_heads=5), "heads"),
        (bert_model, "model_type is 'bert'"),
    ],
)
def test_a_damaged_folder_is_explained(folder, harm, message):
    harm(folder)
    with pytest.raises(ModelError, match=message):
        SpeechEncoder(folder, CPU)


def test_what_a_model_cannot_do_is_explained(tmp_path):
    folder = speech_model(tmp_path / "speech")
    with pytest.raises(ModelError, match="final_proj"):
        SpeechEncoder(folder, CPU, project=True)
    with pytest.raises(ModelError, match="2 layers"):
        SpeechEncoder(folder, CPU, layer=9)
    with pytest.raises(ModelError, match=r"s2G\.pth is not a fairseq HuBERT"):
        SpeechEncoder(s2g_checkpoint(tmp_path / "s2G.pth"), CPU)
    with pytest.raises(ClipError, match="25 ms"):
        SpeechEncoder(folder, CPU).encode([voice(399)])
