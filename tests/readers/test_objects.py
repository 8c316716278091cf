"""Clips, paths and dicts that are given in Python."""

from pathlib import Path

import pytest

from tests.readers.forms import SAID, TEXTS, as_jsonl, read, skips, spans, texts, touch, write, write_form
from voxprep.clip import Clip
from voxprep.errors import InputError, UsageError
from voxprep.readers.names import key_of, with_own_names


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    touch(tmp_path, "a.wav", "b.wav", "x/a.wav")
    monkeypatch.chdir(tmp_path)


def clip(source, name="", **fields):
    return Clip(name=name, source=source, **fields)


def named(corpus):
    clips = with_own_names(corpus)
    return [(key_of(c, corpus.root), c.to_dict()) for c in clips]


ROWS = [
    {"path": "a.wav", "text": " It is\tthe first. ", "speaker": 7, "language": "English"},
    {"path": "x/a.wav", "text": "And the second.", "speaker": "eve"},
    {"path": "b.wav", "text": "The later part.", "start": 2, "end": 3.5},
    {"path": "b.wav", "text": "The earlier part.", "end": 1.5},
    {"path": "a.wav", "text": "It is the first.", "speaker": "7"},
    {"path": "a.wav", "text": "It is not."},
    {"path": "gone.wav", "text": "It is gone."},
    {"path": "b.wav", "text": "今天天气很好。", "language": "en"},
    {"path": "b.wav", "text": "Guten Tag", "language": "xx"},
    {"path": "b.wav", "text": "Back.", "start": 3, "end": 1},
    {"path": "b.wav", "text": "When?", "start": "soon"},
    {"path": "b.wav"},
    {"path": "", "text": "Whose?"},
]
REASONS = "duplicate conflict missing-audio wrong-script unknown-language bad-span bad-span empty-text"


@pytest.mark.parametrize("kind", ["dicts", "clips"])
def test_objects_give_what_the_same_rows_of_a_file_give(tmp_path, kind):
    listed = read(write(tmp_path, {"m.jsonl": as_jsonl(ROWS)}), language="en")
    clips = (clip(row["path"], **{k: v for k, v in row.items() if k != "path"}) for row in ROWS)
    corpus = read(iter(ROWS) if kind == "dicts" else clips, language="en")
    assert named(corpus) == named(listed)
    assert spans(corpus)[2:] == [(0, 1.5, "The earlier part."), (2, 3.5, "The later part.")]
    assert skips(corpus) == skips(listed) == list(enumerate([*REASONS.split(), "malformed-line"], 5))
    assert all(f"{skip.line}" in skip.message and "Item" in skip.message for skip in corpus.skipped)


def test_paths_of_recordings_take_the_text_beside_them(tmp_path):
    write(tmp_path, {"a.lab": "It is the first.", "b.srt": "00:00:01,000 --> 00:00:02,000\nAnd the next."})
    corpus = read([Path("b.wav"), "a.wav", tmp_path / "x/a.wav", "gone.wav", "./a.wav"])
    assert spans(corpus) == [(1, 2, "And the next."), (None, None, "It is the first.")]
    assert [skip.reason for skip in corpus.skipped] == ["no-transcript", "missing-audio", "duplicate"]
    assert [skip.message[:7] for skip in corpus.skipped[:2]] == ["Item 3:", "Item 4:"]


def test_recordings_without_any_text_are_kept_for_transcription(tmp_path):
    corpus = read(["b.wav", clip("a.wav"), {"source": tmp_path / "x/a.wav"}])
    assert [(c.source, c.text) for c in corpus.clips] == [
        (tmp_path / name, None) for name in ("b.wav", "a.wav", "x/a.wav")
    ]


def test_the_path_of_a_list_or_folder_means_what_it_means_alone(tmp_path):
    paths = [write_form(tmp_path / form, form) for form in ("list", "folder")]
    corpus = read(paths)
    assert corpus.clips == [clip for path in paths for clip in read(path).clips]
    assert sorted(texts(corpus)) == sorted(TEXTS * 2)
    assert len({clip["name"] for _, clip in named(corpus)}) == 2 * len(SAID)


def test_a_clip_keeps_the_name_it_was_given():
    corpus = read([clip("a.wav", "take.1"), clip("b.wav", "../take.wav")])
    assert [clip["name"] for _, clip in named(corpus)] == ["take.1.wav", "_.._take.wav"]


def test_only_the_audio_folder_is_searched_by_name(tmp_path):
    touch(tmp_path, "x/c.wav")
    assert skips(read([{"id": "c.wav"}])) == [(1, "missing-audio")]
    assert read([{"id": "c"}], audio_dir=tmp_path / "x").clips[0].source == tmp_path / "x/c.wav"


def test_a_missing_value_of_a_data_frame_is_no_text():
    nan = float("nan")
    rows = [{"file": "a.wav", "text": nan}, {"file": "b.wav", "text": "It is.", "speaker": nan, "start": nan}]
    corpus = read(rows, language="en")
    assert ([(c.speaker, c.start) for c in corpus.clips], skips(corpus)) == (
        [(None, None)],
        [(1, "empty-text")],
    )


@pytest.mark.parametrize("bad", [None, 3, ("b.wav", "Hi"), b"b.wav", clip(None), "", "gone.list"], ids=repr)
def test_an_item_that_is_no_clip_stops_with_its_position(bad):
    with pytest.raises((UsageError, InputError), match="Item 2 of the input"):
        read(["a.wav", bad])


def test_one_object_is_one_clip_and_none_is_an_error():
    assert len(read({"file": "a.wav"}).clips) == len(read(clip("a.wav")).clips) == 1
    with pytest.raises(InputError, match="holds no clips"):
        read(iter([]))
