import pytest
from unicode_rbnf import RbnfEngine

from voxprep.languages import language_named
from voxprep.text.numbers import spell_numbers


@pytest.mark.parametrize(
    ("language", "text", "spelled"),
    [
        ("de", "Es sind 21 Tage, nicht 300.", "Es sind einundzwanzig Tage, nicht dreihundert."),
        ("de", "12.000 Leute und 2,5 Liter", "zwölftausend Leute und zwei Komma fünf Liter"),
        ("fr", "Il y a 20 000 ans", "Il y a vingt mille ans"),
        ("fr-BE", "70 ans", "septante ans"),
        ("es", "Tiene 45 años.", "Tiene cuarenta y cinco años."),
        ("pt", "16 anos", "dezasseis anos"),
        ("pt-BR", "16 anos", "dezesseis anos"),
        ("hi", "१२५ लोग", "एक सौ पच्चीस लोग"),
        ("fa", "۲۰ سال", "بیست سال"),
        ("th", "มี21คน", "มียี่สิบเอ็ดคน"),
        ("sr-Latn", "5 dana", "pet dana"),
        ("ja", "2024年に３個", "二千二十四年に三個"),
        ("zh", "他在2024年買了2个，“好”。", "他在二零二四年買了两个，“好”。"),
        ("zh", "注意：８：３０见，3．5元或1／2，3～5个", "注意：八点三十分见，三点五元或二分之一，三到五个"),
        ("ko", "사과 2개", "사과 두개"),
        ("en", "It cost $3 in 1984.", "It cost three dollars in nineteen eighty-four."),
    ],
)
def test_a_number_with_one_reading_is_spelled(language, text, spelled):
    assert spell_numbers(text, language) == (spelled, [], [])


@pytest.mark.parametrize(
    ("language", "numeral", "words"),
    [
        ("de", "1984", "neunzehnhundertvierundachtzig"),
        ("de", "1", "eins"),
        ("es", "21", "veintiuno"),
        ("es", "3,25", "tres coma dos cinco"),
        ("ru", "2", "два"),
    ],
)
def test_a_number_with_several_readings_is_spelled_and_named(language, numeral, words):
    assert spell_numbers(f"({numeral})", language) == (f"({words})", [(numeral, words)], [])


@pytest.mark.parametrize(
    ("language", "text"),
    [
        *(("de", text) for text in ("am 3. Mai", "um 3:30", "5 %", "€ 5", "-5 Grad", "007", "MP3", "3.5")),
        *(("fr", text) for text in ("le 1er", "1990-95", "9" * 5000)),
        ("pl", "3,5"),
        ("haw", "3"),
        ("hi-Latn", "3"),
    ],
    ids=lambda value: value[:10],
)
def test_what_the_rules_cannot_read_stays_in_digits(language, text):
    spelled = spell_numbers(text, language)
    assert spelled.text == text and len(spelled.left) == 1


def test_every_language_of_the_library_gives_words_or_leaves_the_digits():
    for language in {language_named(code) for code in RbnfEngine.get_supported_languages()} - {"en"}:
        spelled = spell_numbers("0; 7; 1984; 2500001; 3,5; 3.5", language)
        assert not {"$", "(", "=", "<", ">", "→", "←", "|"} & set(spelled.text), language
        assert set(spelled.left) <= {"3,5", "3.5"}, language
