"""Choosing a voice, through `prepare` and with the real networks."""

import shutil
from pathlib import Path

import numpy as np
import pysubs2
import pytest
import soundfile

import voxprep
from benchmarks.found_audio import TICKS, load, podcast, score, sounding
from tests import tiny_models
from tests.real_models import real
from tests.sets import cli, cli_json, set_files, write_list
from tests.shared_data import shared
from tests.stages.cut.support import RATE, SENTENCES, write
from tests.stages.support import edit, reasons
from tests.stages.voices.support import conversation, said
from voxprep.errors import InputError, ModelNotFoundError, UsageError

TALK = "ann0 bob1 ann2 ann3 bob4 ann5 ann1"


def test_a_list_names_the_voices_apart_and_a_new_choice_hears_nothing_again(found):
    found.add("talk.wav", TALK)
    report = found.prepare()
    assert found.heard() == {"播客-1": {"ann"}, "播客-2": {"bob"}}
    seconds = [(turn[:3], sounding(said(turn[:3], int(turn[3]))).sum() / TICKS) for turn in TALK.split()]
    spoken = [sum(own for name, own in seconds if name == who) for who in ("ann", "bob")]
    assert [voice.seconds for voice in report.voices] == pytest.approx(spoken, rel=0.15)
    assert all(2 < soundfile.info(voice.sample).duration < 6.1 for voice in report.voices)
    assert "播客-2" in (found.out / "report.html").read_text("utf-8")

    for choice, who, other in (("main", "ann", "bob"), (2, "bob", "ann")):
        report = found.prepare(voice=choice, max_skipped=0)
        assert (found.heard(), found.heard("other-voice")) == ({"播客": {who}}, {"播客": {other}})
        assert report.computed.keys().isdisjoint({"voices", "slices", "transcripts"})
        assert len(list((found.out / "wavs").iterdir())) == report.kept
    summary = cli("update", found.out).output
    assert "1. 播客-1, 0.3 min, left out. Hear it:" in summary
    assert "2. 播客-2, 0.2 min, kept." in summary


def test_numbers_outlast_new_recordings(found):
    found.add("b.wav", TALK)
    found.prepare(voice="main")
    found.add("a.wav", "eve0 bob0 bob2 eve1 bob3 bob5 eve2")
    report = found.prepare(voice="main")
    assert report.computed["voices"] == 1
    assert "Voice 2 now has the most speech" in report.notes[0]
    assert not any("most speech" in note for note in found.prepare(voice="main").notes)
    report = found.prepare(voice="all")
    assert found.heard() == {"播客-1": {"ann"}, "播客-2": {"bob"}, "播客-3": {"eve"}}
    assert "voices" not in report.computed


def test_a_sample_chooses_the_voice_and_is_saved(found, tmp_path):
    found.add("talk.wav", TALK)
    found.prepare(voice=write(tmp_path / "他.wav", said("bob", 0) / 5))
    assert found.heard() == {"播客": {"bob"}}
    before = {name: path.read_bytes() for name, path in set_files(found.out).items()}
    assert voxprep.update(found.out).computed == {}

    for choice in (7, write(tmp_path / "stranger.wav", said("eve", 0))):
        with pytest.raises(UsageError, match=r"none of the voices that were found: 1 \(0.3 min\), 2"):
            found.prepare(voice=choice)
    with pytest.raises(InputError, match="no voice is heard"):
        found.prepare(voice=write(tmp_path / "silence.wav", np.zeros(3 * RATE)))
    with pytest.raises(UsageError, match="there is no file 'mian'"):
        found.prepare(voice="mian")
    assert {name: path.read_bytes() for name, path in set_files(found.out).items()} == before
    assert voxprep.update(found.out).computed == {}


def test_one_speaker_loses_nothing_at_any_level(found, tmp_path):
    found.add("loud.wav", "ann0 ann1 ann2")
    write(found.input / "quiet.wav", conversation("ann3 ann4 ann5")[0] / 20)
    report = found.prepare()
    assert ([voice.name for voice in report.voices], report.skipped) == (["播客"], [])
    checked = {name: path.read_bytes() for name, path in set_files(found.out).items()}
    assert "voice" in found.prepare(voice="any").unchecked
    assert "--audit" not in cli("update", found.out).output
    assert {name: path.read_bytes() for name, path in set_files(found.out).items()} == checked


def test_overlap_is_left_out(found):
    samples, spans = conversation(TALK)
    word, at = said("bob", 3)[RATE : 3 * RATE], spans[3][1] + 0.8
    samples[round(at * RATE) :][: len(word)] += word
    found.spans["talk.wav"] = [*spans, ("bob", at, at + 2)]
    write(found.input / "talk.wav", samples)
    found.prepare(voice="main", max_skipped=0)
    assert found.heard() == {"播客": {"ann"}}
    assert found.heard("several-speakers") == {"播客": {"ann", "bob"}}


def test_two_voices_are_never_written_as_one_for_want_of_the_model(found):
    found.add("solo.wav", "ann0 ann1 ann2")
    assert "voice" in found.prepare("turns").unchecked
    found.add("talk.wav", TALK)
    with pytest.raises(ModelNotFoundError, match=r"(?s)talk\.wav.*model=.*voice='any'"):
        found.prepare("turns")
    assert not list(found.out.glob("wavs/talk*"))
    found.prepare("turns", voice="any")
    assert found.heard() == {"播客": {"ann", "bob"}}


@pytest.mark.parametrize("roles", ["turns", ""])
def test_a_rerun_without_the_model_does_not_merge_the_voices_of_separate_recordings(found, roles):
    found.add("ann.wav", "ann0 ann1 ann2 ann3 ann4")
    found.add("bob.wav", "bob0 bob1")
    found.prepare()
    (found.out / "voxprep.toml").unlink()
    with pytest.raises(ModelNotFoundError, match="This set holds several voices"):
        found.prepare(roles)
    assert found.heard() == {"播客-1": {"ann"}, "播客-2": {"bob"}}


def test_without_the_segmentation_network_voices_are_still_told_apart(found):
    found.add("talk.wav", TALK)
    assert "turns" in found.prepare("voice", voice="main").unchecked
    assert found.heard() == {"播客": {"ann"}}


def subtitled(found, texts):
    found.add("talk.wav", TALK)
    subtitles = pysubs2.SSAFile()
    for (_, start, end), text in zip(found.spans["talk.wav"], texts, strict=True):
        subtitles.append(pysubs2.SSAEvent(round(start * 1000), round(end * 1000), text=text))
    subtitles.save(found.input / "talk.srt")


def test_cues_of_two_voices_are_not_joined_into_a_sentence(found):
    subtitled(found, [SENTENCES[int(turn[3])].rstrip(".?!").lower() + "," for turn in TALK.split()])
    found.prepare(voice="main", max_seconds=15)
    assert (found.heard(), found.heard("other-voice")) == ({"播客": {"ann"}}, {"播客": {"bob"}})


def test_named_speakers_are_kept_and_checked_within_themselves(found):
    labels = ["ANN", "BOB", "ANN", "ANN", "BOB", "BOB", "ANN"]
    subtitled(found, [f"{who}: {SENTENCES[int(t[3])]}" for who, t in zip(labels, TALK.split(), strict=True)])
    found.prepare()
    assert (found.heard(), found.heard("other-voice")) == ({"ANN": {"ann"}, "BOB": {"bob"}}, {"BOB": {"ann"}})
    edit(found.out, found.rows("other-voice")[0]["name"], speaker="ANN")
    assert (found.prepare().kept, found.heard()) == (7, {"ANN": {"ann"}, "BOB": {"bob"}})


def prepare_rvc(found, tmp_path):
    model = {"speech": tiny_models.speech_model(tmp_path / "speech"), **real("turns", "voice")}
    return voxprep.prepare(
        "rvc", found.input, found.out, model=model, pitch="none", index=False, workers=1, device="cpu"
    )


def test_rvc_takes_the_main_voice_by_default(found, tmp_path):
    found.add("talk.wav", TALK)
    report = prepare_rvc(found, tmp_path)
    assert set().union(*found.heard().values()) == {"ann"}
    assert (reasons(report).count("other-voice"), [voice.kept for voice in report.voices]) == (
        2,
        [True, False],
    )
    assert report.seconds > 0.85 * report.voices[0].seconds


def test_silence_does_not_make_a_voice_the_main_one(found, tmp_path):
    found.add("ann.wav", "ann0 ann1 ann2 ann3")
    write(found.input / "bob.wav", conversation("bob0 bob1", pause=12)[0])
    report = prepare_rvc(found, tmp_path)
    assert {Path(row["source"]).name for row in found.rows()} == {"ann.wav"}
    assert max(voice.seconds for voice in report.voices) < 20


def test_the_users_own_clips_are_flagged_by_an_audit_alone(found, tmp_path):
    turns = ["ann0", "ann1", "ann2", "ann3", "bob4", "ann5 bob0"]
    paths = [write(found.input / f"{n}.wav", conversation(turn, 0.1)[0]) for n, turn in enumerate(turns)]
    listed = write_list(tmp_path / "my.list", [f"{p}|ann|en|{SENTENCES[n]}" for n, p in enumerate(paths)])
    report = found.prepare(source=listed)
    assert (report.unchecked, report.voices) == (["turns", "voice", "music", "reverberation", "proof"], [])
    summary = " ".join(cli("update", found.out).output.split())
    assert (
        "Not checked: overlapping speech, other voices, music, reverberation, wrong words. --audit" in summary
    )
    assert "Not checked" in (found.out / "report.html").read_text("utf-8")

    report = found.prepare(source=listed, audit=True)
    doubts = {(f.name, f.reason) for f in report.flagged if f.reason in ("other-voice", "several-speakers")}
    assert (report.kept, doubts) == (6, {("4.wav", "other-voice"), ("5.wav", "several-speakers")})
    assert {"turns", "voice"}.isdisjoint(report.unchecked)


def test_check_audits_anyones_folder(tmp_path):
    turns, models = ["ann0", "ann1", "ann2", "ann3", "bob4"], real("turns", "voice")
    paths = [write(tmp_path / f"in/{n}.wav", conversation(turn, 0.1)[0]) for n, turn in enumerate(turns)]
    listed = write_list(tmp_path / "my.list", [f"{p}|ann|en|{SENTENCES[n]}" for n, p in enumerate(paths)])
    voxprep.prepare("coqui", listed, out := tmp_path / "out", workers=1)
    shutil.rmtree(out / ".voxprep")
    assert "voice" in cli_json("check", "coqui", out)["unchecked"]
    given = [f"--model={role}={path}" for role, path in models.items()]
    report = cli_json("check", "coqui", out, "--audit", *given, status=1)
    assert [(Path(p["name"]).stem, p["reason"]) for p in report["problems"]] == [("4", "other-voice")]
    assert (report["usable"], report["unchecked"]) == (5, ["music", "denoise"])


def test_a_podcast_of_two_real_men(found):
    folder = shared("speech", "en_librispeech")
    cast = {name: [load(p) for p in sorted(folder.rglob(f"{name}-*"))[:5]] for name in ("1688", "2033")}
    sound, truth = podcast(cast, seed=41)
    write(found.input / "podcast.wav", sound)
    assert len(found.prepare(voice="main").voices) == 2
    pure, kept, own, solo = score([row["span"] for row in found.rows()], truth)[1]
    assert (pure / kept > 0.98, own / solo > 0.75) == (True, True)
