"""A finished set as the input of another target. A set made straight from the recordings is the oracle."""

import json
import shutil
from dataclasses import dataclass

import numpy as np
import pytest
import soundfile

import voxprep
from tests import tiny_models
from tests.sets import cli_json, record, set_files, write_list
from tests.stages.cut import support as speech
from tests.stages.support import Voice, catalog, edit
from voxprep.clip import Sound
from voxprep.errors import InputError, UsageError
from voxprep.reports.catalog import edit_of
from voxprep.stages.edit.log import Edit, add_step
from voxprep.stages.transcribe.hear import HearStep


@dataclass(frozen=True)
class Invert(voxprep.Step):
    """Stands for any cleaning. What went through it has the opposite sign."""

    reads_audio = True

    def process(self, task):
        samples, rate = task.clip.audio.load()
        return Sound(-samples, rate)


@pytest.fixture
def first(tmp_path):
    return Voice(tmp_path)


@pytest.fixture(scope="module")
def rvc(tmp_path_factory):
    model = tiny_models.speech_model(tmp_path_factory.mktemp("models") / "speech")
    return {"pitch": "none", "index": False, "model": {"speech": model}, "workers": 1}


def second(source, out, target="list", **options):
    return voxprep.prepare(target, source, out, **{"workers": 1} | options)


def contents(out):
    return {name: path.read_bytes().replace(bytes(out), b"") for name, path in set_files(out).items()}


def said(out):
    return {name: row["text"] for name, row in catalog(out)[1].items() if not row["reason"]}


def test_it_has_the_edits_and_the_originals_full_rate(first, tmp_path):
    first.prepare(sample_rate=8000)
    first.edit("a.wav", text="The cat sat on the hat.", speaker="Ann")
    first.edit("b.wav", keep=False)
    first.edit("c.wav", trim=[0.25, 2.0])
    direct = tmp_path / "direct"
    direct.mkdir()
    shutil.copy(first.out / "edits.jsonl", direct)
    first.prepare(direct)

    # The edits count whether or not the first set has been updated since.
    report = second(first.out, tmp_path / "two")
    assert (report.form, report.kept, report.skipped) == ("finished list set", 2, [])
    assert any("1 excluded" in note for note in report.notes)
    pending = contents(tmp_path / "two")
    assert sorted(v for n, v in pending.items() if n.endswith(".wav")) == sorted(
        v for n, v in contents(direct).items() if n.endswith(".wav")
    )
    assert sorted(said(tmp_path / "two").values()) == sorted(said(direct).values())
    first.prepare()
    assert cli_json("update", tmp_path / "two")["computed"] == {}
    assert contents(tmp_path / "two") == pending

    (first.out / "edits.jsonl").unlink()
    voxprep.update(tmp_path / "two")
    first.prepare(tmp_path / "unedited")
    assert contents(tmp_path / "two") == contents(tmp_path / "unedited")


def test_a_split_comes_along_once_the_first_set_has_made_it(first, tmp_path):
    first.prepare()
    whole = edit_of(catalog(first.out)[1]["c.wav"], {"cut": "replaced"})
    parts = [(0.0, 1.2, "We all went"), (1.2, 2.5, "home at ten.")]
    labels = {"cut": "made", "language": "en", "speaker": "ann"}
    made = [Edit(whole.anchor._replace(start=a, end=b), labels | {"text": text}) for a, b, text in parts]
    add_step(first.out, [whole, *made])
    with pytest.raises(InputError, match="split or merged"):
        second(first.out, tmp_path / "two")
    first.prepare()
    assert second(first.out, tmp_path / "two").kept == 4
    assert said(tmp_path / "two") == said(first.out)


def test_the_first_sets_lexicon_applies(first, tmp_path):
    first.prepare(lexicon=write_list(tmp_path / "words.txt", ["cat|en|ZH AE1 T"]))
    assert "ZH" not in second(first.out, tmp_path / "two", "coqui").missing_sounds["en"]


def test_each_trainer_applies_its_own_limits(first, tmp_path):
    record(first.folder / "long.wav", 13)
    first.lines["long"] = "long.wav|ann|en|" + "We all went home at ten. " * 6
    first.prepare()
    models = {"bert": tiny_models.bert_model(tmp_path / "bert")}
    report = second(first.out, tmp_path / "short", "bert-vits2", model=models)
    assert report.causes() == {"too-long": 1} and any("max_seconds" in note for note in report.notes)
    assert second(tmp_path / "short", tmp_path / "three").kept == 4


def test_the_first_sets_choices_hold_and_a_kept_clip_stays(first, tmp_path):
    first.prepare(require=["duration>1.7"])
    second(first.out, tmp_path / "two")
    assert set(said(tmp_path / "two")) == {"b.wav", "c.wav"}
    first.edit("a.wav", keep=True)
    second(first.out, tmp_path / "two", require=["duration>2.2"])
    assert set(said(tmp_path / "two")) == {"a.wav", "c.wav"}


def test_changed_audio_comes_along_and_follows_a_trim(first, tmp_path):
    first.prepare(steps=[Invert()], sample_rate=8000)
    out, original = tmp_path / "two", soundfile.read(first.folder / "c.wav")[0]
    assert second(first.out, out).cleaned == 3
    assert np.abs(soundfile.read(out / "wavs/c.wav")[0] + original).max() < 1e-4
    edit(out, "c.wav", trim=[0.5, 1.5])
    assert voxprep.update(out).computed["inherited"] == 1
    assert np.abs(soundfile.read(out / "wavs/c.wav")[0] + original[16000:48000]).max() < 1e-4
    assert second(first.out, out, clean="off").cleaned == 0


def test_what_the_first_sets_models_held_against_a_clip_still_counts(first, tmp_path):
    first.prepare()
    header, rows = catalog(first.out)
    flag = {"severity": 2, "message": "Listen to it.", "measure": "heard"}
    for name, cause in [("a.wav", "reverberation"), ("b.wav", "transcript")]:
        rows[name]["flags"].append(flag | {"cause": cause})
    write_list(first.out / ".voxprep/catalog.jsonl", map(json.dumps, [header, *rows.values()]))

    def doubted(**options):
        report = second(first.out, tmp_path / "two", **options)
        return {(doubt.name, doubt.reason) for doubt in report.flagged if doubt.message == "Listen to it."}

    assert doubted() == {("a.wav", "reverberation"), ("b.wav", "transcript")}
    first.edit("b.wav", text="A dog ran down the hill.")
    assert doubted() == {("a.wav", "reverberation")}
    assert not doubted(best=4.6 / 60) and set(said(tmp_path / "two")) == {"b.wav", "c.wav"}


def test_rvc_takes_a_set_with_text_and_gives_it_back(first, tmp_path, rvc):
    record(first.folder / "c.wav", 9, seed=2)
    first.prepare(steps=[Invert()])
    report = second(first.out, tmp_path / "rvc", "rvc", **rvc)
    assert (report.kept, report.cleaned, list(report.models)) == (5, 5, ["speech"])

    report = second(tmp_path / "rvc", tmp_path / "back")
    assert said(tmp_path / "back") == said(first.out) and not report.models
    assert "proof" in report.unchecked
    joined, original = (
        soundfile.read(path)[0] for path in (tmp_path / "back/wavs/c.wav", first.folder / "c.wav")
    )
    assert np.abs(joined + original).max() < 1e-4

    edit(tmp_path / "rvc", "c_1", keep=False)
    assert voxprep.update(tmp_path / "back", max_skipped=1).causes() == {"empty-text": 2}
    second(tmp_path / "rvc", tmp_path / "applio", "rvc", **rvc | {"pitch": "swiftf0", "layout": "applio"})
    spans = [row["span"] for row in catalog(tmp_path / "applio")[1].values() if row["key"] == "c.wav"]
    assert spans and all(end < 3.41 or start > 7.09 for start, end in spans)


def test_raw_recordings_are_transcribed_once_and_only_if_the_first_set_has_no_text(
    tmp_path, rvc, monkeypatch
):
    monkeypatch.setattr(HearStep, "load", lambda *_: speech.Scripted())
    talk = speech.write(tmp_path / "in/talk.flac", speech.joined(range(3))[0])
    second(talk.parent, tmp_path / "rvc", "rvc", voice="any", clean="off", **rvc)
    asr = {"asr": speech.tiny_whisper(tmp_path / "whisper")}
    second(tmp_path / "rvc", tmp_path / "two", language="en", max_seconds=6, model=asr)
    assert list(said(tmp_path / "two").values()) == list(speech.SENTENCES[:3])

    report = second(tmp_path / "two", tmp_path / "three", "piper")
    assert (report.models, report.computed.keys()) == ({}, {"measures", "audio"})
    assert said(tmp_path / "three") == said(tmp_path / "two")


def test_a_recording_that_has_changed_or_gone_is_not_given_the_old_text(first, tmp_path):
    first.prepare()
    record(first.folder / "a.wav", seed=9)
    (first.folder / "b.wav").unlink()
    report = second(first.out, tmp_path / "two", max_skipped=1)
    assert (report.kept, report.causes()) == (1, {"changed-audio": 1, "missing-audio": 1})

    shutil.rmtree(first.folder)
    report = second(first.out, tmp_path / "three")
    assert report.kept == 3 and any("its own copies were read" in note for note in report.notes)


def test_a_trainer_of_one_voice_gets_the_main_one_of_those_told_apart(tmp_path, rvc):
    names = ["talk-1", "talk-2", "talk-2", "Bob"]
    lines = [
        f"{record(tmp_path / f'in/{n}.wav', seed=n)}|{who}|en|Hello there." for n, who in enumerate(names)
    ]
    second(write_list(tmp_path / "in/my.list", lines), tmp_path / "one")
    voices = (json.dumps([str(n), ["", "", 9, False]]) for n in (1, 2))
    write_list(tmp_path / "one/.voxprep-state/voices.jsonl", voices)

    def speakers(out, target, **options):
        second(tmp_path / "one", tmp_path / out, target, **options)
        return {row["speaker"] for row in catalog(tmp_path / out)[1].values() if not row["reason"]}

    assert speakers("main", "rvc", **rvc) == {"talk-2", "Bob"}
    assert speakers("all", "list") == set(names)
    assert speakers("chosen", "list", voice=1) == {"talk-1"}
    with pytest.raises(UsageError, match="Choose the voice in that set"):
        speakers("none", "list", voice=3)


def test_what_cannot_be_reused_is_refused(first, tmp_path):
    first.prepare()
    with pytest.raises(UsageError, match="first set has settled"):
        second(first.out, tmp_path / "two", track=2)
    assert second(first.out, tmp_path / "copies", format="list").form != "finished list set"
    with (first.out / ".voxprep/catalog.jsonl").open("a") as file:
        file.write('{"name": 3}\n')
    with pytest.raises(InputError, match="damaged"):
        second(first.out, tmp_path / "two")
    (first.out / ".voxprep-state/unfinished").touch()
    with pytest.raises(InputError, match="unfinished"):
        second(first.out, tmp_path / "two")


def test_what_only_the_first_trainer_refused_or_respelled_comes_back(tmp_path):
    rows = {"a": "ann|en|It has 25 rooms.", "b": "ann|en|The cat sat.", "c": "bob|en|So it did."}
    rows["d"] = "ann|nl|De kat zat op de mat."
    lines = [f"{record(tmp_path / f'in/{n}.wav', 4, seed=ord(n))}|{row}" for n, row in rows.items()]
    listed = write_list(tmp_path / "in/my.list", lines)
    report = second(listed, tmp_path / "one", "qwen3-tts", max_skipped=1)
    assert report.causes() == {"other-voice": 1}
    assert second(tmp_path / "one", tmp_path / "vits", "style-bert-vits2").causes() == {
        "unsupported-language": 1
    }
    assert second(tmp_path / "vits", tmp_path / "two", "omnivoice", spell_numbers=True).kept == 4
    assert "twenty" in said(tmp_path / "two")["a.wav"]
    second(tmp_path / "two", tmp_path / "three")
    assert sorted(said(tmp_path / "three").values()) == sorted(row.split("|")[2] for row in rows.values())
