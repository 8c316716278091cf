"""Our Whisper, held against transformers' own."""

import json
import shutil
from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from tests.stages.cut.support import RATE, SENTENCES, joined, prepare, rows, sentence, small_whisper, write
from tests.tiny_models import speech_model
from voxprep.errors import ModelError, ModelNotFoundError
from voxprep.models.locate import locate
from voxprep.models.onnx_kernels import Int8Linear
from voxprep.models.placement import Placement
from voxprep.models.recognisers import ASR
from voxprep.models.whisper.network import log_mel
from voxprep.models.whisper.recogniser import Whisper
from voxprep.models.whisper.scoring import Scorer
from voxprep.models.whisper.search import Search
from voxprep.models.whisper.timing import start_times

PREFIX = [257, 258, 264, 267]
CLIP = sentence(0)[: RATE // 2]


def exact(folder):
    return Whisper(folder, Placement(half=True), int8=False)


def hear(whisper, clips, *options):
    return whisper.transcribe(whisper.encode(clips), "en", *options)


@pytest.fixture(scope="module")
def theirs(asr):
    """transformers' model, which gives the logits after some tokens, and its tokenizer."""
    model = transformers.WhisperForConditionalGeneration.from_pretrained(asr).requires_grad_(False)
    features = transformers.WhisperFeatureExtractor()(CLIP, sampling_rate=RATE, return_tensors="pt")
    encoded = model.model.encoder(features.input_features)

    def logits(tokens):
        return model(
            encoder_outputs=encoded, decoder_input_ids=torch.tensor([tokens]), use_cache=False
        ).logits[0]

    return logits, transformers.WhisperTokenizer.from_pretrained(asr)


@pytest.mark.parametrize("bands", [80, 128])
def test_the_input_equals_transformers_own(bands):
    wanted = transformers.WhisperFeatureExtractor(bands)(sentence(0), sampling_rate=RATE).input_features[0]
    np.testing.assert_allclose(log_mel(sentence(0), bands, 1500), wanted, atol=1e-4)


@pytest.mark.parametrize("prompt", ["", "Go on."])
def test_it_equals_transformers_own_model_run_without_a_cache(asr, theirs, prompt):
    logits, tokenizer = theirs
    prefix = [265, *tokenizer.encode(f" {prompt}", add_special_tokens=False), *PREFIX] if prompt else PREFIX
    tokens, scores = list(prefix), []
    while len(scores) < 28 and tokens[-1] != 256:
        allowed = logits(tokens)[-1, :257].index_fill(0, torch.tensor([5, 6]), -torch.inf)
        tokens.append(int(allowed.argmax()))
        scores.append(float(allowed.log_softmax(0).max()))
    whisper = exact(asr)
    (heard,) = hear(whisper, [CLIP], prompt)
    assert heard.text == tokenizer.decode(tokens[len(prefix) : -1], clean_up_tokenization_spaces=False)
    assert heard.finished == (tokens[-1] == 256)
    assert sum(heard.scores) == pytest.approx(sum(scores[:-1]), abs=1e-2)
    assert heard.no_speech == pytest.approx(float(logits(prefix)[-4].softmax(0)[266]), rel=1e-2)
    languages = zip(
        ("en", "zh", "de", "ja", "ko"), logits([257])[0, 258:263].softmax(0).tolist(), strict=True
    )
    assert whisper.detect(whisper.encode([CLIP])[0], [(0, 30)])[0] == pytest.approx(dict(languages), abs=1e-3)


def test_a_text_is_scored_whatever_its_case_and_its_marks(asr, theirs):
    logits, tokenizer = theirs
    whisper, ids = exact(asr), tokenizer.encode("aB, c", add_special_tokens=False)
    texts = [tokenizer.decode([token]) for token in range(256)]
    counted = [token for token, text in enumerate(texts) if text.isalnum() or text == "\ufffd"] + [256]
    wanted = []
    for row, target in zip(logits([*PREFIX, *ids])[3:], [*ids, 256], strict=True):
        if target in counted:
            alike = [
                t
                for t in counted
                if t == target or (max(t, target) < 256 and texts[t].lower() == texts[target].lower())
            ]
            wanted.append(float(row[counted].logsumexp(0) - row[alike].logsumexp(0)))
    scored = Scorer(whisper).score(whisper.encode([CLIP])[0], "en", "", "aB, c")
    assert [token[:2] for token in scored] == [(0, 1), (1, 2), (4, 5), (5, 5)]
    assert [token.surprise for token in scored] == pytest.approx(wanted, abs=1e-3)


def test_the_first_token_is_never_one_that_the_model_bans_there(asr, theirs, tmp_path):
    logits, tokenizer = theirs
    best, second = logits(PREFIX)[-1, :257].topk(2).indices.tolist()
    folder = shutil.copytree(asr, tmp_path / "asr")
    (folder / "generation_config.json").write_text(json.dumps({"begin_suppress_tokens": [best]}), "utf-8")
    assert hear(exact(folder), [CLIP])[0].text[0] == tokenizer.decode([second])


def test_more_beams_find_a_likelier_text(asr):
    greedy, wide = (hear(exact(asr), [CLIP], "", beams)[0] for beams in (1, 5))
    assert sum(wide.scores) > sum(greedy.scores)


def test_the_times_are_those_of_the_best_path():
    belonging = np.random.default_rng(0).normal(size=(4, 9)).astype(np.float32)

    def total(starts):
        return sum(row[a:b].sum() for row, (a, b) in zip(belonging, pairwise([0, *starts, 9]), strict=True))

    best = max(combinations_with_replacement(range(10), 3), key=total)
    assert start_times(belonging) == pytest.approx([0.07 + frame * 0.02 for frame in (0, *best)])


def test_integers_keep_each_row_close_whatever_the_others_hold():
    generator = torch.Generator().manual_seed(0)
    weight, bias, x = (torch.randn(shape, generator=generator) for shape in ((96, 256), (96,), (1, 7, 256)))
    x[0, 3] *= 1000
    layer = Int8Linear(weight.half().split(32), bias)
    wanted = torch.nn.functional.linear(x, weight, bias)
    assert ((layer(x) - wanted).norm(dim=2) < 0.025 * wanted.norm(dim=2)).all()
    assert torch.equal(layer(x)[:, :2], layer(x[:, :2]))


def test_a_window_is_heard_the_same_in_any_batch_and_on_any_threads(asr):
    clips = [sentence(index)[: RATE // (index + 1)] for index in range(3)]
    alone = [hear(Whisper(asr, Placement()), [clip])[0] for clip in clips]
    assert hear(Whisper(asr, Placement()), clips) == alone == hear(Whisper(asr, Placement(threads=2)), clips)


def test_idle_places_in_a_batch_change_no_text(asr):
    whisper = exact(asr)
    memories = [one.memory for one in whisper.encode([CLIP, sentence(1), sentence(2)])]
    searches = (Search(whisper.network, whisper.tokens, PREFIX, memories, [3, 12, 7], n) for n in (0, 5))
    for shrinking, fixed in zip(*(search.greedy() for search in searches), strict=True):
        assert fixed.tokens == shrinking.tokens
        assert fixed.scores == pytest.approx(shrinking.scores, abs=1e-4)


def test_sharded_weights_give_the_same_and_a_missing_shard_is_named(asr, tmp_path):
    folder = shutil.copytree(asr, tmp_path / "asr", ignore=shutil.ignore_patterns("*.safetensors"))
    transformers.WhisperForConditionalGeneration.from_pretrained(asr).save_pretrained(
        tmp_path / "saved", max_shard_size="60KB"
    )
    shards = sorted(shutil.copy(file, folder) for file in (tmp_path / "saved").glob("model*"))[:-1]
    assert len(shards) > 1 and set(shards) < set(map(str, locate(ASR, str(folder)).files))
    assert hear(exact(folder), [CLIP]) == hear(exact(asr), [CLIP])
    shutil.move(shards[1], tmp_path)
    with pytest.raises(ModelNotFoundError, match="has no model-00002"):
        locate(ASR, str(folder))


@pytest.mark.parametrize("part", ["encoder", "decoder"])
def test_numbers_that_are_not_finite_never_become_text(asr, tmp_path, part):
    folder = shutil.copytree(asr, tmp_path / "asr")
    state = safetensors.torch.load((asr / "model.safetensors").read_bytes())
    state[f"model.{part}.layer_norm.bias"] = state[f"model.{part}.layer_norm.bias"] + torch.nan
    (folder / "model.safetensors").write_bytes(safetensors.torch.save(state, {"format": "pt"}))
    with pytest.raises(FloatingPointError):
        hear(Whisper(folder, Placement()), [sentence(0)])


def test_another_kind_of_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="not a Whisper model"):
        Whisper(speech_model(tmp_path), Placement())


def test_whisper_tiny_cuts_a_recording_by_its_script(tmp_path):
    write(tmp_path / "in" / "a.wav", joined([4, 5], pause=0.3)[0])
    (tmp_path / "in" / "a.txt").write_text(" ".join(SENTENCES[3:]), "utf-8")
    report = prepare(tmp_path / "in", tmp_path / "out", small_whisper("tiny"), max_seconds=6)
    assert [skip.reason for skip in report.skipped] == ["unspoken-script"]
    _, _, texts, seconds = zip(*rows(tmp_path / "out"), strict=True)
    assert list(texts) == SENTENCES[4:]
    assert seconds == pytest.approx([len(sentence(index)) / RATE + 0.3 for index in (4, 5)], abs=0.3)
