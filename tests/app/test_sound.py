"""The audio that the page gets."""

import io

import av
import numpy as np
import pytest
import soundfile

from tests.app.support import catalog, client, heard, listed, row
from tests.sets import record, voice
from voxprep.app import sound


def fetch(out, only):
    api = client(catalog(out, [only]))
    return lambda: api.get(f"rows/{listed(api)[0]['id']}/audio")


def decoded(response):
    assert response.headers["content-type"] == "audio/wav"
    return soundfile.read(io.BytesIO(response.content))


def test_a_span_is_served_as_it_was_before_its_trim(tmp_path):
    path = record(tmp_path / "long.flac", 8, 16000)
    samples, rate = decoded(fetch(tmp_path, heard(path, start=5.0, end=6.5, edit={"trim": [5.5, 6]}))())
    assert rate == 16000
    assert samples == pytest.approx(soundfile.read(path)[0][80000:104000], abs=1e-4)


def test_the_recording_around_a_clip_and_its_cleaned_sound_lie_at_their_times(tmp_path):
    whole = soundfile.read(path := record(tmp_path / "long.flac", 8, 16000))[0]
    cleaned = soundfile.read(record(tmp_path / ".voxprep/audio/c.wav", 1, 16000, seed=3))[0]
    only = heard(path, start=5.0, end=6.5, span=[5.5, 6.5], cleaned=["c.wav", None, None])
    api = client(catalog(tmp_path, [only]))
    route = f"rows/{listed(api)[0]['id']}/audio?margin=2"
    assert api.get(route).headers["x-start"] == "3.0"
    assert decoded(api.get(route))[0] == pytest.approx(whole[48000:], abs=1e-4)
    whole[88000:104000] = cleaned
    assert decoded(api.get(f"{route}&cleaned=true"))[0] == pytest.approx(whole[48000:], abs=1e-4)


def test_a_video_s_sound(tmp_path):
    samples = voice(3, 16000)
    with av.open(tmp_path / "film.mkv", "w") as film:
        picture, track = film.add_stream("mpeg4", rate=1), film.add_stream("flac", rate=16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate, frame.pts = 16000, 0
        film.mux(picture.encode(av.VideoFrame(64, 48, "yuv420p")) + picture.encode())
        film.mux(track.encode(frame) + track.encode())
    served, _ = decoded(fetch(tmp_path, heard(tmp_path / "film.mkv", start=1.0, end=2.0))())
    assert served == pytest.approx(samples[16000:32000], abs=1e-3)


def test_length_rate_and_level_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(sound, "LONGEST_SECONDS", 1)
    response = fetch(tmp_path, heard(record(tmp_path / "a.wav", 2, 96000, peak=3, subtype="FLOAT")))()
    samples, rate = decoded(response)
    assert (len(samples), rate, response.headers["x-goes-on"]) == (48000, 48000, "1")
    assert np.sum(np.abs(samples) > 0.9999) == 1


def test_a_recording_that_changed_or_went_is_refused(tmp_path):
    path = tmp_path / "a.wav"
    audio = fetch(tmp_path, heard(path))
    assert audio().status_code == 200
    record(path, 2.0, 16000, seed=99)
    assert (audio().status_code, audio().json()["code"]) == (409, "audio-changed")
    path.unlink()
    assert audio().json()["code"] == "audio-gone"
    path.write_text("Not sound.")
    assert fetch(tmp_path, heard(path))().json()["code"] == "corrupt-audio"
    assert fetch(tmp_path, row("a.wav", source=str(path), audio=None))().json()["code"] == "no-audio"
