import pytest

from voxprep.errors import ClipError
from voxprep.steps.intake.transcripts import PROMPTS, polish, refuse_doubtful


@pytest.mark.parametrize(
    ("language", "written", "wanted"),
    [
        ("zh", "這個問題,我們 明天再說", "这个问题，我们，明天再说。"),
        ("zh", "增长了3.5倍,对吗?", "增长了3.5倍，对吗？"),
        ("zh", "我用 iPhone 15, 很好.", "我用 iPhone 15，很好。"),
        ("yue", "佢哋講廣東話", "佢哋講廣東話。"),
        ("ja", "はい,そうです。 また", "はい、そうです。また。"),
        ("ko", "안녕 하세요", "안녕 하세요."),
        ("en", " It was  late", "It was late."),
        ("en", ' He said, "Go!"', 'He said, "Go!"'),
    ],
)
def test_text_is_punctuated_and_mandarin_simplified(language, written, wanted):
    assert polish(written, language) == wanted


def judge(text, seconds=4.0, **given):
    plain = {"text": text, "language": "en", "confidence": -0.2, "no_speech": 0.01, "finished": True}
    refuse_doubtful(plain | given, seconds)


@pytest.mark.parametrize(
    ("reason", "text", "given"),
    [
        ("looping-transcript", "We went " + "to the shop and " * 4, {}),
        ("looping-transcript", "我们" + "好的" * 7, {"language": "zh"}),
        ("looping-transcript", "It goes on and", {"finished": False}),
        ("empty-transcript", "", {}),
        ("empty-transcript", "♪ [Music] (applause)", {}),
        ("invented-transcript", "I will see all of you in the next video.", {"seconds": 0.3}),
        ("invented-transcript", "It was a fine day.", {"no_speech": 0.8, "confidence": -0.6}),
        ("invented-transcript", "Thanks for watching!", {"confidence": -0.6}),
        ("invented-transcript", PROMPTS["zh"], {"language": "zh"}),
        ("partial-transcript", "Thank you.", {"seconds": 9}),
        ("unsure-transcript", "Bar the mole in sand.", {"confidence": -1.3}),
        ("other-language", "This is English.", {"language": "ja"}),
    ],
)
def test_doubtful_text_is_quoted_with_its_reason(reason, text, given):
    with pytest.raises(ClipError) as caught:
        judge(text, **given)
    assert caught.value.reason == reason
    assert f'"{text}"' in caught.value.message


def test_a_bar_never_reaches_a_list():
    assert polish("This | that", "en") == "This that."


def test_what_people_do_say_passes():
    assert judge("No, no, no, no, that is very, very, very wrong.") is None
    assert judge("Thanks for watching, and good night.") is None
    assert judge("Yes.", 0.3) is None
    assert judge("It cost 1000000 in 1999.") is None
    assert judge("好的，我们研究研究。", language="zh") is None
    assert judge("東京大学。", 1.0, language="ja") is None
