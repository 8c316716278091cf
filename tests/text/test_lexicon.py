import json
import pickle

import pytest

from voxprep.errors import InputError
from voxprep.targets.gpt_sovits import spelling as gpt_sovits
from voxprep.text import english
from voxprep.text.lexicon import Lexicon
from voxprep.text.resources import Resources

MARKER = ("ZH", "OY1", "ZH")


def load(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "词典.txt"
    path.write_bytes(text.encode(encoding))
    return Lexicon.load(path)


def of(*words):
    return Lexicon({"en": dict.fromkeys(words, MARKER)})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_language_and_form_of_line(tmp_path, encoding):
    lines = [
        "# names",
        "Café | EN | k ae0 f ey1  # as in French",
        "C#\ten\tS IY1 SH AA1 R P",
        "",
        "绿色|zh|lü4 se4",
        "绿色|zh|lv4 se4",
        "你好|Yue|nei5 hou2",
        "橋|JP|ハシ 2",
        "국물|ko|궁물",
    ]
    assert load(tmp_path, "\r\n".join(lines), encoding).entries == {
        "en": {"cafe": ("K", "AE0", "F", "EY1"), "c#": ("S", "IY1", "SH", "AA1", "R", "P")},
        "zh": {"绿色": ("lv4", "se4")},
        "yue": {"你好": ("nei5", "hou2")},
        "ja": {"橋": ("ハシ", "2")},
        "ko": {"국물": ("궁물",)},
    }


def test_every_bad_line_is_reported_at_once(tmp_path):
    causes = {
        "cat|en": "word|language|pronunciation",
        "cat|fr|SH AA1": "unknown language 'fr'",
        "cat|en|K AE T": "'AE'",
        "你好|zh|ni3": "one syllable per character",
        "你好|zh|ni3 hoa3": "'hoa3'",
        "你|yue|nei7": "'nei7'",
        "橋|ja|はし": "katakana",
        "今日|ja|キョー 3": "from 0 (flat) to 2",
        "국|ko|guk": "Hangul",
        "DOG|en|D AA1 G": "on line 1",
    }
    with pytest.raises(InputError) as caught:
        load(tmp_path, "\n".join(["dog|en|D AO1 G", *causes]))
    reported = str(caught.value).splitlines()[1:]
    for number, (line, cause) in enumerate(zip(reported, causes.values(), strict=True), 2):
        assert f"词典.txt:{number}: " in line and cause in line


def test_a_missing_file_and_another_encoding(tmp_path):
    with pytest.raises(InputError, match="Cannot read"):
        Lexicon.load(tmp_path / "none")
    with pytest.raises(InputError, match="save the file as UTF-8"):
        load(tmp_path, "重庆|zh|chong2 qing4", "gbk")


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("read", "I READ it"),
        ("zed", "Zed’s car"),
        ("law", "my mother-in-law"),
        ("tube", "on YouTube"),
        ("url", "two URLs"),
        ("new york", "in New  York"),
        ("r2d2", "R2D2 beeped"),
        ("c++", "C++ code"),
        ("dr", "Dr. Who"),
        ("km", "5km away"),
        ("cafe", "a café"),
        ("你好", "say 你好 now"),
    ],
)
def test_an_english_entry_is_used_and_found(word, text):
    lexicon = of(word)
    assert " ".join(MARKER) in " ".join(gpt_sovits.spell(text, "en", "v2", Resources(lexicon)).phones)
    assert json.loads(json.dumps(lexicon.affecting(text))) == [[word, "en", "ZH OY1 ZH"]]


def test_an_english_entry_is_not_found_inside_another_word():
    lexicon, text = of("cat", "don", "5"), "Don't concatenate 55 cats"
    assert lexicon.affecting(text) == []
    assert english.read(text, lexicon) == english.read(text, Lexicon())


def test_other_entries_are_found_as_substrings_and_chinese_in_either_script():
    lexicon = Lexicon(
        {"zh": {"重慶": ("chong2", "qing4"), "长城": ("chang2", "cheng2")}, "ko": {"국": ("꾹",)}}
    )
    found = pickle.loads(pickle.dumps(lexicon)).affecting("去重庆吧", "미역국을")
    assert [word for word, _, _ in found] == ["重慶", "국"]


def test_words_are_also_kept_as_written(tmp_path):
    lexicon = load(tmp_path, "McCoy|en|M AH0 K OY1\nMCCOY|en|M AH0 K OY1\n")
    assert (lexicon.written, list(lexicon.words("en"))) == ({"en": ("McCoy",)}, ["mccoy"])


@pytest.mark.parametrize("separator", "|\t;,")
def test_a_lexicon_may_come_from_a_spreadsheet(tmp_path, separator):
    rows = ['"# word"|"language"', '"乐亭"|"zh"|"lao4 ting2"', "||", "cat|en|K AA1 T||"]
    (tmp_path / "words.csv").write_text("\n".join(rows).replace("|", separator), encoding="utf-8")
    entries = Lexicon.load(tmp_path / "words.csv").entries
    assert entries == {"zh": {"乐亭": ("lao4", "ting2")}, "en": {"cat": ("K", "AA1", "T")}}
