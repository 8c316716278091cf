import random

import pytest
import torch
import transformers

from tests.models.support import CPU, OTHER_PLACEMENTS, assert_close, hub_model, put_state, take_state
from tests.tiny_models import bert_model, speech_model, write_checkpoint
from voxprep.errors import ClipError, ModelError
from voxprep.models import packed
from voxprep.models.bert import TextEncoder
from voxprep.models.tokenizer import Tokenizer

SENTENCES = [random.Random(i).choices(range(100), k=n) for i, n in enumerate([12, 2, 30, 12, 512, 12, 1, 31])]


@pytest.fixture
def folder(tmp_path):
    return bert_model(tmp_path / "模型")


@torch.no_grad()
def reference(folder, sentences, layer=-3):
    model = transformers.AutoModel.from_pretrained(folder).eval()
    return [
        model(torch.tensor([ids]), output_hidden_states=True).hidden_states[layer][0] for ids in sentences
    ]


@pytest.mark.parametrize(("rows", "layer"), [(1, -3), (40, -1), (4096, 2), (4096, 0)])
def test_matches_transformers_in_any_batch(folder, either_kernels, monkeypatch, rows, layer):
    monkeypatch.setattr(packed, "CPU_ROWS", rows)
    assert_close(TextEncoder(folder, CPU, layer=layer).encode(SENTENCES), reference(folder, SENTENCES, layer))


def test_real_weights_match_transformers():
    folder = hub_model("google-bert/bert-base-chinese")
    tokenizer = Tokenizer(folder)
    sentences = [
        tokenizer.encode(text).ids for text in ["今天的天气很好,我们去公园吧.", "好!", "你吃饭了吗?"]
    ]
    assert_close(TextEncoder(folder, CPU).encode(sentences), reference(folder, sentences))


@pytest.mark.parametrize(("placement", "tolerance"), OTHER_PLACEMENTS)
def test_other_placements(folder, placement, tolerance):
    assert_close(TextEncoder(folder, placement).encode(SENTENCES), reference(folder, SENTENCES), tolerance)


def test_old_names_in_a_pickle_without_the_later_layers(folder):
    expected = reference(folder, SENTENCES[:2])
    state = {
        name.removeprefix("bert.")
        .replace("Norm.weight", "Norm.gamma")
        .replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in take_state(folder).items()
        if ".layer.1." not in name and ".layer.2." not in name
    }
    write_checkpoint(folder / "pytorch_model.bin", state)
    assert_close(TextEncoder(folder, CPU).encode(SENTENCES[:2]), expected)
    with pytest.raises(ModelError, match=r"pytorch_model\.bin is not a BERT.*layer\.1"):
        TextEncoder(folder, CPU, layer=-1)


DEBERTA = {
    "relative_attention": True,
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
    "pos_att_type": "p2c|c2p",
    "position_biased_input": False,
}


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("layer", [-3, -1])
@pytest.mark.parametrize(
    ("kind", "options"),
    [("deberta-v2", DEBERTA), ("deberta-v2", DEBERTA | {"conv_kernel_size": 3}), ("megatron-bert", {})],
    ids=["deberta-v3", "deberta-v2", "megatron"],
)
def test_other_architectures(tmp_path, kind, options, layer):
    torch.manual_seed(0)
    small = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 16}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=100, initializer_range=0.2, **small, **options
    )
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(tmp_path)
    encoder = TextEncoder(tmp_path, CPU, layer=layer)
    assert_close(encoder.encode(SENTENCES[:3]), reference(tmp_path, SENTENCES[:3], layer))


def test_weights_stored_in_half_precision_run_in_float32(folder):
    state = {name: tensor.half() for name, tensor in take_state(folder).items()}
    put_state(folder, {name: tensor.float() for name, tensor in state.items()})
    expected = reference(folder, SENTENCES[:1])
    take_state(folder)
    put_state(folder, state)
    assert_close(TextEncoder(folder, CPU).encode(SENTENCES[:1]), expected)


def test_what_the_model_cannot_take_is_explained(folder, tmp_path):
    encoder = TextEncoder(folder, CPU)
    with pytest.raises(ClipError, match="513 tokens"):
        encoder.encode([[5] * 513])
    with pytest.raises(ClipError, match="no tokens"):
        encoder.encode([[]])
    with pytest.raises(ModelError, match="tokenizer gave number 99999"):
        encoder.encode([[99999]])
    with pytest.raises(ModelError, match="model_type is 'hubert'"):
        TextEncoder(speech_model(tmp_path / "speech"), CPU)


@pytest.mark.parametrize("seed", range(5))
def test_batches_keep_near_the_budget(seed):
    lengths = random.Random(seed).choices(range(1, 150), k=60)
    while lengths:
        count = packed.batch_size(lengths, 100)
        assert count == 1 or 0 < sum(lengths[:count]) <= 125
        assert count == len(lengths) or sum(lengths[: count + 1]) > 100
        del lengths[:count]
