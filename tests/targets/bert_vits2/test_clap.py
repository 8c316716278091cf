import shutil

import numpy as np
import pytest
import soundfile
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.models.support import edit_json
from tests.sets import record, relative_error, voice
from tests.targets.bert_vits2 import tiny
from tests.targets.bert_vits2.oracles import clap_vector
from tests.tiny_models import bert_model
from voxprep.errors import ClipError, ModelError
from voxprep.models.clap import ClapEncoder, crop_seed, encode_texts
from voxprep.models.placement import Placement
from voxprep.targets.bert_vits2.emotion import clap_input


@pytest.fixture(scope="module")
def encoder(clap):
    return ClapEncoder(clap, Placement())


def test_a_batch_equals_single_calls_to_transformers(clap, encoder):
    # Repeated, exactly ten seconds, less than a frame over, two possible crops, many, and two mel blocks.
    clips = [voice(s, 48000, seed) for seed, s in enumerate([0.7, 6, 10, 10.005, 10.012, 11.5, 22])]
    for clip, vector in zip(clips, encoder.encode(clips), strict=True):
        assert relative_error(vector, clap_vector(clap, clip, crop_seed(clip))) < 2e-5


def test_a_short_clip_counts_as_longer(clap, encoder):
    clip = voice(2, 48000)
    corrected = clap_vector(clap, clip, is_longer=torch.tensor([[False]]))
    assert relative_error(encoder.encode([clip, clip])[1], corrected) > 1e-2


def test_a_clip_can_be_marked_as_in_training(clap):
    clip = voice(2, 48000)
    (vector,) = ClapEncoder(clap, Placement(), as_longer=False).encode([clip])
    assert relative_error(vector, clap_vector(clap, clip, is_longer=torch.tensor([[False]]))) < 2e-5


def test_eight_bits_stay_close(clap, encoder, monkeypatch):
    monkeypatch.setattr("voxprep.models.clap._INT8_WIDTH", 32)
    clips = [voice(2, 48000)]
    (coarse,) = ClapEncoder(clap, Placement(), int8=True).encode(clips)
    assert 1e-5 < relative_error(coarse, encoder.encode(clips)[0]) < 0.03


def test_texts_equal_transformers(clap, tmp_path):
    folder = shutil.copytree(clap, tmp_path / "clap")
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate("abcdef")}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    model = transformers.ClapModel.from_pretrained(folder).eval()
    texts = ["a c d", "a f e d c c"]
    for text, vector in zip(texts, encode_texts(folder, texts), strict=True):
        with torch.no_grad():
            expected = model.text_projection(model.text_model(torch.tensor([tokenizer.encode(text).ids]))[1])[
                0
            ]
        assert relative_error(vector, expected / expected.norm()) < 2e-5


def test_crops_depend_on_the_audio_alone(clap, encoder):
    clip = voice(11.5, 48000)
    assert relative_error(clap_vector(clap, clip, 1), clap_vector(clap, clip, 2)) > 1e-4
    vectors = []
    for seed in (1, 2):
        np.random.seed(seed)
        vectors += encoder.encode([clip])
        assert np.random.rand() == np.random.RandomState(seed).rand()
    assert torch.equal(*vectors)


def test_any_wav_is_read_as_mono_at_48_khz(tmp_path):
    left = voice(1, 48000)
    soundfile.write(tmp_path / "stereo.wav", np.stack([left, left / 2], axis=1), 48000, "FLOAT")
    np.testing.assert_allclose(clap_input(tmp_path / "stereo.wav"), left * 0.75, atol=1e-7)
    assert len(clap_input(record(tmp_path / "low.wav", 0.5, 16000))) == 24000
    soundfile.write(tmp_path / "empty.wav", left[:0], 48000)
    with pytest.raises(ClipError, match="no samples"):
        clap_input(tmp_path / "empty.wav")


def test_models_of_the_wrong_kind(tmp_path, clap):
    other_rate = shutil.copytree(clap, tmp_path / "rate")
    edit_json(other_rate / "preprocessor_config.json", sampling_rate=16000)
    other_weights = shutil.copytree(clap, tmp_path / "weights")
    shutil.copy(bert_model(tmp_path / "bert") / "model.safetensors", other_weights)
    for folder, cause in [
        (tmp_path / "bert", "model_type"),
        (tiny.clap_model(tmp_path / "unfused", fusion=False), "no fusion"),
        (other_rate, "sampling_rate"),
        (other_weights, "no tensor"),
    ]:
        with pytest.raises(ModelError, match=f"is not a CLAP model.*{cause}"):
            ClapEncoder(folder, Placement())
