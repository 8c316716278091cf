"""What a GPU does differently, run on the CPU. Its kernels are stood in for, behind torch's own schemas."""

import math
from itertools import pairwise

import numpy as np
import pytest
import torch

from tests.models.support import CPU, assert_close, voice
from tests.models.test_hubert import WAVES, reference
from tests.tiny_models import speech_model
from voxprep.models import attention, hubert, kernels, packed
from voxprep.models.hubert import SpeechEncoder

HOST = torch.device("cpu")


def by_formula(query, key, value, starts):
    parts = []
    for start, end in pairwise(starts.tolist()):
        scores = torch.einsum("qhd,khd->hqk", query[start:end], key[start:end]) / math.sqrt(query.shape[2])
        parts.append(torch.einsum("hqk,khd->qhd", scores.softmax(-1), value[start:end]))
    return torch.cat(parts)


@pytest.fixture
def folder(tmp_path):
    return speech_model(tmp_path)


@pytest.fixture
def calls():
    """Gives the two CUDA operators a CPU implementation, and lists the longest clip of each call."""
    seen = []

    def flash(query, key, value, starts, key_starts, longest, longest_key, dropout, causal, debug):
        assert (starts.dtype, longest, longest_key) == (torch.int32, starts.diff().max(), longest)
        assert (key_starts.tolist(), dropout, causal, debug) == (starts.tolist(), 0, False, False)
        seen.append(longest)
        return by_formula(query, key, value, starts), *(torch.empty(0) for _ in range(4))

    def efficient(query, key, value, bias, *rest):
        assert (len(query), bias) == (1, None)
        out, *others = flash(query[0], key[0], value[0], *rest, False)
        return out[None], *others[:3], 0, 0

    library = torch.library.Library("aten", "IMPL")
    library.impl("_flash_attention_forward", flash, "CPU")
    library.impl("_efficient_attention_forward", efficient, "CPU")
    yield seen
    library._destroy()


@pytest.mark.parametrize("kernel", [attention.flash, attention.memory_efficient])
def test_the_gpu_way_matches_transformers_with_one_call_a_layer(folder, calls, monkeypatch, kernel):
    monkeypatch.setattr(attention, "variable_length_kernels", lambda device: [kernel])
    monkeypatch.setattr(hubert, "joins_positions", lambda device: True)
    monkeypatch.setattr(kernels, "onednn_works", lambda: False)
    encoder = SpeechEncoder(folder, CPU)
    calls.clear()
    *sound, broken = encoder.encode([*WAVES, np.full(15000, np.nan, np.float32)])
    assert calls == [156, 156]
    assert not broken.isfinite().any()
    assert_close(sound, reference(folder, WAVES))


def across_clips(query, key, value, starts, longest):
    return by_formula(query, key, value, starts[[0, -1]])


def right(query, key, value, starts, longest):
    return by_formula(query, key, value, starts)


def leaky(query, key, value, starts, longest):
    return right(query, key, value + 0 * value.sum(), starts, longest)


def unscaled(query, key, value, starts, longest):
    return right(query * 2, key, value, starts, longest)


@pytest.mark.parametrize("kernel", [attention.flash, across_clips, leaky, unscaled])
def test_a_kernel_that_is_absent_or_wrong_is_passed_over(monkeypatch, kernel):
    monkeypatch.setattr(attention, "variable_length_kernels", lambda device: [kernel])
    assert attention.choose_attention(HOST, torch.float32, 2, 8) is attention.clip_by_clip
    monkeypatch.setattr(attention, "variable_length_kernels", lambda device: [kernel, right])
    assert right in attention.choose_attention(HOST, torch.float32, 2, 8).args


def test_long_clips_are_attended_head_by_head_alike(monkeypatch):
    monkeypatch.setattr(kernels, "has_avx512", lambda: True)
    lengths = [1030, 512, 321, 321, 7]
    query, key, value = torch.randn(3, sum(lengths), 2, 8, generator=torch.Generator().manual_seed(0))
    expected = by_formula(query, key, value, torch.tensor([0, *lengths]).cumsum(0))
    assert_close([attention.clip_by_clip(lengths)(query, key, value)], [expected], 1e-5)


@pytest.fixture
def tried(monkeypatch):
    """The rows of each batch that is tried, on a device that runs out of memory above 100."""
    rows, call = [], packed.Layer.__call__

    def limited(layer, x, attend):
        rows.append(len(x))
        if len(x) > 100:
            raise torch.cuda.OutOfMemoryError("out of memory")
        return call(layer, x, attend)

    monkeypatch.setattr(packed.Layer, "__call__", limited)
    return rows


def test_the_budget_halves_when_memory_runs_out_and_stays_down(tmp_path, tried):
    folder = speech_model(tmp_path, layers=1)
    waves = [voice(6500, seed) for seed in range(16)]
    encoder = SpeechEncoder(folder, CPU)
    assert_close(encoder.encode(waves), reference(folder, waves))
    encoder.encode(waves)
    assert tried == [320, 160] + [80] * 8


def test_a_clip_that_does_not_fit_alone_fails_and_later_ones_go_on(folder, tried):
    encoder = SpeechEncoder(folder, CPU)
    with pytest.raises(torch.cuda.OutOfMemoryError):
        encoder.encode(WAVES)
    assert_close(encoder.encode(WAVES[:4]), reference(folder, WAVES[:4]))


@pytest.mark.parametrize(("free", "rows"), [(1 << 20, 256), (1 << 30, 8192), (80 << 30, 16384)])
def test_the_budget_follows_the_free_memory(monkeypatch, free, rows):
    monkeypatch.setattr(torch.cuda, "device", torch.device)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 80 << 30))
    assert packed.row_budget(torch.device("cuda:0")) == rows
