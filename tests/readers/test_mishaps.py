"""Encodings, spreadsheets, hand editing, paths and limits. test_lists.py has those of a `.list` alone."""

import datetime
import gzip
import io
import re
import tarfile
import zipfile

import pytest

from tests.readers.forms import (
    SAID,
    TEXTS,
    WRITERS,
    as_csv,
    as_jsonl,
    as_parquet,
    as_xlsx,
    lines,
    notes,
    read,
    skips,
    spans,
    texts,
    touch,
    write,
    write_form,
)
from voxprep.errors import InputError, UsageError, word
from voxprep.readers import limits

TEXT_FORMS = [form for form in WRITERS if form not in ("parquet", "csv workbook")]
SAVES = {
    "boms": lambda text: b"".join(line.encode("utf-8-sig") for line in text.splitlines(keepends=True)),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "lone cr": lambda text: text.replace("\n", "\r").rstrip().encode(),
    "blank lines and spaces": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
}


@pytest.mark.parametrize("save", SAVES)
@pytest.mark.parametrize("form", TEXT_FORMS)
def test_unicode_and_line_ends_make_no_difference(tmp_path, form, save):
    path = write_form(tmp_path, form)
    clean = texts(read(path))
    files = WRITERS[form](SAID).items()
    write(
        tmp_path, {name: SAVES[save](text.replace("\r", "")) for name, text in files if isinstance(text, str)}
    )
    corpus = read(path)
    assert (texts(corpus), corpus.skipped) == (clean, [])


LEGACY = {
    "gbk": ("gb18030", ["今天天气很好，我们一起去公园散步。", "这本书是我在图书馆借的，下个星期要还。"]),
    "big5": ("big5hkscs", ["今天天氣很好，我們一起去公園散步。", "這本書是我在圖書館借的，下個星期要還。"]),
    "shift_jis": ("cp932", ["今日は天気がいいので、公園を散歩します。", "この本は図書館で借りました。"]),
    "euc_kr": ("cp949", ["오늘은 날씨가 좋아서 공원을 산책합니다.", "이 책은 도서관에서 빌렸습니다."]),
    "cp1252": ("cp1252", ["It’s the café on the corner.", "“Wait,” she said – and that was it."]),
}


@pytest.mark.parametrize("codec", LEGACY)
def test_a_legacy_encoding_is_detected_and_named_once(tmp_path, codec):
    name, said = LEGACY[codec]
    touch(tmp_path, "0.wav", "1.wav")
    path = write(tmp_path, {"a.txt": lines([str(i), text] for i, text in enumerate(said)).encode(codec)})
    write(tmp_path, {f"{i}.lab": text.encode(codec) for i, text in enumerate(said)})
    for corpus in (read(path), read(tmp_path)):
        assert (texts(corpus), notes(corpus).count(f"read as {name};")) == (said, 1)
    assert texts(read(path, encoding=codec)) == said


@pytest.mark.parametrize(
    ("language", "content"),
    [
        ("en", "0|Паром уходит завтра утром, и мы будем ждать его у большого причала.".encode("cp1251")),
        ("ko", f"0|{LEGACY['gbk'][1][0]}".encode("gbk")),
        ("zh", f"0|{LEGACY['shift_jis'][1][0]}\n1|電話番号".encode("euc_jp")),
        ("zh", "0|Café.".encode("cp1252")),
        ("zh", "0|今天天气很好。\n".encode() + b"\xff"),
        ("en", "0|It’s late.\n".encode() + "1|今天天气很好，我们去公园。".encode("gbk")),
    ],
    ids=["cyrillic", "chinese", "kanji", "one word", "damaged utf-8", "joined"],
)
def test_text_in_another_script_is_skipped_with_the_encoding_as_a_likely_cause(tmp_path, language, content):
    corpus = read(write(tmp_path, {"a.txt": content, "0.wav": None, "1.wav": None}), language=language)
    encoding = re.search(r"was read as (\S+);", notes(corpus))[1]
    assert corpus.clips == []
    assert f"read as {encoding}: name its encoding with encoding" in word(corpus.skipped[0].message)


def test_the_encoding_is_blamed_for_a_kaldi_text_and_for_an_unknown_language(tmp_path):
    text = "0 Паром уходит завтра утром.".encode("cp1251")
    path = write(tmp_path, {"wav.scp": "0 0.wav", "text": text, "0.wav": None})
    assert "read as cp1251" in read(path, language="en").skipped[0].message
    with pytest.raises(InputError, match="read as cp1251"):
        read(path)


@pytest.mark.parametrize("text", ["é is it", "a ~{<:Ky~} b", "It is +AGE- so", "W\x7f", "GIF89a", "It’s 😀"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    write(tmp_path, {"a.wav": None, "a.lab": text, "b.wav": None, "b.lab": "It’s the café.".encode("cp1252")})
    assert texts(read(tmp_path / "a.wav", language="en")) == [text.rstrip("\x7f")]
    assert texts(read(tmp_path, language="en")) == [text.rstrip("\x7f"), "It’s the café."]


@pytest.mark.parametrize("codec", ["utf-8", "cp1252", "utf-16-le", "utf-32-be"])
def test_the_whole_file_decides_its_encoding(tmp_path, codec):
    content = "a|It is so.\n" + (" " * 999 + "\n") * 300 + "b|It’s the café."
    path = write(tmp_path, {"m.txt": content.encode(codec), "a.wav": None, "b.wav": None})
    assert texts(read(path, language="en")) == ["It is so.", "It’s the café."]


def test_each_unicode_sidecar_keeps_its_own_encoding(tmp_path):
    codecs = ["utf-8", "utf-16", "utf-8-sig", "cp1252", "utf-32"]
    write(tmp_path, {f"{i}.lab": "It’s the café.".encode(codec) for i, codec in enumerate(codecs)})
    touch(tmp_path, *(f"{i}.wav" for i in range(5)))
    assert texts(read(tmp_path, language="en")) == ["It’s the café."] * 5


def test_a_backslash_in_shift_jis_is_no_yen_sign(tmp_path):
    text = LEGACY["shift_jis"][1][0]
    path = write(tmp_path, {"m.txt": f"wavs\\a.wav|{text}~".encode("cp932"), "wavs/a.wav": None})
    assert texts(read(path)) == [f"{text}~"]


@pytest.mark.parametrize("name", ["nonsense", "hex", "a\0"])
def test_an_unknown_encoding_is_refused_even_where_no_text_is_read(tmp_path, name):
    with pytest.raises(UsageError, match="Unknown encoding"):
        read(touch(tmp_path, "a.wav"), encoding=name)


def test_a_named_encoding_does_not_garble_the_files_that_are_utf8(tmp_path):
    write(tmp_path, {"a.wav": None, "b.wav": None, "a.lab": "你好世界", "b.lab": "再见".encode("gbk")})
    assert texts(read(tmp_path, encoding="gbk")) == ["你好世界", "再见"]


@pytest.mark.parametrize(
    ("language", "text", "reason"),
    [
        ("ko", "?? ??.", "lost-characters"),
        ("zh", "____", "lost-characters"),
        ("en", "It?s late.", "lost-characters"),
        ("en", "Itâ€™s late.", "lost-characters"),
        ("en", "#NAME?", "lost-characters"),
        ("en", "this | that", "malformed-line"),
        ("en", "♪ (applause) ♪", "empty-text"),
        ("xx", "Guten Tag", "unknown-language"),
        ("en", "今天天气很好。", "wrong-script"),
        ("zh", "It is all in English.", "wrong-script"),
        ("zh", "今日は晴れです。", "wrong-script"),
        ("ja", "안녕하세요", "wrong-script"),
        ("zh", "我用 iPhone 15 打电话 ☎", None),
        ("ja", "OK", None),
        ("en", "What?? The sign says 出口.", None),
        ("en", "(As was said in the chapter before.)", None),
    ],
)
def test_a_text_is_kept_whole_or_skipped_with_its_cause(tmp_path, language, text, reason):
    row = {"audio_filepath": "a.wav", "text": text, "language": language}
    path = write(tmp_path, {"m.jsonl": as_jsonl([row]), "a.wav": None})
    corpus = read(path)
    assert (texts(corpus), skips(corpus)) == (([], [(1, reason)]) if reason else ([text], []))
    if reason in ("unknown-language", "wrong-script"):
        assert f"{language!r}" in corpus.skipped[0].message
        assert "BCP 47" in corpus.skipped[0].message
    assert (texts(read(path, transcribe=True)) == [None]) == (reason == "empty-text")


def test_odd_spaces_inside_a_text_leave_it_one_line(tmp_path):
    row = {"audio_filepath": "a.wav", "text": "The\tferry\u2028is\u00a0la\u200bte\nnow."}
    assert texts(read(write(tmp_path, {"m.jsonl": as_jsonl([row]), "a.wav": None}))) == [
        "The ferry is late now."
    ]


@pytest.mark.parametrize("separator", "|\t,")
def test_a_stray_quote_never_swallows_the_next_row(tmp_path, separator):
    touch(tmp_path, "a.wav", "b.wav")
    rows = [["file_name", "text"], ["a.wav", '"It is the first'], ["b.wav", 'and the second"']]
    assert texts(read(write(tmp_path, {"m.csv": lines(rows, separator)}))) == [rows[1][1], rows[2][1]]


ROWS = [[said.id, said.text, said.text] for said in SAID]
EXCEL = {
    "quoted lines": as_csv([["|".join(row)] for row in ROWS]),
    "quoted fields": as_csv(ROWS, delimiter="|"),
    "semicolons": "sep=;\n" + as_csv(ROWS, delimiter=";"),
    "padded tabs": as_csv([[*row, "", ""] for row in [*ROWS, [""] * 3]], delimiter="\t"),
    "commas": as_csv(ROWS),
    "workbook": as_xlsx(ROWS),
    "workbook of lines": as_xlsx(["|".join(row).split(",") for row in ROWS]),
    "workbook with a title": as_xlsx(
        [["My clips"], [], [None, "Path", "Text"], *([None, *row[:2]] for row in ROWS)]
    ),
}


@pytest.mark.parametrize("way", EXCEL)
def test_what_excel_does_is_undone_even_under_another_name(tmp_path, way):
    path = write_form(tmp_path, "ljspeech")
    corpus = read(write(tmp_path, {path.name: EXCEL[way]}))
    assert (texts(corpus), corpus.skipped) == (TEXTS, [])


def test_the_quotes_that_excel_puts_around_commas_are_not_text(tmp_path):
    content = 'a\t"Well, it is."\nb\t"It is so."\n'
    corpus = read(write(tmp_path, {"m.txt": content, "a.wav": None, "b.wav": None}))
    assert texts(corpus) == ["Well, it is.", '"It is so."']


@pytest.mark.parametrize(
    ("changed", "stem"),
    [
        (1, "0001"),
        ("2-Jan", "1-2"),
        (datetime.datetime(2024, 3, 4), "3-4"),
        ("1.23E+15", "1234567890123456"),
        ("1.20E+04", "12e3"),
    ],
)
def test_an_id_that_excel_changed_is_skipped_with_the_likely_file(tmp_path, changed, stem):
    touch(tmp_path, f"wavs/{stem}.wav", "wavs/007.wav")
    corpus = read(write(tmp_path, {"m.xlsx": as_xlsx([[changed, "It is the one."], ["007", "None"]])}))
    assert (texts(corpus), skips(corpus)) == (["None"], [(1, "changed-id")])
    assert f"{stem}.wav" in corpus.skipped[0].message


def zipped(name, content=b"x"):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return out.getvalue()


def tarred():
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.wav"))
    return out.getvalue()


REFUSED = {
    "a Word file": lambda: zipped("word/document.xml"),
    "zip archive. Unpack": lambda: zipped("wavs/a.wav"),
    "an archive. Unpack": tarred,
    "old or protected Excel": lambda: b"\xd0\xcf\x11\xe0" + bytes(600),
    "damaged zip archive or Excel": lambda: zipped("xl/workbook.xml"),
    "cut-off gzip": lambda: gzip.compress(b"a|b\n" * 999)[:30],
    "not a whole Parquet": lambda: as_parquet([{"file_name": "a"}])[:-9],
    "line 2, has 1,000,001 characters": lambda: b"a|b\n" + b"x" * (limits.MAX_LINE + 1),
    "limit of 20,000,000 rows": lambda: b"\n" * (limits.MAX_ROWS + 1),
    "a.list unpacks to more": lambda: gzip.compress(b" " * 2**20) * 40,
    "unpacks to more than 32 MiB": lambda: zipped("xl/workbook.xml", bytes(33 * 2**20)),
    "the limit for a file of its size": lambda: as_parquet([{"file_name": "a" * 50_000}] * 1000),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_another_type_of_file_or_one_past_a_limit_stops_with_the_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read(write(tmp_path, {"a.list": REFUSED[cause]()}))


@pytest.mark.parametrize(
    ("bad", "found"),
    [
        ("x|Only the raw text.", [2]),
        ("x｜你好｜你好", [1]),
        ("x|It is.|It is.y|So.|So.", [5]),
        ("x|It is so.|It is\nso.", [None, 1]),
    ],
)
def test_a_row_of_the_wrong_shape_is_skipped_with_its_fields_counted(tmp_path, bad, found):
    path = write_form(tmp_path, "ljspeech")
    corpus = read(write(tmp_path, {path.name: f"{lines(ROWS)}{bad}", "wavs/x.wav": None}))
    assert texts(corpus) == TEXTS
    for skip, count in zip(corpus.skipped, found, strict=True):
        assert (f"Found {count} field" if count else "next line") in skip.message


def test_cues_are_sorted_and_impossible_or_repeated_ones_skipped(tmp_path):
    cues = [
        (5, 7, "The third"),
        (1, 3, "The first"),
        (2, 4, "The second"),
        (9, 8, "Back"),
        (1, 3, "The first"),
        (1, 3, "No"),
    ]
    content = "".join(f"00:00:0{start},000 --> 00:00:0{end},000\n{text}\n\n" for start, end, text in cues)
    corpus = read(
        write(tmp_path, {"a.srt": content + "00:00:1x,000 --> 00:00:12,000\nBroken", "a.wav": None})
    )
    assert spans(corpus) == sorted(cues[:3])
    assert skips(corpus) == [(10, "bad-span"), (13, "duplicate"), (16, "conflict"), (19, "bad-span")]
    assert "Lines 4 and 16" in corpus.skipped[2].message
    assert "overlap the next, and so may hold its words: 1, such as lines 4 and 7" in notes(corpus)


@pytest.mark.parametrize("name", ["-a [1] & 50% 你好.wav", "a.flac_001_002.wav", "x.wav/b.WAV"])
def test_odd_names_are_found_by_id_and_by_sidecar(tmp_path, name):
    stem = name[:-4]
    path = write(tmp_path, {"m.txt": f"{stem}|The one.", name: None, f"{stem}.lab": "The one."})
    for corpus in (read(path), read(tmp_path)):
        assert [(clip.source, clip.text) for clip in corpus.clips] == [(tmp_path / name, "The one.")]


def test_paths_start_at_the_list_or_the_audio_folder_wherever_the_command_runs(tmp_path, monkeypatch):
    path = write(tmp_path / "set", {"m.txt": "\u202awavs\\a.wav/ |The one.", "wavs/a.wav": None})
    monkeypatch.chdir(touch(tmp_path / "other", "wavs/a.wav").parents[1])
    assert read(path).clips[0].source == tmp_path / "set/wavs/a.wav"
    assert read(path, audio_dir=tmp_path / "other").clips[0].source == tmp_path / "other/wavs/a.wav"
    assert texts(read(tmp_path / f'\u202a"{path}" ')) == ["The one."]


def test_absent_audio_is_skipped_with_the_path_and_unlisted_audio_is_counted(tmp_path):
    path = write_form(tmp_path, "ljspeech")
    (tmp_path / "wavs/0001.wav").rename(tmp_path / "wavs/other.wav")
    touch(tmp_path, "wavs/._0002.wav", "wavs/0002.spec.pt")
    corpus = read(path)
    assert skips(corpus) == [(1, "missing-audio")]
    assert str(tmp_path / "wavs/0001.wav") in corpus.skipped[0].message
    assert "not listed, and not used: 1" in notes(corpus)


def test_a_set_inside_the_input_is_not_read_back(tmp_path):
    write_form(tmp_path / "out", "ljspeech")
    touch(tmp_path, "out/.voxprep-state/set.jsonl", "a.wav")
    assert [clip.name for clip in read(tmp_path).clips] == ["a.wav"]


def test_speakers_that_differ_in_case_alone_are_pointed_out(tmp_path):
    path = write(tmp_path, {"a.list": "a|Eve|en|Hi\0\nb|eve|en|Hello", "a.wav": None, "b.wav": None})
    assert (texts(read(path)), "'Eve' and 'eve'" in notes(read(path))) == (["Hi", "Hello"], True)


def test_speakers_are_not_taken_for_text_that_is_yet_to_be_written(tmp_path):
    touch(tmp_path, "a.wav", "b.wav")
    corpus = read(write(tmp_path, {"m.csv": "a|eve|\nb|eve|\n"}), transcribe=True)
    assert [(clip.speaker, clip.text) for clip in corpus.clips] == [("eve", None)] * 2


@pytest.mark.parametrize(
    "junk", ["// May.", "# check these.", "todo: the rest.", "c.wav s en Hi.", "第二部分。", "-----"]
)
def test_a_junk_line_costs_no_good_one(tmp_path, junk):
    content = f"a|s|en|It is the one,\n{junk}\nb|s|en|And so on."
    corpus = read(write(tmp_path, {"a.list": content, "a.wav": None, "b.wav": None}))
    assert (texts(corpus), skips(corpus)) == (["It is the one,", "And so on."], [(2, "malformed-line")])


def test_a_row_that_ends_in_its_speaker_is_not_taken_for_a_wrapped_one(tmp_path):
    content = "audio_file|text|speaker_name\na|It is the one.|eve\nand some junk.\nb|And so on.|eve"
    corpus = read(write(tmp_path, {"m.csv": content, "a.wav": None, "b.wav": None}))
    assert (texts(corpus), skips(corpus)) == (["It is the one.", "And so on."], [(3, "malformed-line")])


@pytest.mark.parametrize(
    ("language", "first", "rest"),
    [("en", "It is what", "I said."), ("en", "IT IS", "SO."), ("zh", "今天天气", "很好。")],
)
def test_neither_half_of_a_wrapped_sentence_is_kept(tmp_path, language, first, rest):
    content = f"a|s|{language}|{first}\n{rest}\nb|s|en|And so on."
    corpus = read(write(tmp_path, {"a.list": content, "a.wav": None, "b.wav": None}))
    assert (texts(corpus), [line for line, _ in skips(corpus)]) == (["And so on."], [1, 2])


def test_the_marks_of_captions_are_not_words(tmp_path):
    cues = ["&gt;&gt; It is the one", r"and\hthe next", "what the [&nbsp;__&nbsp;] is it"]
    content = "".join(f"00:00:0{i},000 --> 00:00:0{i + 1},000\n{cue}\n\n" for i, cue in enumerate(cues))
    corpus = read(write(tmp_path, {"a.srt": content, "a.wav": None}))
    assert (texts(corpus), skips(corpus)) == (["It is the one", "and the next"], [(7, "lost-characters")])


@pytest.mark.parametrize(("text", "languages"), [("And that is it.", ["en", "en"]), ("你好。", ["en"])])
def test_a_text_without_a_language_takes_that_of_the_others_if_it_shows_it(tmp_path, text, languages):
    cue = "00:00:00,000 --> 00:00:01,000\nIt is the one."
    corpus = read(write(tmp_path, {"a.en.srt": cue, "b.txt": text, "a.wav": None, "b.wav": None}).parent)
    assert [clip.language for clip in corpus.clips] == languages
