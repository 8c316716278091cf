"""Each network on CUDA, in both precisions, against its own result on the CPU."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch

from tests import tiny_models
from tests.gpu.support import DEVICE, HALF_TOLERANCE, PRECISIONS, needs_cuda
from tests.models.support import CPU, TOLERANCE, assert_close, voice
from tests.real_models import real
from tests.stages.cut.support import tiny_whisper
from tests.stages.cut.test_other_recognisers import parakeet  # noqa: F401 (a fixture)
from tests.targets.bert_vits2.tiny import clap_model
from tests.targets.coqui import support as coqui
from tests.targets.rvc.support import rmvpe_checkpoint
from voxprep.models.campplus import VoiceEncoder
from voxprep.models.clap import ClapEncoder
from voxprep.models.codebook import Codebook
from voxprep.models.eres2net import SpeakerEncoder
from voxprep.models.kmeans import lloyd
from voxprep.models.parakeet import Parakeet
from voxprep.models.placement import Placement
from voxprep.models.rmvpe import Rmvpe
from voxprep.models.separation import Separator
from voxprep.models.vits.network import VitsScorer
from voxprep.models.vits.settings import VitsSettings
from voxprep.models.whisper.recogniser import Whisper
from voxprep.models.whisper.scoring import Scorer

pytestmark = needs_cuda
WAVES = [voice(n, seed) for seed, n in enumerate([9000, 24000, 24000, 48017, 59200, 59200, 200000])]


def assert_same_on_both(compute, half, tolerance):
    found, expected = ([*map(torch.as_tensor, compute(place))] for place in (Placement(DEVICE, half), CPU))
    assert_close(found, expected, tolerance)


@PRECISIONS
def test_pitch(tmp_path, half, tolerance):
    path = rmvpe_checkpoint(tmp_path / "rmvpe.pt")
    assert_same_on_both(lambda place: Rmvpe(path, place).saliences(WAVES), half, tolerance)


@PRECISIONS
def test_speaker_vectors(tmp_path, half, tolerance):
    path = tiny_models.speaker_checkpoint(tmp_path / "sv.ckpt")
    assert_same_on_both(lambda place: map(SpeakerEncoder(path, place).encode, WAVES), half, tolerance)


@PRECISIONS
def test_voice_vectors(half, tolerance):
    path = real("voice")["voice"]
    assert_same_on_both(lambda place: VoiceEncoder(path, place)(WAVES), half, tolerance)


@PRECISIONS
def test_clap(tmp_path, half, tolerance):
    folder = clap_model(tmp_path / "clap")
    assert_same_on_both(
        lambda place: ClapEncoder(folder, place).encode([*WAVES, voice(600000)]), half, tolerance
    )


@pytest.mark.parametrize("half", [False, True])
def test_tokens_are_the_processors_in_either_precision(tmp_path, half):
    path = tiny_models.s2g_checkpoint(tmp_path / "s2G.pth", width=768)
    features = torch.randn(20001, 768, generator=torch.Generator().manual_seed(0))
    found, expected = (Codebook.load(path, p).tokens(features) for p in (Placement(DEVICE, half), CPU))
    assert np.equal(found, expected).mean() >= 0.999


def test_vits_scores(tmp_path):
    path = coqui.save_coqui(tmp_path, coqui.tiny_vits())
    settings = VitsSettings(coqui.RATE, coqui.RATE, coqui.FFT, coqui.FFT, coqui.HOP)

    def scores(place):
        scorer = VitsScorer(path, settings, place)
        return [scorer.scores(range(4, 20), WAVES[1], None, None, seed) for seed in (None, 7)]

    assert_same_on_both(scores, True, TOLERANCE)


def test_vocals(tmp_path):
    htdemucs = pytest.importorskip("demucs.htdemucs")
    torch.manual_seed(0)
    settings = {"sources": ["drums", "vocals"], "channels": 32, "t_layers": 1, "segment": 2}
    path, metadata = tmp_path / "demucs.safetensors", {"args": "[]", "kwargs": json.dumps(settings)}
    safetensors.torch.save_file(htdemucs.HTDemucs(**settings).state_dict(), path, metadata)
    song = WAVES[-1] * np.float32([[0.5], [0.4]])
    assert_same_on_both(lambda place: [Separator(path, place)(song)], True, TOLERANCE)


def assert_heard_alike(found, expected, tolerance):
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.pieces == theirs.pieces and ours.pieces
        assert ours.scores == pytest.approx(theirs.scores, abs=10 * tolerance)
        assert np.isclose(ours.times, theirs.times, atol=0.021).mean() > 0.9


def test_parakeet(parakeet):  # noqa: F811
    models = (Parakeet(parakeet[0], place) for place in (Placement(DEVICE, half=True), CPU))
    assert_heard_alike(*(model.transcribe(model.encode(WAVES[3:]), "en") for model in models), TOLERANCE)


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return tiny_whisper(tmp_path_factory.mktemp("models") / "whisper")


@pytest.mark.parametrize("beams", [1, 5])
def test_whisper_writes_the_same_in_float32(whisper, beams):
    models = (Whisper(whisper, place, int8=False) for place in (Placement(DEVICE), CPU))
    assert_heard_alike(
        *(model.transcribe(model.encode(WAVES), "en", "", beams) for model in models), TOLERANCE
    )


@pytest.mark.parametrize(("half", "tolerance"), [(False, TOLERANCE), (True, HALF_TOLERANCE)])
def test_whisper_detects_languages_and_scores_texts(whisper, half, tolerance):
    def numbers(place):
        model = Whisper(whisper, place, int8=False)
        encoded = model.encode(WAVES)[-1]
        shares = [list(own.values()) for own in model.detect(encoded, [(0, 3), (3.5, 12)])]
        return shares, [token.surprise for token in Scorer(model).score(encoded, "en", "", " A cat sat.")]

    assert_same_on_both(numbers, half, tolerance)


@pytest.mark.parametrize("half", [False, True])
def test_a_windows_numbers_do_not_depend_on_its_batch(whisper, half):
    model = Whisper(whisper, Placement(DEVICE, half))
    encoded = model.encode(WAVES)
    assert model.transcribe(encoded, "en") == [model.transcribe([one], "en")[0] for one in encoded]


def test_clustering_repeats_and_is_as_tight_as_the_processors():
    points = torch.randn(20000, 64, generator=torch.Generator().manual_seed(0))
    first, second = (lloyd(points.to(DEVICE), 500, 5, 0).cpu() for _ in range(2))
    assert first.equal(second)
    errors = [torch.cdist(points, c).amin(1).square().mean() for c in (first, lloyd(points, 500, 5, 0))]
    assert errors[0] == pytest.approx(errors[1], rel=1e-3)
