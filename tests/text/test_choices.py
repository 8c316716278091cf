"""The places that can be read in several ways."""

import pytest

from voxprep.targets.bert_vits2 import dialects
from voxprep.targets.gpt_sovits import spelling
from voxprep.text.choices import Chooser
from voxprep.text.lexicon import Lexicon
from voxprep.text.numbers import spell_numbers
from voxprep.text.resources import Resources


def spell(text, language, given, lexicon=None):
    chooser = Chooser(given)
    return spelling.spell(text, language, "v2", Resources((lexicon or Lexicon()).for_line(chooser))), chooser


def test_a_reading_is_given_to_one_use_of_a_word():
    spelled, chooser = spell("We read what you read", "en", {"read#2": "R EH1 D"})
    assert [phone for phone in spelled.phones if phone in ("IY1", "EH1")] == ["IY1", "IY1", "EH1"]
    assert [(choice.place, choice.readings[0]) for choice in chooser.choices] == [
        ("read#1", "R IY1 D"),
        ("read#2", "R IY1 D"),
    ]


def test_text_and_word2ph_follow_a_mandarin_reading():
    spelled, _ = spell("还有250人", "zh", {"还#1": "huan2", "250#1": "两百五十"})
    assert (spelled.norm_text, spelled.phones[:2]) == ("还有两百五十人", ["h", "uan2"])
    assert spelling.word2ph(spelled, "zh") == [2] * 7


def test_a_reading_that_the_place_cannot_have_is_passed_over():
    assert spell("We read", "en", {"read#1": "K AE1 T"})[0].phones == spell("We read", "en", {})[0].phones


def test_a_word_of_the_lexicon_is_no_choice():
    lexicon = Lexicon({"en": {"read": ("R", "IY1", "D")}})
    spelled, chooser = spell("We read", "en", {"read#1": "R EH1 D"}, lexicon)
    assert (chooser.choices, "EH1" in spelled.phones) == ([], False)


def test_a_kanji_word_takes_another_reading_with_its_accent():
    spelled, chooser = spell("市場に出す", "ja", {"市場#1": "イチバ"})
    assert set(chooser.choices[0].readings) == {"シジョー", "イチバ"}
    assert spelled.phones[:7] == ["i", "]", "ch", "i", "b", "a", "n"]


def test_japanese_extra_follows_a_reading_in_both_of_its_passes():
    lexicon = Lexicon().for_line(Chooser({"今日#1": "コンニチ"}))
    phones = dialects.spell("今日の世界", "ja", "japanese-extra", Resources(lexicon)).phones
    assert phones[:7] == ["k", "o", "N", "n", "i", "ch", "i"]


@pytest.mark.parametrize(
    ("text", "language", "given", "said"),
    [
        ("3번 타세요", "ko", {"3#1": "삼"}, "삼번 타세요"),
        ("有720人", "yue", {"720#1": "七二零"}, "有七二零人"),
    ],
)
def test_a_number_is_said_in_the_given_way(text, language, given, said):
    assert spell(text, language, given)[0].phones == spell(said, language, {})[0].phones
    assert spell_numbers(text, language, given).text == said != spell_numbers(text, language).text
