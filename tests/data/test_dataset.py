import ast
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from examples.train_text2semantic import train
from tests.data.folders import (
    SYMBOLS,
    clip,
    clips,
    content,
    load,
    text_row,
    token_row,
    write,
    write_bert,
    write_rows,
)
from voxprep.data import DatasetError, text2semantic


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    monkeypatch.delenv("hz", raising=False)
    monkeypatch.delenv("version", raising=False)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
def test_items_are_the_rows(tmp_path, monkeypatch, newline):
    monkeypatch.setattr(text2semantic, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(text2semantic, "_CACHED_ROWS", 50)
    rows = {**clips(120), "all": (list(range(len(SYMBOLS))), list(range(1024)))}
    dataset = load(write(tmp_path / "数据", rows, newline=newline))
    assert list(content(dataset).items()) == list(rows.items())
    assert dataset.dropped == []
    assert dataset.__get_item_names__() == list(rows)
    assert dataset.lengths.tolist() == [[len(phones), len(tokens)] for phones, tokens in rows.values()]
    assert dataset.get_sample_length(-1) == 1024 / 25
    phones, tokens = rows["语音 3.wav"]
    assert dataset[3] == {
        "idx": 3,
        "phoneme_ids": phones,
        "phoneme_ids_len": 13,
        "semantic_ids": tokens,
        "semantic_ids_len": 28,
        "bert_feature": None,
    }


@given(st.lists(st.text("aAY1eng… \0", max_size=12) | st.sampled_from(SYMBOLS), min_size=1))
@settings(deadline=None, max_examples=50)
def test_the_vectorised_lookup_equals_a_dictionary(fields):
    known = {symbol: index for index, symbol in enumerate(SYMBOLS)}
    expected = [[known.get(word, 0xFFFF) for word in field.split(" ")] for field in fields]
    ids, counts, tops = text2semantic._Vocabulary(list(SYMBOLS)).encode([field.encode() for field in fields])
    assert ids.tolist() == [index for row in expected for index in row]
    assert (counts.tolist(), tops.tolist()) == (list(map(len, expected)), list(map(max, expected)))


def test_each_filter_at_its_edge(tmp_path, caplog):
    sizes = {"longest": (20, 100), "long": (20, 101), "most": (40, 50), "many": (41, 50)}
    sizes |= {"slowest": (6, 50), "slow": (6, 51), "fastest": (25, 25), "fast": (26, 25)}
    dataset = load(write(tmp_path, {name: clip(*size) for name, size in sizes.items()}), max_sec=4)
    assert dataset.item_names == ["longest", "most", "slowest", "fastest"] * 25
    reasons = {"long": "too-long", "many": "text-too-long", "slow": "phone-rate", "fast": "phone-rate"}
    assert dict(dataset.dropped) == reasons
    assert "2 phone-rate" in caplog.text
    assert load(tmp_path, min_ps_ratio=2, max_ps_ratio=26).dropped == []


def test_odd_rows(tmp_path):
    phones, tokens = clip(2, 4)
    numbers = {"spaces": " 1  2 3 4 ", "large": "1024 65535 007 +4", "none": "", "word": "1 x 3 4"}
    numbers |= {"negative": "1 -2 3 4", "huge": "1 2 3 65536"}
    spellings = {"strange": "AA Yaang1x", "gap": "AA  B", "mute": ""}
    texts = [text_row(name, phones) for name in [*numbers, "twice", 'a"b', "unheard", "unheard", "007"]]
    texts += [f"{name}\t{spelling}\tNone\t" for name, spelling in spellings.items()]
    texts += [text_row("twice", [5, 6, 7]), text_row("tab", phones) + "\tmore"]
    rows = [f"{name}\t{field}" for name, field in numbers.items()]
    rows += [token_row(name, tokens) for name in [*spellings, "twice", "twice", "tab", '"a""b"', "007"]]
    dataset = load(write_rows(tmp_path, texts, [*rows, "  ", "bare"]))
    assert content(dataset) == {
        "spaces": (phones, [1, 2, 3, 4]),
        "large": (phones, [1024, 65535, 7, 4]),
        "twice": ([5, 6, 7], tokens),
        'a"b': (phones, tokens),
        "007": (phones, tokens),
    }
    assert dataset.item_names[:6] == ["spaces", "large", "twice", "twice", 'a"b', "007"]
    assert dataset.dropped == [
        *((name, "bad-tokens") for name in ("none", "word", "negative", "huge")),
        *((name, "unknown-symbol") for name in spellings),
        ("tab", "no-text"),
        ("bare", "no-text"),
        ("unheard", "no-tokens"),
    ]


def test_a_clip_in_the_headers_place_is_lost_as_in_the_trainer_and_reported(tmp_path):
    phones, tokens = clip(10, 25)
    dataset = load(write(tmp_path, clips(3), [text_row("first", phones)], header=token_row("first", tokens)))
    assert content(dataset) == clips(3)
    assert dataset.dropped == [("first", "no-header")]


@pytest.mark.parametrize(("count", "length"), [(1, 100), (7, 98), (34, 68), (99, 198), (100, 100)])
def test_small_sets_are_repeated(tmp_path, count, length):
    assert load(write(tmp_path, clips(count))).item_names == list(clips(count)) * (length // count)


def test_max_sample_counts_rows_before_the_filters(tmp_path):
    rows = {"slow": clip(1, 50), **clips(5), "fast": clip(50, 5)}
    dataset = load(write(tmp_path, rows), max_sample=3)
    assert content(dataset) == clips(2)
    assert dataset.dropped == [("slow", "phone-rate")]


def test_hz_and_version_come_from_the_environment_unless_given(tmp_path, monkeypatch):
    write(tmp_path, {"old": ([321] * 10, [1] * 50), "new": ([322] * 10, [1] * 50)})
    monkeypatch.setenv("hz", "50hz")
    monkeypatch.setenv("version", "v1")
    assert load(tmp_path).dropped == [("new", "unknown-symbol")]
    assert load(tmp_path).get_sample_length(0) == 1
    assert load(tmp_path, version="v2Pro").dropped == []
    assert load(tmp_path, hz=25).get_sample_length(0) == load(tmp_path, hz="25hz").get_sample_length(0) == 2
    with pytest.raises(DatasetError, match="such as 25hz"):
        load(tmp_path, hz="fast")


def test_folders_that_cannot_be_trained_on(tmp_path):
    with pytest.raises(FileNotFoundError, match="2-name2text"):
        load(tmp_path)
    write(tmp_path, {"a": clip(1, 50), "b": clip(1, 60)}, tokens=["c\t1 2"])
    with pytest.raises(DatasetError, match=r"(?s)1 no-text.*2 phone-rate"):
        load(tmp_path)
    write_rows(tmp_path, [], [], newline="", header="")
    with pytest.raises(DatasetError, match="no rows"):
        load(tmp_path)
    (tmp_path / "2-name2text.txt").write_bytes("ab语音".encode("gbk"))
    with pytest.raises(DatasetError, match="not UTF-8 at byte 2"):
        load(tmp_path)
    assert not list(tmp_path.glob("*/*.partial"))


def test_collate(tmp_path):
    write(tmp_path, {"中": ([1, 2], [3, 4, 5]), "en": ([6, 7, 8], [9, 10, 11, 12])})
    assert load(tmp_path).collate([load(tmp_path)[1]])["bert_feature"].shape == (1, 1024, 3)
    feature = torch.randn(768, 2).half()
    write_bert(tmp_path, "中", feature)
    write_bert(tmp_path, "a stray file", torch.zeros(5, 5))
    dataset = load(tmp_path, pad_val=77)
    batch = dataset.collate([dataset[0], dataset[3]])
    assert batch.pop("ids") == [0, 3]
    expected = torch.zeros(2, 768, 3)
    expected[0, :, :2] = feature
    assert batch["bert_feature"].dtype == torch.float32
    assert torch.equal(batch.pop("bert_feature"), expected)
    assert {value.dtype for value in batch.values()} == {torch.int64}
    assert {key: value.tolist() for key, value in batch.items()} == {
        "phoneme_ids": [[1, 2, 0], [6, 7, 8]],
        "phoneme_ids_len": [2, 3],
        "semantic_ids": [[3, 4, 5, 77], [9, 10, 11, 12]],
        "semantic_ids_len": [3, 4],
    }
    assert dataset.collate([dataset[1]])["bert_feature"].shape == (1, 768, 3)
    write_bert(tmp_path, "en", torch.zeros(1024, 3))
    with pytest.raises(DatasetError, match="768 for 中, 1024 for en"):
        dataset.collate([dataset[0], dataset[1]])


@pytest.mark.parametrize(
    ("stored", "kept_bytes", "message"),
    [
        (torch.zeros(8, 11), None, "is for 11 phones, and the text has 10"),
        (torch.zeros(8, 10), 200, "is damaged"),
        (Path("an object"), None, "more than a tensor"),
        ([1, 2], None, "does not hold a tensor"),
    ],
)
def test_bad_features_are_named(tmp_path, stored, kept_bytes, message):
    path = write_bert(write(tmp_path, {"a": clip(10, 25)}), "a", stored)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(DatasetError, match=rf"a\.pt.*{message}"):
        load(tmp_path)[0]


def test_the_file_stands_alone_under_the_trainers_name(tmp_path):
    source = Path(text2semantic.__file__)
    tree = ast.parse(source.read_bytes(), feature_version=(3, 9))
    imported = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    imported += [node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)]
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy", "torch"}
    shutil.copy(source.with_name(text2semantic.SYMBOLS_FILE), tmp_path)
    spec = importlib.util.spec_from_file_location(
        "AR.data.dataset", shutil.copy(source, tmp_path / "dataset.py")
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    write(tmp_path, clips(3))
    dataset = module.Text2SemanticDataset(f"{tmp_path}/2-name2text.txt", f"{tmp_path}/6-name2semantic.tsv")
    assert content(dataset) == clips(3)


def test_the_package_and_the_symbols_need_no_torch():
    code = (
        "import sys, voxprep; from voxprep.targets.gpt_sovits.spelling import symbols; "
        "print(len(symbols('v2')), voxprep.data.__name__, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [
        b"732",
        b"voxprep.data",
        b"False",
    ]


def test_the_examples_loss_falls(tmp_path):
    first, *_, last = train(load(write(tmp_path, clips(4))), epochs=2)
    assert last < first / 2
