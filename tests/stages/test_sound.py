"""Which track and channels a set is made of. The oracle is the sound that was put into each."""

import av
import numpy as np
import pytest
import soundfile

from tests.audio.files import RATE, babble, mux, place, read
from tests.readers.test_subtitles import srt
from tests.sets import cli, cli_json, set_files, write_list
from tests.stages.cut.support import tiny_whisper
from tests.stages.measure.sounds import demo
from tests.stages.support import catalog, edit
from voxprep.app.sound import sound_of
from voxprep.audio.resample import resample
from voxprep.audio.survey import survey_recording

TEXT = "The cat sat on the mat."
SPEECH, OTHER = babble(2, 1), babble(2, 2)


def prepare(folder, recording, *options, status=0):
    listed = write_list(folder / "my.list", [f"{recording.name}|ann|en|{TEXT}"])
    return cli_json("prepare", "list", listed, folder / "out", "--sample-rate", RATE, *options, status=status)


def holds(path, sound):
    """Tell whether the file is this sound, at its full level."""
    samples = read(path)
    place(sound[RATE // 2 : -RATE // 2], samples)
    return samples.std() == pytest.approx(sound.std(), rel=0.15)


def conversation(bleed):
    """Two voices that take turns, each on its channel. Also the turns, as a channel, start and end."""
    channels, turns, at = np.zeros((2, 40 * RATE), np.float32), [], RATE // 2
    for number in range(4):
        said = resample(*demo(number + 1), RATE) / (1 + number % 2)
        channels[number % 2, at : at + len(said)] = said
        turns.append((number % 2, at / RATE, (at + len(said)) / RATE))
        at += len(said) + RATE // 2
    noise = np.random.default_rng(0).normal(0, 1e-4, (2, at))
    return channels[:, :at] + bleed * np.roll(channels[::-1, :at], 200, axis=1) + noise, turns


@pytest.mark.skipif(not hasattr(av.stream.Stream, "disposition"), reason="this PyAV has no dispositions")
@pytest.mark.parametrize(
    ("languages", "default"), [(["jpn", "eng"], 0), (["und", "und"], 1), (["eng"] * 2, 1)]
)
def test_the_track_is_that_of_the_text_or_the_default_and_is_named(tmp_path, languages, default):
    film = mux(tmp_path / "a.mkv", "flac", OTHER, SPEECH, languages=languages, default=default)
    assert any("track 2 of 2" in note and "a.mkv" in note for note in prepare(tmp_path, film)["notes"])
    assert holds(tmp_path / "out/wavs/a.wav", SPEECH)
    assert prepare(tmp_path, film, "--track", 2)["computed"] == {}
    prepare(tmp_path, film, "--track", 1)
    assert holds(tmp_path / "out/wavs/a.wav", OTHER)
    assert prepare(tmp_path, film, "--track", 3, status=1)["skipped"][0]["reason"] == "missing-track"


@pytest.mark.parametrize(
    ("name", "codec", "channels"),
    [
        ("a.wav", "pcm_s16le", [OTHER, OTHER, SPEECH, 0 * OTHER, OTHER / 2, OTHER / 2]),
        ("a.opus", "libopus", [OTHER, OTHER, SPEECH, 0 * OTHER, OTHER / 2, OTHER / 2]),
        ("a.m4a", "aac", [OTHER, OTHER, SPEECH, 0 * OTHER, *[OTHER / 2] * 4]),
        ("a.flac", "flac", [SPEECH, SPEECH, *[0 * OTHER] * 4]),
        ("a.wav", "pcm_s16le", [SPEECH, -SPEECH]),
        ("a.mp3", "libmp3lame", [-0.7 * SPEECH + 0.1 * OTHER, SPEECH]),
        ("a.wav", "pcm_s16le", [OTHER / 300, SPEECH]),
    ],
    ids=["5.1", "5.1 Ogg", "7.1", "stereo as 5.1", "antiphase", "nearly antiphase", "one side"],
)
def test_speech_is_taken_at_full_strength(tmp_path, name, codec, channels):
    report = prepare(tmp_path, mux(tmp_path / name, codec, np.stack(channels)))
    assert holds(tmp_path / "out/wavs/a.wav", SPEECH)
    assert any("--channel" in note for note in report["notes"])


def test_a_changed_channel_is_computed_again_and_heard_in_review(tmp_path):
    recording = mux(tmp_path / "a.wav", "pcm_s16le", np.stack([OTHER, SPEECH]))
    for channel, sound in [(1, OTHER), ("mix", (SPEECH + OTHER) / 2), (2, SPEECH)]:
        prepare(tmp_path, recording, "--channel", channel)
        assert holds(tmp_path / "out/wavs/a.wav", sound)
    (tmp_path / "played.wav").write_bytes(sound_of(catalog(tmp_path / "out")[1]["a.wav"], {}, 0).wav())
    assert holds(tmp_path / "played.wav", SPEECH)
    assert prepare(tmp_path, recording, "--channel", 3, status=1)["skipped"][0]["reason"] == "missing-channel"
    assert "or mix, not 'left'" in cli("update", tmp_path / "out", "--channel", "left").output


def test_a_broadcast_that_stops_between_packets_is_of_use_only_without_a_whole_text(tmp_path):
    data = mux(tmp_path / "a.ts", "mp2", babble(6)).read_bytes()
    last_start = data.rindex(b"\0\0\1\xc0", 0, len(data) // 2) // 188 * 188
    (tmp_path / "a.ts").write_bytes(data[: last_start + 188])
    assert "cut off" in prepare(tmp_path, tmp_path / "a.ts", status=1)["skipped"][0]["message"]
    listed = write_list(tmp_path / "my.csv", ["file,start,end,text", f"a.ts,0,2,{TEXT}"])
    assert cli_json("prepare", "list", listed, tmp_path / "spans")["kept"] == 1


def test_ordinary_stereo_is_ordinary(tmp_path):
    said = resample(*demo(), RATE)
    echo = np.convolve(said, np.random.default_rng(0).normal(0, 0.01, 2000))[: len(said)]
    for right in (said, said / 4, np.roll(said, 15), said / 2 + echo):
        soundfile.write(tmp_path / "a.wav", np.stack([said, right], 1), RATE)
        assert survey_recording(tmp_path / "a.wav", None, None).channels.finding == "mean"


@pytest.mark.parametrize("bleed", [0, 0.15])
def test_two_channels_of_a_raw_recording_are_two_voices(tmp_path, bleed):
    channels, turns = conversation(bleed)
    (tmp_path / "in").mkdir()
    mux(tmp_path / "in/talk.flac", "flac", channels)
    call = ["prepare", "list", tmp_path / "in", tmp_path / "out", "--language", "en", "--max-seconds", 8]
    # A random Whisper's transcripts are all doubted, so the slices are found among the skips.
    call += ["--min-seconds", 1, f"--model=asr={tiny_whisper(tmp_path / 'whisper')}"]
    cli(*call)
    rows = sorted(catalog(tmp_path / "out")[1].values(), key=lambda row: row["start"])
    assert [row["speaker"] for row in rows] == ["in-ch1", "in-ch2"] * 2
    for row, (channel, start, end) in zip(rows, turns, strict=True):
        assert (row["start"], row["end"]) == pytest.approx((start, end), abs=0.4)
        assert row["selection"][1] == [channel]

    edit(tmp_path / "out", rows[0]["name"], keep=False)
    edit(tmp_path / "out", rows[1]["name"], text=TEXT)
    report = cli_json(*call, "--max-seconds", 3, "--max-skipped", 1)
    assert (report["kept"], report["edited"], report["stale_edits"]) == (1, 2, [])
    (kept,) = (row for row in catalog(tmp_path / "out")[1].values() if not row["reason"])
    assert (kept["span"], kept["channel"], kept["selection"][1]) == (rows[1]["span"], 2, [1])


def test_a_text_that_was_corrected_for_both_voices_is_given_to_neither(tmp_path):
    soundfile.write(tmp_path / "talk.wav", conversation(0)[0].T, RATE)
    out, asr = tmp_path / "out", tiny_whisper(tmp_path / "asr")
    call = ["prepare", "list", tmp_path / "talk.wav", out, "--language", "en", "--model", f"asr={asr}"]
    mixed = [*call, "--channel", "mix", "--min-seconds", 7, "--max-seconds", 28]
    cli(*mixed)
    edit(out, next(iter(catalog(out)[1])), text=TEXT)
    report = cli_json(*call, "--reset", status=1)
    assert (report["edited"], len(report["stale_edits"])) == (0, 1)
    rows = catalog(out)[1].values()
    assert {row["channel"] for row in rows} == {1, 2} and TEXT not in {row["text"] for row in rows}
    assert cli_json(*mixed)["edited"] == 1


def test_a_cue_takes_the_channel_of_its_voice(tmp_path):
    channels, turns = conversation(0.1)
    mux(tmp_path / "talk.flac", "flac", channels)
    spans = [turns[0][1:], turns[1][1:], (turns[2][1], turns[3][2])]
    rows = [f"talk.flac,{start},{end},{TEXT}" for start, end in spans]
    listed = write_list(tmp_path / "my.csv", ["file,start,end,text", *rows])
    report = cli_json("prepare", "list", listed, tmp_path / "out", "--sample-rate", RATE)
    assert [(skip["line"], skip["reason"]) for skip in report["skipped"]] == [(4, "several-speakers")]
    wavs = [path for name, path in set_files(tmp_path / "out").items() if name.endswith(".wav")]
    for path, (channel, start, end) in zip(wavs, turns[:2], strict=True):
        assert holds(path, channels[channel, round(start * RATE) : round(end * RATE)])


def test_subtitles_are_cut_from_the_track_of_their_language(tmp_path):
    said = resample(*demo(1), RATE)
    film = mux(tmp_path / "a.mkv", "flac", said[::-1].copy(), said, languages=["jpn", "eng"], default=0)
    film.with_suffix(".srt").write_text(srt([(0.1, len(said) / RATE - 0.1, TEXT)]), "utf-8")
    cli("prepare", "list", film, tmp_path / "out", "--sample-rate", RATE)
    (wav,) = (tmp_path / "out/wavs").iterdir()
    assert holds(wav, said)


def test_an_edit_holds_only_for_the_track_that_was_heard(tmp_path):
    film = mux(tmp_path / "a.mkv", "flac", OTHER, SPEECH, languages=["und", "und"], default=1)
    prepare(tmp_path, film)
    edit(tmp_path / "out", "a.wav", text="Other words.")
    (stale,) = prepare(tmp_path, film, "--track", 1)["stale_edits"]
    assert "track 2" in stale["message"] and catalog(tmp_path / "out")[1]["a.wav"]["text"] == TEXT
    assert prepare(tmp_path, film, "--track", 2)["edited"] == 1


def test_subtitles_follow_the_voices_on_their_channels(tmp_path):
    channels, turns = conversation(0)
    talk, out = mux(tmp_path / "talk.flac", "flac", channels), tmp_path / "out"
    texts = ["It begins here,", "and it goes on.", TEXT, "It was [inaudible] then."]
    talk.with_suffix(".srt").write_text(
        srt([(*t[1:], s) for t, s in zip(turns, texts, strict=True)]), "utf-8"
    )

    def outcome(*options):
        cli("prepare", "list", talk, out, "--language", "en", *options)
        rows = sorted(catalog(out)[1].values(), key=lambda row: row["start"])
        return [(row["reason"], row["selection"][1]) for row in rows], rows[-1]["name"]

    found, last = outcome()
    assert found == [(None, [0]), (None, [1]), (None, [0]), ("lost-characters", [1])]
    assert [reason for reason, _ in outcome("--channel", 1)[0][:3]] == [None, "other-voice", None]
    outcome("--reset")
    edit(out, last, text="It was late then.")
    assert outcome()[0][3] == (None, [1])
