import json
import sys

import av
import numpy as np
import pytest

import voxprep
from tests.sets import imported_by, set_files
from tests.stages.cut.support import RATE, SENTENCES, Counting, joined, prepare, rows, sentence, write
from voxprep.engine.report import TooManySkippedError
from voxprep.errors import InputError, UsageError


@pytest.fixture
def raw(tmp_path):
    return write(tmp_path / "in" / "长 talk.flac", joined(range(4))[0]).parent


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def texts(out):
    return [row[2] for row in rows(out)]


def test_a_recording_is_sliced_and_a_short_one_stays_whole(raw, out, asr, scripted):
    write(raw / "short.wav", sentence(5))
    assert not prepare(raw, out, asr).skipped
    assert texts(out) == [SENTENCES[5], *SENTENCES[:4]]
    assert rows(out)[0] == ("short.wav", "en", SENTENCES[5], len(sentence(5)) / RATE)


def test_a_line_that_is_shorter_than_any_slice_stays_whole(tmp_path, out, asr, scripted):
    scripted._hear = Counting()._hear
    lengths = [0.6, 1.0, 1.5, 1.99]
    for index, seconds in enumerate(lengths):
        write(tmp_path / "in" / f"{index}.wav", sentence(index)[: round(seconds * RATE)])
    assert not prepare(tmp_path / "in", out, asr).skipped
    assert [(row[0], row[3]) for row in rows(out)] == [(f"{i}.wav", s) for i, s in enumerate(lengths)]


def test_the_language_is_detected_unless_given(raw, out, asr, scripted):
    scripted.language, scripted.texts = "zh", ["這是我們說的一句話"] * 6
    prepare(raw, out, asr, language="zh")
    assert scripted.detected == 0
    assert "Cantonese" in " ".join(prepare(raw, out, asr, language=None).notes) and scripted.detected == 1
    assert {row[1:3] for row in rows(out)} == {("zh", "这是我们说的一句话。")}


def test_a_language_that_the_recogniser_lacks_is_named(raw, out, asr, scripted):
    with pytest.raises(TooManySkippedError, match="'yue'") as caught:
        prepare(raw, out, asr, language="yue")
    assert set(caught.value.report.causes()) == {"asr-language"}


def test_bad_transcripts_and_recordings_are_left_out(raw, out, asr, scripted):
    scripted.texts[1] = "And so on " * 5 + "."
    write(raw / "hiss.wav", np.random.default_rng(0).normal(0, 0.05, 3 * RATE))
    write(raw / "word.wav", sentence(4)[:RATE])
    (raw / "broken.mp3").write_bytes(b"not sound" * 99)
    report = prepare(raw, out, asr, max_skipped=1, min_seconds=2)
    messages = {skip.reason: skip.message for skip in report.skipped}
    assert set(messages) == {"looping-transcript", "no-speech", "empty-transcript", "corrupt-audio"}
    looping = messages["looping-transcript"]
    assert looping.startswith("From 5.") and "And so on" in looping
    assert texts(out) == [SENTENCES[0], *SENTENCES[2:4]]


def test_only_what_changed_is_transcribed_and_a_rerun_equals_a_fresh_run(raw, out, asr, scripted, tmp_path):
    assert {"phrases", "transcripts"} <= prepare(raw, out, asr, dry_run=True).computed.keys()
    assert not out.exists()
    prepare(raw, out, asr)
    write(raw / "more.wav", joined([4, 5], pause=2.5)[0])
    computed = prepare(raw, out, asr).computed
    assert computed.items() >= {"phrases": 1, "transcripts": 1, "audio": 1}.items()
    heard = len(scripted.windows)
    assert prepare(raw, out, asr, max_seconds=8).computed.keys().isdisjoint({"phrases", "transcripts"})
    assert len(scripted.windows) == heard
    (raw / "长 talk.flac").unlink()
    assert prepare(raw, out, asr, max_seconds=8, prune=True).computed.keys() <= {"transcripts", "slices"}
    prepare(raw, tmp_path / "fresh", asr, max_seconds=8)
    assert rows(out) == rows(tmp_path / "fresh") and list(set_files(out)) == list(
        set_files(tmp_path / "fresh")
    )


def test_a_second_run_imports_no_torch(raw, out, asr, scripted):
    write(raw / "read.wav", joined(range(4))[0])
    (raw / "read.txt").write_text(" ".join(SENTENCES[:4]), "utf-8")
    assert prepare(raw, out, asr, transcribe=True).kept == 8
    imported = imported_by(
        "prepare", "list", raw, out, "--model", f"asr={asr}", "--transcribe", "--max-seconds=15"
    )
    assert not imported & {"torch", "transformers", "onnxruntime", "silero_vad"}


def test_a_clip_that_the_trainer_takes_whole_needs_no_recogniser(raw, out):
    (raw / "长 talk.txt").write_text(" ".join(SENTENCES[:4]), "utf-8")
    assert prepare(raw, out, raw / "no such model", max_seconds=None).kept == 1
    assert rows(out)[0][3] > 15


def test_a_script_is_matched_and_an_edit_to_it_is_not_heard_again(raw, out, asr, scripted):
    scripted.texts[0] = "this boys is synthetic and it was maid only for this demonstration"
    script = raw / "长 talk.txt"
    script.write_text("\n".join([*SENTENCES[:2], SENTENCES[3], SENTENCES[5]]), "utf-8")
    report = prepare(raw, out, asr)
    assert texts(out) == [*SENTENCES[:2], SENTENCES[3]]
    assert report.causes() == {"unscripted-speech": 1, "unspoken-script": 1}
    script.write_text("\n".join(SENTENCES[:4]), "utf-8")
    assert prepare(raw, out, asr).computed == {"script": 1, "background": 1, "measures": 1, "audio": 1}
    lengths = [len(sentence(index)) / RATE for index in range(4)]
    assert [row[3] for row in rows(out)] == pytest.approx(lengths, abs=0.5)


@pytest.mark.parametrize("with_script", [False, True])
def test_noise_between_sentences_is_reported(tmp_path, out, asr, scripted, with_script):
    noise = np.random.default_rng(0).normal(0, 0.1, 8 * RATE)
    path = write(tmp_path / "in" / "a.wav", np.concatenate([sentence(0), noise, sentence(1)]))
    if with_script:
        path.with_suffix(".txt").write_text(" ".join(SENTENCES[:2]), "utf-8")
    assert prepare(path.parent, out, asr).causes() == {"no-speech": 1}
    assert texts(out) == SENTENCES[:2]


def test_the_script_of_another_recording_is_refused(raw, out, asr, scripted):
    (raw / "长 talk.txt").write_text("It is not what anyone said, and never was. " * 5, "utf-8")
    with pytest.raises(TooManySkippedError, match="not what is said"):
        prepare(raw, out, asr)


def test_clips_with_their_text_need_no_model(tmp_path, out):
    for index, suffix in enumerate((".wav", ".mp3")):
        path = write(tmp_path / "in" / f"{index}{suffix}", sentence(index))
        path.with_suffix(".txt").write_text(SENTENCES[index], "utf-8")
    report = prepare(tmp_path / "in", out, tmp_path / "absent")
    assert texts(out) == SENTENCES[:2] and list(report.computed) == ["measures", "audio"]


def test_a_span_without_text_is_sliced_where_it_lies(raw, out, asr, scripted):
    row = {"audio_filepath": "长 talk.flac", "offset": 10.5, "duration": 10.0, "text": ""}
    (raw / "spans.jsonl").write_text(json.dumps(row), "utf-8")
    prepare(raw / "spans.jsonl", out, asr, transcribe=True, max_seconds=6)
    assert texts(out) == SENTENCES[2:4]


def test_a_video_is_sliced(tmp_path, out, asr, scripted):
    (tmp_path / "in").mkdir()
    with (tmp_path / "in" / "film.mp4").open("wb") as file, av.open(file, "w", "mp4") as film:
        picture = film.add_stream("mpeg4", rate=1, width=16, height=16)
        # The usual coder of some FFmpeg releases never ends on this signal.
        sound = film.add_stream("aac", rate=RATE, layout="mono", options={"aac_coder": "fast"})
        frame = av.AudioFrame.from_ndarray(joined(range(2))[0][None], "fltp", "mono")
        frame.rate, frame.pts = RATE, 0
        film.mux(
            [*picture.encode(av.VideoFrame(16, 16)), *picture.encode(), *sound.encode(frame), *sound.encode()]
        )
    prepare(tmp_path / "in", out, asr, max_seconds=6)
    assert texts(out) == SENTENCES[:2]


def test_limits_that_make_no_sense_are_refused(raw, out, asr):
    with pytest.raises(UsageError, match="at most 30 s"):
        prepare(raw, out, asr, max_seconds=40)
    with pytest.raises(UsageError, match="below max_seconds"):
        prepare(raw, out, asr, min_seconds=9, max_seconds=4)


def test_two_workers_catch_a_random_models_nonsense(tmp_path, out, asr):
    for index in range(2):
        write(tmp_path / "in" / f"{index}.wav", sentence(index))
    with pytest.raises(TooManySkippedError) as caught:
        prepare(tmp_path / "in", out, asr, workers=2, language="en")
    assert [skip.reason.endswith("-transcript") for skip in caught.value.report.skipped] == [True, True]


def test_align_transcribes_only_when_asked(raw, out, asr, scripted):
    with pytest.raises(InputError, match="needs transcripts"):
        voxprep.align(raw, out, language="en")
    report = voxprep.align(raw, out, transcribe=True, model={"asr": asr}, workers=1, device="cpu")
    timed = [json.loads(line) for line in (out / "timings.jsonl").read_text("utf-8").splitlines()]
    assert [row["text"] for row in timed] == SENTENCES[:4] and not report.skipped


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow only Unicode names.")
def test_recordings_in_a_folder_whose_name_is_not_utf8_are_sliced_once(raw, out, asr, scripted):
    given = raw.parent / "speakers"
    given.mkdir()
    raw.rename(given / "caf\udce9")
    assert prepare(given, out, asr).kept == 4
    assert not prepare(given, out, asr).computed
