"""The packed encoders on CUDA, against transformers on the CPU."""

import numpy as np
import pytest
import torch
import transformers

from tests.gpu.support import DEVICE, PRECISIONS, needs_cuda
from tests.models.support import assert_close, voice
from voxprep.models import attention, packed
from voxprep.models.bert import TextEncoder
from voxprep.models.hubert import SpeechEncoder
from voxprep.models.placement import Placement

pytestmark = needs_cuda
WAVES = [voice(n, seed) * 1145.14 for seed, n in enumerate([400, 9000, 9000, 48017, 100000, 160000])]


def saved(model_class, config, folder):
    torch.manual_seed(0)
    model = model_class(config).eval().requires_grad_(False)
    model.save_pretrained(folder)
    return folder, model


@pytest.fixture(scope="module")
def hubert(tmp_path_factory):
    """Two layers of HuBERT-base, and its features for WAVES from transformers on the CPU."""
    config = transformers.HubertConfig(num_hidden_layers=2)
    folder, model = saved(transformers.HubertModel, config, tmp_path_factory.mktemp("hubert"))
    return folder, [model(torch.from_numpy(wave)[None]).last_hidden_state[0] for wave in WAVES]


@PRECISIONS
@pytest.mark.parametrize("rows", [256, 16384])
def test_hubert_matches_transformers(hubert, monkeypatch, half, tolerance, rows):
    monkeypatch.setattr(packed, "GPU_ROWS", rows)
    folder, expected = hubert
    assert_close(SpeechEncoder(folder, Placement(DEVICE, half)).encode(WAVES), expected, tolerance)


@PRECISIONS
def test_bert_matches_transformers(tmp_path, half, tolerance):
    config = transformers.BertConfig(vocab_size=100, num_hidden_layers=2)
    folder, model = saved(transformers.BertModel, config, tmp_path)
    sentences = [np.random.default_rng(n).integers(100, size=n).tolist() for n in (1, 12, 12, 35, 512)]
    expected = [model(torch.tensor([ids])).last_hidden_state[0] for ids in sentences]
    assert_close(
        TextEncoder(folder, Placement(DEVICE, half), layer=-1).encode(sentences), expected, tolerance
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_attention_takes_one_call_a_layer(dtype):
    assert attention.choose_attention(torch.device(DEVICE), dtype, 12, 64) is not attention.clip_by_clip


@PRECISIONS
def test_a_broken_clip_does_not_touch_its_neighbours(hubert, half, tolerance):
    folder, expected = hubert
    *sound, broken = SpeechEncoder(folder, Placement(DEVICE, half)).encode([*WAVES, np.full(20000, np.nan)])
    assert not broken.isfinite().all()
    assert_close(sound, expected, tolerance)


def test_no_copy_makes_the_host_wait(hubert):
    folder, expected = hubert
    encoder = SpeechEncoder(folder, Placement(DEVICE, half=True))
    encoder.encode(WAVES)
    torch.cuda.set_sync_debug_mode("error")
    try:
        features = encoder.encode(WAVES)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_close(features, expected, 2e-2)


def test_the_work_gets_done_when_memory_runs_out(hubert):
    folder, expected = hubert
    encoder = SpeechEncoder(folder, Placement(DEVICE, half=True))
    encoder.encode(WAVES[:1])
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved(DEVICE) + (400 << 20)
    failures = torch.cuda.memory_stats(DEVICE)["num_ooms"]
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info(DEVICE)[1], DEVICE)
    try:
        features = encoder.encode(WAVES * 16)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, DEVICE)
    assert torch.cuda.memory_stats(DEVICE)["num_ooms"] > failures
    assert_close(features, expected * 16, 2e-2)


def test_half_precision_gives_the_same_bits_every_time(hubert):
    encoder = SpeechEncoder(hubert[0], Placement(DEVICE, half=True))
    first = encoder.encode(WAVES * 8)
    assert all(all(map(torch.equal, first, encoder.encode(WAVES * 8))) for _ in range(10))
