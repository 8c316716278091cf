import json
from pathlib import Path

import numpy as np
import pytest
from transformers import VitsTokenizer

from tests.targets.coqui.support import corpus, index_of, save_coqui, tiny_vits
from voxprep import api
from voxprep.errors import MissingExtraError, ModelError, VoxprepError
from voxprep.targets.coqui import cleaners
from voxprep.targets.coqui.cleaners import CLEANERS
from voxprep.targets.coqui.config import CoquiConfig
from voxprep.targets.coqui.vocabulary import read_vocabulary
from voxprep.text import espeak


def vocabulary(**values):
    return read_vocabulary(CoquiConfig(Path("config.json"), values))


@pytest.mark.parametrize(
    ("cleaner", "text", "cleaned"),
    [
        (
            "english_cleaners",
            "Mrs. Hale & Co.Ltd. (est. 1905)",
            "misess hale and companyltd. est. nineteen oh five",
        ),
        ("english_cleaners", "At 9:05 or 17:30am", "at nine oh five a mor five thirty a m"),
        ("english_cleaners", "$1.50; £2,000", "one dollar fifty cents, two thousand pounds sterling"),
        ("english_cleaners", "the 21st: 3.14", "the twenty first, three point fourteen"),
        (
            "english_cleaners",
            "1900 2007 3100",
            "nineteen hundred two thousand seven three thousand, one hundred",
        ),
        ("phoneme_cleaners", "Dr. No-one\n", "doctor No one"),
        ("basic_cleaners", " E\u0301  A-1\n", "é a-1"),
        ("basic_turkish_cleaners", "ISI", "ısı"),
        ("portuguese_cleaners", "Eu & [Tu]", "eu e tu"),
        ("multilingual_cleaners", 'A & "B": 1', "a & b, 1"),
        ("chinese_mandarin_cleaners", "12个，1010元", "十二个，一千零十元"),
        ("no_cleaners", " A\n", " A"),
    ],
)
def test_cleaners_give_what_coqui_gives(cleaner, text, cleaned):
    assert CLEANERS[cleaner](text, CLEANERS[cleaner].language) == cleaned


# What coqui-tts 0.28.0 gives, faults included.
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("0", "zero"),
        ("-7", "minus seven"),
        ("-0", "zero"),
        ("007", "seven"),
        ("1000", "one thousand"),
        ("1001", "ten oh one"),
        ("1100", "eleven hundred"),
        ("1999", "nineteen ninety-nine"),
        ("2000", "two thousand"),
        ("2009", "two thousand nine"),
        ("2010", "twenty ten"),
        ("2999", "twenty-nine ninety-nine"),
        ("3000", "three thousand"),
        ("-1984", "minus one thousand, nine hundred eighty-four"),
        ("1,234,567", "one million, two hundred thirty-four thousand, five hundred sixty-seven"),
        ("1,2", "twelve"),
        ("3,,4", "thirty-four"),
        ("5,.6", "five,.six"),
        ("0.05", "zero point five"),
        ("-2.5", "minus two point five"),
        ("1984.2001", "nineteen eighty-four point two thousand one"),
        ("1.2.3", "one point two.three"),
        ("1.2.3.4", "one point two.three point four"),
        ("2nd", "second"),
        ("103rd", "one hundred and third"),
        ("-1st", "-first"),
        ("3.5th", "three point fifth"),
        ("1990s", "nineteen ninetys"),
        ("$0", "zero dollars"),
        ("$1", "one dollar"),
        ("$0.01", "one cent"),
        ("$.5", "five cents"),
        ("$2.00", "two dollars"),
        ("$1,999.99", "nineteen ninety-nine dollars ninety-nine cents"),
        ("-$5", "minus five dollars"),
        ("$5-$10", "five dollarsminus ten dollars"),
        ("$1.2.3", "one point two.three dollars"),
        ("5$9", "fifty-nine dollars"),
        ("$3.100", "three dollars one hundred dollar"),
        ("£7.200", "seven pounds sterling two hundred pounds sterling"),
        ("¥1.100", "one yen one hundred sen"),
        ("$1.300", "one dollar three hundred cents"),
        ("£1.01", "one pound sterling one penny"),
        ("£3.20", "three pounds sterling twenty pence"),
        ("¥1.01", "one yen one sen"),
        ("€5", "€five"),
        ("３", "３"),
        ("1" + "0" * 35, "one hundred decillion"),
        ("1" + "0" * 36, "one" + " zero" * 36),
    ],
)
def test_numbers_are_read_as_coqui_reads_them(text, said):
    assert cleaners.english_numbers(text) == said


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("0:00", "twelve p m"),
        ("00:30", "twelve thirty p m"),
        ("7:05 ", "seven oh five a m "),
        ("07:05 PM", "seven oh five P M"),
        ("11:59", "eleven fifty-nine a m"),
        ("12:00", "twelve p m"),
        ("13:10am", "one ten a m"),
        ("23:59", "eleven fifty-nine p m"),
        ("24:00", "24:00"),
        ("9:60", "9:60"),
        ("123:45", "123:45"),
        ("1:02:03", "one oh two a m:03"),
        ("25:10:30", "25:ten thirty a m"),
        ("8:15 a.m.", "eight fifteen a ma.m."),
        ("6:30 amber", "six thirty a mamber"),
    ],
)
def test_times_are_read_as_coqui_reads_them(text, said):
    assert cleaners.english_times(text) == said


def test_default_vocabularies():
    graphemes, phonemes = vocabulary(), vocabulary(use_phonemes=True)
    assert (len(graphemes.symbols), len(phonemes.symbols)) == (67, 132)
    assert graphemes.frame([graphemes.ids()["A"], graphemes.ids()[" "]]) == [3, 4, 3, 66, 3]


def test_vits_characters_are_unsorted_with_the_blank_last_and_a_repeat_at_its_last_id():
    kind = "TTS.tts.models.vits.VitsCharacters"
    found = vocabulary(
        characters={"characters_class": kind, "punctuations": "! ", "characters": "ba", "phonemes": "b"}
    )
    assert (found.ids()["a"], found.ids()["b"], found.blank) == (4, 5, 6)


def test_the_ends_go_outside_the_blanks():
    found = vocabulary(enable_eos_bos_chars=True)
    assert found.frame([7, 8]) == [2, 3, 7, 3, 8, 3, 1]
    assert found.without_blanks(found.frame([7, 8])) == [2, 7, 8, 1]
    assert vocabulary(add_blank=False).frame([7, 8]) == [7, 8]


@pytest.mark.parametrize(
    ("characters", "cause"),
    [({"characters_class": "my.Letters"}, "my.Letters"), ({"is_sorted": False}, "at random")],
)
def test_a_vocabulary_that_cannot_be_known_stops_the_run(characters, cause):
    with pytest.raises(ModelError, match=cause):
        vocabulary(characters=characters)


def test_espeak_keeps_marks_and_stresses_a_word_that_stands_alone():
    pytest.importorskip("espeakng_loader")
    assert espeak.phonemize('"Well," he said. The, of', "en") == '"wˈɛl," hiː sˈɛd. ðˈə, ˈʌv'
    assert espeak.phonemize("football", "fr-fr") == "fˈʊtbɔːl"
    with pytest.raises(ModelError, match="xx-none"):
        espeak.phonemize("a", "xx-none")


def test_an_unknown_cleaner_stops_the_run_before_anything_is_written(tmp_path, model, listing):
    checkpoint = save_coqui(tmp_path / "run", model, text_cleaner="my_cleaners")
    with pytest.raises(ModelError, match="my_cleaners"):
        api.align(listing, tmp_path / "out", model={"vits": checkpoint})
    assert not (tmp_path / "out").exists()


def test_dropped_characters_are_reported_and_a_text_of_nothing_else_is_skipped(tmp_path, checkpoint):
    listing = corpus(tmp_path / "in", ["Né 7", "Çà."])
    report = api.align(listing, tmp_path / "out", model={"vits": checkpoint}, workers=1)
    assert index_of(tmp_path / "out")[0]["tokens"][1::2] == ["n", " "]
    assert [skip.reason for skip in report.skipped] == ["empty-text"]
    assert "'7' (1), 'é' (1)" in report.notes[0]


@pytest.mark.parametrize(("values", "spelled"), [({}, "a b"), ({"languages": ["en"]}, "a and b")])
def test_cleaners_follow_the_language_only_for_a_config_of_coqui_0_28(tmp_path, model, values, spelled):
    datasets = [{"language": "en-us"}]
    checkpoint = save_coqui(
        tmp_path / "run", model, text_cleaner="multilingual_cleaners", datasets=datasets, **values
    )
    api.align(corpus(tmp_path / "in", ["A& B"]), tmp_path / "out", model={"vits": checkpoint}, workers=1)
    assert "".join(index_of(tmp_path / "out")[0]["tokens"][1::2]) == spelled


@pytest.fixture
def phoneme_run(tmp_path):
    def save(**values):
        values = {"use_phonemes": True, "phoneme_language": "en-us", "characters": None, **values}
        return {"vits": save_coqui(tmp_path / "run", tiny_vits(132), **values)}

    return save


def test_a_phoneme_model_reads_with_espeak(tmp_path, phoneme_run):
    pytest.importorskip("espeakng_loader")
    api.align(corpus(tmp_path / "in", ["A cat."]), tmp_path / "out", model=phoneme_run(), workers=1)
    assert "".join(index_of(tmp_path / "out")[0]["tokens"][1::2]) == "ɐ kˈæt."


def test_without_espeak_the_extra_is_named(tmp_path, phoneme_run, listing, monkeypatch):
    def absent(name):
        raise espeak.PackageNotFoundError(name)

    espeak.espeak_version.cache_clear()
    monkeypatch.setattr(espeak, "version", absent)
    with pytest.raises(MissingExtraError, match=r"\[espeak\]"):
        api.align(listing, tmp_path / "out", model=phoneme_run())


def test_the_phoneme_cache_gives_the_ids_and_a_change_in_it_is_seen(tmp_path, phoneme_run):
    listing, cache, out = corpus(tmp_path / "in", ["A cat."]), tmp_path / "cache", tmp_path / "out"
    cache.mkdir()
    file = cache / "bGojd2F2cy9jMA==_phoneme.npy"  # lj#wavs/c0
    datasets = [{"dataset_name": "lj", "path": str(listing.parent)}]
    model = phoneme_run(phonemizer="gruut", phoneme_cache_path=str(cache), datasets=datasets)
    with pytest.raises(ModelError, match="gruut"):
        api.align(listing, out, model=model)
    for ids in ([3, 20, 3], [3, 20, 3, 21, 3]):
        np.save(file, ids)
        api.align(listing, out, model=model, workers=1)
        assert index_of(out)[0]["ids"] == ids

    # Another corpus may have the same names, so the cache serves it only when the user says so.
    moved = corpus(tmp_path / "moved", ["A cat."])
    with pytest.raises(ModelError, match="phoneme_cache"):
        api.align(moved, tmp_path / "out2", model=model)
    assert api.align(moved, tmp_path / "out2", model=model, phoneme_cache=cache, workers=1).kept == 1

    np.save(file, [20, 21])
    with pytest.raises(VoxprepError, match="does not hold this model's tokens"):
        api.align(listing, out, model=model, workers=1)


def test_a_transformers_folder_is_tokenised_as_transformers_does(tmp_path):
    folder, texts = tmp_path / "mms", ['" Take É, Bob! "', "a  bee"]
    tiny_vits(8).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({c: i for i, c in enumerate("kab eotÉ")}), encoding="utf-8")
    tokenizer = VitsTokenizer(folder / "vocab.json", pad_token="k", phonemize=False)
    tokenizer.save_pretrained(folder)
    api.align(corpus(tmp_path / "in", texts), tmp_path / "out", model={"vits": folder}, workers=1)
    assert [row["ids"] for row in index_of(tmp_path / "out")] == tokenizer([texts[0], "a bee"]).input_ids
