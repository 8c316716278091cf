"""The audio's choice of readings, on made-up speech that says known words."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

import voxprep
from tests import tiny_models
from tests.models.aligner.speech import VOCABULARY, corpus, say
from tests.sets import write_list
from voxprep.models.aligner.compare import Lesson, Models, Speech
from voxprep.models.aligner.intonation import contour
from voxprep.models.aligner.segments import describe
from voxprep.stages.pronounce import WordStep
from voxprep.stages.readings import steps
from voxprep.stages.readings.hearing import changed_readings, read_line
from voxprep.text.choices import Chooser
from voxprep.text.lexicon import Lexicon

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


def test_nothing_is_learnt_from_shifted_rows_and_the_mended_list_is_heard(recorded, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "LEAST_SECONDS", 20)
    rows = [line.rpartition("|") for line in recorded[0].read_text(encoding="utf-8").splitlines()]

    def run(shift, **options):
        lines = [f"{recorded[0].parent / row[0]}|{rows[n - shift][2]}" for n, row in enumerate(rows)]
        listing = write_list(tmp_path / "in.list", lines)
        return voxprep.prepare("voxcpm", listing, tmp_path / "out", workers=1, **options)

    assert (run(1).readings, list(tmp_path.glob("out/*/sounds-*"))) == ([], [])

    assert run(1).computed == {}
    rows[3] = (*rows[3][:2], "the moon")
    assert run(1).computed.keys() & {"sounds-en", "readings-en"} == {"sounds-en"}

    # This trainer pronounces words itself, so only the clips with a number are heard.
    report = run(0)
    assert ([one.heard for one in report.readings], report.computed["readings-en"]) == (["two one five"], 2)
    written = "".join(file.read_text(encoding="utf-8") for file in tmp_path.glob("out/*.jsonl"))
    assert ("see two one five fish" in written, "see two hundred fifteen moon" in written) == (True, True)

    # The word is only in the readings that the text does not put first.
    report = run(0, lexicon=write_list(tmp_path / "lexicon.txt", ["five|en|F AY1 F"]))
    assert report.computed["readings-en"] == 2


def test_too_little_speech_is_read_from_its_text(prepare, monkeypatch):
    monkeypatch.setattr(steps, "LEAST_SECONDS", 1000)
    report, rows = prepare()
    assert (report.readings, "sounds-en" in report.computed) == ([], False)
    assert "R IY1 D" in rows["past"][1]


@pytest.mark.parametrize(
    ("language", "written", "first", "other", "heard"),
    [
        ("zh", "米饭空了色素", "米饭控了色素", "米饭崆了色素", {"空#1": "kong1"}),
        ("ja", "今日はすし", "きょうはすし", "こんにちはすし", {"今日#1": "コンニチ"}),
        ("ko", "사람 3번 나무", "사람 세번 나무", "사람 삼번 나무", {"3#1": "삼"}),
    ],
)
def test_tones_kanji_and_number_systems_are_heard(tmp_path, language, written, first, other, heard):
    def read(given, text=written):
        return read_line(text, language, WordStep(Lexicon()), Chooser(given))

    def speech(text, seed):
        say(tmp_path / "a.wav", text, language, seed, tones={"1": 1.5, "2": 1.2, "3": 0.7})
        return Speech.of(soundfile.read(tmp_path / "a.wav", dtype="float32")[0], "anna")

    random, words = np.random.default_rng(0), [*VOCABULARY[language].split(), first, other]
    texts = [" ".join(random.permutation(words)[:6]) for _ in range(7)]
    models = Models.train([Lesson(speech(text, n), read({}, text).words, ()) for n, text in enumerate(texts)])
    # Made-up speech is so regular that a little of it teaches as much as minutes of a real voice.
    models = models._replace(aligner=replace(models.aligner, seconds=400))
    assert changed_readings(read, {}, models, lambda: speech(other, 50)) == heard
    assert changed_readings(read, {}, models, lambda: speech(first, 51)) == {}


def test_a_tone_is_judged_beside_its_neighbours_across_initials_and_words():
    words = read_line("他来看", "zh", WordStep(Lexicon()), Chooser()).words
    spans = np.arange(6)[:, None] * 10 + [0, 10]
    beside = describe(words, spans, np.zeros((60, 39), np.float32), np.zeros((60, 3), np.float32)).beside
    before, after = ((half @ np.arange(1, 7)).tolist() for half in np.hsplit(beside, 2))
    assert (before, after) == ([0, 0, 0, 1, 0, 2], [0, 2, 0, 4, 0, 0])


def test_the_contour_follows_a_rising_voice():
    hertz = np.geomspace(110, 220, 16000)
    phase = 2 * np.pi * np.cumsum(hertz) / 16000
    voice = np.pad(sum(np.sin(n * phase) / n for n in range(1, 6)), 3200).astype(np.float32)
    pitch, voiced = contour(voice, 140).T
    assert pitch[25:115] == pytest.approx(np.linspace(-0.45, 0.45, 90), abs=0.03)
    assert (voiced[:15].any(), voiced[25:115].all()) == (False, True)
