"""The words of the pages and the report, in each language."""

import json
import re

import pytest

from voxprep.app.server import STATIC
from voxprep.reports.wording import Wording, breaks_training, load_words, translated

PAGES = {
    key: texts for path in STATIC.rglob("words.json") for key, texts in json.loads(path.read_bytes()).items()
}


def test_every_entry_is_in_chinese_and_japanese_with_the_same_blanks():
    for key, texts in (PAGES | load_words("clips") | load_words("report")).items():
        blanks = {frozenset(re.findall("{.*?}", text)) for text in texts if text}
        assert len(texts) == 3 and len(blanks) == 1 and (key.endswith(".one") or all(texts[1:])), key
    for english, others in load_words("messages").items():
        assert len([text.format(*range(english.count("{}"))) for text in others]) == 2, english


def test_every_word_that_a_page_asks_for_is_there():
    source = "".join(path.read_text("utf-8") for path in STATIC.rglob("*") if path.suffix in (".js", ".html"))
    asked = re.findall(r'(?:\bt\(|data-(?:text|name|label)=)"([^"]+)"', source)
    assert len(asked) > 150 and set(asked) <= PAGES.keys() | load_words("clips").keys()


def test_a_message_is_translated_by_sentence_and_keeps_its_particulars():
    words = translated("a {0}.txt cannot be read: Permission denied. Quite new advice. Save it as UTF-8.")
    assert words["zh"] == "无法读取 a {0}.txt：没有权限。Quite new advice. 请另存为 UTF-8。"
    assert words["ja"].endswith("UTF-8 で保存してください。")


def test_a_reason_with_no_words_yet_goes_by_its_code_and_gets_general_advice():
    wording = Wording("ja")
    assert wording.code("reason", "brand-new") == "brand-new" and "入力を直す" in wording.remedy("brand-new")
    assert wording.flag({"cause": "brand-new", "message": "Do this."}) == "Do this."


@pytest.mark.parametrize(
    ("note", "breaks"),
    [
        (
            "GPT-SoVITS's GPT trainer and its pretrained checkpoints need 1024, and fail on these features.",
            True,
        ),
        ("Applio saves no voice model without config.json.", True),
        ('Without pip install "coqui-tts[ja]", XTTS loses every clip of this set.', True),
        ("3 of 3 clips were recorded below the trainer's 32000 Hz.", False),
    ],
)
def test_a_note_of_failing_training_is_a_warning(note, breaks):
    assert breaks_training(note) == breaks
