import numpy as np
import pytest
import soundfile

from tests import tiny_models
from tests.sets import cli, cli_json, record, set_files, voice, write_list
from tests.targets.gpt_sovits.folders import LINES, model_options, prepare, rows, small_corpus
from voxprep import VoxprepError
from voxprep.errors import ClipError
from voxprep.models.tokenizer import Tokenizer
from voxprep.targets.bert_input import bert_input
from voxprep.targets.gpt_sovits.layout import item_name
from voxprep.targets.gpt_sovits.limits import check_duration, check_phones, token_count


def test_each_bad_clip_is_skipped_with_its_line_and_cause(tmp_path, models):
    listed = small_corpus(tmp_path)
    (tmp_path / "corrupt.wav").write_bytes(b"RIFFjunk" * 99)
    record(tmp_path / "silent.wav", peak=0)
    record(tmp_path / "short.wav", 0.62)
    record(tmp_path / "long.wav", 21, 8000)
    record(tmp_path / "endless.wav", 60, 8000)
    record(tmp_path / "loud.wav", peak=3, subtype="FLOAT")
    for name in ("slow", "russian", "wordy"):
        record(tmp_path / f"{name}.wav", 19.5, 8000)
    bad = {
        "missing.wav|s|en|Hello there.": "missing-audio",
        "corrupt.wav|s|en|Hello there.": "corrupt-audio",
        "silent.wav|s|en|Hello there.": "silent",
        "short.wav|s|en|Hello there.": "too-short",
        "long.wav|s|en|Hello there.": "too-long",
        "endless.wav|s|en|Hello there.": "too-long",
        "loud.wav|s|en|Hello there.": "too-loud",
        "slow.wav|s|en|Hello there.": "phone-rate",
        "russian.wav|s|en|Hello мир.": "unpronounceable",
        f"wordy.wav|s|zh|{'好' * 300}": "text-too-long",
        "slow.wav|s|xx|Hallo.": "unknown-language",
        "no bars": "malformed-line",
    }
    write_list(listed, [*bad, *LINES])
    command = ["prepare", "gpt-sovits", listed, tmp_path / "out", "--version", "v4", *model_options(models)]
    report = cli_json(*command, "--max-skipped", "1")
    assert [(s["line"], s["reason"]) for s in report["skipped"]] == list(enumerate(bad.values(), 1))
    assert report["skipped"][1]["source"] == str(tmp_path / "corrupt.wav")
    assert "60.00 s" in report["skipped"][5]["message"]
    assert report["unpronounceable"] == dict.fromkeys("мир", 1)
    assert (report["kept"], report["computed"]["hubert"]) == (3, 3)
    assert len(list((tmp_path / "out" / "5-wav32k").iterdir())) == 3

    shown = cli(*command, "--unset", "max-skipped")
    assert shown.exit_code == 1
    assert "a.list line 4" in shown.stdout
    assert "--max-skipped" in shown.stderr


def test_berts_limit_counts_its_two_special_tokens(models):
    tokenizer = Tokenizer(models["bert"])
    assert bert_input(tokenizer, "好" * 510, [(0, 510, 1020)]).phones == [2] * 510
    with pytest.raises(ClipError, match=r"513 BERT tokens.*takes 512"):
        bert_input(tokenizer, "好" * 511, [(0, 511, 1022)])


def test_equal_file_names_keep_their_own_text_and_audio(tmp_path, models):
    record(tmp_path / "x" / "a.wav", 1)
    record(tmp_path / "y" / "a.wav", 2)
    listed = write_list(tmp_path / "a.list", ["x/a.wav|s|en|One second.", "y/a.wav|s|en|Two whole seconds."])
    prepare(listed, tmp_path / "out", models, version="v2")
    table = rows(tmp_path / "out" / "2-name2text.txt")
    lengths = {
        row[2]: soundfile.info(tmp_path / "out" / "5-wav32k" / name).duration for name, row in table.items()
    }
    assert lengths == {"One second.": 1, "Two whole seconds.": 2}
    assert (tmp_path / "out" / "3-bert").is_dir()


def test_a_leftover_bert_file_is_never_taken_for_an_english_clips(tmp_path, models):
    leftover = write_list(tmp_path / "out" / "3-bert" / "英.wav.pt", ["from another run"])
    with pytest.raises(VoxprepError, match="in the way"):
        prepare(small_corpus(tmp_path), tmp_path / "out", models, version="v2")
    prepare(tmp_path / "a.list", tmp_path / "out", models, version="v2", overwrite=True)
    assert not leftover.exists()


def test_a_hot_recording_is_turned_down_and_never_wraps(tmp_path, models):
    record(tmp_path / "a.wav", peak=2, subtype="FLOAT")
    prepare(
        write_list(tmp_path / "a.list", ["a.wav|s|en|Much too hot."]), tmp_path / "out", models, version="v2"
    )
    samples = soundfile.read(tmp_path / "out" / "5-wav32k" / "a.wav")[0]
    np.testing.assert_allclose(samples, voice(peak=1), atol=1e-4)


@pytest.mark.parametrize(
    ("version", "samples", "reason"),
    [
        ("v2", 21097, "too-short"),
        ("v2", 21098, None),
        ("v2", 1216617, None),
        ("v2", 1216618, "too-long"),
        ("v3", 640617, None),
        ("v3", 640618, "too-long"),
    ],
)
def test_durations_end_where_the_samplers_buckets_do(version, samples, reason):
    assert (32 < (44 + 2 * samples) // 1280 <= (1000 if version == "v3" else 1900)) == (reason is None)
    assert reason_of(check_duration, samples, version) == reason


def test_phone_rates_end_where_the_loaders_do():
    assert token_count(64160) == 50
    reasons = [reason_of(check_phones, phones, 50) for phones in (5, 6, 50, 51)]
    assert reasons == ["phone-rate", None, None, "phone-rate"]


def reason_of(check, *arguments):
    try:
        check(*arguments)
    except ClipError as error:
        return error.reason
    return None


def test_names_cannot_be_taken_for_numbers_or_gaps():
    names = ["a.mp3", "1.3gp", "007", "NA", "1.5", "1.e5"]
    assert list(map(item_name, names)) == ["a.mp3", "1.3gp", "007.wav", "NA.wav", "1.5.wav", "1.e5.wav"]


def test_a_missing_model_stops_before_any_work(tmp_path, models):
    with pytest.raises(VoxprepError, match=r"model=\{'speaker'"):
        prepare(small_corpus(tmp_path), tmp_path / "out", {**models, "speaker": tmp_path / "absent.ckpt"})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_model_of_the_wrong_kind_stops_the_run(tmp_path, models, workers):
    with pytest.raises(VoxprepError, match="s2G checkpoint"):
        prepare(
            small_corpus(tmp_path),
            tmp_path / "out",
            {**models, "codebook": models["speaker"]},
            workers=workers,
        )
    assert "2-name2text.txt" not in set_files(tmp_path / "out")


def test_a_codebook_for_another_speech_model_stops_the_run(tmp_path, models):
    narrow = tiny_models.s2g_checkpoint(tmp_path / "narrow.pth", width=8)
    with pytest.raises(VoxprepError, match=r"8 wide.*32 wide"):
        prepare(small_corpus(tmp_path), tmp_path / "out", {**models, "codebook": narrow})
    assert not (tmp_path / "out" / "4-cnhubert").exists()


def test_a_wrong_audio_folder_stops_with_the_remedy(tmp_path):
    listed = write_list(tmp_path / "a.list", LINES)
    report = cli_json("prepare", "gpt-sovits", listed, tmp_path / "out", status=1)
    assert (report["kept"], len(report["skipped"])) == (0, 3)
    assert "--audio-dir" in report["error"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["tacotron"],
        ["gpt-sovits", "--version", "v9"],
        ["gpt-sovits", "--model", "speech"],
        ["gpt-sovits", "--model", "pitch=x"],
        ["gpt-sovits", "--language", "fr"],
        ["gpt-sovits", "--max-skipped", "50"],
        ["gpt-sovits", "--trainer", "no/such/install"],
    ],
)
def test_wrong_usage_has_its_own_exit_status(tmp_path, arguments):
    result = cli("prepare", arguments[0], small_corpus(tmp_path), tmp_path / "out", *arguments[1:])
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: ")
