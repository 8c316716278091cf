"""RMVPE against plain torch, the other trackers against known pitch, and the pitch files."""

from importlib import metadata

import numpy as np
import pytest
import torch
from scipy import signal
from torch.nn import functional
from transformers.audio_utils import mel_filter_bank

from tests.sets import relative_error, voice
from tests.targets.rvc.support import reasons, rmvpe_state, save
from tests.tiny_models import s2g_checkpoint, write_checkpoint
from voxprep.engine.state import State
from voxprep.errors import MissingExtraError, ModelError
from voxprep.models import pitch
from voxprep.models import rmvpe as network
from voxprep.models.placement import Placement
from voxprep.targets.rvc.pitch import coarse, filled


def plain_salience(state, wave, padding):
    """The network layer by layer in float64, with nothing folded."""
    state = {name: tensor.double() for name, tensor in state.items()}

    def norm(x, at):
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(state[f"{at}.{part}"] for part in parts))

    def conv(x, at):
        return functional.conv2d(x, state[f"{at}.weight"], state.get(f"{at}.bias"), padding="same")

    def blocks(x, row):
        for at in (f"{row}.0", f"{row}.1"):
            y = norm(conv(x, f"{at}.conv.0"), f"{at}.conv.1").relu()
            y = norm(conv(y, f"{at}.conv.3"), f"{at}.conv.4").relu()
            x = y + (conv(x, f"{at}.shortcut") if f"{at}.shortcut.bias" in state else x)
        return x

    frames = np.lib.stride_tricks.sliding_window_view(np.pad(wave, 512, "reflect"), 1024)[::160]
    spectrum = np.abs(np.fft.rfft(frames * signal.get_window("hann", 1024)))
    mel = np.log(np.maximum(spectrum @ mel_filter_bank(513, 128, 30, 8000, 16000, "slaney", "htk"), 1e-5))
    x = functional.pad(torch.from_numpy(mel).T[None], (0, -len(mel) % 32), padding).mT[None]
    x, skips = norm(x, "unet.encoder.bn"), []
    for i in range(5):
        skips.append(blocks(x, f"unet.encoder.layers.{i}.conv"))
        x = functional.avg_pool2d(skips[-1], 2)
    for i in range(2):
        x = blocks(x, f"unet.intermediate.layers.{i}.conv")
    for at in (f"unet.decoder.layers.{i}" for i in range(5)):
        x = functional.conv_transpose2d(x, state[f"{at}.conv1.0.weight"], None, 2, 1, 1)
        x = blocks(torch.cat([norm(x, f"{at}.conv1.1").relu(), skips.pop()], 1), f"{at}.conv2")
    gru = torch.nn.GRU(384, 8, bidirectional=True).double().requires_grad_(False)
    gru.load_state_dict({name: state[f"fc.0.gru.{name}"] for name in gru.state_dict()})
    x = gru(torch.cat(list(conv(x, "cnn")[0]), 1))[0]
    return functional.linear(x, state["fc.1.weight"], state["fc.1.bias"]).sigmoid()[: len(mel)]


@pytest.mark.parametrize("repack", [True, False])
@pytest.mark.parametrize(
    ("padding", "samples"), [("constant", 11111), ("reflect", 11111), ("constant", 10080)]
)
def test_rmvpe_equals_the_plain_network(rmvpe, monkeypatch, repack, padding, samples):
    if not repack:
        monkeypatch.setattr(network, "_can_repack", lambda: False)
    wave = voice(1, 16000)[:samples]
    ours = network.Rmvpe(rmvpe, Placement(), reflect=padding == "reflect").saliences([wave])[0]
    assert ours.shape == (samples // 160 + 1, 360)
    assert relative_error(ours, plain_salience(rmvpe_state(), wave, padding)) < 2e-5


def test_salience_is_averaged_around_its_peak():
    salience = np.zeros((4, 360), np.float32)
    salience[0, [100, 104, 105]] = 0.6, 0.2, 0.5
    salience[1, [0, 359]] = 0.9, 0.8
    salience[2, 50] = 0.03
    expected = [10 * 2 ** ((1997.3794084376191 + 20 * k) / 1200) for k in (101, 0)]
    assert network.decode(salience) == pytest.approx([*expected, 0, 0])


def test_a_checkpoint_of_another_kind_stops_the_run(project, tmp_path):
    project.add("a.wav")
    with pytest.raises(ModelError, match="is not an RMVPE pitch checkpoint"):
        project.prepare(pitch="rmvpe", model={"pitch": s2g_checkpoint(tmp_path / "s2G.pth")})
    cut = {name: tensor for name, tensor in rmvpe_state().items() if "layers.4.conv2.1.conv.3" not in name}
    with pytest.raises(ModelError, match=r"has no tensor unet\.decoder"):
        project.prepare(pitch="rmvpe", model={"pitch": write_checkpoint(tmp_path / "cut.pt", cut)})


@pytest.mark.parametrize(("method", "extra"), [("pm", 0), ("swiftf0", 1)])
def test_trackers_follow_a_glide_on_the_10_ms_grid(method, extra):
    if method == "pm":
        pytest.importorskip("parselmouth")
    truth = 120 * 2 ** (np.arange(24050) / 24000)
    wave = sum(np.sin(k * 2 * np.pi * np.cumsum(truth) / 16000) / k for k in range(1, 9)) / 4
    wave[16000:] = 0
    hertz = (pitch.Praat() if method == "pm" else pitch.SwiftF0(1)).track(wave.astype(np.float32))
    assert (len(hertz), hertz.dtype) == (150 + extra, np.float64)
    assert np.abs(1200 * np.log2(hertz[5:95] / truth[::160][5:95])).max() < 25
    assert not hertz[105:].any()


def test_coarse_steps_and_filling():
    assert list(coarse(np.array([0, 30, 50, 100, 220, 440, 1100, 2000.0]))) == [
        1,
        1,
        1,
        20,
        60,
        122,
        255,
        255,
    ]
    assert list(filled(np.array([0, 100, 0, 0, 160, 0.0]))) == [100, 100, 120, 140, 160, 160]


@pytest.mark.parametrize(
    ("layout", "steps", "hertz", "unvoiced"),
    [
        ("rvc", "2a_f0/a_0", "2b-f0nsf/a_0", "filled"),
        ("rvc-legacy", "2a_f0/a_0", "2b-f0nsf/a_0", "zero"),
        ("applio", "f0/0_a_0", "f0_voiced/0_a_0", "zero"),
    ],
)
def test_only_current_rvc_fills_unvoiced_frames(project, layout, steps, hertz, unvoiced):
    project.add("a.wav", 0.6, 0.3, 0.6)
    project.prepare(layout=layout)
    steps, hertz = (np.load(project.out / f"{name}.wav.npy") for name in (steps, hertz))
    assert (steps.dtype, hertz.dtype, len(steps), len(hertz)) == (np.int64, np.float64, 151, 151)
    assert hertz.all() == (steps > 1).all() == (unvoiced == "filled")
    assert State(project.out, "rvc", read_only=True).table("set")["unvoiced"] == unvoiced


def test_another_method_or_filling_recomputes_pitch_alone(project, rmvpe):
    project.add("a.wav")
    project.prepare(index=True)
    before = np.load(project.out / "2b-f0nsf/a_0.wav.npy")
    for layout in ("rvc", "rvc-legacy"):
        report = project.prepare(index=True, pitch="rmvpe", model={"pitch": rmvpe}, layout=layout)
        assert report.computed == {"pitch": 1}
    assert not np.allclose(before, np.load(project.out / "2b-f0nsf/a_0.wav.npy"))


def test_without_pitch_rows_have_three_fields(project):
    project.add("a.wav")
    project.prepare()
    assert not project.prepare(pitch="none").computed
    assert [len(row) for row in project.rows()] == [3, 3, 3]
    assert not (project.out / "2a_f0").exists()


def test_praat_without_its_extra_stops_before_any_work(project, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    project.add("a.wav")
    monkeypatch.setattr(metadata, "version", absent)
    with pytest.raises(MissingExtraError, match=r"\[praat\]"):
        project.prepare(pitch="pm")
    assert not project.out.exists()


def test_an_unvoiced_piece_leaves_no_features_and_is_not_computed_again(project):
    pytest.importorskip("parselmouth")
    project.add("a.wav")
    save(project.input / "noise.wav", np.random.default_rng(0).uniform(-0.3, 0.3, 60000).astype(np.float32))
    assert reasons(project.prepare(pitch="pm")) == ["unvoiced"]
    assert project.stems("3_feature768") == project.stems() == ["a_0"]
    assert project.prepare(pitch="pm").computed == {}
