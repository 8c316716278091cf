import numpy as np
import pytest
import torch
from torch.nn import functional
from transformers import audio_utils

from tests.models.support import CPU, OTHER_PLACEMENTS, assert_close, voice
from tests.tiny_models import s2g_checkpoint, speaker_checkpoint, write_checkpoint
from voxprep.errors import ClipError, ModelError
from voxprep.models import eres2net, fbank
from voxprep.models.eres2net import SpeakerEncoder


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return speaker_checkpoint(tmp_path_factory.mktemp("speaker") / "说话人.ckpt")


def read_state(path):
    with path.open("rb") as file:
        return torch.load(file, weights_only=True)


def plain_halving(wave):
    offsets = np.arange(-13, 14) * 0.495
    window = np.where(abs(offsets) < 6, 0.5 + 0.5 * np.cos(np.pi * offsets / 6), 0)
    return np.convolve(wave, 0.495 * np.sinc(offsets) * window, "same")[::2]


def kaldi_log_mel(wave):
    """transformers has its own port of Kaldi's framing."""
    edges = np.linspace(*audio_utils.hertz_to_mel(np.array([20, 8000]), "kaldi"), 82)
    bins = audio_utils.hertz_to_mel(np.fft.rfftfreq(512, 1 / 16000), "kaldi")
    filters = np.stack([np.interp(bins, edges[i : i + 3], [0, 1, 0]) for i in range(80)], 1)
    window = audio_utils.window_function(400, "povey", periodic=False)
    kaldi = {"center": False, "preemphasis": 0.97, "remove_dc_offset": True, "mel_floor": 2**-23}
    bands = audio_utils.spectrogram(
        wave, window, 400, 160, 512, 2.0, mel_filters=filters, log_mel="log", **kaldi
    )
    return torch.from_numpy(bands.T).float()


def reference(path, wave):
    """The network as its paper has it: nothing folded, fused, tiled or reordered."""
    state = read_state(path)

    def conv(x, name, norm=None, stride=1):
        weight = state[f"{name}.weight"]
        x = functional.conv2d(x, weight, state.get(f"{name}.bias"), stride, weight.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(state[f"{norm}.{part}"] for part in parts)) if norm else x

    def fuse(a, b, name):
        at = f"{name}.local_att"
        g = conv(
            functional.silu(conv(torch.cat([a, b], 1), f"{at}.0", f"{at}.1")), f"{at}.3", f"{at}.4"
        ).tanh()
        return a * (1 + g) + b * (1 - g)

    def block(x, at, stride, fused):
        parts = []
        for i, part in enumerate(conv(x, f"{at}.conv1", f"{at}.bn1", stride).clamp(0, 20).chunk(4, 1)):
            if i:
                part = fuse(parts[-1], part, f"{at}.fuse_models.{i - 1}") if fused else parts[-1] + part
            parts.append(conv(part, f"{at}.convs.{i}", f"{at}.bns.{i}").clamp(0, 20))
        if f"{at}.shortcut.0.weight" in state:
            x = conv(x, f"{at}.shortcut.0", f"{at}.shortcut.1", stride)
        return (conv(torch.cat(parts, 1), f"{at}.conv3", f"{at}.bn3") + x).clamp(0, 20)

    x = conv(kaldi_log_mel(plain_halving(wave)).T[None, None], "conv1", "bn1").relu()
    for stage in range(1, 5):
        third, i = x, 0
        while f"layer{stage}.{i}.conv1.weight" in state:
            x = block(x, f"layer{stage}.{i}", 2 if stage > 1 and i == 0 else 1, stage > 2)
            i += 1
    return fuse(x, conv(third, "layer3_ds", stride=2), "fuse34").flatten(1, 2).mean(-1)[0]


@pytest.mark.parametrize("samples", [799, 1200, 20001, 32320])
def test_matches_the_plain_network(path, either_kernels, samples):
    wave = voice(samples, rate=32000)
    vector = SpeakerEncoder(path, CPU).encode(wave)
    assert vector.shape == (20480,)
    assert_close([vector], [reference(path, wave)])


@pytest.mark.parametrize("samples", [64000, 70001, 90500])
def test_windows_leave_no_seams(path, monkeypatch, samples):
    monkeypatch.setattr(eres2net, "WINDOW_MARGINS", 1)
    wave = voice(samples, rate=32000)
    assert_close([SpeakerEncoder(path, CPU).encode(wave)], [reference(path, wave)], 2e-5)


@pytest.mark.parametrize(("placement", "tolerance"), OTHER_PLACEMENTS)
def test_other_placements(path, placement, tolerance):
    wave = voice(8000, rate=32000)
    assert_close([SpeakerEncoder(path, placement).encode(wave)], [reference(path, wave)], tolerance)


@pytest.mark.parametrize("wave", [voice(5000) + 0.2, np.zeros(800, np.float32)], ids=["offset", "silent"])
def test_the_filter_bank_is_kaldis(wave):
    assert_close([fbank.log_mel(torch.from_numpy(wave))], [kaldi_log_mel(wave)])


@pytest.mark.parametrize(("hz", "gain"), [(440, 1), (3000, 1), (13000, 0)])
def test_halving_keeps_low_tones_in_phase_and_removes_high_ones(hz, gain):
    tone = torch.sin(torch.arange(2001, dtype=torch.float64) * (2 * torch.pi * hz / 32000)).float()
    assert (fbank.halve_rate(tone) - gain * tone[::2])[10:-10].abs().max() < 5e-3


def test_what_cannot_be_used_is_explained(path, tmp_path):
    with pytest.raises(ClipError, match="25 ms"):
        SpeakerEncoder(path, CPU).encode(voice(798))
    with pytest.raises(ModelError, match=r"s2G\.pth is not an ERes2NetV2"):
        SpeakerEncoder(s2g_checkpoint(tmp_path / "s2G.pth"), CPU)


@pytest.mark.parametrize(
    "name", ["layer3.1.bns.2.running_var", "layer3.1.conv1.weight", "fuse34.local_att.0.bias"]
)
def test_a_missing_tensor_is_named(path, tmp_path, name):
    state = read_state(path)
    del state[name]
    with pytest.raises(ModelError, match=name):
        SpeakerEncoder(write_checkpoint(tmp_path / "sv.ckpt", state), CPU)
