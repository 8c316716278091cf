"""Paths, limits, cleaned lists, speakers and the split."""

import pytest
import soundfile

from tests.sets import record, voice, write_list
from tests.targets.bert_vits2.support import MIXED, ZH, assert_same_set, config, corpus, names, rows
from voxprep.errors import OutputError, UsageError

HELLO = ("a", "ZH", "你好", "_ n i h ao _", "0 3 3 3 3 0", "1 2 2 1")


def test_paths_end_in_wav_and_hold_it_nowhere_else(tmp_path, out, prepare):
    sources = ["a.WAV", "a.flac", "b.wav.flac", "c.WAVE.x.wav", "raw.wav/录音.wav"]
    before = [record(tmp_path / "in" / name, seed=i).read_bytes() for i, name in enumerate(sources)]
    prepare(write_list(tmp_path / "in/in.list", [f"{name}|a|ZH|{ZH[0]}" for name in sources]))
    assert len(names(out, "esd.list.cleaned")) == 5
    for row in rows(out):
        assert row.path.endswith(".wav")
        assert row.path.lower().count(".wav") == 1
        assert len(row.load(".bert.pt")) == 16
    assert before == [(tmp_path / "in" / name).read_bytes() for name in sources]


@pytest.mark.parametrize("folder", ["my.wavs", "MY.WAV", "a|b"])
def test_an_output_path_that_the_trainer_cannot_use(tmp_path, prepare, folder):
    with pytest.raises(OutputError, match="Choose another output folder"):
        prepare(corpus(tmp_path / "in", MIXED[:1]), tmp_path / folder / "set")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_paths_inside_the_install_are_relative(tmp_path, prepare):
    (trainer := tmp_path / "my.wavs").mkdir()
    prepare(corpus(tmp_path / "in", MIXED[:1]), out := trainer / "data" / "mei", trainer=trainer)
    assert rows(out)[0].path == "data/mei/wavs/0.wav"
    assert config(out)["data"]["training_files"] == "data/mei/train.list"
    assert config(out)["data"]["validation_files"] == "data/mei/val.list"


def test_the_samplers_limits_to_the_sample(tmp_path, out, prepare):
    lengths = [16873, 16874, 512489, 512490, 600000]
    for i, length in enumerate(lengths):
        soundfile.write(tmp_path / f"{i}.wav", voice(14, 44100)[:length], 44100)
    frames = [(tmp_path / f"{i}.wav").stat().st_size // 1024 for i in range(4)]
    assert frames == [32, 33, 1000, 1001]
    report = prepare(corpus(tmp_path, [HELLO] * 5))
    assert [(s.line, s.reason) for s in report.skipped] == [
        (1, "too-short"),
        (4, "too-long"),
        (5, "too-long"),
    ]
    assert "13.61 s" in report.skipped[2].message
    assert "11.62 s" in report.skipped[2].message
    assert report.computed["bert-zh"] == 2
    assert sorted(path.name for path in out.glob("wavs/*.wav")) == ["1.wav", "2.wav"]


def test_the_loader_counts_the_characters_of_the_phones(tmp_path, prepare):
    def line(last):
        return ("a", "ZH", "好", f"_ {'ao ' * 126}{last} _", "0 " * 128 + "0", "1 127 1")

    assert [len(line(last)[3]) for last in ("ao", "ang")] == [384, 385]
    report = prepare(corpus(tmp_path / "in", [line("ao"), line("ang")]))
    ((line_number, reason, message),) = [(s.line, s.reason, s.message) for s in report.skipped]
    assert (line_number, reason) == (2, "text-too-long")
    assert "385 characters" in message
    assert "at most 384" in message
    assert any(note.startswith("0.wav has more phones") for note in report.notes)


def test_bad_clips_are_left_out_and_named(tmp_path, out, prepare):
    listed = corpus(tmp_path / "in", [*MIXED[:3], MIXED[0], ("a", "KO", "안녕"), MIXED[3], ("", "ZH", "好")])
    (tmp_path / "in/1.wav").write_bytes(b"not audio")
    record(tmp_path / "in/2.wav", peak=0)
    (tmp_path / "in/3.wav").unlink()
    report = prepare(listed, version="zh-clap")
    reasons = ["corrupt-audio", "silent", "missing-audio", *["unsupported-language"] * 2]
    assert [(skip.line, skip.reason) for skip in report.skipped] == list(enumerate(reasons, 2))
    assert config(out)["data"]["spk2id"] == {"mei": 0, "speaker": 1}


@pytest.mark.parametrize("speaker", ["a|b", "a\nb"])
def test_a_speaker_that_would_split_a_row_is_refused(tmp_path, prepare, speaker):
    with pytest.raises(UsageError, match="takes a name"):
        prepare(corpus(tmp_path / "in", [MIXED[0], ("", "ZH", "好")]), speaker=speaker)


def test_a_cleaned_list_keeps_its_phones(tmp_path, out, prepare):
    japanese = ("a", "JP", "はい", "_ h a i _", "0 1 1 0 0", "1 2 1 1")
    prepare(corpus(tmp_path / "in", [HELLO, japanese]))
    lines = (out / "esd.list.cleaned").read_text(encoding="utf-8").splitlines()
    assert [tuple(line.split("|")[1:]) for line in lines] == [HELLO, japanese]
    changed = (*HELLO[:5], "1 1 3 1")
    assert prepare(corpus(tmp_path / "in", [changed, japanese])).computed == {"phonemes": 1, "bert-zh": 1}
    assert rows(out)[0].word2ph == [1, 1, 3, 1]


def test_our_own_cleaned_list_gives_the_same_set(tmp_path, out, prepare):
    prepare(corpus(tmp_path / "in"))
    prepare(out / "esd.list.cleaned", tmp_path / "again")
    assert_same_set(out, tmp_path / "again")


def test_cleaned_lines_that_cannot_be_right(tmp_path, prepare):
    faults = {
        "no phone 'ao3'": ("_ n i h ao3 _", *HELLO[4:]),
        "6 phones and 5 tones": (HELLO[3], "0 3 3 3 0", HELLO[5]),
        "tone 6, and ZH has 0 to 5": (HELLO[3], "0 3 3 6 6 0", HELLO[5]),
        "word2ph sums to 5": (*HELLO[3:5], "1 2 1 1"),
        "3 entries, and its text has 4 BERT tokens": (*HELLO[3:5], "1 4 1"),
    }
    report = prepare(corpus(tmp_path / "in", [*((*HELLO[:3], *f) for f in faults.values()), HELLO]))
    assert report.kept == 1
    for skip, fault in zip(report.skipped, faults, strict=True):
        assert skip.reason == "bad-phones"
        assert fault in skip.message


def test_speaker_ids_and_the_split_last(tmp_path, out, prepare):
    prepare(corpus(tmp_path / "in"))
    held, trained = names(out, "val.list"), names(out, "train.list")
    assert sorted(row.language for row in rows(out, "val.list")) == ["EN", "ZH"]
    assert sorted(rows(out, "val.list") + rows(out, "train.list")) == sorted(rows(out))
    listed = corpus(tmp_path / "in", MIXED + [("bo", "ZH", ZH[0])] * 9)
    write_list(listed, listed.read_text(encoding="utf-8").splitlines()[::-1])
    prepare(listed)
    assert held < names(out, "val.list")
    assert trained < names(out, "train.list")
    assert config(out)["data"]["spk2id"] == {"mei": 0, "ann": 1, "bo": 2}
    assert config(out)["data"]["n_speakers"] == 3


def test_a_single_clip_trains(tmp_path, out, prepare):
    report = prepare(corpus(tmp_path / "in", MIXED[:1]))
    assert (len(rows(out, "train.list")), (out / "val.list").read_bytes()) == (1, b"")
    assert any("val.list is empty" in note and "at least 2" in note for note in report.notes)
