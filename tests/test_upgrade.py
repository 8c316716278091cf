"""Folders that the first release wrote open whole. That release is taken from the repository's history."""

import io
import json
import os
import subprocess
import sys
import tomllib
import zipfile

import numpy as np
import pysubs2
import pytest

from tests import ROOT, tiny_models
from tests.audio.files import babble, mux
from tests.real_models import real
from tests.sets import cli, cli_json, record, set_files, write_list
from tests.stages.cut.support import SENTENCES, joined, tiny_whisper, write
from tests.stages.support import catalog, edit, sheet
from tests.stages.voices.support import conversation

RELEASE = "4e6ac51"
LINES = ["zh|今天天气很好。", "zh|你好，世界！", "en|The cat sat on the mat.", "en|A dog ran up the hill."]
# The dictionary of neutral tones is new, so Mandarin is pronounced again.
TEXT_STEPS = {"phonemes", "pronunciations"}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Runs a command of the release, and gives its report."""
    folder = tmp_path_factory.mktemp("release")
    try:
        archive = subprocess.check_output(["git", "archive", "--format=zip", RELEASE, "src"], cwd=ROOT)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("the repository's history is not here")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    path = os.pathsep.join(filter(None, [str(folder / "src"), os.environ.get("PYTHONPATH")]))

    def run(*arguments):
        command = [sys.executable, "-m", "voxprep", *map(str, arguments), "--json"]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny_models.speech_model(folder / "speech")
    tiny_models.bert_model(folder / "bert")
    tiny_models.s2g_checkpoint(folder / "codebook")
    return folder


def stamps(out):
    return {name: (path.stat().st_mtime_ns, path.read_bytes()) for name, path in set_files(out).items()}


@pytest.mark.parametrize(
    ("command", "roles"),
    [
        ("prepare list --trim --loudness -23", ""),
        ("prepare gpt-sovits --version v2", "speech bert codebook"),
        ("prepare rvc --pitch swiftf0 --sample-rate 32k", "speech"),
        ("prepare bert-vits2", "bert"),
        ("prepare coqui --mels", ""),
        ("align --hop-length 300", ""),
    ],
)
def test_no_feature_is_recomputed_and_the_options_are_kept(tmp_path, release, models, command, roles):
    lines = [f"{record(tmp_path / f'录音/{n}.wav', 2, seed=n)}|ann|{said}" for n, said in enumerate(LINES)]
    out = tmp_path / "out"
    call = [*command.split(), write_list(tmp_path / "录音/my.list", lines), out]
    call += [f"--model={role}={models / role}" for role in roles.split()]
    first, before = release(*call), stamps(out)
    assert not (out / "voxprep.toml").exists()

    updated = cli_json("update", out)
    assert updated["computed"].keys() <= {*TEXT_STEPS, "measures"}
    assert (updated["kept"], stamps(out)) == (first["kept"], before)
    assert cli_json(*call)["computed"] == {}


def test_only_recordings_that_are_now_decoded_differently_are_computed_again(tmp_path, release):
    folder, sound = tmp_path / "in", babble(2)
    folder.mkdir()
    mux(folder / "stereo.wav", "pcm_s16le", np.stack([sound, sound / 2]))
    mp3 = mux(folder / "stereo.mp3", "libmp3lame", np.stack([sound, babble(2, 1)])).read_bytes()
    mux(folder / "mono.m4a", "aac", sound)
    (folder / "cut.mp3").write_bytes(mp3[: len(mp3) // 2])
    (folder / "padded.mp3").write_bytes(mp3 + bytes(4000))
    mux(folder / "opposed.wav", "pcm_s16le", np.stack([sound, -sound]))
    mux(folder / "gap.webm", "libopus", sound, jump=(1, 0.5))
    listed = write_list(tmp_path / "my.list", [f"{path}|ann|{LINES[2]}" for path in sorted(folder.iterdir())])
    assert len(release("prepare", "list", listed, tmp_path / "old")["skipped"]) == 2

    again, fresh = (cli_json("prepare", "list", listed, tmp_path / out) for out in ("old", "new"))
    assert (again["reused"]["audio"], again["kept"], again["skipped"]) == (3, 6, fresh["skipped"])
    old, new = ({name: data for name, (_, data) in stamps(tmp_path / out).items()} for out in ("old", "new"))
    assert old == new


def test_a_raw_recording_keeps_its_transcripts_and_edits(tmp_path, release):
    raw, out = write(tmp_path / "in/talk.flac", joined(range(4))[0]).parent, tmp_path / "out"
    # A random Whisper's transcripts are all doubted, and the edits bring the slices back.
    call = ["prepare", "list", raw, out, "--language", "en", "--max-skipped", "1", "--max-seconds", "6"]
    call += [f"--model=asr={tiny_whisper(tmp_path / 'whisper')}"]
    write(raw / "told.flac", joined([4])[0])
    (raw / "told.txt").write_text(SENTENCES[4], "utf-8")
    release(*call, "--transcribe")
    slices = sorted(name for name in catalog(out)[1] if name.startswith("talk"))
    edit(out, slices[0], text="The first was corrected.")
    edit(out, slices[1], text="So was the second.", speaker="bob")
    edit(out, "told.wav", trim=[0.25, None])
    first, before = release(*call, "--transcribe"), stamps(out)
    assert (first["kept"], first["edited"]) == (3, 3)

    again = cli_json(*call, "--transcribe")
    assert (again["edited"], again["stale_edits"], stamps(out)) == (3, [], before)
    assert "audio" not in again["computed"]


def test_edits_of_cues_hold_once_those_are_cut_in_the_pauses(tmp_path, release):
    samples, said = joined(range(5), pause=1.2)
    raw, out = write(tmp_path / "in/talk.flac", samples).parent, tmp_path / "out"
    # The first two cues are one sentence, and the fourth lingers on the screen.
    texts = ["At first the cat sat down,", "and then it went away.", *SENTENCES[2:5]]
    cues = [(a - 0.1, b + (0.9 if n == 3 else 0.1), texts[n]) for n, (a, b) in enumerate(said)]
    subtitles = pysubs2.SSAFile()
    subtitles.events = [pysubs2.SSAEvent(round(a * 1000), round(b * 1000), text=text) for a, b, text in cues]
    subtitles.save(raw / "talk.srt")
    call = ["prepare", "list", raw, out, "--language", "en", "--max-seconds", "15"]
    release(*call)
    names = list(catalog(out)[1])
    edit(out, names[0], text="At first the cat lay down,")
    edit(out, names[2], keep=False)
    edit(out, names[3], speaker="bob", trim=[cues[3][0] + 1, cues[3][1]])
    release(*call)

    wrong = write_list(raw.parent / "wrong.list", [f"{record(tmp_path / 'a.wav')}|ann|en|Other words."])
    assert "--prune" in cli("prepare", "list", wrong, out).output
    report = cli_json(*call)
    assert (report["edited"], report["stale_edits"]) == (3, [])
    rows = [row for row in sheet(out).values() if row["status"] == "kept"]
    assert [row["text"] for row in rows] == ["At first the cat lay down,", texts[1], *texts[3:]]
    assert (float(rows[0]["start"]), float(rows[0]["end"])) == pytest.approx(cues[0][:2], abs=1e-3)
    assert (rows[2]["speaker"], float(rows[2]["start"])) == ("bob", pytest.approx(cues[3][0] + 1))


def test_a_set_of_two_voices_keeps_its_clips_until_a_voice_is_chosen(tmp_path, release, models):
    raw, out = (
        write(tmp_path / "in/talk.wav", conversation("ann0 bob1 ann2 ann3")[0]).parent,
        tmp_path / "out",
    )
    call = [
        "prepare",
        "rvc",
        raw,
        out,
        "--pitch",
        "none",
        "--no-index",
        f"--model=speech={models / 'speech'}",
    ]
    first, before = release(*call), stamps(out)
    call += [f"--model={role}={path}" for role, path in real("turns", "voice", "denoise").items()]
    assert (cli_json(*call)["kept"], stamps(out)) == (first["kept"], before)
    saved = tomllib.loads((out / "voxprep.toml").read_text("utf-8"))
    assert (saved["voice"], saved["clean"]) == ("any", "off")
    assert [skip["reason"] for skip in cli_json(*call, "--unset", "voice")["skipped"]] == ["other-voice"]
