import pytest

from tests.sets import relative_error
from tests.targets.bert_vits2 import tiny
from tests.targets.bert_vits2.oracles import token_vectors
from voxprep import features


@pytest.fixture(scope="module")
def bert(models):
    return features.BertExtractor(models["bert"], device="cpu")


def test_strings_equal_transformers_in_any_batch(models, bert):
    texts = ["今天天气很好。", "好", "他用iPhone打了3个电话"]
    for found, text in zip(bert.extract_batch(iter(texts)), texts, strict=True):
        assert relative_error(found, token_vectors(models["bert"], text)) < 2e-4
        assert relative_error(bert.extract(text), found) < 2e-4
    assert bert.extract_batch([]) == []


@pytest.mark.parametrize(
    ("language", "text", "normalised", "phones"),
    [
        ("ZH", "你好，3本", "你好,三本", "n i2 h ao3 , s an1 b en3"),
        ("en", "I have 2 cats.", "I have two cats.", "AY1 HH AE1 V T UW1 K AE1 T S ."),
        ("yue", "你好", "你好", "n ei5 h ou2"),
        ("ko", "국물", "국물", "ㄱ ㅜ ㅇ ㅁ ㅜ ㄹ"),
        ("jp", "本を", "本を", "h o N o"),
    ],
)
def test_phones(language, text, normalised, phones):
    if language == "jp":
        pytest.importorskip("pyopenjtalk")
    sentence = features.phonemize(text, language)
    assert (sentence.text, sentence.phones) == (normalised, phones.split())


def test_a_lexicon_is_followed(tmp_path):
    (tmp_path / "words.txt").write_text("cats|en|K AA1 T S", encoding="utf-8")
    assert features.phonemize("cats", "en", lexicon=tmp_path / "words.txt").phones == ["K", "AA1", "T", "S"]


def test_each_phone_gets_the_row_of_its_own_character(models, bert):
    sentence = features.phonemize("安全，好", "zh")
    assert sentence.phones == ["an1", "q", "van2", ",", "h", "ao3"]
    expected = token_vectors(models["bert"], "安全,好")[[1, 2, 2, 3, 4, 4]]
    assert relative_error(bert.extract(sentence), expected) < 2e-4


def test_english_phones_lie_on_the_tokens_of_their_word(tmp_path):
    folder, sentence = tiny.english_model(tmp_path), features.phonemize("Hello world, good day", "en")
    bert = features.BertExtractor(folder, language="en", device="cpu")
    rows, vectors = bert.extract(sentence), token_vectors(folder, sentence.text).numpy()
    spans = bert.tokenizer.encode(sentence.text).spans
    for row, piece in zip(rows, (p for p in sentence.pieces for _ in p.phones), strict=True):
        (token,) = (i for i, vector in enumerate(vectors[1:-1]) if relative_error(row, vector) < 2e-4)
        assert spans[token][0] < piece.end
        assert spans[token][1] > piece.start


def test_bad_text_is_explained(bert):
    for call, message in [
        (lambda: bert.extract(" "), "finds no token"),
        (lambda: bert.extract_batch(["好", "好" * 600]), "Item 1: The text has 602 BERT tokens"),
        (lambda: bert.extract_batch("你好"), "single one to extract"),
        (lambda: bert.extract(["你好"]), "is a list"),
        (lambda: features.BertExtractor(), "zh, en, ja"),
        (lambda: features.BertExtractor(language="ko"), "zh, en, ja"),
        (lambda: features.phonemize("Hallo", "de"), "no phonemes for 'de'"),
        (lambda: features.phonemize("", "zh"), "no word"),
        (lambda: features.phonemize("привет", "en"), "No reading is known"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
