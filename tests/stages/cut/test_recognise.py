"""Windows, retries, languages and the lexicon, with a recogniser that says what it is told."""

import json
from dataclasses import replace

import pytest

from tests.stages.cut.support import RATE, SENTENCES, Counting, joined, prepare, rows, sentence, write
from tests.stages.support import catalog, edit
from tests.tiny_models import speech_model
from voxprep.engine import machine
from voxprep.engine.hardware import Hardware
from voxprep.errors import ModelError, word
from voxprep.languages import describe
from voxprep.models.locate import locate
from voxprep.models.placement import Placement
from voxprep.models.recognisers import ASR, recogniser_type
from voxprep.stages.transcribe.hear import HearStep
from voxprep.stages.transcribe.hints import misheard


@pytest.fixture
def raw(tmp_path):
    return write(tmp_path / "in" / "talk.flac", joined(range(4))[0]).parent


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def texts(out):
    return [row[2] for row in rows(out)]


def flags(out):
    return [
        [f["message"] for f in row["flags"] if f["cause"] == "transcript"] for row in catalog(out)[1].values()
    ]


def test_short_files_share_windows_and_a_new_one_gives_a_fresh_runs_set(tmp_path, out, asr, scripted):
    for index in range(11):
        write(tmp_path / "in" / f"{index:02}.wav", sentence(index % 6) * (0.1 + index / 12))
    prepare(tmp_path / "in", out, asr)
    assert texts(out) == [SENTENCES[index % 6] for index in range(11)] and len(scripted.windows) <= 3
    write(tmp_path / "in" / "05a.wav", sentence(2)[40:])
    assert prepare(tmp_path / "in", out, asr).computed["audio"] == 1
    prepare(tmp_path / "in", tmp_path / "fresh", asr)
    assert rows(out) == rows(tmp_path / "fresh")


def test_long_silences_take_no_room_in_a_window(tmp_path, out, asr, scripted):
    prepare(write(tmp_path / "in" / "a.flac", joined(range(4), pause=25)[0]), out, asr)
    assert texts(out) == SENTENCES[:4] and len(scripted.windows) == 1


def test_each_short_file_has_its_own_language(tmp_path, out, asr, scripted):
    scripted.texts[1] = {
        "de": "Guten Morgen, das ist ein Satz auf Deutsch.",
        None: "Good morning, it is a translation.",
    }
    scripted.languages_of = {1: "de"}
    for index in range(4):
        write(tmp_path / "in" / f"{index}.wav", sentence(index))
    scripted.detect = lambda *call, real=scripted.detect: [{max(p, key=p.get): 1.0} for p in real(*call)]
    assert not prepare(tmp_path / "in", out, asr).skipped
    assert [row[1] for row in rows(out)] == ["en", "de", "en", "en"] and texts(out)[1].startswith("Guten")


@pytest.mark.parametrize(("english", "skipped"), [(0.3, False), (0.001, True)])
def test_a_window_in_another_language_is_heard_again_or_left_out(
    tmp_path, out, asr, scripted, english, skipped
):
    scripted.texts = [{"de": "Das ist ein ganz anderer Satz auf Deutsch.", None: text} for text in SENTENCES]
    answers = iter([{"en": 1.0}, {"de": 1 - english, "en": english}, {"en": 1.0}])
    scripted.detect = lambda *_: [next(answers)]
    report = prepare(write(tmp_path / "in" / "a.flac", joined([*range(6)] * 3)[0]), out, asr)
    assert set(texts(out)) <= set(SENTENCES) and (report.kept < 18) == skipped
    assert set(report.causes()) == ({"other-language"} if skipped else set())


@pytest.mark.parametrize("language", ["zh", "ja"])
def test_a_stray_character_is_retried_until_the_text_is_clean(raw, out, asr, scripted, language):
    scripted.texts = ["今天天气很好,明天再来。"] * 4
    scripted.texts[2] = {
        describe(language).prompts[0]: "天下的英雄４就是你和我。",
        None: "天下的英雄,就是你和我。",
    }
    assert not prepare(raw, out, asr, language=language).skipped
    comma = "、" if language == "ja" else "，"
    assert texts(out)[1:3] == [f"今天天气很好{comma}明天再来。", f"天下的英雄{comma}就是你和我。"]


@pytest.mark.parametrize("stray", ["Ｂ", "\ufffd", "\x07"])
def test_a_clip_that_stays_garbled_is_skipped_and_not_heard_again(raw, out, asr, scripted, stray):
    scripted.texts[1] = SENTENCES[1].replace(" ", f"{stray} ", 1)
    (skip,) = prepare(raw, out, asr).skipped
    assert skip.reason == "unsure-transcript" and f"{stray!r} is a stray character" in skip.message
    assert [texts(out)[0], *texts(out)[-2:]] == [SENTENCES[0], *SENTENCES[2:4]]
    assert not prepare(raw, out, asr).computed


@pytest.mark.parametrize("with_script", [False, True])
@pytest.mark.parametrize("retry_helps", [True, False])
def test_speech_that_was_passed_over_is_retried_or_left_out(
    raw, out, asr, scripted, retry_helps, with_script
):
    if with_script:
        (raw / "talk.txt").write_text(" ".join(SENTENCES[:4]), "utf-8")
    scripted.texts[2] = {"beams=5": SENTENCES[2] * retry_helps, None: ""}
    assert bool(prepare(raw, out, asr).skipped) != retry_helps
    assert texts(out) == (SENTENCES[:4] if retry_helps else [*SENTENCES[:2], SENTENCES[3]])


def test_speech_after_an_early_stop_is_heard_in_ever_smaller_pieces(tmp_path, out, asr, scripted):
    scripted._hear = lambda window, *rest: Counting()._hear(window[: 4 * RATE], *rest)
    samples, _ = joined([0, 3, 4], pause=0)
    assert not prepare(write(tmp_path / "in" / "a.flac", samples), out, asr, max_seconds=8).skipped
    assert sum(row[3] for row in rows(out)) == pytest.approx(len(samples) / RATE, abs=1)
    assert len(" ".join(texts(out)).split()) > 1.7 * len(samples) / RATE


def test_the_lexicon_guides_only_the_windows_that_seem_to_hold_its_words(tmp_path, out, asr, scripted):
    said = "My name is {}, and I read this sentence aloud."
    scripted.texts[0] = {"Sweynheim": said.format("Sweynheim"), None: said.format("Swain heim")}
    talk, lexicon = (
        write(tmp_path / "in" / "a.flac", joined([0, *[1, 2, 3, 4, 5] * 2])[0]),
        tmp_path / "words.txt",
    )
    assert prepare(talk, out, asr).computed["transcripts"] == 2 and "Swain heim" in texts(out)[0]
    lexicon.write_text("Sweynheim|en|S W EY1 N HH AY2 M\nZbigniew|en|Z B IH1 G N IY0 UW0\n", "utf-8")
    assert prepare(talk, out, asr, lexicon=lexicon).computed["transcripts"] == 1
    assert texts(out)[0] == said.format("Sweynheim")
    assert not prepare(talk, out, asr, lexicon=lexicon).computed


def test_a_name_is_found_by_its_sound_in_chinese():
    assert misheard(["张悦楷", "王小明", "今天"], "今天章越凯来了。", "zh") == ["张悦楷"]


def test_a_guess_is_marked_and_flagged_until_it_is_corrected(raw, out, asr, scripted):
    scripted.texts[1] = "It was made by PANNARTZ in the year after that one."
    prepare(raw, out, asr)
    name, row = list(catalog(out)[1].items())[1]
    (doubt,) = row["doubts"]
    assert row["text"][doubt["start"] : doubt["end"]] == "PANNARTZ" and 1 < doubt["at"] < 2.5
    assert [len(own) for own in flags(out)] == [0, 1, 0, 0] and "“PANNARTZ”" in flags(out)[1][0]
    edit(out, name, text="It was made by hand in the year after that one.")
    prepare(raw, out, asr)
    assert not any(flags(out))


@pytest.mark.parametrize(
    ("language", "text", "before"),
    [
        ("zh", "他说好的人用iPhone的时候很好。", "他说好的人用iPhone"),
        ("hi", "यह घर बड़ा घर है और वह छोटा है।", "यह घर बड़ा "),
    ],
)
def test_the_guess_is_marked_at_its_own_place_in_any_script(raw, out, asr, scripted, language, text, before):
    scripted.languages, scripted.texts = (language,), [text] * 4
    hear = scripted._hear

    def unsure(*call):
        heard = hear(*call)
        ends = ("".join(heard.pieces[:at]).rstrip(" ") for at in range(len(heard.pieces)))
        return replace(heard, scores=[-3 if end.endswith(before.rstrip()) else 0 for end in ends])

    scripted._hear = unsure
    prepare(raw, out, asr, language=language)
    row = next(iter(catalog(out)[1].values()))
    assert [row["text"][: doubt["start"]] for doubt in row["doubts"]] == [before]


def test_a_word_across_two_files_sends_each_to_be_heard_alone(tmp_path, out, asr, scripted):
    hear = scripted._hear

    def late(window, *rest):
        heard = hear(window, *rest)
        if len(scripted._find(window)) > 1:
            last = heard.pieces.index(".")
            merged = [*heard.pieces[:last], "x", *heard.pieces[last + 3 :]]
            times = [*heard.times[:last], heard.times[last] - 0.1, *heard.times[last + 3 :]]
            heard = replace(heard, pieces=merged, scores=[0] * len(merged), times=times)
        return heard if heard.pieces else Counting()._hear(window, *rest)

    scripted._hear = late
    for index in (0, 1):
        write(tmp_path / "in" / f"{index}.wav", sentence(index))
    assert not prepare(tmp_path / "in", out, asr).skipped
    assert "demonstrationx" not in texts(out)[0] and texts(out)[1].split()[:3] == SENTENCES[1].split()[:3]


def test_mandarin_words_for_cantonese_are_flagged(raw, out, asr, scripted):
    scripted.languages = ("yue",)
    scripted.texts = [
        "當今天下嘅英雄就係你。",
        "當今天下的英雄就是你。",
        "佢實在冇目的於是搭的士。",
        "我們在屋企食飯呀。",
    ]
    prepare(raw, out, asr, language="yue")
    assert [bool(own) for own in flags(out)] == [False, True, False, True]
    assert "的、是" in flags(out)[1][0] and "SenseVoice" in flags(out)[1][0]


@pytest.fixture
def turbo(asr, tmp_path):
    sizes = {"d_model": 1280, "encoder_layers": 32, "decoder_layers": 4}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "whisper", **sizes}), "utf-8")
    return HearStep(replace(locate(ASR, asr), path=tmp_path), {})


def test_threads_share_the_weights_and_many_cores_get_several_workers(turbo, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def place(cores, gigabytes, workers=None):
        monkeypatch.setattr(machine, "cores", lambda: cores)
        monkeypatch.setattr(machine, "free_memory", lambda: gigabytes << 30)
        return Hardware("cpu", workers).placements(turbo, 1000, 100, pool_started=True)

    assert place(4, 64) == [Placement("cpu", False, 4)]
    assert place(24, 64) == [Placement("cpu", False, 6)] * 4
    assert place(24, 5) == [Placement("cpu", False, 24)]
    assert place(8, 64, workers=4) == [Placement("cpu", False, 2)] * 4


def test_long_work_is_announced_and_hours_of_it_name_a_quicker_model(turbo):
    assert turbo.forecast(2, 2e11) is None
    assert word(turbo.forecast(120, 2e11)) == "The transcripts step will take about 17 min on this machine."
    assert "about 27 h 43 min" in turbo.forecast(12000, 2e11) and "whisper-small" in turbo.forecast(
        12000, 2e11
    )


def test_a_model_that_is_no_recogniser_is_refused_with_those_that_are(asr, tmp_path):
    with pytest.raises(ModelError, match=r"not a speech recogniser.*not one of whisper, parakeet"):
        recogniser_type(replace(locate(ASR, asr), path=speech_model(tmp_path)))
