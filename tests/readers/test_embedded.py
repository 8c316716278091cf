"""Hugging Face's Parquet files, which hold their recordings."""

import io
import json

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import soundfile

import voxprep
from tests.readers.forms import as_parquet, read, skips, spans, texts, touch, write
from tests.sets import cli_json, set_files, voice
from voxprep.clip import Hints
from voxprep.errors import OutputError
from voxprep.readers import embedded
from voxprep.readers.read import read_corpus


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def row(seed, path=None, **more):
    soundfile.write(flac := io.BytesIO(), voice(seed=seed), 32000, format="FLAC")
    return {"audio": {"bytes": flac.getvalue(), "path": path}, "text": f"It is the take {seed}.", **more}


def test_a_data_set_is_prepared_and_only_its_new_rows_are_computed_again(tmp_path, cache):
    rows, out = [row(0, "a.flac"), row(1, "a.flac"), row(2)], tmp_path / "out"
    shards = {"data/test-0.parquet": as_parquet(rows[:1]), "data/train-0.parquet": as_parquet(rows[1:])}
    given = write(tmp_path / "in", shards).parents[1]

    def prepare(**options):
        return voxprep.prepare("list", given, out, workers=1, sample_rate=32000, **options)

    assert len(cli_json("clips", given)["clips"]) == 3
    assert not cache.exists()
    assert (prepare(dry_run=True).kept, out.exists()) == (3, False)
    first = prepare().computed
    listed = [line.split("|") for line in (out / "clips.list").read_text().splitlines()]
    for seed, (wav, _, _, text) in enumerate(listed):
        assert text == f"It is the take {seed}."
        assert np.corrcoef(soundfile.read(out / wav)[0], voice(seed=seed))[0, 1] > 0.999
    assert set(set_files(given)) == set(shards)
    next(cache.glob("*/a.flac")).write_bytes(b"damaged")
    assert not prepare().computed
    write(given, {"data/train-0.parquet": as_parquet([row(3), *rows[1:]])})
    assert prepare().computed == dict.fromkeys(first, 1)


def test_names_stay_inside_the_cache_and_rows_without_a_recording_are_skipped(tmp_path, cache):
    rows = [row(0, "../../up.flac"), row(1, "C:\\data\\con"), row(2), row(3), row(4)]
    rows[2]["audio"], rows[3]["audio"] = None, {"bytes": None, "path": "beside.wav"}
    rows[4]["audio"] = {"bytes": None, "path": "gone.wav"}
    corpus = read(write(tmp_path, {"t.parquet": as_parquet(rows), "beside.wav": None}))
    assert [clip.name for clip in corpus.clips] == ["up.flac", "_con.wav", "beside.wav"]
    assert [clip.source.parents[1] for clip in corpus.clips[:2]] == [cache, cache]
    assert corpus.clips[0].source.read_bytes() == rows[0]["audio"]["bytes"]
    assert skips(corpus) == [(3, "malformed-line"), (5, "missing-audio")]


def test_times_select_spans_only_of_a_recording_that_rows_share(tmp_path):
    rows = [row(0, start=50.0, end=51.5), row(1, start=0.0, end=0.5), row(1, start=0.5, end=1.0)]
    corpus = read(write(tmp_path, {"t.parquet": as_parquet(rows)}))
    assert [span[:2] for span in spans(corpus)] == [(None, None), (0, 0.5), (0.5, 1)]


def test_a_table_of_several_blocks_is_listed_without_unpacking_it(tmp_path, cache, monkeypatch):
    monkeypatch.setattr("voxprep.blocks.sequence.SIZE", 2)
    monkeypatch.setattr("voxprep.blocks.store._MOST_HELD", 3)
    own = [row(seed, start=50.0, end=51.5) for seed in range(1, 9)]
    rows = [row(0, start=0.0, end=0.5), *own, row(0, start=0.5, end=1.0)]
    corpus = read_corpus(write(tmp_path, {"t.parquet": as_parquet(rows)}), Hints(), unpack=False)
    assert [(clip.start, clip.end) for clip in corpus.clips] == [(0, 0.5), (0.5, 1), *[(None, None)] * 8]
    assert not cache.exists()


def test_samples_and_class_labels_are_read(tmp_path):
    samples = voice(0.1)
    rows = [{"speech": {"array": samples.tolist(), "sampling_rate": 32000}, "speaker": 1, "text": "It is."}]
    about = {"info": {"features": {"speaker": {"_type": "ClassLabel", "names": ["ann", "eve"]}}}}
    table = pyarrow.Table.from_pylist(rows, metadata={"huggingface": json.dumps(about)})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    (clip,) = read(tmp_path / "t.parquet").clips
    assert clip.speaker == "eve"
    assert np.abs(clip.audio.load().samples - samples).max() < 1e-6


def test_a_parquet_file_does_not_hide_the_recordings_beside_it(tmp_path):
    assert texts(read(write(tmp_path, {"t.parquet": as_parquet([row(0)]), "a.wav": None}).parent)) == [None]


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    touch(tmp_path, "cache")
    with pytest.raises(OutputError, match=r"cannot be unpacked to .*cache"):
        read(write(tmp_path, {"t.parquet": as_parquet([row(0)])}))
