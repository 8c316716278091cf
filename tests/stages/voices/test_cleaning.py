"""Backgrounds, with the real networks. The clean sound that went into each mix is the oracle."""

import io
import json

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import fftconvolve

from benchmarks.found_audio import load, mixed, si_sdr
from tests.app.support import client, id_of
from tests.real_models import real
from tests.sets import set_files, write_list
from tests.shared_data import shared
from tests.stages.cut.support import RATE, SENTENCES, sentence, write
from tests.stages.support import catalog, edit
from voxprep.errors import ModelError, ModelNotFoundError
from voxprep.models.deepfilter import Denoiser
from voxprep.models.vad import Vad, locate_vad
from voxprep.stages.clean.denoise import loses_words

HISS = np.random.default_rng(0).standard_normal(10 * RATE).astype(np.float32)


def in_room(samples, seconds=0.7):
    response = HISS[:RATE] * 10 ** (-3 * np.arange(RATE) / RATE / seconds)
    wet = fftconvolve(samples, response)[: len(samples)]
    return wet * (0.5 / np.abs(wet).max())


def listed(found, *sounds):
    paths = [write(found.input / f"{n}.wav", sound / 2) for n, sound in enumerate(sounds)]
    return write_list(found.input / "my.list", [f"{p}|ann|en|{SENTENCES[n]}" for n, p in enumerate(paths)])


def flags(report):
    return {(f.name, f.reason) for f in report.flagged if f.reason in ("music", "noise", "reverberation")}


def contents(out):
    return {name: path.read_bytes() for name, path in set_files(out).items()}


def test_only_the_noisy_clip_is_cleaned_and_a_room_is_flagged(found):
    noisy = mixed(sentence(1), HISS, 5, 0)
    source = listed(found, sentence(0), noisy, in_room(sentence(2)))
    assert flags(found.prepare("denoise voice", source)) >= {("1.wav", "noise")}
    untouched = contents(found.out)

    report = found.prepare("denoise voice", source, clean="auto")
    assert (report.cleaned, flags(report)) == (1, {("2.wav", "reverberation")})
    assert [name for name, data in contents(found.out).items() if data != untouched[name]] == ["wavs/1.wav"]
    assert si_sdr(load(found.out / "wavs/1.wav"), sentence(1)) > si_sdr(noisy, sentence(1)) + 6
    assert catalog(found.out)[1]["1.wav"]["source"].endswith("1.wav")
    assert found.prepare("denoise voice", source).computed == {}

    api = client(found.out)
    assert api.get(f"rows/{id_of(api, '0.wav')}/audio?cleaned=1").status_code == 404
    played = soundfile.read(io.BytesIO(api.get(f"rows/{id_of(api, '1.wav')}/audio?cleaned=1").content))[0]
    assert si_sdr(played, load(found.out / "wavs/1.wav")) > 40

    assert found.prepare("denoise voice", source, clean="off").cleaned == 0
    assert contents(found.out) == untouched
    assert not list(found.out.glob(".voxprep/audio/*"))


def test_a_trim_of_a_cleaned_slice_is_in_the_recordings_time(found):
    clean = np.concatenate([np.pad(sentence(n), (RATE, 0)) for n in range(3)]) / 2
    write(found.input / "talk.wav", mixed(clean, HISS, 10, 0))
    report = found.prepare("denoise", voice="any", max_seconds=6)
    assert report.cleaned == report.kept == 3
    row = found.rows()[1]
    start, end = round(row["start"] + 0.5, 2), round(row["end"] - 0.5, 2)
    edit(found.out, row["name"], trim=[start, end])
    found.prepare("denoise", max_seconds=6)
    ours = load(found.out / "wavs" / row["name"])
    assert len(ours) == round((end - start) * RATE)
    assert si_sdr(ours, clean[round(start * RATE) :][: len(ours)]) > 15


def test_music_is_removed_or_costs_the_clip(found):
    music = load(shared("found", "music", "jazz.ogg"))
    write(found.input / "plain.wav", sentence(0) / 2)
    write(found.input / "bed.wav", mix := mixed(sentence(1) / 2, music, 3, 0))
    report = found.prepare("music", voice="any", max_skipped=1)
    assert [(skip.source[-7:], skip.reason) for skip in report.skipped] == [("bed.wav", "music")]
    assert "denoise" in report.unchecked

    report = found.prepare("music denoise")
    assert (report.kept, report.cleaned, flags(report)) == (2, 1, set())
    assert si_sdr(load(found.out / "wavs/bed.wav"), sentence(1)) > si_sdr(mix, sentence(1)) + 5


def test_a_lost_word_is_noticed():
    detector, whole = Vad(locate_vad().path), sentence(0)
    holed = whole.copy()
    holed[RATE : round(1.5 * RATE)] = 0
    assert [loses_words(whole, after, detector) for after in (whole / 2, holed)] == [False, True]


def test_the_denoiser_keeps_time_and_treble_across_its_pieces():
    speech = soxr.resample(np.concatenate([sentence(n) for n in range(6)]), 1.0, 2.9).astype(np.float32)
    after = Denoiser(real("denoise")["denoise"], 1)(speech)
    assert len(after) == len(speech) > 21 * 48000
    assert si_sdr(after[19 * 48000 : 21 * 48000], speech[19 * 48000 : 21 * 48000]) > 20


def test_a_missing_or_wrong_denoiser_is_named(found, tmp_path):
    source = listed(found, sentence(0))
    with pytest.raises(ModelNotFoundError, match="clean='always' needs a model"):
        found.prepare("", source, clean="always")
    with pytest.raises(ModelError, match=r"DeepFilterNet3_onnx\.tar\.gz"):
        found.prepare("", source, clean="always", model={"denoise": source})


def test_vocals_stand_in_for_the_song(found, tmp_path):
    """The weights are random, so the makers' own function on the same network is the oracle."""
    import safetensors.torch
    import torch
    from demucs.apply import apply_model
    from demucs.htdemucs import HTDemucs

    torch.manual_seed(0)
    settings = {"sources": ["drums", "vocals"], "channels": 8, "t_layers": 1, "segment": 2}
    network = HTDemucs(**settings).eval()
    weights = tmp_path / "demucs.safetensors"
    metadata = {"args": "[]", "kwargs": json.dumps(settings)}
    safetensors.torch.save_file(network.state_dict(), weights, metadata)
    song = soxr.resample(sentence(0), RATE, 44100)[:, None] * np.float32([0.5, 0.4])
    found.input.mkdir()
    soundfile.write(found.input / "song.wav", song, 44100, "FLOAT")
    source = write_list(found.input / "my.list", [f"song.wav|ann|en|{SENTENCES[0]}"])

    report = found.prepare("", source, clean="vocals", model={"vocals": weights})
    with torch.no_grad():
        expected = apply_model(network, torch.tensor(song.T.copy())[None], shifts=0)[0, 1].mean(0).numpy()
    assert report.cleaned == 1
    assert si_sdr(soundfile.read(found.out / "wavs/song.wav")[0], expected) > 40
    assert found.prepare("", source).computed == {}
    with pytest.raises(ModelError, match="HT Demucs"):
        found.prepare("", source, model={"vocals": source})
