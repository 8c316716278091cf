import subprocess
import sys

import pytest

from voxprep.errors import ClipError, UsageError
from voxprep.languages import describe, evident_language, language_among, language_named, require_language
from voxprep.stages.language_limit import LanguageLimit
from voxprep.writing import WORD, Mark, breaks, full_stop

SPELLINGS = {
    "zh": "ZH|zh_CN|zh-TW|cmn-Hans|chi|Chinese (Simplified)|cn|cht|中文",
    "yue": "zh-HK|Cantonese|yue-Hant|粤语",
    "ja": "jp|jpn|日本語",
    "ko": "kr|ko-KR|한국어",
    "en": "en-GB|English|American English",
    "de": "DE|de_AT|de-CH-1996|deu|ger|German|Deutsch|德语",
    "pt": "pt|pt-PT|Portuguese",
    "pt-BR": "PT-BR|pt_br|Brazilian Portuguese|Portuguese (Brazil)",
    "es-419": "es-MX|es_419|Spanish (Mexico)",
    "sr-Latn": "sr-latn-RS|sh|Serbian (Latin)",
    "sr": "sr-Cyrl",
    "he": "iw",
    "sw": "swh",
    "haw": "haw|Hawaiian",
    None: "|xx|und|mul|zxx|qaa|x-mine|auto|Hello|German shepherds bark|de-|\ud800|12",
}


@pytest.mark.parametrize("code", SPELLINGS)
def test_a_language_has_one_code_however_it_is_written(code):
    assert {name: language_named(name) for name in SPELLINGS[code].split("|")} == dict.fromkeys(
        SPELLINGS[code].split("|"), code
    )
    assert code is None or require_language(code.upper()) == code


def test_the_languages_with_a_front_end_need_no_table_of_the_others():
    code = "import sys, voxprep.languages as l; l.describe(l.require_language('en-US')); print(*sys.modules)"
    assert "langcodes" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_every_language_is_described():
    codes = ("de", "ar", "th", "nan", "hi-Latn", "bob")
    facts = {code: (describe(code).script, describe(code).is_spaced) for code in codes}
    assert facts == {
        "de": ("latin", True),
        "ar": ("arab", True),
        "th": ("thai", False),
        "nan": ("han", False),
        "hi-Latn": ("latin", True),
        "bob": ("", True),
    }
    assert [full_stop(code) for code in ("de", "zh", "hi", "mr", "ur", "th")] == [
        ".",
        "。",
        "।",
        ".",
        "۔",
        "",
    ]


def test_a_name_or_a_part_of_a_file_name_is_not_taken_for_a_rare_language():
    assert [evident_language(word) for word in ("tom", "sdh", "new", "ger")] == [None, None, None, "de"]


def test_a_language_is_found_among_another_programs_codes():
    theirs = ("en", "jw", "tl", "no", "pt", "zh-cn", "es-419", "es")
    found = [language_among(code, theirs) for code in ("jv", "fil", "nb", "pt-BR", "zh", "es", "yue")]
    assert found == ["jw", "tl", "no", "pt", "zh-cn", "es", None]


def test_a_trainers_languages_are_a_limit():
    limit = LanguageLimit("XTTS", ("en", "zh-cn"))
    assert limit.code_of("zh") == "zh-cn"
    with pytest.raises(ClipError, match="XTTS has no language 'de'; it has en, zh-cn"):
        limit.code_of("de")
    with pytest.raises(UsageError, match="'de'"):
        limit.require("de")


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", 'Dr. Smith left at 3.30,/ said J. Doe.# "Why?"# Nobody knew'),
        ("de", "Am 3. Mai kam z. B. Nr. 7,/ sagte er.# „Wann?“# Es war 1990.# Gut.#"),
        ("fr", "Il dit :/ « Bonjour ! »# Mme Roy rit.#"),
        ("es", "Hola,/ Sr. Gil.# ¿Qué tal?# ¡Bien!#"),
        ("zh", "你好，/世界。#“走吧！”#好"),
        ("hi", "नमस्ते,/ दुनिया।# आप कैसे हैं?#"),
        ("ar", "مرحبا،/ كيف حالك؟# أنا بخير؛/ شكرا.#"),
        ("ur", "یہ کتاب ہے۔# وہ قلم ہے۔#"),
        ("hy", "Ինչպե՞ս ես։# Լավ եմ՝/ շատ:#"),
        ("am", "ሰላም፡ነው፣/ እንዴት ነህ፧# ደህና ነኝ።#"),
        ("el", "Τι κάνεις;# Καλά·/ ευχαριστώ.#"),
        ("ka", "კარგად ვარ.# შენ როგორ ხარ?#"),
        ("th", "วันนี้อากาศดี/ เราไปเที่ยวกัน"),
        ("my", "မင်္ဂလာပါ၊/ နေကောင်းလား။#"),
        ("km", "ខ្ញុំសុខសប្បាយ។# អរគុណ។#"),
    ],
)
def test_sentence_ends_and_clause_marks_are_found_in_any_script(language, marked):
    text = found = marked.replace("#", "").replace("/", "")
    for offset, mark in reversed(breaks(text, language)):
        found = found[:offset] + ("#" if mark is Mark.SENTENCE else "/") + found[offset:]
    assert found == marked


@pytest.mark.parametrize(
    "words", ["नमस्ते दुनिया", "مَرْحَبًا بِكُمْ", "می\u200cروم خانه", "Ինչպե՞ս ես", "col·legi l'any"]
)
def test_a_word_keeps_its_vowel_signs_and_joiners(words):
    assert WORD.findall(words) == words.split()
