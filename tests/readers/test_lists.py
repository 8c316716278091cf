import json
import os
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sets import cli, cli_json, imported_by, write_list
from voxprep.clip import Hints
from voxprep.errors import InputError
from voxprep.readers.read import read_corpus

ROWS = [
    ["wavs/一.wav", "小明", "ZH", "你好，世界。"],
    ["wavs/b b.wav", "007", "en", 'She said "no", twice, and left.'],
    ["wavs/c.wav", "NA", "JP", "こんにちは"],
]
LINES = ["|".join(row) for row in ROWS]
CLEAN = [
    ("一.wav", "小明", "zh", "你好，世界。"),
    ("b b.wav", "007", "en", 'She said "no", twice, and left.'),
    ("c.wav", "NA", "ja", "こんにちは"),
]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.fixture
def root(tmp_path):
    touch(tmp_path / "数据", *(row[0] for row in ROWS))
    return tmp_path / "数据"


def read(root, lines, *options, status=0):
    return cli_json("clips", write_list(root / "a.list", lines), *options, status=status)


def summary(result):
    return [(clip["name"], clip["speaker"], clip["language"], clip["text"]) for clip in result["clips"]]


def quoted(text):
    return '"{}"'.format(text.replace('"', '""'))


SAVED = {
    "plain": "\n".join(LINES).encode(),
    "bom and crlf": "\r\n".join(LINES).encode("utf-8-sig"),
    "joined lists": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES) + b"\x1a",
    "lone cr and blank lines": "\r\r".join(LINES).encode(),
    "utf-16": "\r\n".join(LINES).encode("utf-16"),
    "spaces": "\n".join(" | ".join(row) + " " for row in ROWS).encode(),
    "backslashes": "\n".join(LINES).replace("/", "\\").encode(),
    "pasted paths": "\n".join("|".join([f'\u202a"{row[0]}"', *row[1:]]) for row in ROWS).encode(),
    "colour codes": "\n".join(f"{line}\x1b[0m" for line in LINES).encode(),
    "header": "\n".join(["path|speaker|language|text", *LINES]).encode(),
    "quoted lines": "\n".join(map(quoted, LINES)).encode(),
    "quoted fields": "\n".join("|".join(map(quoted, row)) for row in ROWS).encode(),
    "tabs": "\n".join("\t".join(row) + "\t\t" for row in ROWS).encode(),
    "semicolons": "\n".join(["sep=;", *(";".join([*row[:3], quoted(row[3])]) for row in ROWS)]).encode(),
    "padded": f"{LINES[0]},,\n{quoted(LINES[1].split(',')[0])}, twice, and left.\n{LINES[2]},,\n,,".encode(),
    "odd spaces": "\n".join(LINES).replace("She ", "She\u2028").replace(" left", "\t\u200bleft").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_however_a_list_was_saved_it_gives_the_same_clips(root, way):
    (root / "a.list").write_bytes(SAVED[way])
    result = cli_json("clips", root / "a.list")
    assert (summary(result), result["skipped"]) == (CLEAN, [])
    assert [clip["source"] for clip in result["clips"]] == [str(root / row[0]) for row in ROWS]


def test_another_encoding_is_detected_and_can_be_named(root):
    (root / "a.list").write_bytes("\n".join(LINES[:2]).encode("gbk"))
    assert summary(cli_json("clips", root / "a.list")) == CLEAN[:2]
    assert "read as gb18030" in cli("clips", root / "a.list").stdout
    (root / "a.list").write_bytes("\n".join(LINES).encode("gbk"))
    assert summary(cli_json("clips", root / "a.list", "--encoding", "gbk")) == CLEAN
    assert cli("clips", root / "a.list", "--encoding", "nonsense").exit_code == 2


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "no clips"), (b"PK\3\4...", "Excel"), ("a|b".encode("utf-16-le"), "UTF-16")]
)
def test_a_file_that_is_no_list_stops_with_its_cause(root, content, cause):
    (root / "a.list").write_bytes(content)
    assert cause in cli_json("clips", root / "a.list", status=1)["error"]


@pytest.mark.parametrize(
    ("line", "reason", "said"),
    [
        ("wavs/d.wav|s|en", "malformed-line", "Found 3 fields, expected 4"),
        ("wavs/d.wav|s|en|this|that", "malformed-line", "Found 5 fields"),
        ("wavs/d.wav|s|en|one.wavs/e.wav|s|en|two", "malformed-line", "Found 7 fields"),
        ("wavs/d.wav｜s｜zh｜你好", "malformed-line", "full-width"),
        ("the rest of a wrapped line", "malformed-line", "line above"),
        ("|s|en|Hello", "malformed-line", "no path"),
        ("wavs/d.wav|s|xx|Bonjour", "unknown-language", "'xx'"),
        ("wavs/d.wav|s|AUTO|Hello", "unknown-language", "--language"),
        ("wavs/d.wav|s|en|", "empty-text", "no text"),
        ("wavs/d.wav|s|zh|……。", "empty-text", "only"),
        ("wavs/d.wav|s|en|[music]", "empty-text", "[music]"),
        ("wavs/d.wav|s|zh|????3?", "lost-characters", "UTF-8"),
        ("wavs/d.wav|s|zh|你\ufffd好", "lost-characters", "UTF-8"),
        ("wavs/gone.wav|s|en|Hello", "missing-audio", "gone.wav"),
        (f"wavs/{'x' * 5000}.wav|s|en|Hello", "missing-audio", "no file"),
        (LINES[0], "duplicate", "repeats line 1"),
        (f"{LINES[0]}再见", "conflict", "Lines 1 and 3"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_bad_line_is_skipped_with_its_number_and_cause(root, line, reason, said):
    touch(root, "wavs/d.wav")
    result = read(root, [LINES[0], "", line, *LINES[1:]])
    assert summary(result) == CLEAN
    (skip,) = result["skipped"]
    assert (skip["line"], skip["reason"]) == (3, reason)
    assert said in skip["message"]


def test_a_cell_with_a_line_break_is_not_kept_in_half(root):
    result = read(root, [*LINES[:2], 'wavs/c.wav|s|en|"The first half', 'and the second."'])
    assert (summary(result), [skip["line"] for skip in result["skipped"]]) == (CLEAN[:2], [3, 4])


def test_chinese_names_are_found_in_the_c_locale(root):
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "voxprep", "clips", write_list(root / "a.list", LINES), "--json"]
    assert summary(json.loads(subprocess.check_output(command, env=environment))) == CLEAN


def test_options_supply_only_what_the_list_leaves_out(root):
    result = read(root, [LINES[0], "wavs/c.wav||auto|Hi"], "--language", "EN", "--speaker", "me")
    assert summary(result) == [CLEAN[0], ("c.wav", "me", "en", "Hi")]


def test_a_cleaned_list_keeps_its_phones_out_of_the_text(root):
    path = write_list(root / "a.list", ["wavs/c.wav|s|ZH|你|_ n i _|0 3 3 0|1 2 1"])
    (clip,) = read_corpus(path, Hints()).clips
    assert (clip.text, clip.given.phones, clip.given.word2ph) == ("你", ("_", "n", "i", "_"), (1, 2, 1))


def test_paths_from_another_computer_are_found_and_that_is_said(root):
    result = read(root, [rf"D:\old\{line}" for line in LINES])
    assert summary(result) == CLEAN
    assert "found by name" in result["notes"][0]


def test_the_audio_folder_overrules_an_absolute_path(root, tmp_path):
    touch(tmp_path, "denoised/c.wav")
    result = read(root, [f"{root}/wavs/c.wav|s|en|Hi"], "--audio-dir", tmp_path / "denoised")
    assert result["clips"][0]["source"] == str(tmp_path / "denoised" / "c.wav")


def test_names_may_differ_in_case_and_composition(root):
    touch(root, unicodedata.normalize("NFD", "wavs/Café.WAV"))
    assert len(read(root, ["wavs/café.wav|s|en|Hi"])["clips"]) == 1


@pytest.mark.parametrize("prefix", ["", "C:/old/"])
def test_a_missing_recording_never_takes_its_namesake(root, prefix):
    touch(root, "anna/1.wav")
    result = read(root, [f"{prefix}bert/1.wav|bert|en|Mine", f"{prefix}anna/1.wav|anna|en|Hers"])
    assert [clip["text"] for clip in result["clips"]] == ["Hers"]
    assert result["skipped"][0]["reason"] == "missing-audio"


def test_a_name_that_fits_two_recordings_is_skipped(root):
    touch(root, "anna/1.wav", "bert/1.wav")
    assert read(root, ["1.wav|s|en|Whose?"], status=1)["skipped"][0]["reason"] == "ambiguous-audio"


def test_equal_names_stay_apart_on_every_file_system(root):
    touch(root, "anna/1.wav", "bert/1.wav", "carl/1.WAV")
    result = read(root, [f"{path}|s|en|Hi" for path in ("anna/1.wav", "bert/1.wav", "carl/1.WAV")])
    names = [clip["name"] for clip in result["clips"]]
    assert names[0] == "1.wav"
    assert len({name.lower() for name in names}) == 3


def test_a_folder_gives_its_recordings_in_order_by_speaker(tmp_path):
    touch(tmp_path, "b/2.MP3", "b/x/1.flac", "A/1.wav", "A/._1.wav", "A/Thumbs.db", "__MACOSX/3.wav", "n.npy")
    touch(tmp_path, "out/.voxprep-state/set.jsonl", "out/made.wav")
    result = cli_json("clips", tmp_path)
    assert [(c["name"], c["speaker"]) for c in result["clips"]] == [
        ("1.wav", "A"),
        ("2.MP3", "b"),
        ("1.flac", "b"),
    ]
    assert result["skipped"] == []


def test_text_is_shown_as_text(root):
    result = cli(
        "clips", write_list(root / "a.list", ["wavs/c.wav|[/b]|en|[red]Hi[/red] :smile:", "[/x]|\x1b"])
    )
    assert "[/b] | en | [red]Hi[/red] :smile:" in result.stdout
    assert "\x1b" not in result.stdout


def test_reading_imports_no_model_library(root):
    assert not {"torch", "transformers"} & imported_by("clips", write_list(root / "a.list", LINES))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(st.sampled_from([*ROWS[2], '"', "", "..", "/"]) | st.text(max_size=5), max_size=8)))
def test_any_list_is_read_or_refused_and_no_line_is_counted_twice(tmp_path_factory, rows):
    root = tmp_path_factory.getbasetemp() / "any"
    touch(root, "wavs/c.wav")
    try:
        corpus = read_corpus(write_list(root / "a.list", map("|".join, rows)), Hints())
    except InputError:
        return
    lines = [item.line for item in (*corpus.clips, *corpus.skipped)]
    assert len(lines) == len(set(lines)) > 0
    assert not any(set(clip.text) & set("|\t\n") for clip in corpus.clips)
