"""`--best`, on clips whose quality is known because it was made so."""

import numpy as np
import pytest
import soundfile

import voxprep
from tests import tiny_models
from tests.sets import cli, cli_json, set_files, voice, write_list
from tests.stages.support import catalog, edit
from voxprep.clip import Clip, Guess
from voxprep.engine.stages import Task
from voxprep.stages.best import Best

RATE = 32000
USUAL = "The cat sat on the mat."


def take(path, seed, noise_db, seconds=2.0, gain=1.0):
    """Speech with quiet ends, over noise that is so far below full scale."""
    speech = np.pad(voice(seconds - 0.6, RATE, seed), round(0.3 * RATE))
    hiss = np.random.default_rng(seed).standard_normal(len(speech)) * 10 ** (-noise_db / 20)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.clip(gain * speech + hiss, -1, 1), RATE)
    return path


@pytest.fixture
def lines(tmp_path):
    """Eight clips of 2 s. The higher the number, the less noise."""
    return {n: f"{take(tmp_path / f'in/{n}.wav', n, 40 + 3 * n)}|ann|en|{USUAL}" for n in range(8)}


def best(tmp_path, lines, seconds, out="out", target="list", **options):
    listed = write_list(tmp_path / "in/my.list", lines.values())
    report = voxprep.prepare(target, listed, tmp_path / out, best=seconds / 60, workers=1, **options)
    kept = {
        name.removesuffix(".wav") for name, row in catalog(tmp_path / out)[1].items() if not row["reason"]
    }
    return report, "".join(sorted(kept))


def test_the_cleanest_stay_and_the_rest_are_accounted_for(tmp_path, lines):
    lines["x"] = f"{take(tmp_path / 'in/x.wav', 9, 80, gain=4)}|ann|en|Measure the beige joy, Chuck."
    report, kept = best(tmp_path, lines, 6.5, max_skipped=0)
    assert (kept, report.seconds, report.causes()) == ("567", 6, {"not-best": 6})
    assert report.computed["audio"] == 3
    assert best(tmp_path, lines, 600)[1] == "01234567x"
    assert best(tmp_path, lines, 0.1)[1] == "7"


@pytest.mark.parametrize(
    ("language", "usual", "rare"),
    [("en", USUAL, "Choose a beige toy."), ("zh", "他们在家吃饭。", "女儿去学游泳。")],
)
def test_a_clip_with_new_sounds_wins_over_a_cleaner_one(tmp_path, lines, language, usual, rare):
    lines = {
        n: line.replace(f"en|{USUAL}", f"{language}|{rare if n == 2 else usual}") for n, line in lines.items()
    }
    report, kept = best(tmp_path, lines, 6)
    assert kept == "267"
    has, lacks = {"en": ("ZH", "TH"), "zh": ("ve", "uang")}[language]
    assert has not in report.missing_sounds[language] and lacks in report.missing_sounds[language]


def test_a_clip_with_a_doubted_word_comes_last(tmp_path):
    def task(snr, *guesses):
        clip = Clip(tmp_path, text=USUAL, language="en", guesses=guesses)
        return Task(clip, {"measures": {"duration": 2, "speech": 1.5, "snr": snr, "loudness": -20}})

    more = Best(3 / 60, lambda _: False).choose([task(50, Guess("cat", 0, 0.5, -9)), *[task(30)] * 20])
    assert more([]) == [1]


def test_each_speaker_is_heard(tmp_path, lines):
    lines = {n: line.replace("|ann|", "|bob|") if n < 4 else line for n, line in lines.items()}
    assert best(tmp_path, lines, 8)[1] == "2367"


def test_edits_are_respected_and_a_rerun_equals_a_fresh_run(tmp_path, lines):
    best(tmp_path, lines, 12)
    edit(tmp_path / "out", "7.wav", keep=False)
    edit(tmp_path / "out", "0.wav", keep=True)
    assert best(tmp_path, lines, 6)[1] == "056"
    (tmp_path / "fresh").mkdir()
    (tmp_path / "fresh/edits.jsonl").write_bytes((tmp_path / "out/edits.jsonl").read_bytes())
    best(tmp_path, lines, 6, "fresh")
    again, fresh = (
        {name: path.read_bytes().replace(bytes(out), b"") for name, path in set_files(out).items()}
        for out in (tmp_path / "out", tmp_path / "fresh")
    )
    assert again == fresh
    assert best(tmp_path, lines, 6)[0].computed == {}


def test_a_clip_that_the_trainer_refuses_is_replaced(tmp_path, lines):
    lines[7] = lines[7].replace(USUAL, "Oh no.")
    lines["x"] = f"{write_list(tmp_path / 'in/x.wav', ['no audio'])}|ann|en|{USUAL}"
    take(tmp_path / "in/7.wav", 7, 70, seconds=0.65)
    models = {"speech": tiny_models.speech_model(tmp_path / "speech"), "codebook": "fit"}
    options = {"target": "gpt-sovits", "version": "v2", "model": models}
    best(tmp_path, lines, 600, **options)
    edit(tmp_path / "out", "7.wav", keep=True)
    report, kept = best(tmp_path, lines, 4.2, **options)
    assert (kept, report.causes()) == ("56", {"not-best": 5, "too-short": 1, "corrupt-audio": 1})
    assert report.reused["hubert"] == 2
    assert best(tmp_path, lines, 4.2, **options)[0].computed == {}


def test_it_chooses_among_the_pieces_of_a_set_without_text(tmp_path, lines):
    model = {"speech": tiny_models.speech_model(tmp_path / "speech")}
    options = {"pitch": "none", "index": False, "voice": "any", "clean": "off", "model": model}
    report, kept = best(tmp_path, lines, 4.2, target="rvc", **options)
    assert kept == "6_07_0" and report.enough is False


def test_an_unplugged_disk_does_not_cost_the_chosen_clips(tmp_path, lines):
    best(tmp_path, lines, 4)
    before = {name: path.read_bytes() for name, path in set_files(tmp_path / "out").items()}
    for n in range(2, 8):
        (tmp_path / f"in/{n}.wav").unlink()
    assert "Nothing was changed" in cli_json("update", tmp_path / "out", status=1)["error"]
    assert {name: path.read_bytes() for name, path in set_files(tmp_path / "out").items()} == before


@pytest.mark.parametrize("minutes", ["0", "-3", "nan", "30min"])
def test_bad_minutes_are_refused(tmp_path, lines, minutes):
    result = cli("prepare", "list", tmp_path / "in", tmp_path / "out", f"--best={minutes}")
    assert result.exit_code == 2 and "--best" in result.output


def test_silence_that_the_target_trims_takes_none_of_the_minutes(tmp_path):
    for n in range(8):
        soundfile.write(tmp_path / f"{n}.wav", np.pad(voice(2, RATE, n), RATE), RATE)
    lines = {n: f"{tmp_path / f'{n}.wav'}|ann|en|{USUAL}" for n in range(8)}
    (tmp_path / "in").mkdir()
    assert 10 < best(tmp_path, lines, 13, target="voxcpm")[0].seconds <= 13
