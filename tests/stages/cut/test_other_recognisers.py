"""Parakeet and SenseVoice, each through its real library with a tiny network."""

import json

import numpy as np
import onnx.parser
import pytest
import torch
import transformers
from onnx import numpy_helper
from tokenizers import Tokenizer, decoders, models

from tests.stages.cut.support import RATE, prepare, rows, sentence, write
from voxprep.errors import UsageError, VoxprepError
from voxprep.models.locate import locate
from voxprep.models.placement import Placement
from voxprep.models.recognisers import ASR, recogniser_type


@pytest.fixture(scope="module")
def parakeet(tmp_path_factory):
    if not hasattr(transformers, "ParakeetForTDT"):
        pytest.skip("this transformers has no Parakeet TDT")
    folder, names = (
        tmp_path_factory.mktemp("parakeet"),
        [*(f"▁{c}" for c in "abcdefg"), *"hijklmno", "<blank>"],
    )
    encoder = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ParakeetTDTConfig(
        encoder_config=encoder | {"subsampling_conv_channels": 4},
        vocab_size=16,
        blank_token_id=15,
        pad_token_id=15,
        decoder_hidden_size=8,
        durations=[0, 1, 2, 3, 4],
    )
    torch.manual_seed(0)
    network = transformers.ParakeetForTDT(config).eval()
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    network.generation_config.update(
        decoder_start_token_id=15, suppress_tokens=[*range(16, 21)], eos_token_id=None
    )
    network.save_pretrained(folder)
    extractor = {"feature_extractor": {"feature_extractor_type": "ParakeetFeatureExtractor"}}
    (folder / "processor_config.json").write_text(json.dumps(extractor), "utf-8")
    tokenizer = Tokenizer(models.WordLevel({name: token for token, name in enumerate(names)}))
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder, network, tokenizer


def test_parakeet_writes_what_transformers_generates(parakeet):
    folder, network, tokenizer = parakeet
    inputs = transformers.ParakeetFeatureExtractor()(sentence(0), sampling_rate=RATE, return_tensors="pt")
    wanted = network.generate(**inputs)
    tokens, steps = wanted.sequences[0].tolist(), wanted.durations[0]
    model = locate(ASR, str(folder))
    recogniser = recogniser_type(model).load(model, Placement())
    (heard,) = recogniser.transcribe(recogniser.encode([sentence(0)]), "en")
    assert len(heard.pieces) > 5 and heard.text.strip() == tokenizer.decode([t for t in tokens if t != 15])
    starts = [
        0.08 * at for at, token in zip((steps.cumsum(0) - steps).tolist(), tokens, strict=True) if token != 15
    ]
    assert heard.times[:-1] == pytest.approx(starts)


def test_parakeet_needs_to_be_told_the_language(parakeet, tmp_path):
    with pytest.raises(UsageError, match="does not say which language"):
        prepare(write(tmp_path / "in/a.wav", sentence(0)), tmp_path / "out", parakeet[0])


def sensevoice(folder, **metadata):
    """Write a network that says one Cantonese sentence whatever it hears, a character every 0.36 s."""
    pytest.importorskip("sherpa_onnx")
    names = ["<blank>", "<|yue|>", "<|NEUTRAL|>", "<|Speech|>", "<|withitn|>", *"當今天下嘅英雄就係你。"]
    said = [1, 2, 3, 4, *(token for one in range(5, len(names)) for token in (0, one, 0, 0, 0, 0))]
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[N, T, 560] x, int32[N] x_length, int32[N] language, int32[N] text_norm)
        => (float[N, L, V] logits)
        <int64[1] zero = {0}, int64[1] one = {1}, int64[1] four = {4}> {
            frames = Cast<to = 7>(x_length)
            end = Add(frames, four)
            logits = Slice(table, zero, end, one)
        }""")
    table = np.eye(len(names), dtype=np.float32)[np.pad(said, (0, 600))][None]
    model.graph.initializer.append(numpy_helper.from_array(table, "table"))
    ids = {f"lang_{code}": 0 for code in ("auto", "zh", "en", "ja", "ko", "yue", "nospeech")}
    sizes = {"vocab_size": len(names), "lfr_window_size": 7, "lfr_window_shift": 6, "normalize_samples": 0}
    scales = dict.fromkeys(("neg_mean", "inv_stddev"), ",".join(["1"] * 560))
    described = {"model_type": "sense_voice_ctc", "comment": "tiny", "with_itn": 14, "without_itn": 15}
    described |= ids | sizes | scales | metadata
    onnx.helper.set_model_props(
        model, {key: str(value) for key, value in described.items() if value is not None}
    )
    folder.mkdir()
    (folder / "model.int8.onnx").write_bytes(model.SerializeToString())
    (folder / "tokens.txt").write_text(
        "".join(f"{name} {token}\n" for token, name in enumerate(names)), "utf-8"
    )
    return folder


def test_sensevoice_names_the_language_and_writes_the_text(tmp_path):
    clip = write(tmp_path / "in/a.wav", sentence(0))
    assert not prepare(clip, tmp_path / "out", sensevoice(tmp_path / "模型")).skipped
    assert rows(tmp_path / "out")[0][1:3] == ("yue", "當今天下嘅英雄就係你。")


def test_another_onnx_model_is_refused(tmp_path):
    with pytest.raises(VoxprepError, match=r"not a SenseVoice model.*no lfr_window_size"):
        prepare(
            write(tmp_path / "in/a.wav", sentence(0)),
            tmp_path / "out",
            sensevoice(tmp_path / "m", lfr_window_size=None),
        )
