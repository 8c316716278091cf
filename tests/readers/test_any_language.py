import pytest

from tests.readers.forms import read, touch, write
from tests.readers.test_subtitles import srt
from voxprep.errors import InputError

SAID = {
    "de": "Wie groß ist die Tür??",
    "pl": "Zażółć gęślą jaźń, mój drogi przyjacielu, bo już późno i księżyc świeci.",
    "tr": "Şu ağacın altında çocuklar oynuyor, ışıklar yanıyor ve güneş doğuyor.",
    "ru": "Сегодня хорошая погода, и мы пойдём гулять в парк.",
    "el": "Σήμερα ο καιρός είναι καλός και θα πάμε βόλτα.",
    "he": "היום מזג האוויר יפה ואנחנו הולכים לטייל.",
    "fa": "من به خانه می\u200cروم.",
    "hi": "आज मौसम अच्छा है।",
    "th": "วันนี้อากาศดีมาก",
    "sr": "Danas je lepo vreme.",
}


def listed(root, rows, encoding="utf-8", **hints):
    touch(root, *(f"{n}.wav" for n in range(len(rows))))
    (root / "my.list").write_bytes("".join(f"{n}.wav|{row}\n" for n, row in enumerate(rows)).encode(encoding))
    return read(root / "my.list", **hints)


def test_a_list_keeps_the_text_of_every_script(tmp_path):
    corpus = listed(tmp_path, [f"s|{code.upper()}|{text}" for code, text in SAID.items()])
    assert {clip.language: clip.text for clip in corpus.clips} == SAID


@pytest.mark.parametrize(
    ("language", "encoding"),
    [
        ("pl", "cp1250"),
        ("pl", "iso8859_2"),
        ("tr", "cp1254"),
        ("ru", "cp1251"),
        ("el", "cp1253"),
        ("he", "cp1255"),
    ],
)
def test_a_list_in_the_languages_code_page_is_read(tmp_path, language, encoding):
    corpus = listed(tmp_path, [f"s|{language}|{SAID[language]}"] * 3, encoding)
    assert [clip.text for clip in corpus.clips] == [SAID[language]] * 3


@pytest.mark.parametrize(
    ("language", "text", "reason"),
    [
        ("ru", SAID["de"], "wrong-script"),
        ("de", SAID["ru"], "wrong-script"),
        ("en", SAID["el"], "wrong-script"),
        ("ar", SAID["he"], "wrong-script"),
        ("hi", "aaj mausam achchha hai", "wrong-script"),
        *((word, "Guten Tag", "unknown-language") for word in ("NaN", "NA", "sad", "male")),
        ("de", "Viele Gr??e", "lost-characters"),
        ("ru", "?????? 3", "lost-characters"),
    ],
)
def test_a_text_that_is_not_the_languages_is_skipped(tmp_path, language, text, reason):
    corpus = listed(tmp_path, [f"s|{language}|{text}", "s|hi-Latn|aaj mausam achchha hai"])
    assert [skip.reason for skip in corpus.skipped] == [reason] and len(corpus.clips) == 1


def test_the_language_is_told_only_from_a_script_that_no_other_has(tmp_path):
    assert [listed(tmp_path, [f"s||{SAID[code]}"]).clips[0].language for code in ("el", "th")] == ["el", "th"]
    for code in ("ru", "pl"):
        with pytest.raises(InputError, match="names no language"):
            listed(tmp_path, [f"s||{SAID[code]}"])


@pytest.mark.parametrize("name", ["li", "Ben"])
def test_a_speaker_is_not_taken_for_a_language(tmp_path, name):
    clip = listed(tmp_path, [f"They have gone with that {n}.|{name}|happy|x" for n in ("man", "dog")]).clips[
        0
    ]
    assert (clip.speaker, clip.language) == (name, "en")


def subtitled(root, files, **hints):
    touch(root, "talk.wav")
    write(
        root, {name: srt([(3 * n, 3 * n + 2, t) for n, t in enumerate(said)]) for name, said in files.items()}
    )
    return read(root, **hints)


@pytest.mark.parametrize(
    ("tag", "text", "language"),
    [
        ("ger", "Guten Tag.", "de"),
        ("German", "Guten Tag.", "de"),
        ("hi", "It is that.", "en"),
        ("sdh", "It is that.", "en"),
    ],
)
def test_a_subtitles_name_gives_its_language(tmp_path, tag, text, language):
    assert [clip.language for clip in subtitled(tmp_path, {f"talk.{tag}.srt": [text]}).clips] == [language]


def test_the_subtitles_of_the_spoken_language_are_chosen(tmp_path):
    corpus = subtitled(
        tmp_path, {"talk.en.srt": ["Good day."], "talk.pt.srt": ["Bom dia."]}, language="pt-BR"
    )
    assert [(clip.language, clip.text) for clip in corpus.clips] == [("pt-BR", "Bom dia.")]


@pytest.mark.parametrize(
    ("language", "said"),
    [
        ("ru", ["Что это такое?", "Они ушли с ним."]),
        ("de", ["Was möchtest du haben?", "Sie sind damit weggegangen."]),
    ],
)
def test_a_translation_is_dropped_beside_any_language(tmp_path, language, said):
    english = ["What is that you have?", "They have gone with it."]
    corpus = subtitled(
        tmp_path, {"talk.srt": map("\n".join, zip(said, english, strict=True))}, language=language
    )
    assert [clip.text for clip in corpus.clips] == said


def test_a_right_to_left_cue_gets_its_mark_back_at_the_end(tmp_path):
    corpus = subtitled(tmp_path, {"talk.he.srt": [".שלום לכם", "\u202bמה שלומך?\u202c"]})
    assert [clip.text for clip in corpus.clips] == ["שלום לכם.", "מה שלומך?"]


@pytest.mark.parametrize(
    ("language", "cues", "said"),
    [
        ("de", ["[Musik] Guten Tag.", "Na ja (seufzt) so ist es."], ["Guten Tag.", "Na ja so ist es."]),
        ("de", ["* Tür knallt *", "Untertitel im Auftrag des ZDF, 2020", "Gut."], ["Gut."]),
        ("de", ["Achtung: Der Zug.", "Achtung: Es brennt."], ["Achtung: Der Zug.", "Achtung: Es brennt."]),
        ("hi", ["उसने कहा: आओ।", "उसने कहा: जाओ।"], ["उसने कहा: आओ।", "उसने कहा: जाओ।"]),
        ("es", ["(RISAS) ¡Qué bien!", "Subtítulos por Ana"], ["¡Qué bien!"]),
        ("ar", ["(ضحك) مرحبا بكم.", "- كيف حالك؟ - بخير."], ["مرحبا بكم."]),
    ],
)
def test_sounds_and_credits_are_neither_text_nor_speakers(tmp_path, language, cues, said):
    corpus = subtitled(tmp_path, {"talk.srt": cues}, language=language)
    assert [(clip.speaker, clip.text) for clip in corpus.clips] == [(tmp_path.name, text) for text in said]


def test_a_name_with_vowel_signs_is_a_label(tmp_path):
    corpus = subtitled(tmp_path, {"talk.srt": ["राम: यहाँ आओ।", "सीता: आती हूँ।"]}, language="hi")
    assert [(clip.speaker, clip.text) for clip in corpus.clips] == [("राम", "यहाँ आओ।"), ("सीता", "आती हूँ।")]
