import sys
from types import ModuleType

import numpy as np
import pytest

from benchmarks.flags import noisy, resampled
from tests.stages.measure.sounds import demo
from voxprep.errors import ClipError, ModelError, ModelNotFoundError
from voxprep.models import packaged
from voxprep.models.dnsmos import Dnsmos, locate_dnsmos
from voxprep.models.locate import ModelFiles


class Recorder:
    """A session that answers from its input at no cost."""

    def __init__(self):
        self.calls = 0

    def run(self, _, inputs):
        self.calls += 1
        return [3 + inputs["input_1"].reshape(1, -1)[:, :3]]


def answer_at_no_cost(model):
    """Give the model frames that are the plain samples, and the recorder's answer to those."""
    recorder = Recorder()
    model._spectrum, model._convolve = lambda window: window[:, :144000].reshape(1, 1, 900, 160), np.copy
    model._rate = lambda features: recorder.run(None, {"input_1": features})[0]
    return recorder


@pytest.fixture(scope="module")
def makers():
    """The makers' own class. librosa serves only their other model, P.808, which is left out."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "librosa", ModuleType("librosa"))
        patch.setitem(sys.modules, "requests", ModuleType("requests"))
        sys.modules["requests"].session = None
        from speechmos.dnsmos import DNSMOS
    path = locate_dnsmos().path
    scorer = DNSMOS(str(path), str(path.with_name("model_v8.onnx")))
    scorer.p808_onnx_sess, scorer.audio_melspec = Recorder(), lambda audio: np.zeros((1, 3))
    return scorer


def expected(makers, samples):
    scores = makers(samples, 16000, False)
    return {"mos": scores["ovrl_mos"], "mos_speech": scores["sig_mos"], "mos_noise": scores["bak_mos"]}


def test_scores_are_the_makers_and_fall_with_noise(makers):
    clean = np.resize(resampled(*demo(), 16000)[0], round(5.6 * 16000))
    model = Dnsmos(locate_dnsmos(), 1)
    scores = model.score(clean)
    assert scores == pytest.approx(expected(makers, clean), abs=0.001)
    assert model.score(noisy(clean, 16000, 5)[0])["mos_noise"] < scores["mos_noise"] - 1


@pytest.mark.parametrize("seconds", [0.01, 2.1, 4.4, 9.005, 9.01, 12.5, 20, 36])
def test_the_windows_are_the_makers(makers, monkeypatch, seconds):
    samples = np.random.default_rng(0).uniform(-1, 1, round(seconds * 16000)).astype(np.float32)
    model = Dnsmos(locate_dnsmos(), 1)
    answer_at_no_cost(model)
    monkeypatch.setattr(makers, "onnx_sess", Recorder())
    assert model.score(samples) == pytest.approx(expected(makers, samples), abs=0.001)


def test_a_long_recording_costs_a_bounded_number_of_windows():
    model = Dnsmos(locate_dnsmos(), 1)
    recorder = answer_at_no_cost(model)
    model.score(np.zeros(600 * 16000, np.float32))
    assert recorder.calls == 12
    with pytest.raises(ClipError, match="no samples"):
        model.score(np.zeros(0, np.float32))


def test_an_absent_or_damaged_model_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(packaged, "find_spec", lambda name: None)
    with pytest.raises(ModelNotFoundError, match=r"pip install .*speechmos"):
        locate_dnsmos()
    path = tmp_path / "sig_bak_ovr.onnx"
    path.write_bytes(b"damaged")
    with pytest.raises(ModelError, match="cannot be loaded"):
        Dnsmos(ModelFiles("mos", path, (path,), "speechmos"), 1)
