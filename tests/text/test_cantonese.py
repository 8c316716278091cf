"""Cantonese readings, in GPT-SoVITS's symbols."""

import pytest

from tests.shared_data import shared
from tests.text.references import agreement, trusted_rows
from voxprep.targets.gpt_sovits import spelling
from voxprep.text import cantonese
from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.lexicon import Lexicon
from voxprep.text.resources import Resources
from voxprep.text.words import UnpronounceableError

PLAIN = Resources()


def spell(text, extras=PLAIN):
    return spelling.spell(text, "yue", "v2", extras)


def test_agrees_with_gpt_sovits():
    rows = trusted_rows("gpt-sovits-v2-yue")
    assert agreement((spell(row["text"]).phones, row["phones"]) for row in rows) >= 0.99


def test_transcripts_of_a_storyteller():
    lines = shared("speech", "yue_zoengjyutgaai", "list.list").read_text(encoding="utf-8").splitlines()
    for line in lines:
        text = line.split("|")[3]
        assert spelling.word2ph(spell(text), "yue") == [2 if c.isalpha() else 1 for c in text]


@pytest.mark.parametrize(
    ("jyutping", "phones"),
    [
        ("gwong2", "Ygw Yong2"),
        ("ngaa4", "Yng Yaa4"),
        ("aa3", "Yaa Ya3"),
        ("aai3", "Yaa Yi3"),
        ("oi3", "Yoi Yi3"),
        ("uk1", "Yuk Yk1"),
        ("m4", "Ym Ym4"),
        ("ng5", "Yng Yg5"),
        ("ung2", "UNK Yg2"),
    ],
)
def test_syllables_are_cut_as_the_trainer_cuts_them(jyutping, phones):
    assert " ".join(spell("字", Resources(Lexicon({"yue": {"字": (jyutping,)}}))).phones) == phones


@pytest.mark.parametrize(
    ("text", "character", "jyutping"),
    [
        ("你幾歲呀", "几", "gei2"),
        ("個櫃好重", "柜", "gwai6"),
        ("有三隻貓", "只", "zek3"),
        ("有三只猫", "只", "zek3"),
        ("我為咗你先嚟", "为", "wai6"),
        ("樣樣都得", "样", "joeng6"),
        ("間舖頭閂咗", "头", "tau2"),
        ("嗰間房好大", "间", "gaan1"),
        ("呢層樓好貴", "楼", "lau2"),
        ("唔使㗎", "㗎", "gaa3"),
        ("部𨋢壞咗", "𨋢", "lip1"),
        ("佢瞓緊覺", "觉", "gaau3"),
        ("我瞓唔着", "着", "zoek6"),
        ("唔好郁", "郁", "juk1"),
    ],
)
def test_readings(text, character, jyutping):
    words = cantonese.pronounce(text, PLAIN, ChineseConventions()).words
    assert {word.pronunciation for word in words if word.text == character} == {(jyutping,)}


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("搭112號車", "搭一一二号车"),
        ("電話係6123 4511", "电话系六一二三四五一一"),
        ("要3,800蚊", "要三千八百蚊"),
        ("實用面積538", "实用面积五百三十八"),
        ("一碗$45", "一碗四十五蚊"),
        ("呢D係我o既3D相", "呢啲系我嘅三D相"),
        ("平咗30%", "平咗百分之三十"),
        ("2個人7:30到", "两个人七点半到"),
        ("「嗯」～真係？！", "嗯-真系?!"),
    ],
)
def test_normalised_text(text, spoken):
    assert spell(text).norm_text == spoken


def test_english_is_pronounced_and_its_letters_are_no_units():
    spelled = spell("我miss咗")
    assert spelled.norm_text == "我miss咗"
    assert " ".join(spelled.phones) == "Yng Yo5 M IH1 S Yz Yo2"
    assert [piece.language for piece in spelled.pieces] == ["yue", "en", "yue"]


def test_a_character_of_two_syllables():
    assert spelling.word2ph(spell("瓩"), "yue") == [4]


def test_lexicon_in_either_script():
    extras = Resources(Lexicon({"yue": {"银行": ("ngan2", "hong2")}, "zh": {"去": ("qu4",)}}))
    assert " ".join(spell("去銀行", extras).phones) == "Yh Yeoi3 Yng Yan2 Yh Yong2"


def test_what_cannot_be_read_is_named():
    with pytest.raises(UnpronounceableError) as error:
        spell("好味の\U00030edd")
    assert error.value.characters == ("の", "\U00030edd")
