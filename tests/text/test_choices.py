"""The places that can be read in several ways."""

from voxprep.targets.gpt_sovits import spelling
from voxprep.text.choices import Chooser
from voxprep.text.lexicon import Lexicon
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
