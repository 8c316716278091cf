"""The audio's choice of readings, on made-up speech that says known words."""

import pytest

import voxprep
from tests import tiny_models
from tests.models.aligner.speech import corpus, say
from tests.sets import write_list
from voxprep.stages.readings import steps

# What is written, and what is said. "Reed" and "red" stand for the two ways to say "read".
LINES = {
    "past": ("we read the moon", "we red the moon"),
    "present": ("we read the sun", "we reed the sun"),
    "digits": ("see 215 fish", "see two one five fish"),
    "amount": ("see 215 moon", "see two hundred fifteen moon"),
}
PRACTICE = ["red reed the we", "two one five hundred", "fifteen head feed the", "when did three run"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readings")
    lines, _ = corpus(folder, clips=6)
    spoken = LINES | {f"practice{n}": (PRACTICE[n % 4],) * 2 for n in range(12)}
    for seed, (name, (written, said)) in enumerate(spoken.items(), 100):
        say(folder / f"{name}.wav", said, seed=seed)
        lines.append(f"{name}.wav|anna|en|{written}")
    models = {
        "speech": tiny_models.speech_model(folder / "speech"),
        "codebook": tiny_models.s2g_checkpoint(folder / "s2G.pth", tag="05"),
    }
    return write_list(folder / "in.list", lines), models


@pytest.fixture
def prepare(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "LEAST_SECONDS", 20)
    listing, models = recorded

    def run(**options):
        report = voxprep.prepare(
            "gpt-sovits", listing, tmp_path / "out", version="v2", model=models, workers=1, **options
        )
        rows = (tmp_path / "out" / "2-name2text.txt").read_text(encoding="utf-8").splitlines()
        return report, {row.split("\t")[0].removesuffix(".wav"): row.split("\t") for row in rows}

    return run


def test_the_set_and_the_report_follow_the_audio_until_the_lexicon_speaks(prepare, tmp_path):
    report, rows = prepare()
    assert sorted((one.name, one.word, one.expected, one.heard) for one in report.readings) == [
        ("digits.wav", "215", "two hundred fifteen", "two one five"),
        ("past.wav", "read", "R IY1 D", "R EH1 D"),
    ]
    assert "R EH1 D" in rows["past"][1]
    assert "R IY1 D" in rows["present"][1]
    assert (rows["digits"][3], rows["amount"][3]) == ("see two one five fish", "see two hundred fifteen moon")

    again, _ = prepare()
    assert (again.computed, again.readings) == ({}, report.readings)

    report, rows = prepare(lexicon=write_list(tmp_path / "lexicon.txt", ["read|en|R IY1 D"]))
    assert [one.word for one in report.readings] == ["215"]
    assert "R IY1 D" in rows["past"][1]
    assert (report.computed["readings-en"], report.computed["phonemes"]) == (2, 2)


def test_too_little_speech_is_read_from_its_text(prepare, monkeypatch):
    monkeypatch.setattr(steps, "LEAST_SECONDS", 1000)
    report, rows = prepare()
    assert (report.readings, "sounds-en" in report.computed) == ([], False)
    assert "R IY1 D" in rows["past"][1]
