import pytest

from tests.stages.cut.test_cues import RUNS, told
from voxprep.errors import ClipError
from voxprep.stages.measure.speaking import syllables
from voxprep.stages.transcripts import polish, refuse_doubtful, stray_characters, words_of

# Each with its syllables as they are said, and its full stop.
SAID = [
    ("de", "Heute scheint die Sonne über der ganzen Stadt", 12, "."),
    ("fr", "Les petites filles chantent une belle chanson française", 11, "."),
    ("es", "Mañana vamos a la playa con los niños", 13, "."),
    ("ru", "Сегодня хорошая погода и мы идём гулять", 16, "."),
    ("el", "Σήμερα ο καιρός είναι πολύ καλός", 12, "."),
    ("ar", "ذهب الولد إلى المدرسة في الصباح", 17, "."),
    ("he", "הילד הלך לבית הספר בבוקר", 13, "."),
    ("ur", "آج موسم بہت اچھا ہے", 8, "۔"),
    ("hi", "आज मौसम बहुत अच्छा है", 8, "।"),
    ("ta", "இன்று வானிலை நன்றாக இருக்கிறது", 13, "."),
    ("th", "วันนี้อากาศดีมาก เราไปเที่ยวกัน", 10, ""),
    ("am", "ዛሬ አየሩ በጣም ጥሩ ነው", 10, "።"),
    ("hy", "Այսօր եղանակը շատ լավն է", 9, "։"),
    ("ka", "დღეს კარგი ამინდია საქართველოში", 12, "."),
]


@pytest.mark.parametrize(("language", "text", "count", "stop"), SAID)
def test_a_transcript_in_any_script_is_counted_polished_and_accepted(language, text, count, stop):
    assert syllables(text, language) == pytest.approx(count, rel=0.25)
    assert sum(word.syllables for word in words_of(text, language)) == pytest.approx(count, rel=0.25)
    assert polish(f" {text} ", language) == text + stop
    assert stray_characters(f"{text}{stop}\ufffd字", language) == "\ufffd字"
    heard = {"text": text + stop, "language": language, "confidence": -0.3, "no_speech": 0, "finished": True}
    refuse_doubtful(heard, count / 5)
    with pytest.raises(ClipError, match="too little"):
        refuse_doubtful(heard, 30)
    with pytest.raises(ClipError, match="not in the recording's language"):
        refuse_doubtful(heard | {"language": "bn"}, count / 5)


def test_words_differ_by_vowel_signs_that_are_spelling_and_not_by_optional_ones():
    assert words_of("कल", "hi")[0].key != words_of("काला", "hi")[0].key
    assert words_of("كَتَبَ", "ar")[0].key == words_of("كتب", "ar")[0].key
    assert words_of("١٢", "ar")[0].key == "12"


def test_a_bar_stands_for_a_danda():
    assert polish("वह आया | हम गए |", "hi") == "वह आया। हम गए।"


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("de", ["Wir kamen am 3.", "Mai dort an.", "Es war kalt."]),
        ("hi", ["हम सुबह घर से", "निकल गए।", "बहुत ठंड थी।"]),
        ("ur", ["ہم صبح گھر سے", "نکل گئے۔", "بہت سردی تھی۔"]),
        ("ar", ["عندما وصلنا،", "أين كنت؟", "كان الجو باردا."]),
        ("el", ["Πού ήσουν", "χθες το βράδυ;", "Ήμουν σπίτι."]),
    ],
)
def test_cues_are_joined_up_to_the_sentence_end_of_their_script(language, texts):
    cues = [(*run, text) for run, text in zip(RUNS, texts, strict=True)]
    assert told(RUNS, cues, language=language) == [" ".join(texts[:2]), texts[2]]
